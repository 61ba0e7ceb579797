package clock

import "testing"

func TestDurationsHaveNoExponent(t *testing.T) {
	for nanoseconds, expected := range map[float64]string{0.5: "0.5ns", 999.4: "999ns", 999.7: "1µs", 999_700: "1ms", -999.7: "-1µs", 1234: "1.23µs"} {
		if actual := FormatDuration(nanoseconds); actual != expected {
			t.Errorf("FormatDuration(%v) is %q; expected %q", nanoseconds, actual, expected)
		}
	}
}
