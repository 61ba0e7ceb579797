// Package paired compares the total time of two or more participants on a noisy machine.
//
// Participants run interleaved in short slots, so that drift and load spikes affect them equally. A trial rebuilds,
// checks, times and rechecks each participant. Every trial repeats the same operations, so a cost that recurs at
// the same block of each trial belongs to the participant, and one that does not is tested separately. Trials continue
// until a confidence sequence gives a verdict, so evaluating after every trial does not increase the false positive rate.
//
// [Compare] implements the procedure for Go functions. Callers that run the slots themselves use [Order] and [Rule].
package paired

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// Order returns the participant index of each slot of a trial. Each block is a random permutation followed by
// its reverse (ABBA for two participants), which cancels drift that is linear over the block.
func Order(random *rand.Rand, participants, blocks int) []int {
	var order []int
	for range blocks {
		permutation := random.Perm(participants)
		order = append(order, permutation...)
		slices.Reverse(permutation)
		order = append(order, permutation...)
	}
	return order
}

// GetMinSlotTime returns the duration of the shortest slot that a clock of the given resolution can time.
func GetMinSlotTime(tick time.Duration) time.Duration { return max(400*tick, 50*time.Microsecond) }

// LogRatio returns the logarithm of the sum of candidate divided by the sum of base.
func LogRatio(base, candidate []float64) float64 {
	return math.Log(sumValues(candidate) / sumValues(base))
}

// Median returns the median of values, or NaN if values is empty. values is not modified.
func Median(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	sorted := slices.Clone(values)
	slices.Sort(sorted)
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Mean returns the arithmetic mean of values, or NaN if values is empty.
func Mean(values []float64) float64 { return sumValues(values) / float64(len(values)) }

func sumValues(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum
}

// generateValues returns getValue(0) to getValue(count-1).
func generateValues(count int, getValue func(index int) float64) []float64 {
	values := make([]float64, count)
	for i := range values {
		values[i] = getValue(i)
	}
	return values
}

// selectResidues returns the values whose index is residue modulo modulus.
func selectResidues(values []float64, residue, modulus int) []float64 {
	return generateValues((len(values)-residue+modulus-1)/modulus, func(i int) float64 { return values[residue+i*modulus] })
}

// estimateDeviation returns a robust estimate of the standard deviation of residuals, which are centred on 0.
func estimateDeviation(residuals []float64) float64 {
	return 1.4826 * Median(generateValues(len(residuals), func(i int) float64 { return math.Abs(residuals[i]) }))
}

func clampMagnitude(value, limit float64) float64 { return max(-limit, min(value, limit)) }
