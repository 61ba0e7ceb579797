package command

import (
	"strings"
	"testing"
	"time"
)

func TestProgressMonitor(t *testing.T) {
	const timeout = 10 * time.Second
	for name, c := range map[string]struct {
		pollInterval, progressDuration, expectedElapsed time.Duration
		expectedError                                   string
	}{
		"no progress":      {maxPollInterval, 0, timeout, "hung: no output and no completed step for 10s"},
		"progress for 12s": {maxPollInterval, 12 * time.Second, 22 * time.Second, "hung: no output"},
		"endless progress": {maxPollInterval, time.Hour, 100 * timeout, "hung: still running after 16m40s"},
		"suspension":       {13 * time.Second, 0, 13 * time.Second, "suspended"},
	} {
		var start time.Time
		var elapsed time.Duration
		var err error
		for monitor := newProgressMonitor(timeout, start); err == nil; {
			elapsed += c.pollInterval
			err = monitor.poll(start.Add(elapsed), int64(min(elapsed, c.progressDuration)))
		}
		if elapsed != c.expectedElapsed || !strings.Contains(err.Error(), c.expectedError) {
			t.Errorf("%s: %q after %v, expected %q after %v", name, err, elapsed, c.expectedError, c.expectedElapsed)
		}
	}
}
