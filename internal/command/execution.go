package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-rod/rod"

	"github.com/lazysync/lazysync/internal/chrome"
	"github.com/lazysync/lazysync/internal/clock"
	"github.com/lazysync/lazysync/internal/watchdog"
)

const maxRepeatsAfterSuspension = 5

// A Runner executes the tests of a catalog. It is not safe for concurrent use.
type Runner struct {
	catalog   *Catalog
	directory string         // parent of each execution's root
	chrome    *chrome.Chrome // nil unless a test opens a page
	programs  programVerifier
}

// Open returns a Runner for tests. If one of them opens a page, it calls [chrome.Launch] with browser and headful.
func (c *Catalog) Open(tests []*Test, browser string, headful bool) (r *Runner, err error) {
	r = &Runner{catalog: c, programs: programVerifier{}}
	if r.directory, err = os.MkdirTemp("", "lazysync-"); err != nil {
		return nil, err
	}
	// A program that prints its working directory prints the real path.
	if realPath, err := filepath.EvalSymlinks(r.directory); err == nil {
		r.directory = realPath
	}
	if err = watchdog.RegisterCleanup(r.directory); err == nil && slices.ContainsFunc(tests, (*Test).opensPage) {
		r.chrome, err = chrome.Launch(browser, headful)
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Engine returns the engine name for the run metadata, including the browser version if one was launched.
func (r *Runner) Engine() string {
	if r.chrome != nil {
		return "processes, and " + r.chrome.Version
	}
	return "processes"
}

// Close terminates the browser and any remaining processes, and removes the temporary directory.
func (r *Runner) Close() (err error) {
	if r.chrome != nil {
		err = r.chrome.Close()
	}
	return errors.Join(err, watchdog.Reap(r.directory))
}

// A Result is the outcome of one execution.
type Result struct {
	// Failure describes, line by line, why the program is INVALID. If it is not nil, the other fields are zero.
	Failure   []string
	Wall, CPU time.Duration
	// PeakRSS is the largest sampled total of the timed processes' resident bytes. It requires SampleMemory.
	PeakRSS uint64
	Output  Output
}

// A Request holds the parameters of one execution.
type Request struct {
	*Test
	Program string // an absolute path
	// ProgramSHA256 is the hexadecimal hash that Program must have before and after the execution.
	ProgramSHA256 string
	// Timeout is the longest interval with no output and no completed step.
	Timeout time.Duration
	// SampleMemory enables sampling of PeakRSS, which perturbs Wall and CPU.
	SampleMemory bool
	// ExitGracePeriod is how long background processes may run after the last step, so that a crash can be observed.
	ExitGracePeriod time.Duration
}

// An execution is one run of a test with one program.
type execution struct {
	Request
	placeholderValues
	root           string // contains the execution's directory and TMPDIR
	ctx            context.Context
	cancel         context.CancelCauseFunc
	completedSteps atomic.Int64
	processState
	page    *rod.Page
	closers []io.Closer
}

// A programError makes the program INVALID. Any other error is an error of the run.
type programError struct{ error }

func programErrorf(format string, arguments ...any) error {
	return programError{fmt.Errorf(format, arguments...)}
}

// Execute runs request.Test in a new directory, and then kills its processes. It repeats an execution during which
// this process was suspended. Failures of the program are in Result.Failure; an error is of the harness or a fixture.
func (r *Runner) Execute(request Request) (Result, error) {
	if err := r.programs.verify(request.Program, request.ProgramSHA256); err != nil {
		return Result{}, err
	}
	result, err := r.executeOnce(request)
	for repeats := 0; errors.Is(err, errSuspended) && repeats < maxRepeatsAfterSuspension; repeats++ {
		result, err = r.executeOnce(request)
	}
	if err := cmp.Or(r.programs.verify(request.Program, request.ProgramSHA256), err); err != nil {
		return Result{}, err
	}
	return result, nil
}

func (r *Runner) executeOnce(request Request) (result Result, err error) {
	root, err := os.MkdirTemp(r.directory, "")
	if err != nil {
		return result, err
	}
	e := &execution{Request: request, root: root, placeholderValues: placeholderValues{request.Program, filepath.Join(root, "work"), r.catalog.directory, map[string]int{}}}
	e.processSet = watchdog.TrackNewProcesses(root)
	defer func() {
		for _, closer := range slices.Backward(e.closers) {
			_ = closer.Close() // all results have been read
		}
		err = errors.Join(err, e.processSet.Reap())
	}()
	if err := cmp.Or(e.prepareEnvironment(), e.openBlankPage(r.chrome)); err != nil {
		return result, err
	}
	if result, err = e.runSupervised(); errors.Is(err, errSuspended) {
		return Result{}, err
	}
	if _, isProgramError := errors.AsType[programError](err); isProgramError {
		watchdog.BlockIfInterrupted()
		return Result{Failure: append(splitMessage(string(e.restorePlaceholders([]byte(err.Error())))), e.readStderrTail()...)}, nil
	}
	if err != nil {
		err = errors.New(strings.Join(append(splitMessage(err.Error()), e.readStderrTail()...), "\n  "))
	}
	return result, err
}

func (e *execution) runSupervised() (Result, error) {
	stop := e.supervise()
	result, err := e.runAllSteps()
	if err == nil {
		e.waitForBackgroundExits(e.ExitGracePeriod)
	}
	if wasSuspended := stop(); wasSuspended {
		return Result{}, errSuspended
	}
	// A storage error or a background failure takes precedence, because it can also be why a step failed.
	err = cmp.Or(e.collectBackgroundFailure(), err)
	stdout, storageErr := e.timedStdout.readAll()
	if err = cmp.Or(storageErr, err); err == nil && !e.IgnoreOutput {
		result.Output = canonicalizeOutput(e.restorePlaceholders(stdout), e.CompareMembers)
	}
	return result, err
}

func (e *execution) runAllSteps() (result Result, err error) {
	for i, step := range e.Setup {
		if err := e.runStep(step); err != nil && step.usesProgram() {
			return result, fmt.Errorf("set-up step %d: %w", i+1, err)
		} else if err != nil {
			return result, fmt.Errorf("set-up step %d: %s", i+1, err.Error()) // not wrapped, so that it is no programError
		}
	}
	result, err = e.runTimedSteps()
	for i := 0; i < len(e.Expect) && err == nil; i++ {
		err = e.checkCondition(e.Expect[i])
	}
	return result, err
}

// runTimedSteps runs Command and Steps. Its result excludes the output, CPU time and memory of set-up processes.
func (e *execution) runTimedSteps() (result Result, err error) {
	if err := e.allocatePorts(joinPlaceholderText(e.timedSteps()...)); err != nil {
		return result, err
	}
	e.cpuTime, e.stdout = 0, e.timedStdout
	if e.SampleMemory {
		stopSampler := startMemorySampler(watchdog.TrackNewProcesses(e.root))
		defer func() { result.PeakRSS = stopSampler() }()
	}
	start := clock.Now()
	if len(e.Command) > 0 {
		result.Wall, err = e.runProcess(e.Command, e.Exit)
		e.completedSteps.Add(1)
	}
	for i := 0; i < len(e.Steps) && err == nil; i++ {
		if err = e.runStep(e.Steps[i]); err != nil {
			err = fmt.Errorf("step %d: %w", i+1, err)
		}
		result.Wall = clock.Now() - start
	}
	result.CPU = e.cpuTime
	return result, err
}
