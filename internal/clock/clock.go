// Package clock reads the system's most precise monotonic clock, and measures its resolution.
package clock

import (
	"sync"
	"time"
)

// GetTick returns the measured resolution of [Now].
var GetTick = sync.OnceValue(func() time.Duration { return MeasureTick(Now) })

// MeasureTick returns the smallest of ten steps of now.
func MeasureTick(now func() time.Duration) time.Duration {
	tick, previous := time.Hour, now()
	for stepCount := 0; stepCount < 10; {
		if current := now(); current > previous {
			tick, previous, stepCount = min(tick, current-previous), current, stepCount+1
		}
	}
	return tick
}
