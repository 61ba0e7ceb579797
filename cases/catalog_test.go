package cases_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lazysync/lazysync/cases"
	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/testkit"
	"github.com/lazysync/lazysync/script"
)

var smallSizeFlags = []string{"-width=96", "-height=64", "-schedules=0"}

func TestReferenceReadbackCountsAtAnOddSize(t *testing.T) {
	testkit.RunInBothLayers(t, []string{"-width=333", "-height=77", "-schedules=0"}, func(t *testing.T, l *testkit.Layer) {
		for _, w := range l.ListSampleWorkloads() {
			compiledWorkload := testkit.Must(check.Compile(w))(t)
			for _, policy := range script.Policies {
				arm := testkit.Must(l.Check(compiledWorkload, l.Subjects[0], policy))(t)
				expected := evidence.Pass
				if w.Name == "replace-locked" {
					expected = evidence.Rejected
				}
				if arm.Status != expected {
					t.Errorf("%s: %s %q", arm.Title(), arm.Status, arm.Reason)
				}
				// In a release race, the release may be what reads back, which is not an access readback.
				isExact := expected == evidence.Pass && w.Name != "hazard-release-race" && policy != script.PolicyMasked
				if got := check.CountAccessReadbacks(arm.Counts); arm.FellBack || isExact && got != float64(arm.ExpectedReadbacks) {
					t.Errorf("%s: %v readbacks in a cycle; the case states %d", arm.Title(), got, arm.ExpectedReadbacks)
				}
				if n := arm.Counts[abi.CounterDuplicates]; n != 0 {
					t.Errorf("%s: %v duplicate fences", arm.Title(), n)
				}
			}
		}
	})
}

func TestHUDTakesThreeReadbacksEagerOneLazyAndNoneMasked(t *testing.T) {
	for name, flags := range map[string][]string{
		"640x480":  nil,
		"1024x768": {"-width=1024", "-height=768"},
		"rgba":     {"-width=333", "-height=77", "-readback=rgba"},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.RunInBothLayers(t, flags, func(t *testing.T, l *testkit.Layer) {
				caseRun := testkit.MeasureArms(t, l, testkit.FindWorkload(t, l, "untouched-hud"), plan.MeasureOptions{Rounds: 1, Frames: 4}, "lazy", "masked")
				for arm, expected := range map[string]float64{"eager": 3, "lazy": 1, "masked": 0} {
					if rounds := caseRun.Rounds(testkit.GetCandidateID(arm)); rounds == nil || rounds[0].Readbacks() != expected {
						t.Errorf("arm %+v has the rounds %v; expected %v readbacks a frame", caseRun.Arm(testkit.GetCandidateID(arm)), rounds, expected)
					}
				}
			})
		})
	}
}

func TestUnguardedArtifactStatuses(t *testing.T) {
	passingCases := []string{"untouched-hud", "thread-idle", "gdi-normal", "gdi-blit-normal", "x87-sequential", "x87-heap", "final-release"}
	failingCases := []string{
		"gdi-retained", "gdi-retained-write", "gdi-blit-retained", "gdi-text-retained", "thread-read-write", "thread-write-only",
		"thread-transition", "x87-overlap", "backing-replace",
	}
	subject := testkit.NewSubject(t, testkit.Must(os.ReadFile(testkit.GetPath("testdata", "artifacts", "unguarded.wasm")))(t))
	testkit.RunInBothLayers(t, smallSizeFlags, func(t *testing.T, l *testkit.Layer) {
		for _, w := range l.ListSampleWorkloads() {
			compiledWorkload := testkit.Must(check.Compile(w))(t)
			assertStatus := func(policy script.Policy, expected evidence.Status) {
				if arm := testkit.Must(l.Check(compiledWorkload, subject, policy))(t); arm.Status != expected {
					t.Errorf("%s: %s %q; expected %s", arm.Title(), arm.Status, arm.Reason, expected)
				}
			}
			if w.Name != "replace-locked" {
				assertStatus(script.PolicyEager, evidence.Pass)
			}
			if slices.Contains(passingCases, w.Name) {
				assertStatus(script.PolicyLazy, evidence.Pass)
			}
			if slices.Contains(failingCases, w.Name) {
				assertStatus(script.PolicyLazy, evidence.Invalid)
			}
		}
	})
}

func TestReplaceLockedPassesWhenAcceptedAndCorrect(t *testing.T) {
	acceptingSubject := testkit.NewSubject(t, testkit.BuildPatchedReference(t, `
@@ surface.wat
-  (@refuse_if (@surface SURFACE_LOCKED) REFUSED_SURFACE_BUSY)
-  (call $retire_view
+  (call $retire_view`))
	if arm := testkit.CheckCase(t, testkit.StartLayer(t, "wat", smallSizeFlags...), "replace-locked", acceptingSubject, script.PolicyLazy); arm.Status != evidence.Pass {
		t.Errorf("%s %q", arm.Status, arm.Reason)
	}
}

// The results are those of Wine's DirectDraw conformance tests. A refused call changes nothing.
func TestReferenceRefusesWhatWindowsDoes(t *testing.T) {
	l := testkit.StartLayer(t, "wat", smallSizeFlags...)
	w := testkit.NewWorkload(l, "refusals", func(b *script.Builder) {
		s := b.Surface("s", b.Size)
		b.Draw(s)
		b.WithDC(s, func() { b.Call(script.GetDC, s) })
		b.Call(script.ReleaseDC, s)
		b.Locked(s, func() { b.WithDC(s, func() {}) })
		b.Do(script.Op{Kind: script.Lock, Name: s})
		b.Call(script.Unlock, s)
		b.Draw(s)
		for _, change := range []func(*script.Layout){
			func(l *script.Layout) { l.Addr = script.Addr{} },
			func(l *script.Layout) { l.Pitch = 0 },
			func(l *script.Layout) { l.Pitch = -l.Pitch },
			func(l *script.Layout) { l.Pitch += 2 },
		} {
			invalidLayout := b.Layout(s)
			change(&invalidLayout)
			b.Do(script.Op{Kind: script.SetDesc, Name: s, Layout: invalidLayout})
		}
		b.Present(s)
	})
	compiledWorkload := testkit.Must(check.Compile(w))(t)
	for _, policy := range script.Policies {
		if arm := testkit.Must(l.Check(compiledWorkload, l.Subjects[0], policy))(t); arm.Status != evidence.Pass {
			t.Errorf("%s: %s %q", arm.Title(), arm.Status, arm.Reason)
		}
	}
}

func TestDocsListEveryCase(t *testing.T) {
	text := string(testkit.Must(os.ReadFile(testkit.GetPath("docs", "cases.md")))(t))
	for _, w := range testkit.StartLayer(t, "wat").ListWorkloads(cases.Families()...) {
		if !strings.Contains(text, "`"+w.Name+"`") || !strings.Contains(text, w.Oracle) {
			t.Errorf("docs/cases.md lacks %s or its oracle", w.Name)
		}
	}
}

func TestTheCasesHaveFloors(t *testing.T) {
	l := testkit.StartLayer(t, "wat", smallSizeFlags...)
	for _, w := range l.ListWorkloads(cases.Families()...) {
		a := testkit.MeasureArms(t, l, w, plan.MeasureOptions{Rounds: 1, Frames: 2}, "eager", evidence.Floor.Name)
		rounds := a.Rounds(evidence.Floor)
		// The first is REJECTED, and the others' frames do nothing that a floor keeps.
		if (rounds == nil) != regexp.MustCompile("replace-locked|creations=(none|startup)").MatchString(w.String()) {
			t.Errorf("%s has %d rounds of its floor", w, len(rounds))
		} else if rounds != nil && rounds[0].Readbacks() > 1 {
			t.Errorf("the floor of %s takes %v readbacks a frame", w, rounds[0].Readbacks())
		}
	}
}
