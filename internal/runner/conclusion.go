package runner

import (
	"path/filepath"
	"slices"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/report"
)

// A Conclusion is the exit code and the final output of a run, for either entry point.
type Conclusion struct {
	ExitCode int
	// Statuses describes each arm that needs attention, and Summaries what many arms have in common.
	Statuses, Summaries []string
	// GateFailures has the comparisons that keep the gate from passing.
	GateFailures []string
	// Ending has the last lines, of which the very last counts the arms.
	Ending []string
}

// Conclude evaluates the run. hadError says that some case could not be run.
func (r *Runner) Conclude(hadError bool) Conclusion {
	run := r.Run()
	results := run.Results()
	notices, summaries := report.CollectNotices(results)
	code, summary := run.Summarize()
	c := Conclusion{ExitCode: code, Summaries: summaries, GateFailures: report.DescribeGateFailures(results)}
	for _, n := range notices {
		c.Statuses = append(c.Statuses, r.DescribeArm(n.Key, n.Arm)+n.FormatSimilar())
	}
	if hadError {
		summary += "; some cases could not be run"
		if !run.HasFailure() {
			c.ExitCode = evidence.ExitUsage
		}
	}
	if slices.ContainsFunc(notices, func(n report.Notice) bool { return n.Fails && n.Subject == evidence.Candidate }) {
		c.Ending = append(c.Ending, "an arm that is listed in a known-invalid file fails nothing; see docs/settings.md")
	}
	if r.setup.SkipReason != nil {
		c.Ending = append(c.Ending, r.setup.SkipReason.Error())
	}
	for _, proof := range run.ListProofs() {
		c.Ending = append(c.Ending, proof.String())
	}
	if out := r.setup.Plan.Out; out != "" {
		c.Ending = append(c.Ending, "report: "+filepath.Join(out, report.PageFile))
	}
	c.Ending = append(c.Ending, summary)
	return c
}
