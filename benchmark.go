package lazysync

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/report"
	"github.com/lazysync/lazysync/internal/runner"
	"github.com/lazysync/lazysync/internal/suite"
	"github.com/lazysync/lazysync/script"
)

// Benchmark times a family's cases. Its sub-benchmarks are named layer=L/case=C/arm=A, and an op
// is one frame. An arm that does not pass prints no line. Variants that the protocol does not time
// are checked, unless [Correctness] has done that.
//
// go test would repeat each arm back to back, which confounds arms with drift. So all the trials of a case's
// arms are run first, interleaved, and each of go test's -count passes then reports the next one.
func Benchmark(b *testing.B, family script.Family) {
	s := startSession(b)
	s.hasRunBenchmark = true
	isSelected := func(k evidence.Key, arm string) bool {
		name := b.Name() + "/" + strings.Join(strings.Fields(report.FormatArmName(k, arm)), "_")
		return matchesPattern(getTestFlag("bench"), name) && (getTestFlag("skip") == "" || !matchesPattern(getTestFlag("skip"), name))
	}
	timed, untimed := s.runner.ListTasks(s.plan.ListWorkloads(family), isSelected)
	s.failOnError(b, s.runner.MeasureAll(timed, func(task runner.Task, caseRun *evidence.CaseRun, err error) error {
		switch {
		case errors.Is(err, suite.ErrUninterruptible):
			s.exitImmediately(caseRun, err)
		case runner.EndsRun(err):
			return err
		case err != nil:
			b.Run(report.FormatArmName(caseRun.Key(), task.Arms[0]), func(b *testing.B) { s.failOnError(b, err) })
		default:
			s.reportCaseRun(b, caseRun, func(id evidence.ArmID) bool { return slices.Contains(task.Arms, id.Name) })
		}
		return nil
	}))
	checked, err := s.runner.CheckAll(untimed)
	for _, caseRun := range checked {
		if failures := s.describeFailures(caseRun); failures != "" {
			b.Error("\n" + failures)
		}
	}
	s.failOnError(b, err)
	// A benchmark that has had no sub-benchmark would be timed itself, and print a line.
	b.Run("none", (*testing.B).SkipNow)
}

// exitImmediately is needed because package testing would collect garbage before its next benchmark.
func (s *session) exitImmediately(caseRun *evidence.CaseRun, reason error) {
	for _, arm := range caseRun.Arms {
		s.runner.Lines.WriteComment(s.runner.DescribeArm(caseRun.Key(), arm))
	}
	s.runner.Lines.WriteComment(reason.Error())
	os.Exit(max(evidence.ExitFailed, s.finish(false)))
}

func (s *session) reportCaseRun(b *testing.B, caseRun *evidence.CaseRun, isShown func(evidence.ArmID) bool) {
	s.runner.Lines.WriteHeader(caseRun)
	for _, arm := range caseRun.Arms {
		name, status := report.FormatArmName(caseRun.Key(), arm.Name), s.runner.DescribeArm(caseRun.Key(), arm)
		isLeaf := !arm.IsBaseline() && isShown(arm.ArmID)
		switch {
		case arm.Fails && isLeaf:
			b.Run(name, func(b *testing.B) { b.Error("\n" + status) })
		case arm.Fails:
			b.Error("\n" + status)
		case report.IsNotable(arm):
			s.runner.Lines.WriteComment(status)
		}
		if arm.Status == evidence.Pass && isLeaf {
			b.Run(name, newReplayBenchmark(report.ComputeLines(caseRun, arm.ArmID)))
		}
	}
	for _, line := range report.DescribeGateFailures([]*evidence.CaseRun{caseRun}) {
		b.Error(line)
	}
	s.failOnError(b, s.runner.Lines.WriteCaseRun(caseRun, isShown))
}

// newReplayBenchmark returns a sub-benchmark that reports an arm's next trial in each -count pass.
//
// Within a pass, package testing calls the function with a growing b.N until it has taken -benchtime or
// b.N is maxN. The function does no work, so it raises b.N until testing requests maxN, then sets b.N to the trial's frame count.
func newReplayBenchmark(lines []report.Line) func(*testing.B) {
	const maxN = 1_000_000_000
	benchtime, _ := time.ParseDuration(getTestFlag("benchtime")) // zero for a count, such as 100x
	var passes []*testing.B
	return func(b *testing.B) {
		b.StopTimer()
		b.ResetTimer()
		if !slices.Contains(passes, b) {
			passes = append(passes, b)
		}
		if benchtime > 0 && b.N < maxN {
			b.N = maxN/int(benchtime) + 1 //nolint:staticcheck // see above
			return
		}
		b.N = lines[len(passes)-1].Frames //nolint:staticcheck // the line must show the frames that were timed
		for unit, value := range lines[len(passes)-1].ByUnit {
			b.ReportMetric(value, unit)
		}
	}
}
