package suite

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestFindRecurringStall(t *testing.T) {
	const frameCount, frameNs, stallNs = 1200, 90e3, 8e6
	random := rand.New(rand.NewPCG(1, 1))
	makeTimes := func(isSlow func(frame int) bool) []float64 {
		times := slices.Repeat([]float64{frameNs}, frameCount)
		for frame := range times {
			if isSlow(frame) {
				times[frame] += stallNs
			}
		}
		return times
	}
	steady, every60 := makeTimes(func(int) bool { return false }), makeTimes(func(frame int) bool { return frame%60 == 57 })
	for name, c := range map[string]struct {
		times, otherTimes []float64
		expected          string
	}{
		"every 60th":           {every60, steady, "every 60th frame, 8ms"},
		"every 60th and noise": {makeTimes(func(frame int) bool { return frame%60 == 3 || random.IntN(200) == 0 }), steady, "every 60th frame, 8ms"},
		"every 600th":          {makeTimes(func(frame int) bool { return frame%600 == 590 }), steady, "every 600th frame, 8ms"},
		"on both sides":        {every60, every60, ""},
		"on the other side":    {steady, every60, ""},
		"random frames":        {makeTimes(func(int) bool { return random.IntN(30) == 0 }), steady, ""},
		"the last sixth":       {makeTimes(func(frame int) bool { return frame >= 1000 }), steady, ""},
	} {
		if stall, isFound := findRecurringStall(c.times, c.otherTimes, 3); isFound != (c.expected != "") || isFound && stall.String() != c.expected {
			t.Errorf("%s: the result is %v, %v; expected %q", name, stall, isFound, c.expected)
		}
	}
}
