// Package suite is the wat and browser layers: it checks artifacts, times them in paired trials, and decides verdicts.
package suite

import (
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/settings"
	"github.com/lazysync/lazysync/script"
)

// A Layer runs artifacts on one host. Checks may be concurrent; a measurement must run alone.
type Layer struct {
	Checker *check.Checker
	// Subjects has the artifact under test, then its baselines.
	Subjects []*check.Subject
	// ShowProgress receives lines during a long check.
	ShowProgress func(line string)

	enumerations sync.Map // by enumerationKey
	plan         *plan.Plan
	random       *rand.Rand
	// variations is set only by a calibration.
	variations map[*check.Subject]variation
}

// NewLayer returns a layer whose host has not started.
func NewLayer(p *plan.Plan, checker *check.Checker, subjects []*check.Subject) *Layer {
	return &Layer{
		Checker: checker, Subjects: subjects, plan: p, random: rand.New(rand.NewPCG(p.Seed, 0)),
		variations: map[*check.Subject]variation{}, ShowProgress: func(string) {},
	}
}

// Name returns the layer's name.
func (l *Layer) Name() string { return l.Checker.Layer }

// Start starts the host unless that has been tried, and returns its identity.
func (l *Layer) Start() (evidence.Layer, error) {
	id, err := l.Checker.Start()
	return evidence.Layer{Name: l.Name(), Engine: id.Engine, GL: id.GL, Renderer: id.Renderer, Readback: id.Readback}, err
}

// Close ends the host.
func (l *Layer) Close() error { return l.Checker.Close() }

// GetBoundary returns the key in [evidence.Boundaries] for the layer's times.
func (l *Layer) GetBoundary(*plan.Workload) string {
	if l.Name() == settings.Wat {
		return evidence.CPUFrame
	}
	return evidence.GLFrame
}

// Check checks the artifact under test in the named arms. It checks each baseline too where one does
// not pass, or if the gate compares their transfers.
func (l *Layer) Check(w *plan.Workload, arms []string) (*evidence.CaseRun, error) {
	caseRun, compiled, err := l.newCaseRun(w)
	if err != nil {
		return caseRun, err
	}
	checkArm := l.Checker.Check
	if w.IsExhaustive() {
		checkArm = l.checkExhaustively
	}
	candidates := map[script.Policy]*check.Arm{}
	for _, subject := range l.Subjects {
		for _, policy := range plan.ListPolicies(arms) {
			candidate := candidates[policy]
			if candidate != nil && candidate.Status == evidence.Pass && !l.plan.GatesTransfers() {
				continue
			}
			arm, err := checkArm(compiled, subject, policy)
			if err != nil {
				return caseRun, err
			}
			if caseRun.Arms = append(caseRun.Arms, arm.Arm); candidate == nil {
				candidates[policy] = arm
			} else if err := l.compareCheckedTransfers(caseRun, arm, candidate); err != nil {
				return caseRun, err
			}
		}
	}
	return caseRun, nil
}

func (l *Layer) newCaseRun(w *plan.Workload) (*evidence.CaseRun, *check.CompiledWorkload, error) {
	caseRun := w.NewCaseRun(l.Name())
	compiled, err := compileCached(w)
	if err == nil {
		caseRun.FreshLocks, caseRun.FramesPerTransition = countFrameEvents(compiled.Trace)
	}
	return caseRun, compiled, err
}

// recentWorkloads lets the arms and layers of a workload share its programs, which are megabytes each.
var recentWorkloads struct {
	sync.Mutex
	compiled []*check.CompiledWorkload // oldest first
}

func compileCached(w *plan.Workload) (*check.CompiledWorkload, error) {
	const maxCount = 8
	recent := &recentWorkloads
	recent.Lock()
	defer recent.Unlock()
	if i := slices.IndexFunc(recent.compiled, func(c *check.CompiledWorkload) bool { return c.Workload == w }); i >= 0 {
		return recent.compiled[i], nil
	}
	compiled, err := check.Compile(w)
	if err == nil {
		recent.compiled = append(slices.Delete(recent.compiled, 0, len(recent.compiled)/maxCount), compiled)
	}
	return compiled, err
}

// countFrameEvents returns the Locks and GetDCs in a steady frame that follow a GPU write, and
// the frames for each whose phase is "transition", or 0 if there is none.
func countFrameEvents(trace *script.Trace) (freshLocks, framesPerTransition float64) {
	var cycleFrames, frames, transitions float64
	for i, stage := range trace.Stages[1:] {
		weight := float64(1 + stage.Repeats)
		frames += weight
		if stage.Phase == "transition" {
			transitions += weight
		}
		if i+1 < trace.SteadyStage() {
			continue
		}
		cycleFrames += weight
		for _, step := range trace.Steps[stage.Start:stage.End] {
			if step.IsFirstLock {
				freshLocks += weight
			}
		}
	}
	if transitions > 0 {
		framesPerTransition = frames / transitions
	}
	return freshLocks / max(cycleFrames, 1), framesPerTransition
}
