package suite

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/program"
	"github.com/lazysync/lazysync/oracle"
	"github.com/lazysync/lazysync/script"
)

const (
	quickTime      = 40 * time.Millisecond
	fullTime       = 10 * time.Second
	fullRoundCount = 6 // five cannot give an exact 95% interval
)

// A timedArm is an arm with its timed program, which is nil unless the arm passed its check.
type timedArm struct {
	*check.Arm
	timing *program.Program
	// nsPerFrame is an estimate, from the warm-up trials.
	nsPerFrame float64
}

// Measure checks every subject in the named arms and the eager one, and times those that pass,
// interleaved. It calls record after each trial, and stops if that returns an error.
func (l *Layer) Measure(w *plan.Workload, armNames []string, options plan.MeasureOptions, record func(*evidence.Trial) error) (*evidence.CaseRun, error) {
	caseRun, compiled, err := l.newCaseRun(w)
	if err != nil {
		return caseRun, err
	}
	t := l.newTimer(record)
	var arms []*timedArm
	for _, subject := range l.Subjects {
		for _, policy := range plan.ListPolicies(append(slices.Clip(armNames), script.PolicyEager.String())) {
			arm, err := t.checkArm(compiled, subject, policy)
			if err != nil {
				return caseRun, err
			}
			arms, caseRun.Arms = append(arms, arm), append(caseRun.Arms, arm.Arm.Arm)
		}
	}
	if t.trace != nil {
		readbackCount, uploadCount := oracle.CountMinimumTransfers(filterPassing(arms)[0].Program.Trace)
		caseRun.MinTransfers = &evidence.Transfers{Readbacks: int64(readbackCount), Uploads: int64(uploadCount)}
	}
	references, err := t.listReferenceArms(arms, armNames)
	if err != nil {
		return caseRun, err
	}
	comparisons := t.listComparisons(arms, options.CaseCount)
	frameCount, err := t.measureArms(slices.Concat(arms, references), comparisons, l.applySettings(options))
	for _, arm := range references {
		if err == nil && arm.Status != evidence.Pass {
			return caseRun, fmt.Errorf("the harness's own %s is %s: %q", arm.Title(), arm.Status, arm.Reason)
		}
		caseRun.Arms = append(caseRun.Arms, &evidence.Arm{ArmID: arm.ArmID, Status: evidence.Pass})
	}
	for _, c := range comparisons {
		if err != nil || !c.isValid() {
			continue
		}
		result := c.conclude(frameCount)
		if caseRun.Comparisons = append(caseRun.Comparisons, result); !c.isInformative() {
			err = l.addTransferIncrease(result, c)
		}
	}
	return caseRun, err
}

// checkArm checks an arm, and compiles its timed program if it passes.
func (t *timer) checkArm(w *check.CompiledWorkload, subject *check.Subject, policy script.Policy) (*timedArm, error) {
	if w.Trace.Period == 0 {
		return nil, fmt.Errorf("case %v has no cycle of frames to time", w.Workload)
	}
	arm, err := t.layer.Checker.Check(w, subject, policy)
	if err != nil || arm.Status != evidence.Pass {
		return &timedArm{Arm: arm}, err
	}
	if t.programs[subject.Dialect] == nil {
		if t.programs[subject.Dialect], err = compileTiming(arm, t.layer.plan.IsFullProtocol()); err != nil {
			return nil, err
		}
	}
	timing := t.programs[subject.Dialect]
	t.trace = timing.Trace // the frames are the same in every dialect
	return &timedArm{Arm: arm, timing: timing}, nil
}

// compileTiming returns the timed program of arm. If unweighted is true, it has every frame of a long stretch.
func compileTiming(arm *check.Arm, unweighted bool) (*program.Program, error) {
	prediction, w := arm.Program.Prediction, arm.Workload.Workload
	if unweighted && hasWeightedFrames(prediction.Trace.Stages) {
		trace, err := w.Trace(script.Scale{Size: w.Size, Long: true})
		if err != nil {
			return nil, err
		}
		if prediction, err = arm.Artifact.Dialect.Predict(trace); err != nil {
			return nil, err
		}
	}
	return program.Compile(prediction, arm.Artifact.Dialect, false)
}

// hasWeightedFrames reports whether some stage counts for more than one frame.
func hasWeightedFrames(stages []script.Stage) bool {
	return slices.ContainsFunc(stages, func(s script.Stage) bool { return s.Repeats > 0 })
}

func getCycle(trace *script.Trace) []script.Stage { return trace.Stages[trace.SteadyStage():] }

// getFrameMultiple returns the number of which a slot's frame count must be a multiple, so that it has its share of each cost.
func getFrameMultiple(trace *script.Trace) int {
	cycle := getCycle(trace)
	for _, stage := range cycle {
		if stage.Phase != cycle[0].Phase || stage.Repeats > 0 ||
			!slices.EqualFunc(stage.Ops, cycle[0].Ops, func(a, b script.Op) bool { return a.Kind == b.Kind && a.Count == b.Count && a.Rect == b.Rect }) {
			return len(cycle)
		}
	}
	return 1
}

func filterPassing(arms []*timedArm) []*timedArm {
	return slices.DeleteFunc(slices.Clone(arms), func(a *timedArm) bool { return a.Status != evidence.Pass })
}

func (l *Layer) applySettings(options plan.MeasureOptions) plan.MeasureOptions {
	options.Rounds = max(options.Rounds, l.plan.Rounds)
	if l.plan.Frames > 0 {
		options.Frames = l.plan.Frames
	}
	if l.plan.IsFullProtocol() {
		options.Rounds, options.Time = max(options.Rounds, fullRoundCount), cmp.Or(options.Time, fullTime)
	}
	return options
}
