package command

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

// A backgroundProcess is the process of a start step.
type backgroundProcess struct {
	*os.Process
	exited chan struct{}
	// failure is set before exited is closed, if the process crashed or exited with a non-zero status.
	failure error
}

// startBackgroundProcess starts the command of step. If the process fails, e.ctx is cancelled with the cause.
// Its standard output is a log, and goes to e.stderr.
func (e *execution) startBackgroundProcess(step Step) error {
	process, _, err := e.startProcess(step.Start, e.stderr)
	if err != nil {
		return err
	}
	p := &backgroundProcess{Process: process, exited: make(chan struct{})}
	e.background = append(e.background, p)
	isFixture := e.stdout == e.setupStdout && !step.usesProgram()
	go func() {
		defer close(p.exited)
		switch state, err := p.Wait(); {
		case err != nil:
			p.failure = err
		case state.Success() || wasInterrupted(state) || e.isKilling.Load() && wasKilled(state):
			return
		case isFixture:
			p.failure = fmt.Errorf("background process %q of a set-up step ended with %v", step.Start, state)
		default:
			p.failure = programErrorf("background process %q ended with %v", step.Start, state)
		}
		e.cancel(p.failure)
	}()
	return nil
}

// waitForBackgroundExits returns when all background processes have exited, e.ctx is cancelled, or timeout has elapsed.
func (e *execution) waitForBackgroundExits(timeout time.Duration) {
	deadline := time.After(timeout)
	for _, p := range e.background {
		select {
		case <-p.exited:
		case <-e.ctx.Done():
			return
		case <-deadline:
			return
		}
	}
}

// collectBackgroundFailure returns the first failure of a background process. Call it after killProcesses.
// It reads each exit status, so it also finds a crash that happened just before the kill.
func (e *execution) collectBackgroundFailure() error {
	for _, p := range e.background {
		// A process of another user, such as one started by sudo, cannot be killed and may never exit.
		if err := p.Signal(syscall.Signal(0)); errors.Is(err, syscall.EPERM) {
			continue
		}
		if <-p.exited; p.failure != nil {
			return p.failure
		}
	}
	return nil
}
