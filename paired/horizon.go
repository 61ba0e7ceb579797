package paired

import (
	"math"
	"slices"
)

// A HorizonCheck says how much the log ratio of a long run differs from that of its first blocks, beyond noise.
type HorizonCheck struct {
	// Total is for the total time of all blocks. Stalls is the part of it that is due to a minority of them.
	Total, Stalls float64
	// End compares the last eighth of the blocks with the median one.
	End float64
}

// CheckHorizon finds what trials of only shortBlockCount blocks would miss. replicas are longer trials of one
// code placement. Each block counts with its minimum time over them, which removes the machine's stalls.
func CheckHorizon(replicas []Trial, shortBlockCount int) HorizonCheck {
	minima := Trial{slices.Clone(replicas[0].Base), slices.Clone(replicas[0].Candidate)}
	for _, replica := range replicas {
		for i := range minima.Base {
			minima.Base[i], minima.Candidate[i] = min(minima.Base[i], replica.Base[i]), min(minima.Candidate[i], replica.Candidate[i])
		}
	}
	ratios := minima.listLogRatios()
	if len(ratios) <= shortBlockCount {
		return HorizonCheck{}
	}
	// Successive differences measure the noise even if the level changes.
	deviation := estimateDeviation(generateValues(len(ratios)-1, func(i int) float64 { return ratios[i+1] - ratios[i] })) / math.Sqrt2
	removeNoise := func(difference float64, blockCount int) float64 {
		return difference - clampMagnitude(difference, 3*deviation/math.Sqrt(float64(blockCount)))
	}
	endCount, level, startLevel := (len(ratios)+7)/8, Median(ratios), Median(ratios[:shortBlockCount])
	stalls := removeNoise(LogRatio(minima.Base, minima.Candidate)-level, len(ratios))
	return HorizonCheck{
		Total: stalls + removeNoise(level-startLevel, shortBlockCount), Stalls: stalls,
		End: removeNoise(Median(ratios[len(ratios)-endCount:])-level, endCount),
	}
}
