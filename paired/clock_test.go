package paired

import (
	"math"
	"testing"
	"time"
)

// compareSimulated compares a function that takes 10 µs with one whose nth call takes getCost(n).
func compareSimulated(t *testing.T, tick, budget time.Duration, getCost func(call int) time.Duration) Result {
	var elapsed time.Duration
	var callCount int
	now := func() time.Duration {
		elapsed += 30 * time.Nanosecond
		return elapsed.Truncate(tick)
	}
	limitPct := 5.0
	results, err := compareWithClock(now, Options{Rule: Rule{MaxSlowdownPct: &limitPct}, Budget: budget},
		Func{Run: func() { elapsed += 10 * time.Microsecond }},
		Func{Run: func() { callCount++; elapsed += getCost(callCount) }})
	if err != nil {
		t.Fatal(err)
	}
	return results[0]
}

func TestACoarseClockHidesNoSlowdown(t *testing.T) {
	getCost := func(int) time.Duration { return 18500 * time.Nanosecond }
	if r := compareSimulated(t, time.Millisecond, time.Second, getCost); r.Gate == Passed || r.Kind == Within || math.Abs(r.Pct-85) > 1 {
		t.Errorf("with a budget of 1 s the result is %v, gate %s; expected +85%%", r, r.Gate)
	}
	if r := compareSimulated(t, time.Millisecond, time.Hour, getCost); r.Gate != Failed {
		t.Errorf("the result is %v, gate %s; expected a failed gate", r, r.Gate)
	}
}

func TestCompareCountsAStallInEveryNthCall(t *testing.T) {
	for _, period := range []int{16, 60, 600} {
		r := compareSimulated(t, time.Nanosecond, time.Second, func(call int) time.Duration {
			return time.Duration(10+2*period*(call%period/(period-1))) * time.Microsecond
		})
		if r.Gate != Failed {
			t.Errorf("with +20%% in every %dth call the result is %v, gate %s; expected a failed gate", period, r, r.Gate)
		}
	}
}
