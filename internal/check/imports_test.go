package check_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lazysync/lazysync/internal/artifact"
	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/testkit"
	"github.com/lazysync/lazysync/script"
)

// newAssertionPatch returns a patch that adds module fields, and traps in ls_present unless a condition holds.
func newAssertionPatch(condition, fields string) string {
	return testkit.NewPresentPatch("(if (i32.eqz "+condition+") (then (unreachable)))", fields)
}

func TestMathFunctionsServeImports(t *testing.T) {
	wasm := testkit.BuildPatchedReference(t, newAssertionPatch(`(i32.and (f64.eq (call $power (f64.const 2) (f64.const 10)) (f64.const 1024))
		(i32.and (f32.eq (call $logarithm (f32.const 8)) (f32.const 3)) (f64.eq (call $round (f64.const -2.5)) (f64.const -2))))`,
		`(import "Math" "round" (func $round (param f64) (result f64))) `+
			`(import "host" "power" (func $power (param f64 f64) (result f64))) (import "host" "logarithm" (func $logarithm (param f32) (result f32)))`))
	boundSubject, stubbedSubject := testkit.NewSubject(t, wasm, "host.power=Math.pow", "host.logarithm=Math.log2"), testkit.NewSubject(t, wasm, "host.*=0")
	testkit.RunInBothLayers(t, smallSizeFlags, func(t *testing.T, l *testkit.Layer) {
		assertStatus(t, testkit.CheckCase(t, l, "untouched-hud", boundSubject, script.PolicyLazy), evidence.Pass)
		assertStatus(t, testkit.CheckCase(t, l, "untouched-hud", stubbedSubject, script.PolicyLazy), evidence.Invalid, "trapped")
	})
	if _, err := artifact.ParseStubRules([]string{"host.power=Math.power"}); err == nil || !strings.Contains(err.Error(), "Math.power") {
		t.Errorf("for an unknown function the error is %v", err)
	}
}

func TestEveryMissingStubIsNamedInOneRun(t *testing.T) {
	subject := testkit.NewSubject(t, testkit.BuildPatchedReference(t, testkit.NewPresentPatch("(call $a) (drop (call $b))",
		`(import "host" "a" (func $a)) (import "host" "unused" (func)) (import "other" "b" (func $b (result f64)))`)))
	testkit.RunInBothLayers(t, smallSizeFlags, func(t *testing.T, l *testkit.Layer) {
		arm := testkit.CheckCase(t, l, "untouched-hud", subject, script.PolicyLazy)
		if assertStatus(t, arm, evidence.Invalid); !slices.Equal(arm.MissingStubs, []string{"host.a", "other.b"}) {
			t.Errorf("the missing stubs are %q; expected host.a and other.b", arm.MissingStubs)
		}
	})
}

func TestScratchWordsAreSharedAndBounded(t *testing.T) {
	const imports = `(import "lazysync" "scratch_load" (func $scratch_load (param i32) (result i32)))
		(import "lazysync" "scratch_store" (func $scratch_store (param i32 i32)))
		(import "lazysync" "scratch_compare_exchange" (func $exchange (param i32 i32 i32) (result i32)))`
	fields := strings.ReplaceAll(imports, "\n", " ")
	const enter = "  (call $adopt_thread (local.get $thread))"
	sharedScratchSubject := testkit.NewSubject(t, testkit.BuildPatchedReference(t, "@@ threads.wat\n-"+enter+"\n+"+enter+" (call $scratch_store (i32.const 16383) (i32.const 7))\n"+
		newAssertionPatch("(i32.eq (call $exchange (i32.const 16383) (i32.const 1) (i32.const 2)) (i32.const 7))", fields)))
	outOfBoundsSubject := testkit.NewSubject(t, testkit.BuildPatchedReference(t, testkit.NewPresentPatch("(drop (call $scratch_load (i32.const 16384)))", fields)))
	testkit.RunInBothLayers(t, smallSizeFlags, func(t *testing.T, l *testkit.Layer) {
		assertStatus(t, testkit.CheckCase(t, l, "thread-read-write", sharedScratchSubject, script.PolicyLazy), evidence.Pass)
		assertStatus(t, testkit.CheckCase(t, l, "untouched-hud", sharedScratchSubject, script.PolicyLazy), evidence.Invalid, "trapped")
		assertStatus(t, testkit.CheckCase(t, l, "untouched-hud", outOfBoundsSubject, script.PolicyLazy), evidence.Invalid, "16384")
	})
}

func TestThreadsAndEventsAreBuiltIn(t *testing.T) {
	testkit.RequireProgram(t, "wat2wasm")
	runtime := testkit.Must(os.ReadFile(testkit.GetPath("testdata", "minimal", "minimal.wasm")))(t)
	adapter := testkit.Assemble(t, `(func (export "ls_thread_enter") (param i32) (result i32) (i32.const 0))`)
	threadedSubject := loadFiles(t, map[string][]byte{artifact.RuntimeFile: runtime, artifact.AdapterFile: adapter})
	testkit.RunInBothLayers(t, []string{"-width=96", "-height=64"}, func(t *testing.T, l *testkit.Layer) {
		assertStatus(t, testkit.CheckCase(t, l, "thread-read-write", testkit.NewSubject(t, runtime), script.PolicyEager), evidence.Unsupported, "the artifact lacks ls_thread_enter")
		assertStatus(t, testkit.CheckCase(t, l, "thread-read-write", threadedSubject, script.PolicyEager), evidence.Pass)
		// Its list of surfaces is in a global, which a helper's instance does not share.
		assertStatus(t, testkit.CheckCase(t, l, "thread-read-write", threadedSubject, script.PolicyLazy), evidence.Invalid)
	})
}

// wazero's compiler makes a tail call with more than seven parameters a plain call.
func TestAFailureOfTheCompilerAloneIsAnEngineError(t *testing.T) {
	zeros := strings.Repeat(" (i32.const 0)", 11)
	subject := testkit.NewSubject(t, testkit.BuildPatchedReference(t, testkit.NewPresentPatch("(call $spin (i32.const 3000000)"+zeros+")", fmt.Sprintf(
		"(func $spin (param $count i32) (param%s) (if (local.get $count) (then (return_call $spin (i32.sub (local.get $count) (i32.const 1))%s))))",
		strings.Repeat(" i32", 11), zeros))))
	l := testkit.StartLayer(t, "wat", smallSizeFlags...)
	compiledWorkload := testkit.Must(check.Compile(testkit.NewWorkload(l, "present", func(b *script.Builder) { b.Present(b.Surface("s", b.Size)) })))(t)
	if arm, err := l.Check(compiledWorkload, subject, script.PolicyLazy); err == nil || !strings.Contains(err.Error(), "engine error") {
		t.Errorf("got %+v and %v; expected an engine error", arm, err)
	}
}

func TestAModuleThatWazeroCannotRunStillRunsInTheBrowser(t *testing.T) {
	testkit.RequireBrowser(t)
	for feature, patch := range map[string]string{
		"legacy exceptions": testkit.NewPresentPatch("(try (do (throw $tag)) (catch $tag))", "(tag $tag)"),
		"relaxed SIMD":      testkit.NewPresentPatch("(drop (i8x16.relaxed_swizzle (v128.const i64x2 0 0) (v128.const i64x2 0 0)))", ""),
		"multiple memories": testkit.NewPresentPatch("(drop (memory.size $second))", "(memory $second 1)"),
	} {
		t.Run(feature, func(t *testing.T) {
			flags := append(slices.Clone(smallSizeFlags), "-wasm="+testkit.WriteFile(t, "new.wasm", testkit.BuildPatchedReference(t, patch)))
			if _, err := testkit.NewSetup(t, append(flags, "-layers=wat")...); err == nil || !strings.Contains(err.Error(), "uses "+feature+", which wazero lacks") {
				t.Errorf("for the wat layer the error is %v", err)
			}
			s := testkit.Must(testkit.NewSetup(t, flags...))(t)
			if len(s.Layers) != 1 || !strings.Contains(fmt.Sprint(s.SkipReason), feature) {
				t.Fatalf("there are %d layers, and SkipReason is %v", len(s.Layers), s.SkipReason)
			}
			if arm := testkit.Must(s.Layers[0].Check(s.Plan.ListWorkloads()[0], []string{"lazy"}))(t).Arms[0]; arm.Status != evidence.Pass {
				t.Errorf("%+v", arm)
			}
		})
	}
}

func TestAnAdapterSeesTheMemorySizeOfARuntimeWithManyGlobals(t *testing.T) {
	runtime := testkit.BuildPatchedReference(t, testkit.NewPresentPatch("", strings.Repeat("(global (mut i32) (i32.const 0))", 300)))
	adapter := testkit.Assemble(t, `(import "env" "memory" (memory 1 65536 shared))
		(func (export "ls_version") (result i32) (i32.eq (memory.size) (i32.const 4608)))`)
	subject := loadFiles(t, map[string][]byte{artifact.RuntimeFile: runtime, artifact.AdapterFile: adapter})
	assertStatus(t, testkit.CheckCase(t, testkit.StartLayer(t, "wat", smallSizeFlags...), "untouched-hud", subject, script.PolicyLazy), evidence.Pass)
}

func TestAnOverflowedEventLogIsAnError(t *testing.T) {
	subject := testkit.NewSubject(t, testkit.BuildPatchedReference(t, testkit.NewPresentPatch(`(local $remaining i32) (local $target i32)
		(local.set $target (call $gpu_create (i32.const 1) (i32.const 1))) (local.set $remaining (i32.const 70000))
		(loop $next
		  (drop (call $gpu_upload (local.get $target) (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 1) (i32.const 0x3000) (i32.const 4) (i32.const 0) (i32.const 0)))
		  (br_if $next (@more $remaining)))`, "")))
	l := testkit.StartLayer(t, "wat", "-width=96", "-height=64")
	compiledWorkload := testkit.Must(check.Compile(testkit.FindWorkload(t, l, "untouched-hud")))(t)
	if arm, err := l.Check(compiledWorkload, subject, script.PolicyLazy); err == nil || !strings.Contains(err.Error(), "the event log overflowed") {
		t.Errorf("got %+v and %v; expected an error", arm, err)
	}
}
