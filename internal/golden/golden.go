// Package golden compares a stored run with a stored baseline. Statuses and results are compared
// exactly. The timings were not interleaved, so a slowdown within the drift margin is only
// reported as suspected: the caller repeats the measurement.
package golden

import (
	"fmt"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/paired"
)

// DefaultDriftPct is the default of Rules.DriftPct. docs/evidence.md gives its basis.
const DefaultDriftPct = 50

// Rules configure a comparison.
type Rules struct {
	// A slowdown over LimitPct is suspected. A slowdown over LimitPct compounded with DriftPct fails.
	LimitPct, DriftPct                                   float64
	FunctionalOnly, AllowGoldenExtra, AllowMoreTransfers bool
	// Metadata has the keys whose values must be equal in both runs.
	Metadata []string
}

// A Result passes if Failures, Slowdowns, Suspects and Undecided are empty.
type Result struct {
	Failures, Notes []string
	// Undecided describes the revised run's own gate, if that was undecided.
	Undecided []string
	// Changes has the arms whose time changed, in either direction, by more than the drift margin.
	Changes []Change
	// Slowdowns has the arms that are slower by more than both the limit and the drift margin.
	Slowdowns []Change
	// Suspects has the other arms whose median is slower by more than the limit.
	Suspects []Change
	// MatchedCount is the number of arms that passed in both runs, and TimedCount of those whose times were compared.
	MatchedCount, TimedCount int
}

func (r *Result) addFailure(format string, values ...any) {
	r.Failures = append(r.Failures, fmt.Sprintf(format, values...))
}

// Compare returns an error only if the runs are not comparable, or rules.Metadata has an unknown key.
func (rules Rules) Compare(revised, golden *evidence.Run) (*Result, error) {
	if err := golden.CheckSameGL(revised); err != nil {
		return nil, fmt.Errorf("%w: software and hardware GL are never compared", err)
	}
	for _, name := range []string{"width", "height"} {
		if before, after := golden.Parameters[name], revised.Parameters[name]; before != after {
			return nil, fmt.Errorf("the %s was %s, and is now %s: runs of different sizes are never compared", name, before, after)
		}
	}
	r := &Result{}
	if err := r.compareMetadata(rules.Metadata, revised, golden); err != nil {
		return nil, err
	}
	if reason := golden.IncompleteReason(); reason != "" {
		r.addFailure("the golden run is partial: %s", reason)
	}
	if reason := revised.IncompleteReason(); reason != "" {
		r.addFailure("the revised run is partial: %s", reason)
	}
	rules.compareCases(r, revised.Results(), golden.Results())
	if r.MatchedCount == 0 {
		r.addFailure("no arm passed in both runs")
	} else if r.TimedCount == 0 && !rules.FunctionalOnly {
		r.addFailure("no arm was timed in both runs; use --functional-only to compare only statuses and results")
	}
	rules.checkRevisedOutcome(r, revised)
	return r, nil
}

// checkRevisedOutcome adds the revised run's own failure or undecided gate to r.
func (rules Rules) checkRevisedOutcome(r *Result, revised *evidence.Run) {
	for _, result := range revised.Results() {
		for _, c := range result.Comparisons {
			if c.Gate == paired.Failed {
				r.addFailure("the revised run's own gate failed: %s", result.Describe(c))
			}
		}
	}
	switch code, summary := revised.Summarize(); {
	case code == evidence.ExitFailed && r.Failures == nil:
		r.addFailure("the revised run failed: %s", summary)
	case code == evidence.ExitUndecided && !rules.FunctionalOnly:
		r.Undecided = append(r.Undecided, "the revised run's own gate is undecided: "+summary)
	}
}

func (rules Rules) compareCases(r *Result, revisedResults, goldenResults []*evidence.CaseRun) {
	unmatched := map[evidence.Key]*evidence.CaseRun{}
	for _, golden := range goldenResults {
		unmatched[golden.Key()] = golden
	}
	for _, revised := range revisedResults {
		golden := unmatched[revised.Key()]
		if delete(unmatched, revised.Key()); golden == nil {
			r.addFailure("%v is only in the revised run", revised.Key())
			continue
		}
		for _, arm := range revised.Arms {
			if arm.Subject == evidence.Candidate {
				rules.compareArm(r, revised, golden, arm)
			}
		}
		for _, arm := range golden.Arms {
			if arm.Subject == evidence.Candidate && revised.Arm(arm.ArmID) == nil && !rules.AllowGoldenExtra {
				r.addFailure("%s is only in the golden run", golden.Key().Title(arm.ArmID))
			}
		}
	}
	for _, golden := range goldenResults {
		if unmatched[golden.Key()] != nil && !rules.AllowGoldenExtra {
			r.addFailure("%v is only in the golden run; use --allow-golden-extra to ignore missing cases", golden.Key())
		}
	}
}

func (rules Rules) compareArm(r *Result, revised, golden *evidence.CaseRun, arm *evidence.Arm) {
	title, goldenArm := revised.Key().Title(arm.ArmID), golden.Arm(arm.ArmID)
	switch {
	case goldenArm == nil:
		r.addFailure("%s is only in the revised run", title)
	case goldenArm.Status == evidence.Pass && arm.Status == evidence.Pass:
		if r.MatchedCount++; arm.Result == "" || goldenArm.Result == "" {
			r.addFailure("%s has no recorded result", title)
		} else if arm.Result != goldenArm.Result {
			r.addFailure("%s has a different result: %.12s, where the golden run has %.12s", title, arm.Result, goldenArm.Result)
		} else if !rules.FunctionalOnly {
			if increase := arm.ExactTransfers.DescribeIncrease(goldenArm.ExactTransfers, "the golden run", "in the checking run"); increase != "" && !rules.AllowMoreTransfers && arm.HasSameScripts(goldenArm) {
				r.addFailure("%s has %s", title, increase)
			}
			rules.compareTimes(r, arm.ArmID, revised, golden)
		}
	case arm.Status == evidence.Invalid && arm.KnownReason != "":
		if goldenArm.Status != evidence.Invalid {
			r.Notes = append(r.Notes, fmt.Sprintf("%s was %s, and is now INVALID, which known-invalid allows", title, goldenArm.Status))
		}
	case arm.Status == evidence.Invalid && goldenArm.Status == evidence.Invalid:
		r.addFailure("%s is INVALID in both runs, and not in known-invalid", title)
	case arm.Status == evidence.Invalid || goldenArm.Status == evidence.Pass:
		r.addFailure("%s was %s, and is now %s", title, goldenArm.Status, arm.Status)
	case goldenArm.Status != arm.Status:
		r.Notes = append(r.Notes, fmt.Sprintf("%s was %s, and is now %s", title, goldenArm.Status, arm.Status))
	}
}
