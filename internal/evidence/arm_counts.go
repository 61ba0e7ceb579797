package evidence

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// armCounts counts the arms of the artifact under test by status. Each arm is in at most one count.
type armCounts struct {
	passed, neverDeferred, known, rejected, unsupported int
	disabled                                            map[string]int // by capability
}

func (c *armCounts) add(arm *Arm) {
	switch {
	case arm.Subject != Candidate:
	case arm.Status == Pass && arm.NeverDeferred:
		c.neverDeferred++
	case arm.Status == Pass:
		c.passed++
	case arm.Status == Rejected:
		c.rejected++
	case arm.Capability != "":
		c.disabled[arm.Capability]++
	case arm.Status == Unsupported:
		c.unsupported++
	case arm.KnownReason != "":
		c.known++
	}
}

// formatOtherCounts returns a clause, starting with a semicolon, for each count that is neither a pass nor a failure.
func (c *armCounts) formatOtherCounts() string {
	var text strings.Builder
	add := func(count int, description string) {
		if count > 0 {
			fmt.Fprintf(&text, "; %d %s", count, description)
		}
	}
	total, parts := 0, []string{}
	for _, key := range slices.Sorted(maps.Keys(c.disabled)) {
		total, parts = total+c.disabled[key], append(parts, fmt.Sprint(key, " ", c.disabled[key]))
	}
	add(c.known, "known INVALID")
	add(c.neverDeferred, "right but never deferred")
	add(c.rejected, "REJECTED")
	add(total, "turned off by capabilities ("+strings.Join(parts, ", ")+")")
	add(c.unsupported, "UNSUPPORTED")
	return text.String()
}
