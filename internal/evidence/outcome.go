package evidence

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/lazysync/lazysync/paired"
)

// Exit codes.
const (
	ExitOK        = 0
	ExitFailed    = 1 // a gate failed
	ExitUsage     = 2 // invalid usage or input, or a harness error
	ExitUndecided = 3 // a gate was undecided at the end of its time budget
)

// Results returns one CaseRun for each case in each layer. If go test ran a case several times,
// the timed CaseRun is used, and each arm and gate has its worst result in any of them.
func (r *Run) Results() (results []*CaseRun) {
	indexByKey := map[Key]int{}
	for _, caseRun := range r.CaseRuns {
		if r.isSuperseded(caseRun) {
			caseRun = caseRun.extractInvalidArms()
		}
		if !caseRun.Finished {
			if caseRun = caseRun.extractFailures(); caseRun.Arms == nil {
				continue
			}
		}
		if i, seen := indexByKey[caseRun.Key()]; seen {
			results[i] = mergeCaseRuns(results[i], caseRun)
		} else {
			indexByKey[caseRun.Key()] = len(results)
			results = append(results, caseRun)
		}
	}
	return results
}

// extractFailures returns a copy of an interrupted CaseRun with only its failed arms, which still fail a resumed run.
func (a *CaseRun) extractFailures() *CaseRun {
	failures := &CaseRun{Layer: a.Layer, Family: a.Family, Case: a.Case, SessionIndex: a.SessionIndex}
	for _, trial := range a.Trials {
		if trial.FailedArm != nil {
			failures.Arms = append(failures.Arms, trial.FailedArm)
		}
	}
	return failures
}

func mergeCaseRuns(first, second *CaseRun) *CaseRun {
	if first.Boundary == "" && second.Boundary != "" {
		first, second = second, first
	}
	merged := *first
	merged.Arms = slices.Clone(first.Arms)
	if merged.Error == "" {
		merged.Error = second.Error
	}
	for _, arm := range second.Arms {
		i := slices.Index(merged.Arms, merged.Arm(arm.ArmID))
		if i < 0 {
			merged.Arms = append(merged.Arms, arm)
		} else if merged.Arms[i].Status == Pass && arm.Status != Pass || merged.Arms[i].Status != Invalid && arm.Status == Invalid {
			merged.Arms[i] = arm
		}
	}
	merged.Comparisons = slices.Clone(first.Comparisons)
	for _, c := range second.Comparisons {
		i := slices.IndexFunc(merged.Comparisons, func(other *Comparison) bool { return other.ArmID == c.ArmID && other.Base == c.Base })
		if i < 0 {
			merged.Comparisons = append(merged.Comparisons, c)
		} else if c.Gate == paired.Failed || c.PreventsPass() && !merged.Comparisons[i].PreventsPass() {
			merged.Comparisons[i] = c
		}
	}
	merged.Comparisons = slices.DeleteFunc(merged.Comparisons, func(c *Comparison) bool {
		return c.Kind != "" && (!merged.Passed(c.ArmID) || !merged.Passed(c.Base))
	})
	return &merged
}

// IsUnexpectedFailure reports whether an arm of the artifact under test is INVALID, and not in known-invalid.
func (a *Arm) IsUnexpectedFailure() bool {
	return a.Subject == Candidate && a.Status == Invalid && a.KnownReason == ""
}

// Summarize returns the exit code and a one-line summary of the results. The run may be incomplete.
func (r *Run) Summarize() (code int, summary string) {
	failureCount, auditedCount := 0, 0
	counts := armCounts{disabled: map[string]int{}}
	gates := map[paired.Gate]int{}
	hasGate := r.Parameters["max-negative-delta-pct"] != ""
	results := r.Results()
	for _, result := range results {
		for _, arm := range result.Arms {
			counts.add(arm)
			if arm.Fails {
				failureCount++
			} else if arm.IsUnexpectedFailure() {
				auditedCount++
			}
		}
		for _, c := range result.Comparisons {
			gates[c.Gate]++
		}
	}
	summary = english.Plural(counts.passed, "arm", "") + " passed"
	if failureCount > 0 {
		summary += fmt.Sprintf("; %d that must be right %s INVALID", failureCount, english.PluralWord(failureCount, "is", "are"))
	}
	if auditedCount > 0 {
		summary += fmt.Sprintf("; %d %s INVALID, which require-correct would refuse", auditedCount, english.PluralWord(auditedCount, "is", "are"))
	}
	summary += counts.formatOtherCounts()
	if hasGate {
		summary += fmt.Sprintf("; gate: %d passed, %d failed, %d undecided", gates[paired.Passed], gates[paired.Failed], gates[paired.Undecided])
	}
	switch unchecked := r.describeUnchecked(results); {
	case failureCount > 0 || gates[paired.Failed] > 0:
		return ExitFailed, summary
	case counts.passed == 0:
		return ExitFailed, "nothing passed" + counts.formatOtherCounts()
	case unchecked != "":
		return ExitFailed, summary + "; " + unchecked
	case gates[paired.Undecided] > 0:
		return ExitUndecided, summary
	case hasGate && gates[paired.Passed] == 0:
		return ExitUndecided, summary + "; the gate had nothing to compare"
	}
	return ExitOK, summary
}

// HasFailure reports whether an arm or a gate has failed. Later results cannot clear a failure.
func (r *Run) HasFailure() bool { return slices.ContainsFunc(r.Results(), (*CaseRun).HasFailure) }

// HasFailure reports whether an arm or a gate of a has failed.
func (a *CaseRun) HasFailure() bool {
	return slices.ContainsFunc(a.Arms, func(arm *Arm) bool { return arm.Fails }) ||
		slices.ContainsFunc(a.Comparisons, func(c *Comparison) bool { return c.Gate == paired.Failed })
}

// describeUnchecked returns a message if a requested arm, a requested case, or every lazy policy
// is UNSUPPORTED in all results. Otherwise the message is "".
func (r *Run) describeUnchecked(results []*CaseRun) string {
	isUnchecked := func(isSelected func(*CaseRun, *Arm) bool) (found bool) {
		for _, result := range results {
			for _, arm := range result.Arms {
				if arm.Subject != Candidate || !isSelected(result, arm) {
					continue
				}
				if found = true; arm.Status != Unsupported {
					return false
				}
			}
		}
		return found
	}
	for _, name := range r.RequiredArms {
		if isUnchecked(func(_ *CaseRun, arm *Arm) bool { return arm.Name == name }) {
			return fmt.Sprintf("the arm %s was asked for, and is UNSUPPORTED in every case", name)
		}
	}
	for name := range strings.SplitSeq(r.Parameters["cases"], ",") {
		if isUnchecked(func(result *CaseRun, _ *Arm) bool { return MatchesCase(name, result.Family, result.Case) }) {
			return fmt.Sprintf("the case %s was asked for, and is UNSUPPORTED in every arm", name)
		}
	}
	if isUnchecked(func(_ *CaseRun, arm *Arm) bool { return arm.ArmID != arm.Eager() }) {
		return "no lazy policy was checked; set arms to eager if that is intended"
	}
	return ""
}

// MatchesCase reports whether selector is family, or the name of variant's case followed by any of its
// axis values, as in x87-heap/bytes=4. The name of a command catalog's test may contain slashes.
func MatchesCase(selector, family, variant string) bool {
	splitName := func(name string) (caseName, axisValues []string) {
		for part := range strings.SplitSeq(name, "/") {
			if axisValues != nil || caseName != nil && strings.Contains(part, "=") {
				axisValues = append(axisValues, part)
			} else {
				caseName = append(caseName, part)
			}
		}
		return caseName, axisValues
	}
	selectedName, selectedValues := splitName(selector)
	caseName, axisValues := splitName(variant)
	return selector == family || slices.Equal(selectedName, caseName) &&
		!slices.ContainsFunc(selectedValues, func(value string) bool { return !slices.Contains(axisValues, value) })
}

// CheckPublishable returns an error unless the run is publishable: complete, passing, and without an arm for
// which IsUnexpectedFailure is true. A run with require-correct=false can exit 0 and not be publishable.
func (r *Run) CheckPublishable() error {
	if reason := r.IncompleteReason(); reason != "" {
		return fmt.Errorf("the run is partial: %s", reason)
	}
	for _, result := range r.Results() {
		for _, arm := range result.Arms {
			if arm.IsUnexpectedFailure() {
				return fmt.Errorf("%s is INVALID, and not in known-invalid", result.Key().Title(arm.ArmID))
			}
		}
	}
	if code, summary := r.Summarize(); code != ExitOK {
		return fmt.Errorf("the run did not pass: %s", summary)
	}
	return nil
}
