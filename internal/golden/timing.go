package golden

import (
	"slices"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/paired"
)

// A Change has an arm's median time in each run, in nanoseconds.
type Change struct {
	Key             evidence.Key
	Arm             evidence.ArmID
	Golden, Revised float64
}

// Title returns the display name of the arm.
func (c Change) Title() string { return c.Key.Title(c.Arm) }

// Pct returns the change in percent. A positive value is a slowdown.
func (c Change) Pct() float64 { return 100 * (c.Revised/c.Golden - 1) }

// computeBounds returns an interval for an arm's time. Low is the fastest block, because load only
// adds time. High is the upper bound of the median, or the slowest round if there are fewer than six.
func computeBounds(a *evidence.CaseRun, id evidence.ArmID) paired.Interval {
	interval, exists := a.MedianInterval(id)
	if !exists {
		interval.High = slices.Max(a.Times(id))
	}
	interval.Low = interval.High
	for _, o := range a.Rounds(id) {
		interval.Low = min(interval.Low, slices.Min(o.Blocks))
	}
	return interval
}

func (rules Rules) compareTimes(r *Result, id evidence.ArmID, revised, golden *evidence.CaseRun) {
	revisedTimes, goldenTimes := revised.Times(id), golden.Times(id)
	if revisedTimes == nil || goldenTimes == nil {
		if goldenTimes != nil && !rules.AllowGoldenExtra {
			r.addFailure("%s was timed only in the golden run", revised.Key().Title(id))
		}
		return
	}
	r.TimedCount++
	change := Change{revised.Key(), id, paired.Median(goldenTimes), paired.Median(revisedTimes)}
	after, before := computeBounds(revised, id), computeBounds(golden, id)
	limit, drift := 1+rules.LimitPct/100, 1+rules.DriftPct/100
	if after.Low > before.High*drift || after.High*drift < before.Low {
		r.Changes = append(r.Changes, change)
	}
	if after.Low > before.High*drift*limit {
		r.Slowdowns = append(r.Slowdowns, change)
	} else if change.Revised > change.Golden*limit {
		r.Suspects = append(r.Suspects, change)
	}
}

// ListUnresolved returns the suspects for which rerun, an interleaved run of both artifacts, has
// no timing verdict that passed the gate. rerun may be nil.
func ListUnresolved(suspects []Change, rerun *evidence.Run) []Change {
	if rerun == nil {
		return suspects
	}
	results := rerun.Results()
	return slices.DeleteFunc(slices.Clone(suspects), func(suspect Change) bool {
		return slices.ContainsFunc(results, func(a *evidence.CaseRun) bool {
			return a.Key() == suspect.Key && slices.ContainsFunc(a.Comparisons, func(c *evidence.Comparison) bool {
				return c.ArmID == suspect.Arm && c.IsAgainstBaseline() && c.Kind != "" && c.Gate == paired.Passed
			})
		})
	})
}

// HasRegression reports whether a case of rerun failed although its golden side did not. If both
// sides fail, the rerun lacks something that the stored runs had, such as a file beside the program.
func HasRegression(rerun *evidence.Run) bool {
	return slices.ContainsFunc(rerun.Results(), func(a *evidence.CaseRun) bool {
		return a.HasFailure() && !slices.ContainsFunc(a.Arms, func(arm *evidence.Arm) bool { return arm.IsBaseline() && arm.Status == evidence.Invalid })
	})
}
