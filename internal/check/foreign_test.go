package check_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/lazysync/lazysync/internal/artifact"
	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/fuzz"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/testkit"
	"github.com/lazysync/lazysync/paired"
	"github.com/lazysync/lazysync/script"
)

func buildForeign(t *testing.T) *check.Subject {
	for _, program := range []string{"sh", "clang", "wasm-ld", "wat2wasm"} {
		testkit.RequireProgram(t, program)
	}
	directory := t.TempDir()
	if output, err := exec.Command("sh", testkit.GetPath("testdata", "foreign", "build.sh"), directory).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return check.NewSubject(evidence.Candidate, testkit.Must(artifact.Load(directory, nil))(t))
}

func replaceInRenderer(t *testing.T, base *check.Subject, before, after string) *check.Subject {
	files := maps.Clone(base.Files)
	if !strings.Contains(string(files[artifact.RendererFile]), before) {
		t.Fatalf("the renderer lacks %q", before)
	}
	files[artifact.RendererFile] = []byte(strings.Replace(string(files[artifact.RendererFile]), before, after, 1))
	return check.NewSubject(evidence.Candidate, testkit.Must(artifact.FromFiles("changed", files, nil))(t))
}

func TestOtherRuntimesPassWhatTheySupport(t *testing.T) {
	for name, c := range map[string]struct {
		load         func(*testing.T) *check.Subject
		minCaseCount int
	}{
		"foreign": {buildForeign, 15},
		"minimal": {func(t *testing.T) *check.Subject {
			return testkit.NewSubject(t, testkit.Must(os.ReadFile(testkit.GetPath("testdata", "minimal", "minimal.wasm")))(t))
		}, 10},
	} {
		t.Run(name, func(t *testing.T) {
			subject := c.load(t)
			testkit.RunInBothLayers(t, smallSizeFlags, func(t *testing.T, l *testkit.Layer) {
				passed := map[string]bool{}
				for _, w := range l.ListSampleWorkloads() {
					for _, policy := range script.Policies[:2] {
						if arm := testkit.Must(l.Check(testkit.Must(check.Compile(w))(t), subject, policy))(t); arm.Status != evidence.Unsupported {
							assertStatus(t, arm, evidence.Pass)
							passed[w.Name] = true
						}
					}
				}
				if len(passed) < c.minCaseCount {
					t.Errorf("only %v ran", passed)
				}
				if failure := testkit.Must(testkit.Must(fuzz.New(l.Checker, l.Plan, subject))(t).Search(context.Background(), 0, 64))(t); failure != nil {
					t.Error(failure.FormatScript())
				}
			})
		})
	}
}

const readbackMethod = "readback(target, rect, to) {"

func TestFaultsOfACustomRendererAreInvalid(t *testing.T) {
	foreign, l := buildForeign(t), testkit.StartLayer(t, "browser", smallSizeFlags...)
	for phrase, change := range map[string][2]string{
		"differ":                     {"function toRGB565(r, g, b)", "function toRGB565(b, g, r)"},
		`threw "Error: no readback"`: {readbackMethod, readbackMethod + `throw new Error("no readback");`},
		"SyntaxError":                {readbackMethod, readbackMethod + "(("},
		"hung":                       {readbackMethod, readbackMethod + "for (;;);"},
		"2 readbacks per frame":      {readbackMethod, readbackMethod + "gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));"},
	} {
		assertStatus(t, testkit.CheckCase(t, l, "untouched-hud", replaceInRenderer(t, foreign, change[0], change[1]), script.PolicyLazy), evidence.Invalid, phrase)
	}
	assertStatus(t, testkit.CheckCase(t, l, "untouched-hud", foreign, script.PolicyLazy), evidence.Pass)
}

func TestAdapterErrorsNameTheCause(t *testing.T) {
	testkit.RequireProgram(t, "wat2wasm")
	runtime := testkit.BuildPatchedReference(t, testkit.NewPresentPatch("", `(import "host" "log" (func (param i32)))`))
	for adapter, expected := range map[string]string{
		`(import "runtime" "absent" (func))`:     "runtime.absent, which the runtime does not export",
		`(import "runtime" "ls_lock" (func))`:    "the runtime exports (i32 i32 i32 i32 i32) -> (i32)",
		`(import "wasi" "fd_write" (func))`:      `expected "runtime", "lazysync" or "Math"`,
		`(func (export "host.log") (param i64))`: "the runtime imports (i32) -> ()",
		`(func (export "ls_present"))`:           "export ls_present has the signature () -> ()",
	} {
		files := map[string][]byte{artifact.RuntimeFile: runtime, artifact.AdapterFile: testkit.Assemble(t, adapter)}
		if _, err := artifact.FromFiles("directory", files, nil); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v; expected %q", adapter, err, expected)
		}
	}
}

// generateLargePatch returns a patch that gives the reference the size and the imports of a real emulator.
func generateLargePatch(seed int) string {
	const imports, functions, steps = 200, 1500, 60
	var fields strings.Builder
	fields.WriteString(`(import "host" "memory" (memory 8192 32768 shared))`)
	for i := range imports {
		fmt.Fprintf(&fields, `(import "host" "f%d" (func $f%[1]d (param i32) (result i32)))`, i)
	}
	for i := range functions {
		fmt.Fprintf(&fields, `(func $g%d (export "g%[1]d") (param i32) (result i32)`, i)
		for step := range steps {
			fmt.Fprintf(&fields, "(local.set 0 (i32.xor (i32.load offset=%d (local.get 0)) (i32.const %d)))", 200*step, seed+i*step)
		}
		fmt.Fprintf(&fields, "(return_call $g%d (call $f%d (local.get 0))))", (i+1)%functions, i%imports)
	}
	return "@@ layout.wat\n-(import \"env\" \"memory\" (memory 4608 4608 shared))\n+" + fields.String()
}

func TestALargeArtifactRunsAgainstAnother(t *testing.T) {
	before, after := testkit.BuildPatchedReference(t, generateLargePatch(1)), testkit.BuildPatchedReference(t, generateLargePatch(2))
	if len(after) < 1_000_000 {
		t.Fatalf("the module has only %d bytes", len(after))
	}
	flags := []string{"-wasm=" + testkit.WriteFile(t, "after.wasm", after), "-baseline=" + testkit.WriteFile(t, "before.wasm", before), "-budget=100ms", "-timeout=1m"}
	testkit.RunInBothLayers(t, flags, func(t *testing.T, l *testkit.Layer) {
		for _, arm := range testkit.MeasureArms(t, l, testkit.FindWorkload(t, l, "untouched-hud"), plan.MeasureOptions{Rounds: 2}, "lazy").Arms {
			if arm.Status != evidence.Pass {
				t.Errorf("%+v", arm)
			}
		}
	})
}

// The delay is several times a frame's time, so the verdict does not depend on the machine's noise.
func TestASlowerRendererIsFlagged(t *testing.T) {
	foreign, l := buildForeign(t), testkit.StartLayer(t, "browser", append(smallSizeFlags, "-budget=10m")...)
	slower := replaceInRenderer(t, foreign, readbackMethod, readbackMethod+"for (const end = performance.now() + 5; performance.now() < end;);")
	l.Suite.Subjects = []*check.Subject{slower, check.NewSubject("before", foreign.Artifact)}
	if c := testkit.MeasureArms(t, l, testkit.FindWorkload(t, l, "thread-owner-only"), plan.MeasureOptions{Rounds: 1}).Comparisons[0]; c.Kind != paired.Slower {
		t.Error(c.Outcome)
	}
}
