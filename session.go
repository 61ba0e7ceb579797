package lazysync

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/report"
	"github.com/lazysync/lazysync/internal/runner"
	"github.com/lazysync/lazysync/internal/watchdog"
)

// A session is the state of one go test process.
type session struct {
	setup *runner.Setup
	plan  *plan.Plan
	// runner is started by the first test that needs it, so that a fuzz worker opens no run directory.
	runner    *runner.Runner
	startOnce func() error
	// timingFlags has the flags of go test that were given and that shape a trial.
	timingFlags []string

	hasRunBenchmark  bool
	isUsed, hadError atomic.Bool
	printedErrors    sync.Map
	checkedFamilies  sync.Map // by test name and family name
}

func getTestFlag(name string) string { return flag.Lookup("test." + name).Value.String() }

func newSession(setup *runner.Setup) *session {
	count, _ := strconv.Atoi(getTestFlag("count")) // package testing has checked these flags
	measureOptions := plan.MeasureOptions{Rounds: count}
	session := &session{setup: setup, plan: setup.Plan}
	flag.Visit(func(f *flag.Flag) {
		if f.Name == "test.benchtime" || f.Name == "test.count" {
			session.timingFlags = append(session.timingFlags, "-"+strings.TrimPrefix(f.Name, "test.")+"="+f.Value.String())
		}
		if f.Name == "test.benchtime" {
			measureOptions.Frames, _ = strconv.Atoi(strings.TrimSuffix(f.Value.String(), "x"))
			measureOptions.Time, _ = time.ParseDuration(f.Value.String())
		}
	})
	if getTestFlag("bench") != "" {
		// baseline-out must start with exactly the lines that this output does, or benchstat would not
		// compare the two. Package testing prints its own only once, so a silent benchmark uses that up.
		testing.Benchmark(func(*testing.B) {})
		fmt.Print(report.FormatPlatform(runner.DescribeMachine()))
	}
	var flags []string
	for _, name := range []string{"run", "skip", "bench", "count", "benchtime"} {
		flags = append(flags, "-"+name+"="+getTestFlag(name))
	}
	session.startOnce = sync.OnceValue(func() (err error) {
		session.runner, err = runner.Start(setup, runner.Options{Measure: measureOptions, FormatReproduceCommand: session.formatReproduceCommand, Lines: os.Stdout, GoTest: shellquote.Join(flags...)})
		return err
	})
	return session
}

func getSession(tb testing.TB) *session {
	tb.Helper()
	if currentSession == nil {
		tb.Fatal("lazysync.Main must be called from TestMain")
	}
	return currentSession
}

// startSession is for a test or benchmark of the cases. After it, the run fails unless some arm passes.
func startSession(tb testing.TB) *session {
	tb.Helper()
	s := getSession(tb)
	s.isUsed.Store(true)
	s.failOnError(tb, s.startOnce())
	return s
}

// failOnError ends a test if err, an error of the run, is not nil. An error that stops every test is printed only once.
func (s *session) failOnError(tb testing.TB, err error) {
	tb.Helper()
	if err == nil {
		return
	}
	s.hadError.Store(true)
	if _, printed := s.printedErrors.LoadOrStore(err.Error(), true); !printed {
		tb.Log(err)
	}
	tb.FailNow()
}

func (s *session) formatReproduceCommand(f runner.Failure) string {
	return f.FormatGoTest(s.timingFlags...)
}

// finish ends the run, and returns its exit code.
func (s *session) finish(isComplete bool) int {
	defer watchdog.Stop()
	err := s.setup.Close()
	if s.runner != nil {
		err = errors.Join(err, s.runner.Finish(isComplete && !s.hadError.Load()))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "lazysync:", err)
	}
	hadError := err != nil || s.hadError.Load()
	switch isUnused := s.runner == nil || !s.isUsed.Load(); {
	case isUnused && hadError:
		return evidence.ExitUsage
	case isUnused && s.plan.MaxNegativeDeltaPct != nil && getTestFlag("list") == "":
		fmt.Print(report.FormatComment("lazysync: the gate had nothing to compare, because -bench selects no case"))
		return evidence.ExitUndecided
	case isUnused:
		return evidence.ExitOK
	}
	c := s.runner.Conclude(hadError)
	c.Ending[len(c.Ending)-1] = "lazysync: " + c.Ending[len(c.Ending)-1]
	if c.ExitCode != evidence.ExitOK || c.Summaries != nil || s.setup.SkipReason != nil || s.plan.MaxNegativeDeltaPct != nil {
		text := report.FormatComment(strings.Join(slices.Concat(c.Summaries, c.Ending), "\n"))
		if fmt.Print(text); c.ExitCode == evidence.ExitOK && !testing.Verbose() && getTestFlag("bench") == "" {
			printPastGoCommand(text)
		}
	}
	return c.ExitCode
}
