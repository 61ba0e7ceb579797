// Package lazysync tells the author of a WebAssembly emulator whether a change to its lazy surface
// synchronisation is still right, and really faster.
//
// A test file needs a TestMain that calls [Main], and a line for each family:
//
//	func TestMain(m *testing.M)                    { lazysync.Main(m) }
//	func TestUntouchedLocksCorrectness(t *testing.T) { lazysync.Correctness(t, cases.UntouchedLocks) }
//	func BenchmarkUntouchedLocks(b *testing.B)       { lazysync.Benchmark(b, cases.UntouchedLocks) }
//
// Settings come from -lazysync.* flags and LAZYSYNC_* environment variables.
package lazysync

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/lazysync/lazysync/cases"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/runner"
	"github.com/lazysync/lazysync/internal/settings"
	"github.com/lazysync/lazysync/internal/watchdog"
	"github.com/lazysync/lazysync/script"
)

// Commands is the family of the tests in the file that the catalog setting names. Without one it is empty.
var Commands = script.Family{Name: plan.CommandFamily}

// Exhaustive is the family that checks every short sequence of operations on two small surfaces. It is never timed.
var Exhaustive = plan.Exhaustive

// An Option adapts [Main] to a module's own artifact and cases.
type Option func(*configuration) error

type configuration struct {
	flags    *flag.FlagSet
	families []script.Family
}

// Default gives a setting a default, which flags and the environment still override.
// A relative path is relative to the test's package.
func Default(setting, value string) Option {
	return func(s *configuration) error { return s.flags.Set(setting, value) }
}

// Families makes a module's own families known, so that settings can name their cases.
func Families(families ...script.Family) Option {
	return func(s *configuration) error {
		s.families = append(s.families, families...)
		return nil
	}
}

// currentSession is set by Main.
var currentSession *session

// Main runs a package's tests and benchmarks, and exits. It must be called from TestMain.
//
// It keeps go test from caching the result, which depends on files and programs that the cache
// does not watch, and it leaves no browser behind, also after an interrupt.
func Main(m *testing.M, options ...Option) {
	setup, err := loadSetup(options)
	if err != nil {
		fmt.Fprintln(os.Stderr, "lazysync:", err)
		os.Exit(evidence.ExitUsage)
	}
	currentSession = newSession(setup)
	watchdog.StopOnInterrupt()
	code := m.Run()
	stoppedEarly := code != 0 && getTestFlag("failfast") == "true"
	// go test runs no benchmark once a test has failed.
	skippedBenchmarks := code != 0 && getTestFlag("bench") != "" && !currentSession.hasRunBenchmark
	os.Exit(max(code, currentSession.finish(!stoppedEarly && !skippedBenchmarks)))
}

func loadSetup(options []Option) (*runner.Setup, error) {
	values := settings.New()
	s := configuration{values.NewFlagSet(), cases.Families()}
	for _, option := range options {
		if err := option(&s); err != nil {
			return nil, err
		}
	}
	packageDirectory, err := os.Getwd()
	values.Resolve(packageDirectory)
	values.EndSource()
	if err := errors.Join(err, settings.LoadEnvironment(s.flags, func(string) bool { return true })); err != nil {
		return nil, err
	}
	s.flags.VisitAll(func(f *flag.Flag) { flag.Var(f.Value, "lazysync."+f.Name, f.Usage) })
	values.EndSource()
	flag.Parse()
	if getTestFlag("cpu") != "" && getTestFlag("bench") != "" {
		return nil, errors.New("-cpu cannot be combined with -bench: each guest thread has its own thread at any GOMAXPROCS; limit the CPUs with taskset instead")
	}
	values.Resolve(cmp.Or(findInvocationDirectory(), packageDirectory))
	// go test caches a result only if the test leaves this log of the files that it opened.
	if err := flag.Set("test.testlogfile", ""); err != nil {
		return nil, err
	}
	return runner.NewSetup(values, s.families)
}
