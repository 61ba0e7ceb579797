package capability_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lazysync/lazysync/internal/capability"
	"github.com/lazysync/lazysync/internal/testkit"
	"github.com/lazysync/lazysync/script"
)

// The stored file must never change.
func TestVersionOneDecodesRegardlessOfEncodingAndCase(t *testing.T) {
	storedJSON := string(testkit.Must(os.ReadFile(testkit.GetPath("testdata", "stored", "lazysync-version-1.json")))(t))
	expected := capability.Set{Version: 1, Overlap: "exact", MaxTargets: 32, MaxSide: 2048, FlipAcrossPitches: true,
		MaxReadbackPixels: 524288, StubImports: []string{"host.*=0"}}
	for _, text := range []string{storedJSON, "\uFEFF" + strings.ReplaceAll(storedJSON, "\n", "\r\n"), strings.NewReplacer("overlap", "Overlap", "exact", "EXACT").Replace(storedJSON)} {
		set := capability.Default()
		testkit.Must(0, set.Apply([]byte(text)))(t)
		if difference := cmp.Diff(expected, set); difference != "" {
			t.Errorf("capabilities of %q differ (-expected +got):\n%s", text, difference)
		}
	}
}

func TestInvalidDeclarationErrorsNameTheCause(t *testing.T) {
	for text, phrase := range map[string]string{
		``:                                       "line 1",
		`[]`:                                     "the top level must be of type object",
		`{}`:                                     `"version" is missing`,
		`{"version": 2, "later": 1}`:             "version is 2; expected at most 1",
		"{\"version\": 1,\n\"resize\": true,\n}": "line 2",
		`{"version": 1, "kept_pointer": false}`:  `unknown key "kept_pointer"`,
		`{"version": 1, "resize": null}`:         "resize is null",
		`{"version": 1, "resize": "no"}`:         "resize must be of type bool",
		`{"version": 1, "overlap": "some"}`:      `got "some"`,
		`{"version": 1, "max_targets": 0}`:       "must be at least 1",
		`{"version": 1, "max_readback_pixels": 5}`: "max_readback_pixels must be at least",
	} {
		set := capability.Default()
		if err := set.Apply([]byte(text)); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q: got error %v; expected an error that contains %q", text, err, phrase)
		}
	}
}

func TestEachCapabilityDisablesOnlyDependentScripts(t *testing.T) {
	const start = "alloc m count=8192; create a layout=m+0,8x8,16; create b layout=m+1024,8x8,16; "
	const draw, lock = "draw a rect=0,0,8,8; ", "lock a rect=0,0,8,8; "
	const third = "create c layout=m+2048,8x8,16; "
	for _, c := range []struct{ member, allowedScript, dependentScript string }{
		{`"kept_pointers": false`, draw + lock + "read from=m+0,2,2 count=1; unlock a", draw + lock + "unlock a; read from=m+0,2,2 count=1"},
		{`"kept_pointers": false`, "write to=m+4000,2,2 count=1", lock + "unlock a; write to=m+0,2,2 count=1"},
		{`"api_errors": false`, lock + "unlock a", "unlock a"},
		{`"overlap": "exact"`, "create c layout=m+0,8x8,16", "create c layout=m+16,8x8,16"},
		{`"overlap": "none"`, "create c layout=m+128,8x8,16", "bitmap c layout=m+0,8x8,16"},
		{`"resize": false`, "set-desc a layout=m+4096,8x8,32", "set-desc a layout=m+4096,8x9,16"},
		{`"max_side": 8`, third + "present c", "create c layout=m+2048,9x8,20"},
		{`"max_targets": 1`, draw + draw + lock + "unlock a; release a; draw b rect=0,0,1,1", draw + "draw b rect=0,0,1,1"},
		{`"flip_any_pair": false`, "flip a source=b; flip b source=a", third + "flip a source=b; flip a source=c"},
		{`"flip_any_pair": false`, third + "flip a source=b; release c", "flip a source=b; release b"},
		{`"flip_across_pitches": false`, "flip a source=b", "create c layout=m+2048,8x8,32; flip a source=c"},
	} {
		permissiveCapabilities, restrictedCapabilities := capability.Default(), capability.Default()
		permissiveCapabilities.FlipAcrossPitches = true
		testkit.Must(0, restrictedCapabilities.Apply([]byte(`{"version": 1, `+c.member+`}`)))(t)
		for text, expected := range map[string]string{c.allowedScript: "", c.dependentScript: strings.Split(c.member, `"`)[1]} {
			ops := testkit.Must(script.Parse("test.lzs", strings.ReplaceAll(start+text, ";", "\n")))(t)
			steps := testkit.Must((&script.Script{Setup: ops}).Unroll())(t).Steps
			if got := restrictedCapabilities.FindMissing(steps); got != expected || permissiveCapabilities.FindMissing(steps) != "" {
				t.Errorf("with %s, %q lacks %q; expected %q, and nothing with every capability", c.member, text, got, expected)
			}
		}
	}
}
