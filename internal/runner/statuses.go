package runner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/paired"
)

// markArm sets the fields of arm that depend on the settings. An INVALID eager arm fails the run
// for any subject, since no other arm can be compared with it.
func (r *Runner) markArm(task Task, arm *evidence.Arm) {
	isCandidate := arm.Subject == evidence.Candidate
	if isCandidate {
		arm.KnownReason = cmp.Or(r.setup.Plan.GetKnownReason(task.Workload, arm.Name), arm.KnownReason)
	}
	if arm.Status == evidence.Invalid {
		arm.Fails = arm.KnownReason == "" && (arm.ArmID == arm.Eager() || r.setup.Plan.RequireCorrect && isCandidate)
		arm.ReproduceCommand = r.options.FormatReproduceCommand(Failure{r.setup, task.Layer.Name(), task.Workload, arm})
	}
}

// addStatusComparisons gives each pair of arms of which one did not pass a comparison of their
// statuses, in place of any verdict. With a baseline, a timed lazy arm is also paired with its eager arm.
func (r *Runner) addStatusComparisons(caseRun *evidence.CaseRun) {
	verdicts := caseRun.Comparisons
	caseRun.Comparisons = nil
	for _, arm := range caseRun.Arms {
		base, candidate := arm, caseRun.Arm(evidence.ArmID{Subject: evidence.Candidate, Name: arm.Name})
		if arm == candidate && caseRun.Boundary != "" && len(r.setup.Plan.Baselines) > 0 {
			base = caseRun.Arm(arm.Eager())
		}
		verdictIndex := slices.IndexFunc(verdicts, func(c *evidence.Comparison) bool {
			return candidate != nil && base != nil && c.ArmID == candidate.ArmID && c.Base == base.ArmID
		})
		switch {
		case base == nil || candidate == nil || base == candidate:
		case base.Status != evidence.Pass || candidate.Status != evidence.Pass:
			caseRun.Comparisons = append(caseRun.Comparisons, r.compareStatuses(base, candidate))
		case verdictIndex >= 0:
			caseRun.Comparisons = append(caseRun.Comparisons, verdicts[verdictIndex])
		}
	}
}

func (r *Runner) compareStatuses(base, candidate *evidence.Arm) *evidence.Comparison {
	var verdict paired.Verdict
	outcome := fmt.Sprintf("no verdict: %s before, %s now", base.Status, candidate.Status)
	switch {
	case base.Subject == candidate.Subject || base.Status == candidate.Status:
		outcome = fmt.Sprintf("no verdict: %s against %s", candidate.Status, base.Status)
	case base.Status == evidence.Invalid && candidate.Status == evidence.Pass:
		outcome = "fixed: INVALID before"
	case base.Status == evidence.Pass:
		outcome = fmt.Sprintf("broken: PASS before, %s now", candidate.Status)
		if r.setup.Plan.IsGated(candidate.ArmID, base.ArmID) && (candidate.KnownReason == "" || candidate.Status != evidence.Invalid) {
			verdict.Gate = paired.Failed
		}
	}
	return evidence.NewComparison(candidate.ArmID, base.ArmID, verdict, outcome)
}
