package evidence

import (
	"fmt"
	"strings"
)

// Transfers has the exact totals of a run's transfers between the GPU and guest memory.
type Transfers struct {
	Readbacks     int64 `json:"readbacks"`
	ReadbackBytes int64 `json:"readback_bytes"`
	Uploads       int64 `json:"uploads"`
	UploadBytes   int64 `json:"upload_bytes"`
}

// DescribeIncrease names each count of t that exceeds that of base, with both values. It returns ""
// if there is none, or if either is nil. scope says what the counts cover.
func (t *Transfers) DescribeIncrease(base *Transfers, baseLabel, scope string) string {
	if t == nil || base == nil {
		return ""
	}
	var increases []string
	for _, c := range []struct {
		name             string
		count, baseCount int64
	}{
		{"readbacks", t.Readbacks, base.Readbacks}, {"readback bytes", t.ReadbackBytes, base.ReadbackBytes},
		{"uploads", t.Uploads, base.Uploads}, {"upload bytes", t.UploadBytes, base.UploadBytes},
	} {
		if c.count > c.baseCount {
			increases = append(increases, fmt.Sprintf("%d %s where %s has %d", c.count, c.name, baseLabel, c.baseCount))
		}
	}
	if increases == nil {
		return ""
	}
	return "more transfers " + scope + ": " + strings.Join(increases, ", ")
}

// HasSameScripts reports whether the counts of a and other are comparable. An enumeration has only the scripts that its artifact supports.
func (a *Arm) HasSameScripts(other *Arm) bool {
	return a.Enumeration == nil || other.Enumeration == nil || a.Enumeration.PassedCount == other.Enumeration.PassedCount
}
