package variant_test

import (
	"context"
	"flag"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/fuzz"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/testkit"
	"github.com/lazysync/lazysync/internal/textfile"
	"github.com/lazysync/lazysync/internal/variant"
	"github.com/lazysync/lazysync/paired"
	"github.com/lazysync/lazysync/script"
)

var (
	mutate      = flag.Bool("mutate", false, "run every case on every generated mutant, which takes minutes")
	schedules   = flag.Int("schedules", 200, "thread schedules to try for each fault")
	fuzzTimeout = flag.Duration("fuzz-limit", time.Hour, "timeout of the fuzzer's search for each fault")
)

// A caseList holds every case variant at a small odd size, starting with the hazards, which detect faults fastest.
type caseList struct {
	*testkit.Layer
	workloads []*check.CompiledWorkload
}

func newCaseList(t *testing.T, flags ...string) caseList {
	c := caseList{Layer: testkit.StartLayer(t, "wat", append(flags, "-width=99", "-height=67")...)}
	for _, w := range slices.Backward(c.ListWorkloads()) {
		c.workloads = append(c.workloads, testkit.Must(check.Compile(w))(t))
	}
	return c
}

// findArm returns the first arm for which matches is true, trying every case without a schedule seed first.
func (c caseList) findArm(t *testing.T, subject *check.Subject, schedules int, matches func(*check.Arm) bool) *check.Arm {
	for schedule := range 1 + schedules {
		for _, policy := range []script.Policy{script.PolicyLazy, script.PolicyMasked, script.PolicyExclusive, script.PolicyEager} {
			if arm := c.findArmUnder(t, subject, policy, schedule, matches); arm != nil {
				return arm
			}
		}
	}
	return nil
}

func (c caseList) findArmUnder(t *testing.T, subject *check.Subject, policy script.Policy, schedule int, matches func(*check.Arm) bool) *check.Arm {
	for _, workload := range c.workloads {
		if schedule > 0 && !workload.IsThreaded() {
			continue
		}
		if arm := testkit.Must(c.CheckSchedules(workload, subject, policy, schedule))(t); matches(arm) {
			return arm
		}
	}
	return nil
}

// isFoundExhaustively reports whether the first selected arm of the exhaustive case is INVALID.
func (c caseList) isFoundExhaustively(t *testing.T, subject *check.Subject) bool {
	c.Subjects[0] = subject
	return testkit.Must(c.Suite.Check(testkit.FindWorkload(t, c.Layer, "exhaustive"), c.ListCheckedArms()))(t).Arms[0].Status == evidence.Invalid
}

func isInvalid(arm *check.Arm) bool { return arm.Status == evidence.Invalid }

// faultBuilds caches the patched references, by the path of the patch.
var faultBuilds = map[string][]byte{}

func forEachFault(t *testing.T, test func(*testing.T, *check.Subject)) (faultCount int) {
	testkit.RequireProgram(t, "wat2wasm")
	patches := testkit.Must(filepath.Glob(testkit.GetPath("testdata", "faults", "*.patch")))(t)
	if len(patches) < 40 {
		t.Fatalf("found %d fault patches, expected at least 40", len(patches))
	}
	for _, patch := range patches {
		t.Run(strings.TrimSuffix(filepath.Base(patch), ".patch"), func(t *testing.T) {
			if faultBuilds[patch] == nil {
				faultBuilds[patch] = testkit.Must(variant.Build(testkit.GetPath(), patch))(t)
			}
			test(t, testkit.NewSubject(t, faultBuilds[patch]))
		})
	}
	return len(patches)
}

func TestCatalogDetectsEverySeededFault(t *testing.T) {
	c := newCaseList(t, "-arms=lazy")
	forEachFault(t, func(t *testing.T, subject *check.Subject) {
		// The cheapest checks come first.
		arm := c.findArmUnder(t, subject, script.PolicyLazy, 0, isInvalid)
		if arm == nil && strings.Contains(t.Name(), "masked") {
			arm = c.findArmUnder(t, subject, script.PolicyMasked, 0, isInvalid)
		}
		if arm == nil && c.isFoundExhaustively(t, subject) {
			t.Log("exhaustive, arm lazy")
			return
		}
		if arm == nil {
			arm = c.findArm(t, subject, *schedules, isInvalid)
		}
		if arm == nil {
			t.Fatal("no case detected the fault, expected an INVALID arm")
		}
		t.Log(arm.Title())
	})
}

func TestFuzzerDetectsSeededFaults(t *testing.T) {
	l := testkit.StartLayer(t, "wat")
	var lengths []float64
	var mutex sync.Mutex
	var faultCount int
	t.Run("faults", func(t *testing.T) {
		faultCount = forEachFault(t, func(t *testing.T, subject *check.Subject) {
			t.Parallel() // shrinking uses one core, and a race's scripts mostly wait
			ctx, cancel := context.WithTimeout(t.Context(), *fuzzTimeout)
			defer cancel()
			f := testkit.Must(fuzz.New(l.Checker, l.Plan, subject))(t)
			failure := testkit.Must(f.Search(ctx, 0, 5000))(t)
			if failure == nil {
				t.Log("the fuzzer did not detect the fault")
				return
			}
			ops := testkit.Must(script.Parse("failure", failure.FormatScript()))(t)
			t.Logf("%d operations, after %d scripts", len(ops), f.PassedCount.Load())
			mutex.Lock()
			defer mutex.Unlock()
			lengths = append(lengths, float64(len(ops)))
		})
	})
	t.Logf("detected %d of %d faults, shrunk to a median of %v operations", len(lengths), faultCount, paired.Median(lengths))
	if 10*len(lengths) < 9*faultCount || paired.Median(lengths) > 8 {
		t.Error("expected at least 90% of the faults detected, and a median of at most 8 operations")
	}
}

func readSurvivors(t *testing.T) map[string]bool {
	isKnownSurvivor := map[string]bool{}
	for _, words := range textfile.Lines(testkit.Must(textfile.Read(testkit.GetPath("testdata", "survivors.txt")))(t)) {
		isKnownSurvivor[words[0]] = len(words) > 1
	}
	return isKnownSurvivor
}

// Without -mutate, TestMutants only checks that every entry of survivors.txt names an existing mutant.
func TestMutants(t *testing.T) {
	testkit.RequireProgram(t, "wat2wasm")
	isKnownSurvivor := readSurvivors(t)
	mutants := testkit.Must(variant.GenerateMutants(testkit.GetPath(), func(name string) bool { return *mutate || isKnownSurvivor[name] }))(t)
	for name := range isKnownSurvivor {
		if !slices.ContainsFunc(mutants, func(m variant.Mutant) bool { return m.Name == name }) {
			t.Errorf("survivors.txt lists %s, which is not a generated mutant", name)
		}
	}
	if !*mutate {
		return
	}
	c := newCaseList(t, "-timeout=1s")
	expected := map[string]*check.Arm{}
	c.findArm(t, c.Subjects[0], 0, func(arm *check.Arm) bool {
		expected[arm.Title()] = arm
		return false
	})
	outcomes := make([]string, len(mutants))
	t.Run("checks", func(t *testing.T) {
		for i, m := range mutants {
			t.Run(m.Name, func(t *testing.T) {
				t.Parallel()
				outcomes[i] = c.classifyMutant(t, testkit.NewSubject(t, m.Wasm), expected)
			})
		}
	})
	outcomeCounts := map[string]int{}
	for i, m := range mutants {
		if outcomes[i] == survived {
			outcomes[i] = classifyInBenchmarks(t, testkit.WriteFile(t, "mutant.wasm", m.Wasm))
		}
		if t.Log(m.Name, outcomes[i]); outcomes[i] == survived && !isKnownSurvivor[m.Name] {
			t.Errorf("%s survived, and survivors.txt has no entry for the mutant", m.Name)
		} else if outcomes[i] != survived && isKnownSurvivor[m.Name] {
			t.Errorf("%s was detected, but survivors.txt lists the mutant as a survivor", m.Name)
		}
		outcomeCounts[outcomes[i]]++
	}
	t.Logf("of %d mutants: %v", len(mutants), outcomeCounts)
	if 10*outcomeCounts[survived] > len(mutants) {
		t.Errorf("%d of %d mutants survived, expected at most 10%%", outcomeCounts[survived], len(mutants))
	}
}

const survived = "survived"

// classifyInBenchmarks detects the mutants that short checks cannot: memory leaks and large slowdowns.
func classifyInBenchmarks(t *testing.T, mutant string) string {
	flags := []string{"-wasm=" + mutant, "-width=99", "-height=67", "-schedules=0"}
	l := testkit.StartLayer(t, "wat", flags...)
	for _, name := range []string{"final-release", "release-reuse", "history-cost"} {
		if caseRun := testkit.MeasureArms(t, l, testkit.FindWorkload(t, l, name), plan.MeasureOptions{Rounds: 1, Frames: 8000}); caseRun.Arms[0].Status == evidence.Invalid {
			return "invalid in a long benchmark"
		}
	}
	writtenWorkload := testkit.FindWorkload(t, l, "release-written")
	maskedRounds := testkit.MeasureArms(t, l, writtenWorkload, plan.MeasureOptions{Rounds: 1, Frames: 8000}, "masked").Rounds(testkit.GetCandidateID("masked"))
	if maskedRounds == nil || maskedRounds[0].Counts[evidence.LockReadbacks]+maskedRounds[0].Counts[evidence.TouchReadbacks]+maskedRounds[0].Counts[evidence.ThreadReadbacks] > 0 {
		return "falls back in a long benchmark"
	}
	l = testkit.StartLayer(t, "wat", append(flags, "-baseline="+testkit.GetPath("guest", "reference.wasm"), "-max-negative-delta-pct=25")...)
	if caseRun := testkit.MeasureArms(t, l, testkit.FindWorkload(t, l, "scalar-loop"), plan.MeasureOptions{Rounds: 1}); caseRun.Comparisons == nil || caseRun.Comparisons[0].Gate == paired.Failed {
		return "over 25% slower at the gate"
	}
	return survived
}

// classifyMutant returns the first check that distinguishes mutant from the reference, or survived.
func (c caseList) classifyMutant(t *testing.T, mutant *check.Subject, expected map[string]*check.Arm) string {
	countersDiffer := false
	if c.findArm(t, mutant, 3, func(arm *check.Arm) bool {
		reference := expected[arm.Title()]
		// CounterHeld, and which thread reads back in a race, depend on the schedule.
		arm.Counts[abi.CounterHeld] = reference.Counts[abi.CounterHeld]
		countersDiffer = countersDiffer || arm.FellBack || arm.Workload.Name != "hazard-release-race" && arm.Counts != reference.Counts
		return arm.Status != reference.Status
	}) != nil {
		return "status mismatch in the cases"
	}
	if countersDiffer {
		return "counter mismatch in the cases"
	}
	if failure := testkit.Must(testkit.Must(fuzz.New(c.Checker, c.Plan, mutant))(t).Search(t.Context(), 0, 3000))(t); failure != nil {
		t.Log(failure.FormatScript())
		return "detected by the fuzzer"
	}
	return survived
}
