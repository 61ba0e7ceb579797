package paired

import (
	"cmp"
	"fmt"
	"math"
)

// A Kind classifies the candidate's speed relative to the base.
type Kind string

// The kinds.
const (
	Faster       Kind = "faster"
	Slower       Kind = "slower"
	Within       Kind = "within"
	Inconclusive Kind = "inconclusive"
)

// A Gate is the result of testing the slowdown against Rule.MaxSlowdownPct.
type Gate string

// The states of a gate. Too few trials give Undecided, never Passed.
const (
	NoGate    Gate = ""
	Passed    Gate = "passed"
	Failed    Gate = "failed"
	Undecided Gate = "undecided"
)

// A Rule computes a verdict from trials. The zero value is usable.
type Rule struct {
	// Alpha is the significance level. The default is 0.01.
	Alpha float64
	// Claims is the number of simultaneous hypothesis tests. The test for a change uses Alpha/Claims.
	Claims int
	// MarginPct is the minimum effect size that counts as a change.
	MarginPct float64
	// ResolutionPct is the value of Verdict.BoundPct at or below which trials stop. The default is 0.2.
	ResolutionPct float64
	// MaxSlowdownPct, if set, enables the gate: trials continue until the interval excludes this limit instead of zero.
	MaxSlowdownPct *float64
	// MinPassingTrials is the number of trials below which the gate cannot pass, because they could miss a rare stall.
	MinPassingTrials int

	// Strata is the number of fixed conditions, such as code alignments, that successive trials cycle through.
	// The verdict is for their geometric mean. The default is 1.
	Strata int
	// Placements, if set, is the period with which trials reuse compiled code, and a multiple of Strata. Trials that
	// share code share its bias, so they count as one sample.
	Placements int
	// ExcessPct is a known slowdown that the trials do not include. See [Verdict.ExcessPct].
	ExcessPct float64
}

// maxWithinPct is the maximum BoundPct of a Within verdict, unless MarginPct or MaxSlowdownPct is larger.
const maxWithinPct = 2

// A Verdict is a candidate's total time relative to the base's, in percent: above zero is slower.
type Verdict struct {
	Kind   Kind
	Gate   Gate
	Trials int
	// Pct is the estimate. LowPct and HighPct are its confidence bounds, which are -100 and +Inf with too few trials.
	Pct, LowPct, HighPct float64
	// ExcessPct is a slowdown that was observed but is not part of the interval, because it may be noise. It is
	// added to HighPct for the bound of Within, and for passing the gate.
	ExcessPct float64
	// IncludesSlowBlocks is true if one participant had significantly more time in slow blocks that other trials did
	// not reproduce. The verdict is then on the plain totals.
	IncludesSlowBlocks bool
	// IsLimitedByPlacements is true if the interval is mostly the spread between placements, which more trials cannot reduce.
	IsLimitedByPlacements bool
	// Final is true if no more trials are required.
	Final bool
}

func convertToPercent(logRatio float64) float64 { return 100 * math.Expm1(logRatio) }

func (r Rule) getAlpha() float64 { return cmp.Or(r.Alpha, 0.01) }

// Evaluate returns the verdict on the total time of trials, which must not be empty.
func (r Rule) Evaluate(trials []Trial) Verdict {
	stratumCount := max(r.Strata, 1)
	ratios, plainRatios := clipOutlierTrials(computeReproducibleRatios(trials), stratumCount), computePlainRatios(trials, stratumCount)
	removed := r.estimateMean(generateValues(len(trials), func(t int) float64 { return plainRatios[t] - ratios[t] }))
	bounds := removed.getInterval(r.getAlpha())
	if bounds.Low <= 0 && bounds.High >= 0 || math.Abs(removed.mean) < minBlockTolerance {
		r.ExcessPct += max(0, convertToPercent(removed.mean))
		return r.Judge(ratios)
	}
	v := r.Judge(plainRatios)
	if v.IncludesSlowBlocks = true; v.Kind == Within && bounds.Low > 0 {
		v.Kind, v.Final = Inconclusive, v.Final && v.Gate != NoGate
	}
	return v
}

// estimateMean averages the trials of each placement, and then the placements.
func (r Rule) estimateMean(values []float64) estimate {
	sampleCount := min(len(values), cmp.Or(r.Placements, len(values)))
	return estimateMean(generateValues(sampleCount, func(p int) float64 { return Mean(selectResidues(values, p, sampleCount)) }), max(r.Strata, 1))
}

// isLimitedByPlacements reports whether the noise within placements is under a fifth of the variance of e, the mean of values.
func (r Rule) isLimitedByPlacements(values []float64, e estimate) bool {
	if r.Placements == 0 || len(values) < 2*r.Placements {
		return false
	}
	noise := estimateMean(values, r.Placements).standardError
	return 5*noise*noise < e.standardError*e.standardError
}

// Judge returns the verdict on the mean of logRatios, which has a [LogRatio] for each trial. Unlike [Rule.Evaluate], it removes no noise.
func (r Rule) Judge(logRatios []float64) Verdict {
	e := r.estimateMean(logRatios)
	bounds, corrected := e.getInterval(r.getAlpha()), e.getInterval(r.getAlpha()/float64(max(r.Claims, 1)))
	v := Verdict{
		Kind: Inconclusive, Trials: len(logRatios), ExcessPct: r.ExcessPct,
		Pct: convertToPercent(e.mean), LowPct: convertToPercent(bounds.Low), HighPct: convertToPercent(bounds.High),
	}
	margin := math.Log1p(r.MarginPct / 100)
	maxBoundPct := max(maxWithinPct, r.MarginPct)
	if r.MaxSlowdownPct != nil {
		maxBoundPct = max(maxBoundPct, *r.MaxSlowdownPct)
	}
	switch {
	case corrected.Low > margin:
		v.Kind = Slower
	case corrected.High < -margin:
		v.Kind = Faster
	case v.BoundPct() <= maxBoundPct:
		v.Kind = Within
	}
	v.Final = v.Changed() || v.BoundPct() <= max(cmp.Or(r.ResolutionPct, 0.2), r.MarginPct)
	if r.MaxSlowdownPct != nil {
		// A run passes only if every comparison passes, so Passed requires no multiple-comparison correction.
		switch v.Gate = Undecided; {
		case v.HighPct+v.ExcessPct < *r.MaxSlowdownPct && v.Trials >= r.MinPassingTrials:
			v.Gate = Passed
		case convertToPercent(corrected.Low-margin) > *r.MaxSlowdownPct:
			v.Gate = Failed
		}
		v.Final = v.Gate != Undecided && !v.isUnconfirmedChange(r.MarginPct)
	}
	if !v.Final && v.Trials >= r.MinPassingTrials && r.isLimitedByPlacements(logRatios, e) {
		v.IsLimitedByPlacements, v.Final = true, true
	}
	return v
}

// A Series accumulates the trials of one comparison.
type Series struct {
	Rule
	Trials  []Trial
	verdict Verdict
}

// IsFinal reports whether no more trials are required. Evaluation reads every trial, so it is repeated
// only after their count has grown by 3%.
func (s *Series) IsFinal() bool {
	if len(s.Trials) > s.verdict.Trials+s.verdict.Trials/32 {
		s.GetVerdict()
	}
	return s.verdict.Final
}

// GetVerdict returns the verdict on all the trials. There must be at least one.
func (s *Series) GetVerdict() Verdict {
	if s.verdict.Trials != len(s.Trials) {
		s.verdict = s.Evaluate(s.Trials)
	}
	return s.verdict
}

// Changed reports whether the candidate was shown to be faster or slower.
func (v Verdict) Changed() bool { return v.Kind == Faster || v.Kind == Slower }

// isUnconfirmedChange reports whether only the correction for Rule.Claims keeps v from being a change.
func (v Verdict) isUnconfirmedChange(marginPct float64) bool {
	return !v.Changed() && (v.LowPct > marginPct || v.HighPct < 100*100/(100+marginPct)-100)
}

// BoundPct returns the maximum slowdown of either participant relative to the other that v allows, in percent.
func (v Verdict) BoundPct() float64 { return max(v.HighPct+v.ExcessPct, 100*(100/(100+v.LowPct)-1)) }

// Headline returns v.Kind, followed by BoundPct if the kind is Within.
func (v Verdict) Headline() string {
	if v.Kind == Within {
		return fmt.Sprintf("within %.2f%%", math.Ceil(100*v.BoundPct())/100)
	}
	return string(v.Kind)
}

func (v Verdict) String() string {
	if math.IsInf(v.HighPct, 1) {
		return fmt.Sprintf("%s (%+.2f%%; %d trials are too few for an interval)", v.Kind, v.Pct, v.Trials)
	}
	remark := ""
	if v.IncludesSlowBlocks {
		remark = ", with irregular stalls"
	} else if v.ExcessPct >= 0.1 && (!v.Changed() || v.Gate == Undecided) {
		remark = fmt.Sprintf(", %+.2f%% more that may be noise", v.ExcessPct)
	}
	if v.Kind == Inconclusive && v.isUnconfirmedChange(0) {
		remark += ", not significant among this many comparisons"
	}
	if v.IsLimitedByPlacements {
		remark += ", limited by code placement"
	}
	return fmt.Sprintf("%s (%+.2f%%, from %+.2f%% to %+.2f%%, %d trials%s)", v.Headline(), v.Pct, v.LowPct, v.HighPct, v.Trials, remark)
}
