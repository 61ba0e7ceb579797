package paired

import (
	"math"
	"slices"
)

// A Trial has the time of each block for both participants, in any unit. The trials of one comparison have the
// same number of blocks, and run the same operations in the block with the same index.
type Trial struct{ Base, Candidate []float64 }

func (t Trial) listLogRatios() []float64 {
	return generateValues(len(t.Base), func(i int) float64 { return math.Log(t.Candidate[i] / t.Base[i]) })
}

const (
	// outlierDeviations is the distance from the expected value, in standard deviations, at which a value is clipped.
	outlierDeviations = 2.5
	// minBlockTolerance exceeds the rounding error of a block's log ratio. See [GetMinSlotTime].
	minBlockTolerance = 0.005
)

// computeReproducibleRatios returns each trial's log ratio of total time, without the time of slow blocks that the other
// trials do not reproduce.
//
// A median polish fits the log ratio of block i in trial t as levels[t] + profile[i]. A participant's own stall
// has the same index in every trial, so it is in the profile and counts in full. Noise only adds time, so
// a block that is far from the fit has its slower side shortened.
func computeReproducibleRatios(trials []Trial) []float64 {
	ratios, levels := make([][]float64, len(trials)), make([]float64, len(trials))
	for t, trial := range trials {
		ratios[t] = trial.listLogRatios()
	}
	var profile, residuals []float64
	for range 2 {
		profile = generateValues(len(ratios[0]), func(i int) float64 {
			return Median(generateValues(len(trials), func(t int) float64 { return ratios[t][i] - levels[t] }))
		})
		levels = generateValues(len(trials), func(t int) float64 {
			return Median(generateValues(len(profile), func(i int) float64 { return ratios[t][i] - profile[i] }))
		})
	}
	for t := range trials {
		for i := range profile {
			residuals = append(residuals, ratios[t][i]-levels[t]-profile[i])
		}
	}
	tolerance := max(outlierDeviations*estimateDeviation(residuals), minBlockTolerance)
	return generateValues(len(trials), func(t int) float64 {
		base, candidate := slices.Clone(trials[t].Base), slices.Clone(trials[t].Candidate)
		for i, residual := range residuals[t*len(profile):][:len(profile)] {
			if excess := residual - clampMagnitude(residual, tolerance); excess > 0 {
				candidate[i] *= math.Exp(-excess)
			} else if excess < 0 {
				base[i] *= math.Exp(excess)
			}
		}
		return LogRatio(base, candidate)
	})
}

// clipOutlierTrials limits each value's distance from the median of its stratum. The remaining distances are scaled
// as in a one-step Huber estimate, so that clipping does not understate the standard error.
func clipOutlierTrials(values []float64, stratumCount int) []float64 {
	if len(values) < 8+2*stratumCount { // too few to estimate a deviation
		return values
	}
	medians := generateValues(stratumCount, func(s int) float64 { return Median(selectResidues(values, s, stratumCount)) })
	residuals := generateValues(len(values), func(t int) float64 { return values[t] - medians[t%stratumCount] })
	// Fitting a median to each stratum makes the residuals smaller than the errors.
	tolerance := outlierDeviations * estimateDeviation(residuals) * float64(len(values)) / float64(len(values)-stratumCount)
	inlierCount := len(slices.DeleteFunc(slices.Clone(residuals), func(r float64) bool { return math.Abs(r) > tolerance }))
	return generateValues(len(values), func(t int) float64 {
		return medians[t%stratumCount] + clampMagnitude(residuals[t], tolerance)*float64(len(values))/float64(inlierCount)
	})
}

// computePlainRatios returns a value for each trial, such that their mean in each stratum is the log ratio of the
// stratum's total times, and their variance is that of the ratio (the delta method). A mean of log
// ratios would understate a rare stall.
func computePlainRatios(trials []Trial, stratumCount int) []float64 {
	base := generateValues(len(trials), func(t int) float64 { return sumValues(trials[t].Base) })
	candidate := generateValues(len(trials), func(t int) float64 { return sumValues(trials[t].Candidate) })
	ratios := make([]float64, len(trials))
	for s := range min(stratumCount, len(trials)) {
		baseMean, candidateMean := Mean(selectResidues(base, s, stratumCount)), Mean(selectResidues(candidate, s, stratumCount))
		for t := s; t < len(trials); t += stratumCount {
			ratios[t] = math.Log(candidateMean/baseMean) + candidate[t]/candidateMean - base[t]/baseMean
		}
	}
	return ratios
}
