package suite_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/testkit"
	"github.com/lazysync/lazysync/paired"
)

// compareWithReference gates a patched reference against the reference on untouched-hud at 5%, with a budget that is never reached.
func compareWithReference(t *testing.T, patch string, flags ...string) *evidence.CaseRun {
	l := testkit.StartLayer(t, "wat", slices.Concat(smallSizeFlags, []string{
		"-wasm=" + testkit.WriteFile(t, "patched.wasm", testkit.BuildPatchedReference(t, patch)),
		"-baseline=" + testkit.GetPath("guest", "reference.wasm"), "-max-negative-delta-pct=5", "-budget=10m", "-timeout=1m",
	}, flags)...)
	return testkit.MeasureArms(t, l, testkit.FindWorkload(t, l, "untouched-hud"), plan.MeasureOptions{Rounds: 1})
}

// newDelayPatch returns a patch that spins for iterationCount iterations in each present for which condition holds.
func newDelayPatch(condition string, iterationCount int) string {
	return testkit.NewPresentPatch(fmt.Sprintf(`(local $remaining i32)
		(global.set $presents (i32.add (global.get $presents) (i32.const 1)))
		(local.set $remaining (i32.const %d))
		(if %s (then (loop $spin
			(global.set $sink (i32.add (i32.mul (global.get $sink) (i32.const 31)) (local.get $remaining)))
			(br_if $spin (@more $remaining)))))`, iterationCount, condition),
		"(global $presents (mut i32) (i32.const 0)) (global $sink (mut i32) (i32.const 1))")
}

// Each delay multiplies the total time, so the verdict does not depend on the machine's noise.
func TestARareOrLateCostFailsTheGate(t *testing.T) {
	const every60 = "(i32.eqz (i32.rem_u (global.get $presents) (i32.const 60)))"
	for name, c := range map[string]struct{ patch, phrase string }{
		"every 60th frame":  {newDelayPatch(every60, 2_000_000), "candidate stalls every 60th frame, "},
		"every 600th frame": {newDelayPatch("(i32.eqz (i32.rem_u (global.get $presents) (i32.const 600)))", 20_000_000), "gate failed"},
		"from frame 1,000":  {newDelayPatch("(i32.gt_u (global.get $presents) (i32.const 1000))", 20_000), "gate failed"},
	} {
		t.Run(name, func(t *testing.T) {
			result := compareWithReference(t, c.patch).Comparisons[0]
			if result.Gate != paired.Failed || result.Kind != paired.Slower || !strings.Contains(result.Outcome, c.phrase) {
				t.Errorf("the result is %s; expected a slower candidate, a failed gate and %q", result.Outcome, c.phrase)
			}
			if result.HorizonFrames < 1200 || len(result.WorstNs) != 2 || len(result.P99Ns) != 2 {
				t.Errorf("the result is %s; expected at least 1200 frames, and each side's worst frame and p99", result.FormatWithTails())
			}
		})
	}
}

func TestAnIncreaseInTransfersThatStartsLateFailsTheGate(t *testing.T) {
	const marker = "(@set_view VIEW_UPLOADING (i32.const 1))"
	patch := testkit.NewPresentPatch("(global.set $presents (i32.add (global.get $presents) (i32.const 1)))", "(global $presents (mut i32) (i32.const 0))") +
		"@@ upload.wat\n-" + marker + "\n+(if (i32.gt_u (global.get $presents) (i32.const 100)) (then (@set_view VIEW_TICKET " +
		"(call $gpu_upload (@view VIEW_TARGET) (local.get $left) (local.get $top) (i32.const 1) (i32.const 1) " +
		"(@pixel_address (local.get $left) (local.get $top)) (@view VIEW_PITCH) $mask (@view VIEW_WIDTH))))) " + marker + "\n"
	result := compareWithReference(t, patch, "-max-negative-delta-pct=1000").Comparisons[0]
	if result.Gate != paired.Failed || !strings.Contains(result.Outcome, "more transfers over the horizon: ") {
		t.Errorf("the result is %s; expected a failed gate and more transfers over the horizon", result.Outcome)
	}
}

// The accessor is 50 times slower and the budget is never reached, so the verdict does not depend on the machine's noise.
func TestTheGateFailsASlowerAccessorAndPassesTheReverse(t *testing.T) {
	const head = `(func (export "ls_read")`
	slow := testkit.WriteFile(t, "slow.wasm", testkit.BuildPatchedReference(t, "@@ scalar.wat\n-"+head+"\n+"+
		`(func (export "ls_read") (param i32 i32 i32 i32) (result i32) (local $rounds i32) (local.set $rounds (i32.const 50))`+
		`(loop $next (result i32) (call $read_once (local.get 0) (local.get 1) (local.get 2) (local.get 3)) (br_if $next (@more $rounds)))) (func $read_once`))
	reference := testkit.GetPath("guest", "reference.wasm")
	for files, expected := range map[[2]string]paired.Verdict{
		{slow, reference}: {Kind: paired.Slower, Gate: paired.Failed},
		{reference, slow}: {Kind: paired.Faster, Gate: paired.Passed},
	} {
		l := testkit.StartLayer(t, "wat", "-wasm="+files[0], "-baseline="+files[1], "-max-negative-delta-pct=5", "-budget=10m")
		c := testkit.MeasureArms(t, l, testkit.FindWorkload(t, l, "heap-loop"), plan.MeasureOptions{Rounds: 1}).Comparisons[0]
		if c.Gate != expected.Gate || c.Kind != expected.Kind {
			t.Errorf("the result is %s; expected %s and gate %s", c.Outcome, expected.Kind, expected.Gate)
		}
	}
}

func TestTheLinesAndTheVerdictHaveTheSameTrialsOnDistinctCopies(t *testing.T) {
	l := testkit.StartLayer(t, "wat", "-baseline="+testkit.GetPath("guest", "reference.wasm"), "-budget=1ms")
	caseRun := testkit.MeasureArms(t, l, testkit.FindWorkload(t, l, "heap-loop"), plan.MeasureOptions{Rounds: 3, Frames: 20})
	builds := map[[2]int]bool{}
	for _, trial := range caseRun.Trials {
		for _, o := range trial.Observations {
			if trial.Purpose == evidence.Round {
				builds[[2]int{o.Copy, o.Padding}] = true
			}
		}
	}
	trialCount, rounds := caseRun.Comparisons[0].Trials, caseRun.Rounds(testkit.GetCandidateID("eager"))
	if trialCount < 12 || len(builds) != 2*trialCount || len(rounds) != 3 || rounds[0].Frames+rounds[1].Frames+rounds[2].Frames != 20*trialCount {
		t.Errorf("the verdict has %d trials of %d builds, and the lines are %+v; expected 2 builds in each trial, and 3 lines with all their frames", trialCount, len(builds), rounds)
	}
}
