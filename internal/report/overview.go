package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/paired"
)

// An overview is the data that the Markdown summary and the HTML page share.
type overview struct {
	Run     *evidence.Run
	Results []*evidence.CaseRun
	// Headline is the run's overall status, and Summary is a one-line count of the results.
	Headline, Summary string
	// Warnings lists the conditions that affect the validity of the measurements.
	Warnings []string
	// Changes lists the baseline comparisons that found a difference or did not pass the gate, most severe first.
	Changes []change
	// Unchanged counts the other verdicts against baselines.
	Unchanged string
	Notices   []Notice
	Summaries []string
	Proofs    []*evidence.Proof
}

type change struct {
	Title string
	*evidence.Comparison
}

// Label returns the change in percent or, without a verdict, the first word of Outcome.
func (c change) Label() string {
	if c.Kind != "" {
		return fmt.Sprintf("%+.1f%%", c.Pct)
	}
	word, _, _ := strings.Cut(c.Outcome, ":")
	return word
}

func newOverview(r *evidence.Run) overview {
	o := overview{Run: r, Results: r.Results(), Proofs: r.ListProofs()}
	o.Notices, o.Summaries = CollectNotices(o.Results)
	slices.SortStableFunc(o.Notices, func(a, b Notice) int { return getSeverityRank(a) - getSeverityRank(b) })
	o.setHeadline()
	o.collectWarnings()
	o.collectChanges()
	return o
}

func getSeverityRank(n Notice) int {
	return slices.Index([]bool{n.Fails, n.IsUnexpectedFailure(), n.Status == evidence.Invalid, true}, true)
}

func (o *overview) setHeadline() {
	code, summary := o.Run.Summarize()
	o.Headline = map[int]string{evidence.ExitOK: "Passed", evidence.ExitFailed: "Failed", evidence.ExitUndecided: "Undecided"}[code]
	o.Summary = summary
	if code == evidence.ExitOK && slices.ContainsFunc(o.Notices, Notice.IsUnexpectedFailure) {
		o.Headline = "INVALID arms found"
	}
	if reason := o.Run.IncompleteReason(); reason != "" {
		o.Headline, o.Summary = "Partial run", fmt.Sprintf("So far, %s. The results are partial because %s", o.Summary, reason)
	}
}

func (o *overview) collectWarnings() {
	add := func(text string) {
		if text != "" && !slices.Contains(o.Warnings, text) {
			o.Warnings = append(o.Warnings, text)
		}
	}
	for _, s := range o.Run.Sessions {
		add(s.Skipped)
		for _, l := range s.Layers {
			if l.GL == "software" {
				add("layer " + l.Name + ": " + softwareGLWarning)
			}
		}
	}
	for _, a := range o.Run.CaseRuns {
		switch {
		case a.Error != "":
			add(fmt.Sprintf("%v could not be run: %s", a.Key(), a.Error))
		case !a.Finished:
			add(fmt.Sprintf("%v was interrupted; its %d trials are stored, and excluded from the statistics", a.Key(), len(a.Trials)))
		case a.SelfComparison != nil && (a.SelfComparison.Kind == paired.Faster || a.SelfComparison.Kind == paired.Slower):
			add(FormatSelfComparison(a))
		}
	}
}

func (o *overview) collectChanges() {
	unchangedCounts := map[paired.Kind]int{}
	for _, result := range o.Results {
		for _, c := range result.Comparisons {
			switch {
			case !c.IsAgainstBaseline():
			case c.PreventsPass() || c.Kind == paired.Faster || c.Kind == paired.Slower || c.Kind == "" && result.Passed(c.ArmID) != result.Passed(c.Base):
				o.Changes = append(o.Changes, change{result.Key().Title(c.ArmID) + ", against " + c.Base.Subject, c})
			default:
				unchangedCounts[c.Kind]++
			}
		}
	}
	getRank := func(c change) int {
		return slices.Index([]bool{c.Gate == paired.Failed, c.Kind == "", c.Gate == paired.Undecided, c.Kind == paired.Slower, true}, true)
	}
	slices.SortStableFunc(o.Changes, func(a, b change) int {
		return cmp.Or(getRank(a)-getRank(b), cmp.Compare(math.Abs(b.Pct), math.Abs(a.Pct)))
	})
	if len(unchangedCounts) > 0 {
		o.Unchanged = fmt.Sprintf("Comparisons with no change shown: %d within their bound, %d inconclusive, %d with no verdict.",
			unchangedCounts[paired.Within], unchangedCounts[paired.Inconclusive], unchangedCounts[""])
	}
}
