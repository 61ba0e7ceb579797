package cases_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/testkit"
	"github.com/lazysync/lazysync/script"
)

var scheduleCounts = map[string]*int{
	"wat":     flag.Int("wat-schedules", 30, "schedules for each threaded case and arm under wazero"),
	"browser": flag.Int("browser-schedules", 3, "the same in Chrome"),
}

func runWithSchedules(t *testing.T, minCount int, test func(*testing.T, *testkit.Layer)) {
	for name, n := range scheduleCounts {
		t.Run(name, func(t *testing.T) {
			test(t, testkit.StartLayer(t, name, slices.Concat(smallSizeFlags, []string{fmt.Sprint("-schedules=", max(*n, minCount))})...))
		})
	}
}

func TestThreadedCasesPassUnderSchedules(t *testing.T) {
	runWithSchedules(t, 1, func(t *testing.T, l *testkit.Layer) {
		for _, w := range l.ListSampleWorkloads() {
			compiledWorkload := testkit.Must(check.Compile(w))(t)
			if !compiledWorkload.IsThreaded() {
				continue
			}
			for _, policy := range script.Policies {
				t.Run(fmt.Sprint(w, "/", policy), func(t *testing.T) {
					t.Parallel()
					if arm := testkit.Must(l.Check(compiledWorkload, l.Subjects[0], policy))(t); arm.Status != evidence.Pass || arm.FellBack {
						t.Errorf("%s %q, fell back: %v", arm.Status, arm.Reason, arm.FellBack)
					}
				})
			}
		}
	})
}

// The event is raised before the draws are published. Whether the helper runs in between depends on
// the schedule, and the search stops at the first schedule in which it does.
func TestSchedulesDetectARace(t *testing.T) {
	racySubject := testkit.NewSubject(t, testkit.BuildPatchedReference(t, `
@@ threads.wat
-  (call $publish_draws)
-  (i32.atomic.store (local.get $flag) (i32.const 1))
-  (drop (memory.atomic.notify (local.get $flag) (i32.const -1))))
+  (i32.atomic.store (local.get $flag) (i32.const 1))
+  (drop (memory.atomic.notify (local.get $flag) (i32.const -1)))
+  (call $publish_draws))`))
	runWithSchedules(t, 2000, func(t *testing.T, l *testkit.Layer) {
		arm := testkit.CheckCase(t, l, "thread-buffered-draws", racySubject, script.PolicyLazy)
		if arm.Status != evidence.Invalid {
			t.Errorf("status of the racy artifact is %s after %d schedules, expected %s", arm.Status, l.Schedules, evidence.Invalid)
		}
		t.Log(arm.Reason[max(0, len(arm.Reason)-1):])
	})
}

func TestNeitherReaderFinishesWhileTheReadbackIsHeld(t *testing.T) {
	nonWaiting := testkit.NewSubject(t, testkit.BuildPatchedReference(t, `
@@ barrier.wat
-  (@acquire (local.get $view))
+  (if (i32.atomic.rmw.cmpxchg (local.get $view) (i32.const 0) (i32.const 1)) (then (return)))`))
	testkit.RunInBothLayers(t, smallSizeFlags, func(t *testing.T, l *testkit.Layer) {
		arm := testkit.CheckCase(t, l, "thread-two-readers", l.Subjects[0], script.PolicyLazy)
		if heldCount, touchCount := arm.Counts[abi.CounterHeld], arm.Counts[abi.CauseTouch]; arm.Status != evidence.Pass || heldCount != 2 || touchCount != 2 {
			t.Errorf("%s %q; in two frames %v readbacks were caused by a touch and %v held with both readers inside", arm.Status, arm.Reason, touchCount, heldCount)
		}
		l.Schedules = 50
		if arm := testkit.CheckCase(t, l, "thread-two-readers", nonWaiting, script.PolicyLazy); arm.Status != evidence.Invalid {
			t.Errorf("status of the artifact whose reader does not wait is %s, expected %s", arm.Status, evidence.Invalid)
		}
	})
}
