package suite

import (
	"slices"
	"time"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/settings"
)

// measureArms runs options.Rounds rounds of arms, and then more rounds of the arms whose comparisons are
// open. Those are added to the same benchmark lines in turn. It returns the frames of an arm in one trial.
func (t *timer) measureArms(arms []*timedArm, comparisons []*comparison, options plan.MeasureOptions) (frameCount int, err error) {
	if len(filterPassing(arms)) == 0 {
		return 0, nil
	}
	if err := t.runWarmupTrials(arms); err != nil || t.nsPerFrame == 0 {
		return 0, err
	}
	spec, err := t.coverHorizons(comparisons, options)
	if err != nil {
		return 0, err
	}
	roundSize := t.layer.getRoundSize()
	for _, c := range comparisons {
		c.series.Strata, c.series.Placements = roundSize, t.layer.countPlacements()
		if len(c.horizon.replicas) > 1 { // the first had slow blocks, which may be the candidate's irregular stalls
			c.series.MinPassingTrials = c.horizon.frameCount / (spec.blockCount * spec.blockFrames)
		}
	}
	for round := 0; len(arms) > 0; round++ {
		var timePerArm time.Duration
		for index := range roundSize {
			trialSpec := spec
			if trialSpec.index, trialSpec.round = round*roundSize+index, 1+round%options.Rounds; index > 0 || round >= options.Rounds {
				trialSpec.instrumentedFrames = 0
			}
			trial, err := t.runArms(trialSpec, arms)
			if err != nil || trial.byArm == nil {
				return 0, err
			}
			for _, c := range comparisons {
				c.addTrial(trial)
			}
			timePerArm += trial.wallTime / time.Duration(len(trial.byArm))
		}
		if round+1 >= options.Rounds {
			arms = t.listOpenArms(comparisons, 2*timePerArm)
		}
	}
	return spec.blockCount * spec.blockFrames, nil
}

func (t *timer) listOpenArms(comparisons []*comparison, roundTime time.Duration) (arms []*timedArm) {
	for _, c := range comparisons {
		for _, arm := range []*timedArm{c.base, c.candidate} {
			if c.needsRound(t.layer.plan.Budget, roundTime) && !slices.Contains(arms, arm) {
				arms = append(arms, arm)
			}
		}
	}
	return arms
}

// coverHorizons runs the horizon of each comparison with a baseline, and returns the size of the rounds' trials.
// They are as long as any horizon that has stalls.
func (t *timer) coverHorizons(comparisons []*comparison, options plan.MeasureOptions) (trialSpec, error) {
	spec := t.sizeTrial(options)
	shortFrames, longFrames := spec.blockCount*spec.blockFrames, 0
	for _, c := range comparisons {
		if c.isInformative() || !c.isValid() {
			continue
		}
		if err := t.runHorizon(c, shortFrames); err != nil {
			return spec, err
		}
		if c.horizon.hasStalls && c.isValid() && (options.Frames == 0 || c.series.MaxSlowdownPct != nil) {
			longFrames, c.series.ExcessPct = max(longFrames, c.horizon.frameCount), 0
		}
	}
	if longFrames > 0 {
		spec = t.sizeTrial(plan.MeasureOptions{Frames: longFrames})
		for _, c := range comparisons {
			c.hasLongTrials = !c.isInformative()
		}
	}
	return spec, nil
}

// sizeTrial divides the frames of one trial among blocks.
func (t *timer) sizeTrial(options plan.MeasureOptions) trialSpec {
	const maxBlockCount, maxInstrumentedFrames = 50, 1000
	multiple, total := getFrameMultiple(t.trace), t.roundUpFrames(options.Frames)
	if options.Frames == 0 {
		total = t.countFramesIn(t.getTrialTime(options))
	}
	maxBlockFrames := t.countFramesIn(t.layer.plan.Timeout / 4) // a slot that outlasts the timeout is a hang
	minBlockCount := 1 + total/maxBlockFrames
	blockCount := max(1, min(maxBlockCount, total/t.getMinBlockFrames()), min(minBlockCount, total/(2*multiple)))
	// options.Frames is met exactly, if that does not make the slots far longer.
	for fewer := blockCount; options.Frames > 0 && fewer > blockCount/8 && fewer >= minBlockCount; fewer-- {
		if total%(fewer*multiple) == 0 {
			blockCount = fewer
			break
		}
	}
	instrumented := min(total*t.layer.getRoundSize()/4, maxBlockFrames, t.getMaxTracedFrames(), maxInstrumentedFrames)
	return trialSpec{
		purpose: evidence.Round, blockCount: blockCount, blockFrames: t.limitFrames(t.roundUpFrames((total + blockCount/2) / blockCount)),
		warmupFrames: t.layer.plan.Warmup, instrumentedFrames: max(instrumented/multiple, 1) * multiple,
	}
}

// getTrialTime returns the timed share of one arm in a trial. For a verdict it is proportional to the set-up: more
// would give too few placements, and less would spend the budget on set-up. A browser's slots are noisier, and its instances differ less.
func (t *timer) getTrialTime(options plan.MeasureOptions) time.Duration {
	switch {
	case options.Time > 0:
		return options.Time / time.Duration(t.layer.getRoundSize())
	case len(t.layer.Subjects) == 1:
		return quickTime
	case t.layer.Name() == settings.Browser:
		return 2 * t.setupTime
	}
	return t.setupTime
}
