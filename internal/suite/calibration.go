package suite

import (
	"cmp"
	"fmt"
	"math"

	"golang.org/x/perf/benchmath"

	"github.com/lazysync/lazysync/internal/artifact"
	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/program"
	"github.com/lazysync/lazysync/paired"
	"github.com/lazysync/lazysync/script"
)

// An Effect is the known difference of a calibration.
type Effect struct {
	// Pct is the candidate's extra time. If it is negative, the baseline does the extra work.
	Pct float64
	// StallPeriod, if set, puts all the extra work into every StallPeriod-th frame.
	StallPeriod int
	// LimitPct, if set, makes each comparison a gate.
	LimitPct *float64
}

// A Calibration measures how often a known difference is detected. It compares the lazy arm of a
// padded copy of the artifact with that of the artifact, as a run with a baseline does.
type Calibration struct {
	layer           *Layer
	workload        *check.CompiledWorkload
	effect          Effect
	work            program.ExtraWork
	comparisonCount int
}

// NewCalibrationLayer returns a layer on the same host, whose subjects are two copies of the artifact under test.
func (l *Layer) NewCalibrationLayer() *Layer {
	a := l.Subjects[0].Artifact
	return NewLayer(l.plan, l.Checker, []*check.Subject{check.NewSubject(evidence.Candidate, a), check.NewSubject("baseline", a)})
}

// NewCalibration measures the work that gives effect in w. l must be a result of [Layer.NewCalibrationLayer].
func (l *Layer) NewCalibration(w *plan.Workload, effect Effect) (*Calibration, error) {
	if !(effect.Pct == 0 || math.Abs(effect.Pct) >= 0.01 && effect.Pct >= -50 && effect.Pct <= 100) {
		return nil, fmt.Errorf("effect-pct is %v; expected 0, or a value from -50 to 100 whose magnitude is at least 0.01", effect.Pct)
	}
	compiled, err := check.Compile(w)
	if err != nil {
		return nil, err
	}
	c := &Calibration{layer: l, workload: compiled, effect: effect}
	iterations, err := c.measureIterationsPerFrame()
	if err != nil || effect.Pct == 0 {
		return c, err
	}
	// The processor would overlap a shorter loop with the frame's own work.
	const minIterations = 200
	iterations *= math.Expm1(math.Abs(math.Log1p(effect.Pct / 100)))
	period := cmp.Or(float64(effect.StallPeriod), math.Ceil(minIterations/iterations))
	if period*iterations > math.MaxUint32 {
		return nil, fmt.Errorf("stall-period is %d, which makes a stall of %v too long; expected at most %.0f", effect.StallPeriod, w, math.MaxUint32/iterations)
	}
	c.work = program.ExtraWork{Period: uint32(period), Iterations: uint32(math.Round(period * iterations))}
	return c, nil
}

// prepareArms checks both sides, of which the one at index slowerSide does work. Each call selects other compiled
// copies, in a cycle that bounds the code that a long calibration keeps.
func (c *Calibration) prepareArms(work program.ExtraWork, slowerSide int) (*timer, []*timedArm, error) {
	const candidatePadding = 7
	t := c.layer.newTimer(func(*evidence.Trial) error { return nil })
	setIndex := c.comparisonCount % max(1, c.layer.countPlacements()/8)
	var arms []*timedArm
	for side, subject := range c.layer.Subjects {
		v := variation{artifact.Build{Copy: 2 * setIndex, Padding: candidatePadding * (1 - side)}, program.ExtraWork{Period: work.Period}}
		if side == slowerSide {
			v.work = work
		}
		c.layer.variations[subject] = v
		arm, err := t.checkArm(c.workload, subject, script.PolicyLazy)
		if err != nil {
			return nil, nil, err
		}
		arms = append(arms, arm)
	}
	return t, arms, explainFailure(arms)
}

func (c *Calibration) prepareComparison() (*timer, []*timedArm, error) {
	if c.comparisonCount++; c.effect.Pct < 0 {
		return c.prepareArms(c.work, 1)
	}
	return c.prepareArms(c.work, 0)
}

func explainFailure(arms []*timedArm) error {
	for _, arm := range arms {
		if arm.Status != evidence.Pass {
			return fmt.Errorf("%s is %s, and cannot be timed: %s", arm.Title(), arm.Status, arm.Reason[0])
		}
	}
	return nil
}

// measureIterationsPerFrame returns the number of iterations of the extra work that take as long as a frame.
func (c *Calibration) measureIterationsPerFrame() (float64, error) {
	t, arms, err := c.prepareArms(program.ExtraWork{}, 0)
	if err == nil {
		err = cmp.Or(t.runWarmupTrials(arms), explainFailure(arms))
	}
	if err != nil {
		return 0, err
	}
	iterations, spec := math.Ceil(t.nsPerFrame), t.sizeTrial(plan.MeasureOptions{}) // an iteration takes about 1 ns
	if _, arms, err = c.prepareArms(program.ExtraWork{Period: 1, Iterations: uint32(iterations)}, 0); err != nil {
		return 0, err
	}
	var extraTimes, frameTimes []float64
	for spec.index = range 3 * alignmentCount {
		trial, err := t.runArms(spec, arms)
		if err = cmp.Or(err, explainFailure(arms)); err != nil {
			return 0, err
		}
		frameTime := paired.Median(trial.byArm[arms[1]].Blocks)
		extraTimes, frameTimes = append(extraTimes, paired.Median(trial.byArm[arms[0]].Blocks)-frameTime), append(frameTimes, frameTime)
	}
	// On a very noisy machine the measured time could be 0 or less.
	return iterations * paired.Mean(frameTimes) / max(paired.Mean(extraTimes), iterations/10), nil
}

// RunPaired makes one comparison within the budget.
func (c *Calibration) RunPaired() (*evidence.Comparison, error) {
	t, arms, err := c.prepareComparison()
	if err != nil {
		return nil, err
	}
	pair := &comparison{base: arms[1], candidate: arms[0], series: paired.Series{Rule: paired.Rule{MaxSlowdownPct: c.effect.LimitPct}}}
	frameCount, err := t.measureArms(arms, []*comparison{pair}, plan.MeasureOptions{Rounds: 1})
	if err = cmp.Or(err, explainFailure(arms)); err != nil {
		return nil, err
	}
	return pair.conclude(frameCount), nil
}

// RunSequential is RunPaired by the usual method: ten runs of one side, then ten of the other, and benchstat's test.
func (c *Calibration) RunSequential() (*evidence.Comparison, error) {
	const runCount = 10
	t, arms, err := c.prepareComparison()
	if err == nil {
		err = cmp.Or(t.runWarmupTrials(arms), explainFailure(arms))
	}
	if err != nil {
		return nil, err
	}
	spec := t.sizeTrial(plan.MeasureOptions{Frames: t.countFramesIn(c.layer.plan.Budget / (2 * runCount))})
	var times [2][]float64
	for side, arm := range arms {
		for range runCount {
			trial, err := t.runArms(spec, []*timedArm{arm})
			if err = cmp.Or(err, explainFailure(arms)); err != nil {
				return nil, err
			}
			times[side] = append(times[side], trial.byArm[arm].Nanoseconds)
		}
	}
	test := benchmath.AssumeNothing.Compare(
		benchmath.NewSample(times[0], &benchmath.DefaultThresholds), benchmath.NewSample(times[1], &benchmath.DefaultThresholds))
	result := &evidence.Comparison{Kind: paired.Inconclusive, Pct: 100 * (paired.Median(times[0])/paired.Median(times[1]) - 1)}
	if result.Outcome = fmt.Sprintf("%+.2f%% (%v)", result.Pct, test); test.P <= test.Alpha {
		result.Kind = map[bool]paired.Kind{true: paired.Slower, false: paired.Faster}[result.Pct > 0]
	}
	return result, nil
}
