package settings

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func parseFlags(s *Settings, arguments ...string) error {
	flags := s.NewFlagSet()
	flags.SetOutput(io.Discard)
	return flags.Parse(arguments)
}

func TestParametersAreAsTheUserWouldTypeThem(t *testing.T) {
	s := New()
	if err := parseFlags(s, "-cases=a, b", "-cases=c", "-filter=^x", "-max-negative-delta-pct=2.5%", "-protocol=FULL", "-wasm=secret.wasm", "-baseline=old.wasm"); err != nil {
		t.Fatal(err)
	}
	if err := s.Validate(); err != nil {
		t.Fatal(err)
	}
	expected := map[string]string{
		"layers": "", "cases": "a,b,c", "arms": "", "stub-imports": "", "filter": "^x", "width": "640", "height": "480", "frames": "0", "warmup": "0",
		"rounds": "0", "schedules": "2", "seed": "1", "protocol": "full", "readback": "auto", "budget": "5s", "timeout": "10s",
		"require-correct": "true", "max-negative-delta-pct": "2.5", "headful": "false", "allow-software-gl": "false", "allow-more-transfers": "false",
	}
	if difference := cmp.Diff(expected, s.FormatParameters()); difference != "" {
		t.Error(difference)
	}
	if got := s.ListNonDefault(ReproducesCheck); !slices.Equal(got, []Assignment{{"wasm", "secret.wasm"}, {"protocol", "full"}}) {
		t.Errorf("the reproduce settings are %v", got)
	}
}

func TestALaterSourceReplacesAList(t *testing.T) {
	s := New()
	for _, arguments := range [][]string{{"-arms=eager", "-baseline=a.wasm"}, {"-arms=lazy", "-arms=masked", "-baseline=b=b.wasm"}} {
		if err := parseFlags(s, arguments...); err != nil {
			t.Fatal(err)
		}
		s.Resolve("/base")
		s.EndSource()
	}
	if !slices.Equal(s.Arms, []string{"lazy", "masked"}) || !slices.Equal(s.Baselines, []Baseline{{"b", filepath.Join("/base", "b.wasm")}}) {
		t.Errorf("Arms is %v and Baselines is %v", s.Arms, s.Baselines)
	}
}

func TestInvalidValuesNameTheCause(t *testing.T) {
	for argument, phrase := range map[string]string{
		"-out=": "the path is empty", "-baseline=,": "the path is empty", "-shard=3/2": "shard 3/2", "-width=63": "from 64 to 4096",
		"-max-negative-delta-pct=NaN": "finite number", "-protocol=ful": `the nearest is "full"`, "-bin=sh": "need a catalog",
	} {
		s := New()
		err := parseFlags(s, argument)
		if err == nil {
			err = s.Validate()
		}
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%s: the error %v lacks %q", argument, err, phrase)
		}
	}
}

func TestTheDocsListEverySetting(t *testing.T) {
	page, err := os.ReadFile(filepath.Join("..", "..", "docs", "settings.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range New().listDefinitions() {
		if !regexp.MustCompile("(?m)^\\|[^|]*`" + d.name + "`").Match(page) {
			t.Errorf("docs/settings.md has no row for %s", d.name)
		}
	}
}
