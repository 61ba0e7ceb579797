package report

import "testing"

func TestCountsHaveNoExponent(t *testing.T) {
	for count, expected := range map[float64]string{1.0 / 30: "0.0333", 999.7: "1000", 12345: "12345"} {
		if actual := formatCount(count); actual != expected {
			t.Errorf("formatCount(%v) is %q; expected %q", count, actual, expected)
		}
	}
}
