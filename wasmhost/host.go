// Package wasmhost is the wat layer: wazero's compiler in this process, with real shared memory, a
// goroutine for each guest thread, and a renderer written in Go.
//
// Its results measure CPU cost and counts, not GPU cost.
package wasmhost

import (
	"context"
	"errors"
	"fmt"
	"path"
	"reflect"
	"runtime"
	"sync"

	"github.com/tetratelabs/wazero"

	"github.com/lazysync/lazysync/internal/clock"
	"github.com/lazysync/lazysync/internal/host"
)

// Host runs jobs under wazero. Checking jobs may run concurrently; a timed job must run alone.
type Host struct {
	mutex                    sync.Mutex
	engines                  map[engineKind]*engine
	hasUninterruptibleThread bool
}

// New returns a Host. Modules are compiled on first use.
func New() *Host { return &Host{engines: map[engineKind]*engine{}} }

// Identity implements the host interface.
func (h *Host) Identity() host.Identity {
	// A test binary's build information lists no modules, so the wazero version is read from a source path.
	function := runtime.FuncForPC(reflect.ValueOf(wazero.NewRuntime).Pointer())
	file, _ := function.FileLine(function.Entry())
	return host.Identity{
		Engine: path.Base(path.Dir(file)) + ", compiler", GL: "none", Readback: "memory copy", Tick: clock.GetTick(), HasInterpreter: true,
		Renderer: "Go, on the CPU: CPU cost and counts, never GPU cost",
	}
}

// Verify implements the host interface. The Go renderer uses no GPU driver, so there is nothing to check.
func (h *Host) Verify() error { return nil }

// Close releases the compiled code.
func (h *Host) Close() error {
	if h.hasUninterruptibleThread { // compiled code is still running
		return nil
	}
	var errs []error
	for _, e := range h.engines {
		errs = append(errs, e.runtime.Close(context.Background()))
	}
	return errors.Join(errs...)
}

// compileLinks returns the compiled link of each instance of job.
func (h *Host) compileLinks(job host.Job) (links []*compiledLink, err error) {
	kind := chooseEngine(job)
	h.mutex.Lock()
	e := h.engines[kind]
	if e == nil {
		if e, err = newEngine(kind); err == nil {
			h.engines[kind] = e
		}
	}
	h.mutex.Unlock()
	if err != nil {
		return nil, err
	}
	for _, instance := range job.Instances {
		link, err := e.compileLink(instance.Link, job.Checking)
		if err != nil {
			return nil, fmt.Errorf("artifact %s: compilation failed in wazero: %w", instance.Link.Artifact, err)
		}
		links = append(links, link)
	}
	return links, nil
}
