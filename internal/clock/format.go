package clock

import (
	"fmt"
	"math"
	"time"
)

// FormatDuration formats nanoseconds with three significant digits.
func FormatDuration(nanoseconds float64) string {
	if math.Abs(nanoseconds) < 999.5 {
		return fmt.Sprintf("%.3gns", nanoseconds)
	}
	unit := math.Pow(10, math.Floor(math.Log10(math.Abs(nanoseconds)))-2)
	return time.Duration(math.Round(nanoseconds/unit) * unit).String()
}
