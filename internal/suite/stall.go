package suite

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/lazysync/lazysync/internal/clock"
	"github.com/lazysync/lazysync/paired"
)

// A recurringStall is extra time in every period-th frame.
type recurringStall struct {
	period      int
	nanoseconds float64
}

func (s recurringStall) String() string {
	return fmt.Sprintf("every %s frame, %s", humanize.Ordinal(s.period), clock.FormatDuration(s.nanoseconds))
}

// findRecurringStall returns the shortest period at which frameTimes has slow frames that otherTimes lacks. Both
// are minima over replicaCount runs. Slow frames that could line up by chance give no result.
func findRecurringStall(frameTimes, otherTimes []float64, replicaCount int) (stall recurringStall, isFound bool) {
	const maxChance = 1e-3
	frameCount, typicalTime, slowCount := len(frameTimes), paired.Median(frameTimes), 0
	scale := typicalTime / max(paired.Median(otherTimes), 1)
	extraTimes := make([]float64, frameCount) // 0 for a frame that is not slow
	for i, nanoseconds := range frameTimes {
		if extra := nanoseconds - scale*otherTimes[i]; extra > max(typicalTime, scale*otherTimes[i])/2 {
			extraTimes[i] = extra
			slowCount++
		}
	}
	for period := 2; period <= frameCount/2; period++ {
		for phase := range period {
			var stalls []float64
			index := phase
			for ; index < frameCount && extraTimes[index] > 0; index += period {
				stalls = append(stalls, extraTimes[index])
			}
			if index < frameCount {
				continue
			}
			chance := float64(frameCount*frameCount) * math.Pow(float64(slowCount)/float64(frameCount), float64(len(stalls)))
			if chance < maxChance || replicaCount > 1 && len(stalls) == slowCount {
				return recurringStall{period, paired.Median(stalls)}, true
			}
		}
	}
	return stall, false
}
