package command

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	maxPollInterval = 100 * time.Millisecond
	// suspensionThreshold is the interval between polls above which this process counts as having been suspended.
	suspensionThreshold = time.Second
	// maxDurationInTimeouts ends an execution that prints forever.
	maxDurationInTimeouts = 100
)

var errSuspended = errors.New("lazysync was suspended or not scheduled for over " + suspensionThreshold.String())

// A progressMonitor detects a hang from periodic readings of a progress counter.
type progressMonitor struct {
	timeout                       time.Duration
	start, lastPoll, lastProgress time.Time
	counter                       int64
}

func newProgressMonitor(timeout time.Duration, now time.Time) *progressMonitor {
	return &progressMonitor{timeout: timeout, start: now, lastPoll: now, lastProgress: now}
}

// poll records the value of counter at now. It returns errSuspended, a failure for a hang, or nil.
func (m *progressMonitor) poll(now time.Time, counter int64) error {
	if now.Sub(m.lastPoll) > suspensionThreshold {
		return errSuspended
	}
	if m.lastPoll = now; counter != m.counter {
		m.lastProgress, m.counter = now, counter
	}
	switch {
	case now.Sub(m.lastProgress) >= m.timeout:
		return programErrorf("hung: no output and no completed step for %v (timeout)", m.timeout)
	case now.Sub(m.start)/maxDurationInTimeouts >= m.timeout:
		return programErrorf("hung: still running after %v (%d times timeout)", maxDurationInTimeouts*m.timeout, maxDurationInTimeouts)
	}
	return nil
}

// supervise cancels e.ctx and kills the processes on a hang, on too much output, on a suspension, or when stop is called.
// stop reports whether this process was suspended, in which case neither times nor timeouts are valid.
func (e *execution) supervise() (stop func() (wasSuspended bool)) {
	e.ctx, e.cancel = context.WithCancelCause(context.Background())
	monitor, wasSuspended := newProgressMonitor(e.Timeout, time.Now()), false
	var supervisor sync.WaitGroup
	supervisor.Go(func() {
		ticks := time.Tick(min(maxPollInterval, max(e.Timeout/10, time.Millisecond)))
		// The last iteration polls after cancellation, so that a suspension just before the end is detected.
		for isRunning := true; isRunning; {
			select {
			case <-e.ctx.Done():
				isRunning = false
			case <-ticks:
			}
			setupBytes, timedBytes, stderrBytes := e.setupStdout.getSize(), e.timedStdout.getSize(), e.stderr.getSize()
			if err := monitor.poll(time.Now(), setupBytes+timedBytes+stderrBytes+e.completedSteps.Load()); err != nil {
				wasSuspended, isRunning = errors.Is(err, errSuspended), false
				e.cancel(err)
			} else if max(setupBytes, timedBytes)+stderrBytes > MaxOutputBytes {
				e.cancel(errTooMuchOutput)
			}
		}
		e.killProcesses()
	})
	return func() bool {
		e.cancel(nil)
		supervisor.Wait()
		return wasSuspended
	}
}
