package lazysync

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/report"
	"github.com/lazysync/lazysync/internal/runner"
	"github.com/lazysync/lazysync/script"
)

// Correctness checks every variant of a family's cases, in each layer and arm, against the oracle.
// Its subtests are named layer=L/case=C/arm=A. Those that are UNSUPPORTED are skipped, and those that are REJECTED pass.
//
// With -bench an INVALID arm fails the run at its end and not its test, since go test runs no benchmark after a failed test.
func Correctness(t *testing.T, family script.Family) {
	s := startSession(t)
	if _, isRepeat := s.checkedFamilies.LoadOrStore([2]string{t.Name(), family.Name}, true); isRepeat && getTestFlag("bench") != "" {
		t.Log("see the first pass: with -bench, -count is the number of trials, and each of those is checked too")
		return
	}
	if s.setup.SkipReason != nil {
		t.Run("layer="+s.setup.SkippedLayer, func(t *testing.T) { t.Skip(s.setup.SkipReason) })
	}
	workloads := s.plan.ListWorkloads(family)
	for _, layer := range s.setup.Layers {
		t.Run("layer="+layer.Name(), func(t *testing.T) {
			t.Parallel()
			for _, workload := range workloads {
				s.checkWorkload(t, layer, workload)
			}
		})
	}
}

func (s *session) checkWorkload(t *testing.T, layer runner.Layer, workload *plan.Workload) {
	for _, arm := range s.plan.ListCheckedArms() {
		var startErr error
		t.Run(fmt.Sprintf("case=%v/arm=%v", workload, arm), func(t *testing.T) {
			if startErr = s.runner.StartLayer(layer); startErr != nil {
				t.FailNow()
			}
			caseRun, err := s.runner.Check(runner.Task{Layer: layer, Workload: workload, Arms: []string{arm}})
			s.failOnError(t, err)
			s.reportCheck(t, caseRun)
		})
		s.failOnError(t, startErr)
	}
}

func (s *session) reportCheck(t *testing.T, caseRun *evidence.CaseRun) {
	arm, failures := caseRun.Arms[0], s.describeFailures(caseRun)
	switch status := s.runner.DescribeArm(caseRun.Key(), arm); {
	case failures != "" && getTestFlag("bench") == "":
		t.Error("\n" + failures)
	case failures != "":
		fmt.Print(report.FormatComment(failures))
	case arm.Status == evidence.Invalid || arm.KnownReason != "":
		fmt.Print(report.FormatComment(status))
	case arm.Status == evidence.Unsupported:
		t.Skip(status)
	case report.IsNotable(arm):
		t.Log(status)
	}
}

// describeFailures returns "" unless an arm or a comparison of caseRun fails the run.
func (s *session) describeFailures(caseRun *evidence.CaseRun) string {
	var lines []string
	for _, arm := range caseRun.Arms {
		if arm.Fails {
			lines = append(lines, s.runner.DescribeArm(caseRun.Key(), arm))
		}
	}
	return strings.Join(append(lines, report.DescribeGateFailures([]*evidence.CaseRun{caseRun})...), "\n")
}
