package check_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/report"
	"github.com/lazysync/lazysync/internal/testkit"
	"github.com/lazysync/lazysync/script"
)

var smallSizeFlags = []string{"-width=96", "-height=64", "-schedules=0", "-timeout=2s"}

func assertStatus(t *testing.T, arm *check.Arm, status evidence.Status, phrases ...string) {
	t.Helper()
	text := strings.Join(append(arm.Reason, report.ListRemarks(arm.Arm)...), "\n")
	for _, phrase := range append(phrases, "") {
		if arm.Status != status || !strings.Contains(text, phrase) {
			t.Errorf("%s is %s:\n%s\nexpected %s, with %q", arm.Title(), arm.Status, text, status, phrase)
			return
		}
	}
}

func TestFailureDescribesTheMismatch(t *testing.T) {
	subject := testkit.NewSubject(t, testkit.Must(os.ReadFile(testkit.GetPath("testdata", "artifacts", "no-read-barrier.wasm")))(t))
	testkit.RunInBothLayers(t, smallSizeFlags, func(t *testing.T, l *testkit.Layer) {
		assertStatus(t, testkit.CheckCase(t, l, "untouched-hud", subject, script.PolicyEager), evidence.Pass)
		arm := testkit.CheckCase(t, l, "untouched-hud", subject, script.PolicyLazy)
		assertStatus(t, arm, evidence.Invalid, `pixels of the presented image of "target" differ in (0,0)-(96,64), frame 1`, "(0,0) is 0x", "from draw at step", "from write at step")
		if images := arm.Images; images == nil || images["want"].At(0, 0) == images["got"].At(0, 0) || images["diff"].At(0, 0) == images["diff"].At(70, 40) {
			t.Error("the images do not show the difference")
		}
		assertStatus(t, testkit.CheckCase(t, l, "thread-owner-only", subject, script.PolicyLazy), evidence.Invalid, "the guest read 0x", "no readback followed that GPU write")
	})
}

func TestFaultyArtifactsAreInvalidWithTheirCause(t *testing.T) {
	const target = "(@source_target (local.get $surface))"
	formatTransfer := func(name string, width, address, pitch int) string {
		return fmt.Sprintf("(drop (call $%s %s (i32.const 0) (i32.const 0) (i32.const %d) (i32.const 2) (i32.const %d) (i32.const %d)", name, target, width, address, pitch)
	}
	patchesByPhrase := map[string]string{
		"trapped in step":                        testkit.NewPresentPatch("(unreachable)", ""),
		"hung: no progress for 2s, in step":      testkit.NewPresentPatch("(loop $forever (br $forever))", ""),
		"frame 1 (present target)":               testkit.NewPresentPatch("(drop (memory.atomic.wait32 (i32.const 0) (i32.const 0) (i64.const -1)))", ""),
		"at 0xffffff00 are outside":              testkit.NewPresentPatch(formatTransfer("gpu_readback", 8, 0xFFFFFF00, 512)+"))", ""),
		"are outside the artifact's memory":      testkit.NewPresentPatch(formatTransfer("gpu_upload", 8, 0x100, 0x7FFFFFF0)+" (i32.const 0) (i32.const 0)))", ""),
		"100000x2 that is empty or does not":     testkit.NewPresentPatch(formatTransfer("gpu_readback", 100000, 0x400000, 200000)+"))", ""),
		"the rows overlap, or are not aligned":   testkit.NewPresentPatch(formatTransfer("gpu_readback", 8, 0x400001, 16)+"))", ""),
		"target 999, which does not exist":       testkit.NewPresentPatch("(call $gpu_present (i32.const 999))", ""),
		"which no upload returned":               testkit.NewPresentPatch("(call $gpu_wait (i32.const 1000000))", ""),
		"GPU targets at once":                    testkit.NewPresentPatch("(loop $forever (drop (call $gpu_create (i32.const 1) (i32.const 1))) (br $forever))", ""),
		"outside the case's declared scope":      testkit.NewPresentPatch("(loop $forever (call $spawn (call $new_thread)) (br $forever))", ""),
		`"unknown x86 opcode": 0x2a`:             testkit.NewPresentPatch("(@fail MESSAGE_OPCODE (i32.const 42))", ""),
		"no result in stub-imports: host.log":    testkit.NewPresentPatch("(call $log)", `(import "host" "log" (func $log))`),
		"ls_present returned 0x80004005":         testkit.NewPresentPatch("(return (i32.const 0x80004005))", ""),
		"version 7 of the interface; expected 1": "@@ layout.wat\n-(i32.const VERSION)\n+(i32.const 7)",
		"trapped in start-up":                    testkit.NewPresentPatch("", "(start $trap_at_start) (func $trap_at_start (unreachable))"),
		"policy lazy: 3 readbacks per frame":     "@@ surface.wat\n-  (@policy_is POLICY_EAGER))\n+  (i32.const 1))",
		"the canary at target-2":                 testkit.NewPresentPatch("(i32.store16 (i32.sub (@surface SURFACE_ADDRESS) (i32.const 0x50000002)) (i32.const 0))", ""),
		"of the presented image of \"target\"":   "@@ upload.wat\n-(call $gpu_wait (@view VIEW_TICKET))\n+(nop)\n" + testkit.NewPresentPatch("(call $gpu_present "+target+") (memory.fill (i32.sub (@surface SURFACE_ADDRESS) (i32.const DIB_BIAS)) (i32.const 0) (i32.const 8)) (return (i32.const 0))", ""),
	}
	testkit.RunInBothLayers(t, smallSizeFlags, func(t *testing.T, l *testkit.Layer) {
		for phrase, patch := range patchesByPhrase {
			assertStatus(t, testkit.CheckCase(t, l, "untouched-hud", testkit.NewSubject(t, testkit.BuildPatchedReference(t, patch)), script.PolicyLazy), evidence.Invalid, phrase)
		}
		deadlock := testkit.NewSubject(t, testkit.BuildPatchedReference(t, "@@ threads.wat\n-  (call $signal_flag (local.get $event))\n+"))
		assertStatus(t, testkit.CheckCase(t, l, "thread-read-write", deadlock, script.PolicyLazy), evidence.Invalid, "hung", "wait done1", "1: wait start1")
		trappingSubject := testkit.NewSubject(t, testkit.BuildPatchedReference(t, "@@ threads.wat\n-  (call $adopt_thread (local.get $thread))\n+(unreachable)"))
		assertStatus(t, testkit.CheckCase(t, l, "thread-read-write", trappingSubject, script.PolicyLazy), evidence.Invalid, "trapped")
		assertStatus(t, testkit.CheckCase(t, l, "thread-read-write", l.Subjects[0], script.PolicyLazy), evidence.Pass)
	})
}

func TestArtifactWithOtherImportsLinks(t *testing.T) {
	foreignWasm := testkit.BuildPatchedReference(t, `
@@ layout.wat
-(import "env" "memory" (memory 4608 4608 shared))
+(import "host" "ram" (memory 8192 32768 shared))
+(import "host" "never" (func (param f64 i64) (result v128)))
+(import "host" "clock/ticks" (func $ticks (param i32) (result i64)))
+(import "host" "base" (global $base i32))
+(import "host" "stack" (global (mut f64)))
+(import "host" "table" (table 4 funcref))
@@ layout.wat
-(i32.const VERSION)
+(return_call $sum (i32.wrap_i64 (call $ticks (i32.const 0))))) (func $sum (param $a i32) (result i32) (i32.add (local.get $a) (global.get $base))
@@ layout.wat
-(i32.const POLICY_MASKED)
+(i32.const POLICY_LAZY)
@@ gdi.wat
-(export "ls_text")
+`)
	subject := testkit.NewSubject(t, foreignWasm, "host.clock*=-299", "*.base=300")
	testkit.RunInBothLayers(t, smallSizeFlags, func(t *testing.T, l *testkit.Layer) {
		arm := testkit.CheckCase(t, l, "thread-read-write", subject, script.PolicyLazy)
		if assertStatus(t, arm, evidence.Pass); !slices.Equal(arm.Stubs, []string{"host.clock/ticks"}) {
			t.Errorf("the stubs called are %q; expected host.clock/ticks", arm.Stubs)
		}
		assertStatus(t, testkit.CheckCase(t, l, "gdi-normal", subject, script.PolicyLazy), evidence.Pass)
		assertStatus(t, testkit.CheckCase(t, l, "gdi-text", subject, script.PolicyLazy), evidence.Unsupported, "the artifact lacks ls_text")
		assertStatus(t, testkit.CheckCase(t, l, "untouched-hud", subject, script.PolicyExclusive), evidence.Unsupported, "the artifact lacks the exclusive policy")
	})
}

func TestExtraReadbacksWithCorrectBytesFallBack(t *testing.T) {
	const head = `(func (export "ls_unlock") (param $surface i32) (result i32)`
	readsBackAtUnlock := testkit.NewSubject(t, testkit.BuildPatchedReference(t, "@@ surface.wat\n-"+head+"\n+"+head+" (drop (call $sync_span (@surface SURFACE_ADDRESS) (i32.const 1) (i32.const READ_TRAPS)))"))
	assertStatus(t, testkit.CheckCase(t, testkit.StartLayer(t, "wat", smallSizeFlags...), "thread-idle", readsBackAtUnlock, script.PolicyLazy), evidence.Pass, "fell back")
}

// The mask selects the even columns. Without it, the upload would overwrite the odd ones.
func TestMaskedUploadWritesOnlySelectedPixels(t *testing.T) {
	subject := testkit.NewSubject(t, testkit.BuildPatchedReference(t, testkit.NewPresentPatch(`
		(call $repeat_pattern (i32.const 0x2000) (i32.const 256) (i32.const 0x00FF0001))
		(call $repeat_pattern (i32.const 0x3000) (i32.const 1024) (i32.const 0xDEAD1234))
		(call $publish_draws)
		(call $gpu_wait (call $gpu_upload (@source_target (local.get $surface)) (i32.const 4) (i32.const 2) (i32.const 10) (i32.const 3)
			(i32.const 0x3000) (i32.const 64) (i32.const 0x2000) (i32.const 16)))`, "")))
	for _, readback := range []string{"auto", "rgba"} {
		testkit.RunInBothLayers(t, append(smallSizeFlags, "-readback="+readback), func(t *testing.T, l *testkit.Layer) {
			w := testkit.NewWorkload(l, "masked", func(b *script.Builder) {
				b.Draw(b.Surface("s", b.Size))
				b.Present("s")
			})
			arm := testkit.Must(l.Check(testkit.Must(check.Compile(w))(t), subject, script.PolicyLazy))(t)
			assertStatus(t, arm, evidence.Invalid, "15 pixels of the presented image", "(4,2)-(13,5)", "(4,2) is 0x1234")
		})
	}
}
