// Package runner runs a plan in its layers and stores the results. go test and the command both use
// it, so they write the same run directory and have the same exit code.
package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/report"
	"github.com/lazysync/lazysync/internal/watchdog"
)

// Options are what differs between the entry points.
type Options struct {
	Measure plan.MeasureOptions
	// FormatReproduceCommand returns the command that repeats an INVALID arm.
	FormatReproduceCommand func(Failure) string
	// Lines receives the candidate's benchmark lines and comments.
	Lines io.Writer
	// GoTest has the flags of go test that shape the run, and is empty under the command.
	GoTest string
	// ShowProgress, if set, is called with a line as each case starts, and with "" before lines are written.
	ShowProgress func(line string)
	// Resume lets the run directory hold a part of the same run.
	Resume bool
}

// A Runner is one session of a run.
type Runner struct {
	Lines *report.Lines

	setup     *Setup
	options   Options
	writer    *evidence.Writer
	resumed   map[evidence.Key]*evidence.CaseRun // those that an earlier session finished
	baselines io.WriteCloser                     // nil unless baseline-out has been opened
}

// Start opens the run directory, if out is set, and stores the run's inputs in it. It first starts
// the given layers, so that a run is not resumed on another kind of GL.
func Start(setup *Setup, options Options, layers ...Layer) (*Runner, error) {
	p := setup.Plan
	if err := checkBaselineOut(p.BaselineOut); err != nil {
		return nil, err
	}
	run, inputs, err := setup.describeRun(layers)
	if err != nil {
		return nil, err
	}
	if options.GoTest != "" {
		run.Parameters["go-test"] = options.GoTest
	}
	options.Measure.CaseCount = p.CountTimedCases() * len(setup.Layers)
	if options.ShowProgress == nil {
		options.ShowProgress = func(string) {}
	}
	for _, layer := range setup.WasmLayers {
		layer.ShowProgress = options.ShowProgress
	}
	r := &Runner{setup: setup, options: options, resumed: map[evidence.Key]*evidence.CaseRun{}}
	if p.Out == "" {
		r.writer = evidence.NewMemoryWriter(run)
	} else if r.writer, err = evidence.Create(p.Out, run, options.Resume, report.RenderViews); err != nil {
		return nil, fmt.Errorf("out: %w", err)
	}
	for _, caseRun := range r.Run().CaseRuns {
		if caseRun.IsFinal() {
			r.resumed[caseRun.Key()] = caseRun
		}
	}
	r.Lines = &report.Lines{Run: r.Run(), Candidate: options.Lines, Baselines: baselineWriter{r}, ByGoTest: options.GoTest != ""}
	if r.Lines.ByGoTest {
		r.Lines.Rounds = options.Measure.Rounds
	}
	for _, directory := range slices.Sorted(maps.Keys(inputs)) {
		if err := r.writer.Retain(directory, inputs[directory]); err != nil {
			return nil, cmp.Or(r.Finish(false), err)
		}
	}
	return r, nil
}

// Run returns the results so far.
func (r *Runner) Run() *evidence.Run { return r.writer.Run() }

// StartLayer starts layer, and records its identity.
func (r *Runner) StartLayer(layer Layer) error {
	identity, err := layer.Start()
	if err != nil {
		return err
	}
	return r.writer.RecordLayer(identity)
}

// Check checks a task, and records the result. It is safe for concurrent use.
func (r *Runner) Check(task Task) (*evidence.CaseRun, error) {
	caseRun, err := task.Layer.Check(task.Workload, task.Arms)
	return caseRun, r.recordCaseRun(task, caseRun, err)
}

// Measure checks and times a task, and records each trial as it ends. With an error, the case run
// has only the arms that did not pass.
func (r *Runner) Measure(task Task) (*evidence.CaseRun, error) {
	caseRun, boundary := task.Workload.NewCaseRun(task.Layer.Name()), task.Layer.GetBoundary(task.Workload)
	err := cmp.Or(r.openBaselineOut(), r.writer.Begin(caseRun.Key(), boundary))
	if err == nil {
		caseRun, err = task.Layer.Measure(task.Workload, task.Arms, r.options.Measure, func(trial *evidence.Trial) error {
			if trial.FailedArm != nil {
				trial.FailedArm = new(*trial.FailedArm) // the case run's arm changes later
				r.markArm(task, trial.FailedArm)
				trial.FailedArm.Images = nil
			}
			return r.writer.AddTrial(trial)
		})
	}
	if caseRun.Boundary = boundary; err != nil {
		caseRun.Arms = slices.DeleteFunc(caseRun.Arms, func(arm *evidence.Arm) bool { return arm.Status == evidence.Pass })
		caseRun.Comparisons = nil
	}
	return caseRun, r.recordCaseRun(task, caseRun, err)
}

// recordCaseRun completes and stores a case run. It returns layerErr, joined with any error from storing.
func (r *Runner) recordCaseRun(task Task, caseRun *evidence.CaseRun, layerErr error) error {
	for _, arm := range caseRun.Arms {
		r.markArm(task, arm)
	}
	r.addStatusComparisons(caseRun)
	if layerErr != nil {
		watchdog.BlockIfInterrupted()
		caseRun.Error = layerErr.Error()
	}
	if err := r.writer.End(caseRun); err != nil && !errors.Is(layerErr, evidence.ErrNotSaved) {
		return errors.Join(layerErr, err)
	}
	return layerErr
}

// DescribeArm describes a recorded arm.
func (r *Runner) DescribeArm(k evidence.Key, arm *evidence.Arm) string {
	return report.FormatStatus(k, arm, r.writer.GetImagePath(arm))
}

// DescribeUnrecordedArm describes an arm that is part of no run, such as a fuzzer's failure, and saves its images.
func DescribeUnrecordedArm(arm *check.Arm, reproduceCommand string) string {
	writer, caseRun := evidence.NewMemoryWriter(&evidence.Run{Sessions: []*evidence.Session{{}}}), arm.Workload.NewCaseRun(arm.Layer)
	caseRun.Arms, arm.ReproduceCommand = []*evidence.Arm{arm.Arm}, reproduceCommand
	err := writer.End(caseRun)
	text := report.FormatStatus(caseRun.Key(), arm.Arm, writer.GetImagePath(arm.Arm))
	if err != nil {
		text += "\n  " + err.Error()
	}
	return text
}

// Finish ends the session. isComplete is true if every selected case was attempted.
func (r *Runner) Finish(isComplete bool) error {
	err := errors.Join(r.writer.Close(isComplete, sampleLoad()), r.Lines.End())
	if r.baselines != nil {
		err = errors.Join(err, r.baselines.Close())
	}
	return err
}
