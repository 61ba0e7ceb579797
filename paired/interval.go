package paired

import (
	"math"
	"slices"
)

// An Interval is a confidence interval. The bounds are infinite if there are too few values.
type Interval struct{ Low, High float64 }

// An estimate is a mean that gives each stratum the same weight.
type estimate struct {
	mean, standardError     float64
	count, degreesOfFreedom int
}

// estimateMean treats values[i] as an independent sample of stratum i modulo stratumCount. Differences between
// the strata do not add to the standard error.
func estimateMean(values []float64, stratumCount int) estimate {
	stratumCount = min(stratumCount, len(values))
	e := estimate{count: len(values), degreesOfFreedom: len(values) - stratumCount}
	var sumOfSquares, varianceFactor float64
	for index := range stratumCount {
		stratum := selectResidues(values, index, stratumCount)
		mean := Mean(stratum)
		for _, value := range stratum {
			sumOfSquares += (value - mean) * (value - mean)
		}
		e.mean += mean / float64(stratumCount)
		varianceFactor += 1 / float64(len(stratum)*stratumCount*stratumCount)
	}
	e.standardError = math.Sqrt(varianceFactor * sumOfSquares / float64(e.degreesOfFreedom))
	return e
}

// minDegreesOfFreedom keeps a few values that happen to be close from giving an interval.
const minDegreesOfFreedom = 4

// getInterval returns the current interval of a confidence sequence: with probability 1-alpha, the intervals
// for all prefixes of the values contain the true mean, so optional stopping is valid.
//
// It inverts the sequential t-test of Lindon, Ham, Tingley and Bojinov, "Anytime-Valid Linear Models" (2022), whose
// Bayes factor has a normal prior of precision g on the standardised effect. alpha is split between a prior that
// is sharp for many values, and a diffuse one that decides a very large effect with few.
func (e estimate) getInterval(alpha float64) Interval {
	if e.degreesOfFreedom < minDegreesOfFreedom {
		return Interval{math.Inf(-1), math.Inf(1)}
	}
	radius, freedom := math.Inf(1), float64(e.degreesOfFreedom)
	for _, prior := range []struct{ precision, alpha float64 }{{0.5, 0.8 * alpha}, {1e-3, 0.2 * alpha}} {
		shrinkage := prior.precision / (prior.precision + float64(e.count))
		if threshold := math.Pow(prior.alpha*prior.alpha*shrinkage, 1/(freedom+1)); threshold > shrinkage {
			radius = min(radius, e.standardError*math.Sqrt(freedom*(1-threshold)/(threshold-shrinkage)))
		}
	}
	return Interval{e.mean - radius, e.mean + radius}
}

// Exact returns the exact binomial interval for the median of a fixed number of independent values. The
// coverage is at least 1-alpha.
func Exact(values []float64, alpha float64) Interval {
	n, rank := len(values), 0
	for tail := 0.0; rank < n/2; rank++ {
		if tail += math.Exp(logChoose(n, rank) - float64(n)*math.Ln2); tail > alpha/2 {
			break
		}
	}
	if rank == 0 {
		return Interval{math.Inf(-1), math.Inf(1)}
	}
	sorted := slices.Sorted(slices.Values(values))
	return Interval{sorted[rank-1], sorted[n-rank]}
}

func logChoose(n, k int) float64 {
	logFactorial := func(n int) float64 {
		value, _ := math.Lgamma(float64(n + 1))
		return value
	}
	return logFactorial(n) - logFactorial(k) - logFactorial(n-k)
}
