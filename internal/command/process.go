package command

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lazysync/lazysync/internal/clock"
	"github.com/lazysync/lazysync/internal/watchdog"
)

// processState holds the processes of one execution, and their environment and streams.
type processState struct {
	stdin *os.File
	// stdout is setupStdout until the timed steps start, and then timedStdout.
	stdout, setupStdout, timedStdout, stderr captureFile
	environment                              []string
	workingDirectory                         string
	cpuTime                                  time.Duration
	processSet                               *watchdog.ProcessSet

	background []*backgroundProcess
	isKilling  atomic.Bool

	// mutex guards started, which the supervisor reads.
	mutex            sync.Mutex
	startedProcesses []*os.Process
}

func (e *execution) prepareEnvironment() error {
	temporaryDirectory := filepath.Join(e.root, "tmp")
	e.workingDirectory = cmp.Or(e.WorkingDirectory, e.directory)
	// TMPDIR also lets processSet identify an orphan that has left its process group.
	e.environment = (&exec.Cmd{Dir: e.workingDirectory, Env: append(os.Environ(), "PWD="+e.workingDirectory, "TMPDIR="+temporaryDirectory, "TMP="+temporaryDirectory, "TEMP="+temporaryDirectory)}).Environ()
	var err error
	e.stdin, err = os.OpenFile(os.DevNull, os.O_RDWR, 0)
	e.closers = append(e.closers, e.stdin)
	errs := []error{err, os.Mkdir(e.directory, 0o755), os.Mkdir(temporaryDirectory, 0o755)}
	for name, file := range map[string]*captureFile{"setup-stdout": &e.setupStdout, "stdout": &e.timedStdout, "stderr": &e.stderr} {
		*file, err = createCaptureFile(filepath.Join(e.root, name))
		e.closers, errs = append(e.closers, file), append(errs, err)
	}
	e.stdout = e.setupStdout
	return errors.Join(errs...)
}

// startProcess starts command, and returns the process and the clock's value immediately before its creation.
func (e *execution) startProcess(command []string, stdout captureFile) (*os.Process, time.Duration, error) {
	arguments := make([]string, len(command))
	for i, argument := range command {
		arguments[i] = e.expand(argument)
	}
	path := arguments[0]
	if filepath.Base(path) != path && !filepath.IsAbs(path) {
		path = filepath.Join(e.workingDirectory, path)
	}
	path, err := exec.LookPath(path)
	if err != nil {
		return nil, 0, err
	}
	attributes := &os.ProcAttr{Dir: e.workingDirectory, Env: e.environment, Files: []*os.File{e.stdin, stdout.File, e.stderr.File}, Sys: newProcessGroupAttributes()}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.ctx.Err() != nil {
		return nil, 0, context.Cause(e.ctx)
	}
	startTime := clock.Now()
	p, err := os.StartProcess(path, arguments, attributes)
	if err == nil {
		e.startedProcesses = append(e.startedProcesses, p)
	}
	return p, startTime, err
}

func (e *execution) runProcess(command []string, expectedExitCode int) (time.Duration, error) {
	p, startTime, err := e.startProcess(command, e.stdout)
	if err != nil {
		return 0, err
	}
	state, err := p.Wait()
	elapsed := clock.Now() - startTime
	switch {
	case err != nil || e.ctx.Err() != nil:
		return 0, cmp.Or(context.Cause(e.ctx), err)
	case state.ExitCode() != expectedExitCode:
		return 0, programErrorf("process %q ended with %v; expected exit status %d", command[0], state, expectedExitCode)
	}
	e.cpuTime += state.UserTime() + state.SystemTime()
	return elapsed, nil
}

func (e *execution) killProcesses() {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.isKilling.Store(true)
	killGroups(e.startedProcesses)
}
