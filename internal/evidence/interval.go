package evidence

import (
	"math"

	"github.com/lazysync/lazysync/paired"
)

// MedianInterval returns the exact 95% interval of the median of an arm's [CaseRun.Times]. exists
// is false with fewer than six rounds.
func (a *CaseRun) MedianInterval(id ArmID) (interval paired.Interval, exists bool) {
	interval = paired.Exact(a.Times(id), 0.05)
	return interval, !math.IsInf(interval.High, 0)
}

// ComputePercentile returns the p-th percentile of sorted, or false if fewer than three values exceed
// that rank. With fewer, the maximum is not a 95% upper confidence bound for the percentile.
func ComputePercentile(sorted []float64, p int) (float64, bool) {
	if len(sorted)*(100-p) < 300 {
		return 0, false
	}
	return sorted[(len(sorted)*p+99)/100-1], true
}
