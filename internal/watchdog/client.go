// Package watchdog runs a second process that enforces timeouts and cleans up after this process exits.
//
// Timed wasm cannot be interrupted, and a guest in an infinite loop blocks the Go runtime's next garbage collection,
// so only another process can report the case and end the run. The watchdog process also kills the browser and removes
// its profile.
package watchdog

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// A request is one message to the watchdog process.
type request struct {
	Timer            int           `json:",omitempty"` // the timer to start or restart; a Timeout of 0 stops the timer
	Timeout          time.Duration `json:",omitempty"`
	Label            string        `json:",omitempty"`
	CleanupDirectory string        `json:",omitempty"` // passed to Reap on exit
}

var client struct {
	sync.Mutex
	process  *exec.Cmd
	requests io.WriteCloser
	timers   int
}

func sendRequest(req request) error {
	client.Lock()
	defer client.Unlock()
	if client.process == nil {
		if err := startProcess(); err != nil {
			return fmt.Errorf("cannot start the watchdog: %w", err)
		}
	}
	return json.NewEncoder(client.requests).Encode(req)
}

func startProcess() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	process := exec.Command(self)
	process.Env = append(os.Environ(), roleVariable+"=1")
	process.Stderr = os.Stderr
	detachProcess(process)
	if client.requests, err = process.StdinPipe(); err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	client.process = process
	return nil
}

// A Timer prints its label and kills this process, unless Reset or Stop is called before the timeout.
type Timer struct{ request request }

// StartTimer starts a Timer that expires after timeout.
func StartTimer(label string, timeout time.Duration) (*Timer, error) {
	client.Lock()
	client.timers++
	t := &Timer{request{Timer: client.timers, Timeout: timeout, Label: label}}
	client.Unlock()
	return t, sendRequest(t.request)
}

// Reset restarts the timeout.
func (t *Timer) Reset() { _ = sendRequest(t.request) } // the next StartTimer reports a send error

// Stop cancels the timer.
func (t *Timer) Stop() { _ = sendRequest(request{Timer: t.request.Timer}) }

// RegisterCleanup registers directory for [Reap] when this process exits.
func RegisterCleanup(directory string) error {
	return sendRequest(request{CleanupDirectory: directory})
}

// Stop stops the watchdog process, and waits for its cleanup to finish.
func Stop() {
	client.Lock()
	defer client.Unlock()
	stopProcess()
}

func stopProcess() {
	if client.process != nil {
		_ = client.requests.Close()
		_ = client.process.Wait() // the watchdog prints its own errors
		client.process = nil
	}
}

// BlockIfInterrupted blocks forever if an interrupt is being handled, so that failures caused by the watchdog's cleanup
// are not recorded as results.
func BlockIfInterrupted() {
	client.Lock()
	defer client.Unlock()
}

// StopOnInterrupt handles SIGINT and SIGTERM by waiting for the watchdog's cleanup, and then exiting.
func StopOnInterrupt() {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-interrupts
		client.Lock() // never unlocked, so that no further request is sent
		stopProcess()
		os.Exit(130)
	}()
}
