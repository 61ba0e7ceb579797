package fuzz_test

import (
	"context"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lazysync/lazysync/internal/fuzz"
	"github.com/lazysync/lazysync/internal/testkit"
	"github.com/lazysync/lazysync/script"
)

func TestReferencePassesRandomScripts(t *testing.T) {
	testkit.RunInBothLayers(t, nil, func(t *testing.T, l *testkit.Layer) {
		f := testkit.Must(fuzz.New(l.Checker, l.Plan, l.Subjects[0]))(t)
		scriptCount := map[string]int64{"wat": 5000, "browser": 200}[l.Name]
		if failure := testkit.Must(f.Search(context.Background(), 0, scriptCount))(t); failure != nil {
			t.Fatal(failure.FormatScript())
		}
		if f.PassedCount.Load() < scriptCount*99/100 {
			t.Errorf("only %d of %d scripts passed", f.PassedCount.Load(), scriptCount)
		}
	})
}

func TestScriptsUseEveryOperationAndRoundTrip(t *testing.T) {
	kinds := map[script.Kind]bool{}
	for seed := range uint64(2000) {
		ops := fuzz.Generate(seed, fuzz.Scope{})
		for _, op := range ops {
			kinds[op.Kind] = true
		}
		text := script.Format(ops)
		for _, savedText := range []string{text, strings.ToUpper(strings.ReplaceAll(text, "\n", " \t# note\r\n"))} {
			if parsedOps := testkit.Must(script.Parse("a.lzs", savedText))(t); script.Format(parsedOps) != text || seed < 50 && !cmp.Equal(ops, parsedOps) {
				t.Fatalf("seed %d:\n%s", seed, cmp.Diff(ops, parsedOps))
			}
		}
	}
	if expected := 39; len(kinds) != expected { // all but expect, and the two that mark spans
		t.Errorf("%d kinds were generated; expected %d: %v", len(kinds), expected, kinds)
	}
}

func TestScriptsUseOnlyTheArtifactsExports(t *testing.T) {
	l := testkit.StartLayer(t, "wat")
	var patch string
	for file, export := range map[string]string{"gdi": "ls_text", "bulk": "ls_copy", "x86_run": "ls_x86_run", "layout": "ls_kept_writes", "threads": "ls_event_set", "draw": "ls_flip"} {
		patch += "@@ " + file + ".wat\n-(export \"" + export + "\")\n+\n"
	}
	f := testkit.Must(fuzz.New(l.Checker, l.Plan, testkit.NewSubject(t, testkit.BuildPatchedReference(t, patch))))(t)
	if failure := testkit.Must(f.Search(context.Background(), 0, 1000))(t); failure != nil || f.UnsupportedCount.Load() > 0 {
		t.Errorf("found %v; %d scripts were declined", failure, f.UnsupportedCount.Load())
	}
}

func BenchmarkSearch(b *testing.B) {
	l := testkit.StartLayer(b, "wat")
	f := testkit.Must(fuzz.New(l.Checker, l.Plan, l.Subjects[0]))(b)
	b.ResetTimer()
	if failure := testkit.Must(f.Search(context.Background(), 0, int64(b.N)))(b); failure != nil {
		b.Fatal(failure.FormatScript())
	}
}

func TestASearchWhoseBudgetHasEndedStillChecksAScript(t *testing.T) {
	l := testkit.StartLayer(t, "wat")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	f := testkit.Must(fuzz.New(l.Checker, l.Plan, l.Subjects[0]))(t)
	if failure := testkit.Must(f.Search(ctx, 0, 1000))(t); failure != nil || f.PassedCount.Load() == 0 {
		t.Errorf("%d scripts passed, and the failure is %v; expected at least 1 and none", f.PassedCount.Load(), failure)
	}
}
