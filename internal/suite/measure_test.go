package suite_test

import (
	"strings"
	"testing"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/report"
	"github.com/lazysync/lazysync/internal/testkit"
	"github.com/lazysync/lazysync/script"
)

var smallSizeFlags = []string{"-width=96", "-height=64", "-schedules=0", "-timeout=2s"}

func TestAFailureInATimedTrialInvalidatesOnlyItsArm(t *testing.T) {
	newLatePatch := func(code string) string {
		return testkit.NewPresentPatch("(global.set $presents (i32.add (global.get $presents) (i32.const 1))) "+
			"(if (i32.and (@policy_is POLICY_LAZY) (i32.gt_u (global.get $presents) (i32.const 30))) (then "+code+"))", "(global $presents (mut i32) (i32.const 0))")
	}
	for phrase, patch := range map[string]string{"differ": newLatePatch("(return (i32.const 0))"), "trapped": newLatePatch("(unreachable)")} {
		subject := testkit.NewSubject(t, testkit.BuildPatchedReference(t, patch))
		testkit.RunInBothLayers(t, smallSizeFlags, func(t *testing.T, l *testkit.Layer) {
			l.Subjects[0] = subject
			caseRun := testkit.MeasureArms(t, l, testkit.FindWorkload(t, l, "untouched-hud"), plan.MeasureOptions{Rounds: 2, Frames: 40}, l.ListCheckedArms()...)
			lazy, eagerRounds := caseRun.Arm(testkit.GetCandidateID("lazy")), caseRun.Rounds(testkit.GetCandidateID("eager"))
			if reason := strings.Join(lazy.Reason, "\n"); lazy.Status != evidence.Invalid || !strings.Contains(reason, phrase) || !strings.Contains(reason, "in a timed trial") {
				t.Errorf("the lazy arm is %s: %s; expected INVALID in a timed trial, with %q", lazy.Status, reason, phrase)
			}
			if len(eagerRounds) != 2 || eagerRounds[0].Frames != 40 {
				t.Errorf("the eager arm has the rounds %v; expected two of 40 frames", eagerRounds)
			}
		})
	}
}

func TestEveryColumnIsMeasured(t *testing.T) {
	l := testkit.StartLayer(t, "wat", smallSizeFlags...)
	for name, columns := range map[string][]string{
		"untouched-hud":            {"armed=3 touched=1 untouched=2", "frame-p99=", "first-access-p99=", "touch-readbacks=1 "},
		"thread-read-write":        {"handoff-p99=", "duplicate-fences=0 "},
		"x87-aligned":              {"access-p50="},
		"thread-late-helper":       {"before-p50=", "transition-n=1", "after-p99="},
		"backing-replace/every=60": {"transition-p95=", "steady-p99=", "transition-amortised=", "lifetime-readbacks=0.03333333 "},
		"history-cost":             {"thread-creations=1 ", "create-p50=", "thread-life-p50="},
	} {
		rounds, frames := 1, 1600
		if name == "thread-late-helper" {
			l.Protocol, rounds = "full", 6
			columns[1] = "transition-n=6 transition-p50="
		}
		caseRun := testkit.MeasureArms(t, l, testkit.FindWorkload(t, l, name), plan.MeasureOptions{Rounds: rounds, Frames: frames}, "lazy")
		l.Protocol = "quick"
		details := report.FormatDetails(caseRun, testkit.GetCandidateID("lazy"))
		for _, column := range columns {
			if !strings.Contains(details, column) {
				t.Errorf("%s\nlacks %q", details, column)
			}
		}
		if name == "thread-late-helper" && strings.Contains(details, "transition-p95") {
			t.Errorf("%s\nhas a percentile that six values cannot support", details)
		}
	}
}

// BenchmarkEmptyFrame measures the harness's own cost.
func BenchmarkEmptyFrame(b *testing.B) {
	for _, name := range []string{"wat", "browser"} {
		b.Run("layer="+name, func(b *testing.B) {
			l := testkit.StartLayer(b, name)
			w := testkit.NewWorkload(l, "empty", func(b *script.Builder) { b.Cycle(2, func() {}) })
			var nanoseconds float64
			for b.Loop() {
				nanoseconds = testkit.MeasureArms(b, l, w, plan.MeasureOptions{Rounds: 1}).Times(testkit.GetCandidateID("eager"))[0]
			}
			b.ReportMetric(nanoseconds, "ns/op")
		})
	}
}
