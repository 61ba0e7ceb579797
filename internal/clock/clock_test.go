package clock

import (
	"testing"
	"time"
)

func TestMeasureTickFindsTheResolutionOfACoarseClock(t *testing.T) {
	var elapsed time.Duration
	tick := MeasureTick(func() time.Duration {
		elapsed += 30 * time.Microsecond
		return elapsed.Truncate(time.Millisecond)
	})
	if tick != time.Millisecond {
		t.Errorf("the tick is %v; expected 1ms", tick)
	}
}
