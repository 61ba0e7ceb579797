package wasmhost

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/lazysync/lazysync/internal/host"
	"github.com/lazysync/lazysync/internal/watchdog"
	"github.com/lazysync/lazysync/script"
)

// A run is one job in progress.
type run struct {
	host.Job
	ctx            context.Context
	instances      []*instance
	results        []host.Result
	watchdogTimer  *watchdog.Timer
	allocatedBytes uint64 // bytes allocated by the process, at the job's start or the last garbage collection

	current  atomic.Pointer[instance]
	progress atomic.Int64 // incremented by each step, which restarts the timeout
	failed   chan *instance
}

// Run implements the host interface.
func (h *Host) Run(job host.Job) (host.Outcome, error) {
	links, err := h.compileLinks(job)
	if err != nil || job.CompilesOnly {
		return host.Outcome{}, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	r := &run{Job: job, ctx: ctx, failed: make(chan *instance, 1)}
	// Uninterruptible code may block this process, so the watchdog process enforces the timeout too.
	if r.watchdogTimer, err = watchdog.StartTimer(job.Label, job.Timeout); err != nil {
		return host.Outcome{}, err
	}
	restoreRuntime := func() {}
	if !job.Checking {
		restoreRuntime = configureRuntimeForTiming()
	}
	var outcome host.Outcome
	if err = r.instantiate(links); err == nil {
		outcome = r.supervise()
	}
	r.watchdogTimer.Reset()
	if !r.close(cancel) {
		if !job.Checking && outcome.Failure != nil && isSpinning() {
			outcome.Failure.Uninterruptible, h.hasUninterruptibleThread = true, true
			return outcome, nil
		}
		// A blocked thread is harmless. If a thread is spinning instead, this garbage collection blocks, and the watchdog
		// reports this job rather than a later one.
		runtime.GC()
	}
	restoreRuntime()
	r.watchdogTimer.Stop()
	return outcome, err
}

func (r *run) instantiate(links []*compiledLink) error {
	for i, spec := range r.Instances {
		in, err := newInstance(r, links[i], spec.Image)
		if err != nil {
			return err
		}
		r.instances = append(r.instances, in)
	}
	return nil
}

// configureRuntimeForTiming disables garbage collection and raises GOMAXPROCS to cover every guest thread, because the
// Go runtime cannot preempt guest code.
func configureRuntimeForTiming() (restore func()) {
	percent := debug.SetGCPercent(-1)
	processors := runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), script.MaxThreads+2))
	return func() {
		runtime.GOMAXPROCS(processors)
		debug.SetGCPercent(percent)
	}
}

// supervise runs the slots on another goroutine, because guest code may never return, and enforces the timeout.
func (r *run) supervise() host.Outcome {
	done := make(chan struct{})
	r.current.Store(r.instances[0])
	for _, in := range r.instances {
		in.goroutines.Add(1)
	}
	go r.runMainThread(done)

	ticker := time.NewTicker(r.Timeout / 8)
	defer ticker.Stop()
	for lastProgress, stalledTicks := int64(0), 0; ; {
		select {
		case <-done:
			return host.Outcome{Results: r.results}
		case in := <-r.failed:
			return host.Outcome{Failure: r.newFailure(in, false)}
		case <-ticker.C:
			if now := r.progress.Load(); now != lastProgress {
				lastProgress, stalledTicks = now, 0
				r.watchdogTimer.Reset()
			} else if stalledTicks++; stalledTicks == 7 {
				return host.Outcome{Failure: r.newFailure(r.current.Load(), true)}
			}
		}
	}
}

// runMainThread is the main thread of every instance, and closes done if no instance fails.
func (r *run) runMainThread(done chan<- struct{}) {
	defer func() {
		for _, in := range r.instances {
			in.goroutines.Done()
		}
	}()
	step := func(in *instance, call func() error) bool {
		r.current.Store(in)
		r.progress.Add(1)
		return in.runGuestCode(call)
	}
	for _, in := range r.instances {
		if !step(in, in.start) {
			return
		}
	}
	for _, slot := range r.Slots {
		in := r.instances[slot.Instance]
		if !step(in, func() error { return in.runSlot(slot) }) {
			return
		}
		r.results = append(r.results, in.collectResult())
		r.collectGarbageIfNeeded()
	}
	for _, in := range r.instances {
		if !step(in, in.quit) {
			return
		}
	}
	close(done)
}

// collectGarbageIfNeeded limits the heap growth of a long trial. Call it between slots, when no guest is running.
func (r *run) collectGarbageIfNeeded() {
	const maxGarbageBytes = 96 << 20
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	switch now := sample[0].Value.Uint64(); {
	case r.Checking:
	case r.allocatedBytes == 0:
		r.allocatedBytes = now
	case now-r.allocatedBytes > maxGarbageBytes:
		r.allocatedBytes = now
		runtime.GC()
	}
}

func (r *run) newFailure(failed *instance, hung bool) *host.Failure {
	f := &host.Failure{Hung: hung, Report: failed.readReport(), Text: failed.getFailureMessage()}
	for i, in := range r.instances {
		if in == failed {
			f.Instance = i
		}
	}
	return f
}

// shutdownTimeout is the time that a stopped instance's threads have to return.
const shutdownTimeout = 200 * time.Millisecond

// close stops the instances, and reports whether all their threads returned.
func (r *run) close(interrupt func()) bool {
	var closing []<-chan struct{}
	for _, in := range r.instances {
		closing = append(closing, in.close())
	}
	interrupt()
	deadline := time.After(shutdownTimeout)
	for _, closed := range closing {
		select {
		case <-closed:
		case <-deadline:
			return false
		}
	}
	return true
}

// isSpinning reports whether this process uses over 10% of a CPU while the caller sleeps.
func isSpinning() bool {
	percent, err := (&process.Process{Pid: int32(os.Getpid())}).Percent(shutdownTimeout)
	return err == nil && percent > 10
}
