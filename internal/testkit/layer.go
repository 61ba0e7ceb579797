package testkit

import (
	"testing"

	"github.com/lazysync/lazysync/cases"
	"github.com/lazysync/lazysync/internal/artifact"
	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/runner"
	"github.com/lazysync/lazysync/internal/settings"
	"github.com/lazysync/lazysync/internal/suite"
	"github.com/lazysync/lazysync/script"
)

// A Layer is one started wasm layer, with its plan and its checker.
type Layer struct {
	*plan.Plan
	*check.Checker
	Name  string
	Suite *suite.Layer
	Setup *runner.Setup
	// Subjects shares its elements with Suite.
	Subjects []*check.Subject
}

// NewSetup returns the setup for settings that are given as flags. It ignores the environment.
func NewSetup(tb testing.TB, flags ...string) (*runner.Setup, error) {
	tb.Helper()
	s := settings.New()
	Must(0, s.NewFlagSet().Parse(flags))(tb)
	setup, err := runner.NewSetup(s, cases.Families())
	if err == nil {
		tb.Cleanup(func() { Must(0, setup.Close())(tb) })
	}
	return setup, err
}

// StartLayer starts one layer, with settings that are given as flags.
func StartLayer(tb testing.TB, name string, flags ...string) *Layer {
	tb.Helper()
	if name == settings.Browser {
		RequireBrowser(tb)
	}
	setup := Must(NewSetup(tb, append([]string{"-layers", name}, flags...)...))(tb)
	layer := setup.WasmLayers[0]
	Must(layer.Start())(tb)
	return &Layer{Plan: setup.Plan, Checker: layer.Checker, Name: name, Suite: layer, Setup: setup, Subjects: layer.Subjects}
}

// RunInBothLayers runs a subtest in each layer.
func RunInBothLayers(t *testing.T, flags []string, test func(*testing.T, *Layer)) {
	t.Helper()
	for _, name := range []string{settings.Wat, settings.Browser} {
		t.Run(name, func(t *testing.T) { test(t, StartLayer(t, name, flags...)) })
	}
}

// NewSubject returns an artifact to test, with rules for its stubs.
func NewSubject(tb testing.TB, wasm []byte, stubRules ...string) *check.Subject {
	tb.Helper()
	return check.NewSubject(evidence.Candidate, Must(artifact.New("test.wasm", wasm, Must(artifact.ParseStubRules(stubRules))(tb)))(tb))
}

// FindWorkload returns the variant that has name, or the first variant of the case that has it.
func FindWorkload(tb testing.TB, l *Layer, name string) *plan.Workload {
	tb.Helper()
	for _, w := range l.ListWorkloads() {
		if w.Name == name || w.String() == name {
			return w
		}
	}
	tb.Fatalf("there is no case %s", name)
	return nil
}

// ListSampleWorkloads returns every variant in the wat layer. In a browser, where a check takes twenty times as
// long, it returns the first variant of each case.
func (l *Layer) ListSampleWorkloads() []*plan.Workload {
	workloads := l.ListWorkloads(cases.Families()...)
	if l.Name == settings.Browser {
		workloads, _ = l.SplitTimed(workloads)
	}
	return workloads
}

// NewWorkload returns a workload that is not one of the cases.
func NewWorkload(l *Layer, name string, build func(*script.Builder)) *plan.Workload {
	return l.ListWorkloads(script.Family{Name: "Custom", Cases: []script.Case{{Name: name, Build: build}}})[0]
}

// CheckCase checks one arm of the variant that [FindWorkload] finds.
func CheckCase(tb testing.TB, l *Layer, name string, subject *check.Subject, policy script.Policy) *check.Arm {
	tb.Helper()
	return Must(l.Check(Must(check.Compile(FindWorkload(tb, l, name)))(tb), subject, policy))(tb)
}

// MeasureArms times the eager arm and the named arms of w, and returns the case run with its trials.
func MeasureArms(tb testing.TB, l *Layer, w *plan.Workload, options plan.MeasureOptions, arms ...string) *evidence.CaseRun {
	tb.Helper()
	var trials []*evidence.Trial
	caseRun := Must(l.Suite.Measure(w, arms, options, func(trial *evidence.Trial) error {
		trials = append(trials, trial)
		return nil
	}))(tb)
	caseRun.Boundary, caseRun.Trials = l.Suite.GetBoundary(w), trials
	return caseRun
}

// GetCandidateID returns the ID of an arm of the artifact under test.
func GetCandidateID(name string) evidence.ArmID {
	return evidence.ArmID{Subject: evidence.Candidate, Name: name}
}
