package suite

import (
	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/paired"
)

// confirmationScheduleCount is the number of thread schedules under which an increase must be the same.
const confirmationScheduleCount = 16

// describeTransferIncrease compares the checking runs of two arms. It returns "" unless
// the candidate has more transfers or bytes, in counts that do not vary with the thread schedule.
func (l *Layer) describeTransferIncrease(base, candidate *check.Arm) (string, error) {
	describe := func(arms [2]*check.Arm) string {
		return arms[1].Transfers.DescribeIncrease(arms[0].Transfers, base.Subject, "in the checking run")
	}
	if !base.HasSameScripts(candidate.Arm) {
		return "", nil
	}
	arms := [2]*check.Arm{base, candidate}
	if describe(arms) == "" || !base.Workload.IsThreaded() {
		return describe(arms), nil
	}
	var schedules []int
	for schedule := range confirmationScheduleCount {
		schedules = append(schedules, schedule)
	}
	for side, arm := range arms {
		repeated, err := l.Checker.CheckUnconfirmed(arm.Workload, arm.Artifact, arm.Policy, schedules...)
		if err != nil {
			return "", err
		}
		arms[side] = repeated
	}
	return describe(arms), nil
}

// addTransferIncrease adds to result an increase in the checking run, or else in the horizon of a case with one thread.
func (l *Layer) addTransferIncrease(result *evidence.Comparison, c *comparison) error {
	increase, err := l.describeTransferIncrease(c.base.Arm, c.candidate.Arm)
	if pair := c.horizon.replicas[0]; increase == "" && !c.base.Workload.IsThreaded() {
		increase = pair[1].transfers.DescribeIncrease(pair[0].transfers, c.base.Subject, "over the horizon")
	}
	if increase != "" {
		result.AddTransferIncrease(increase, l.plan.GatesTransfers())
	}
	return err
}

// compareCheckedTransfers adds a failed comparison to a case run that is not timed, if candidate has more transfers than base.
func (l *Layer) compareCheckedTransfers(caseRun *evidence.CaseRun, base, candidate *check.Arm) error {
	increase, err := l.describeTransferIncrease(base, candidate)
	if increase != "" {
		result := evidence.NewComparison(candidate.ArmID, base.ArmID, paired.Verdict{}, "")
		result.AddTransferIncrease(increase, true)
		caseRun.Comparisons = append(caseRun.Comparisons, result)
	}
	return err
}
