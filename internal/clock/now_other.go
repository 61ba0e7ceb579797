//go:build !windows

package clock

import "time"

var epoch = time.Now()

// Now returns the time since an arbitrary start.
func Now() time.Duration { return time.Since(epoch) }
