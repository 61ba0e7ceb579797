package suite

import (
	"math"
	"slices"
	"time"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/paired"
)

const (
	horizonFrames = 1200
	// maxHorizonTime limits the horizon. Without a gate, so does a share of the budget.
	maxHorizonTime      = time.Second
	horizonsPerBudget   = 40
	maxReplicaCount     = 3
	horizonGrowthFactor = 4
	// A horizon may differ from the short trials by a third of a gate's limit. Without a gate, its stalls may add
	// minTolerancePct, and it may differ by ungatedTolerancePct, since an instance's speed drifts by that much.
	gateToleranceDivisor = 3
	minTolerancePct      = 0.5
	ungatedTolerancePct  = 3.0
)

// A horizon is a long run of both arms of a comparison, with the time of each frame. It finds the costs that
// are too rare or too late for short trials.
type horizon struct {
	frameCount int
	// replicas has the base's and the candidate's observation in each repetition.
	replicas [][2]*observation
	// hasStalls is true if short trials would give another result than the horizon does.
	hasStalls bool
}

// runHorizon repeats the horizon of c until it agrees with its first shortFrames frames, or has maxReplicaCount replicas.
// A slowdown that starts near its end makes it longer.
func (t *timer) runHorizon(c *comparison, shortFrames int) error {
	limitPct, maxTime := c.series.MaxSlowdownPct, min(t.layer.plan.Budget/horizonsPerBudget, maxHorizonTime)
	tolerancePct, stallTolerancePct := ungatedTolerancePct, minTolerancePct
	if limitPct != nil {
		tolerancePct = max(minTolerancePct, *limitPct/gateToleranceDivisor)
		maxTime, stallTolerancePct = maxHorizonTime, tolerancePct
	}
	maxFrames := int(math.Ceil(float64(maxTime) / max(c.base.nsPerFrame, c.candidate.nsPerFrame)))
	spec := trialSpec{purpose: evidence.Horizon, blockFrames: min(t.getMinBlockFrames(), t.roundUpFrames(2*t.getMaxTracedFrames()), t.roundUpFrames(horizonFrames/16))}
	for h, frames := &c.horizon, min(horizonFrames, maxFrames); len(h.replicas) < maxReplicaCount; {
		spec.blockCount = (frames + spec.blockFrames - 1) / spec.blockFrames
		trial, err := t.runArms(spec, []*timedArm{c.base, c.candidate})
		if err != nil || !c.isValid() {
			return err
		}
		if limitPct == nil {
			c.spent += trial.wallTime
		}
		h.frameCount, h.replicas = spec.blockCount*spec.blockFrames, append(h.replicas, [2]*observation{trial.byArm[c.base], trial.byArm[c.candidate]})
		var replicas []paired.Trial
		for _, pair := range h.replicas {
			replicas = append(replicas, paired.Trial{Base: pair[0].Blocks, Candidate: pair[1].Blocks})
		}
		check := paired.CheckHorizon(replicas, max(1, shortFrames/spec.blockFrames))
		c.series.ExcessPct = max(0, 100*math.Expm1(check.Total))
		h.hasStalls = 100*math.Abs(check.Total) > tolerancePct || 100*math.Abs(check.Stalls) > stallTolerancePct
		switch endsSlower := limitPct != nil && frames == horizonFrames && frames < maxFrames && 100*math.Expm1(check.End) > max(*limitPct, tolerancePct); {
		case endsSlower && len(h.replicas) == maxReplicaCount:
			h.replicas, frames = nil, min(horizonGrowthFactor*frames, maxFrames)
		case !endsSlower && !h.hasStalls && 100*math.Abs(check.Total) <= stallTolerancePct:
			return nil
		}
	}
	return nil
}

// describeFrames sets the frame statistics of result. isUniform is false if some frames have a greater weight than others.
func (h *horizon) describeFrames(result *evidence.Comparison, isUniform bool) {
	var minima, samples [2][]float64
	for _, pair := range h.replicas {
		for side, o := range pair {
			times := o.Samples[evidence.FrameSample]
			if samples[side] = append(samples[side], times...); minima[side] == nil {
				minima[side] = slices.Clone(times)
			}
			for i, nanoseconds := range times {
				minima[side][i] = min(minima[side][i], nanoseconds)
			}
		}
	}
	result.SetTails(samples[0], samples[1], isUniform)
	for side, label := range []string{result.Base.Subject, result.Subject} {
		if stall, isFound := findRecurringStall(minima[side], minima[1-side], len(h.replicas)); isFound && isUniform {
			result.AddRemark(label + " stalls " + stall.String())
		}
	}
}
