package suite

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/paired"
	"github.com/lazysync/lazysync/script"
)

// A comparison is the trials of two arms. One between two policies of the same artifact is informative:
// it has no budget, and uses the trials that run for the others.
type comparison struct {
	base, candidate *timedArm
	series          paired.Series
	horizon         horizon
	spent           time.Duration
	// hasLongTrials is true if the horizon of any comparison of the case had stalls.
	hasLongTrials bool
	// isClosed is true once the comparison asks for no more trials.
	isClosed bool
}

// listComparisons pairs each lazy arm of the artifact under test with its eager arm, and each arm with the same arm
// of each baseline. Without a baseline there are none. caseCount is the number of cases that share the significance level.
func (t *timer) listComparisons(arms []*timedArm, caseCount int) (comparisons []*comparison) {
	subjects := t.layer.Subjects
	findCandidate := func(policy script.Policy) *timedArm {
		return arms[slices.IndexFunc(arms, func(a *timedArm) bool { return a.Policy == policy })] // the candidate's arms are first
	}
	for _, arm := range arms {
		c := &comparison{base: arm, candidate: findCandidate(arm.Policy)}
		if arm.Artifact == subjects[0] {
			c.base = findCandidate(script.PolicyEager)
		}
		if len(subjects) > 1 && c.base != c.candidate && c.isValid() {
			comparisons = append(comparisons, c)
		}
	}
	for _, c := range comparisons {
		c.series.Rule = t.layer.plan.NewRule(c.candidate.ArmID, c.base.ArmID, caseCount*len(comparisons))
	}
	return comparisons
}

func (c *comparison) isValid() bool {
	return c.base.Status == evidence.Pass && c.candidate.Status == evidence.Pass
}

func (c *comparison) isInformative() bool { return c.base.Artifact == c.candidate.Artifact }

// addTrial adds a trial in which both arms ran, and charges their share of its wall time to the budget.
func (c *comparison) addTrial(trial trialResult) {
	base, candidate := trial.byArm[c.base], trial.byArm[c.candidate]
	if base != nil && candidate != nil && (!c.isClosed || c.isInformative()) {
		c.series.Trials = append(c.series.Trials, paired.Trial{Base: base.Blocks, Candidate: candidate.Blocks})
		c.spent += 2 * trial.wallTime / time.Duration(len(trial.byArm))
	}
}

// A comparison may take maxBudgetFactor budgets if its gate is likely to fail, or to reach minLargeTrialCount trials
// that are as long as a horizon, or that show a change by minLargeRatio.
const (
	minLargeRatio      = 1.5
	maxBudgetFactor    = 4
	minLargeTrialCount = 24
)

// needsRound reports whether another round, which is expected to take roundTime, should run for c.
func (c *comparison) needsRound(budget, roundTime time.Duration) bool {
	if c.isClosed = c.isClosed || !c.isValid() || c.series.IsFinal(); c.isClosed {
		return false
	}
	if !c.isInformative() && c.spent+roundTime <= budget {
		return true
	}
	verdict := c.series.GetVerdict()
	isLarge := c.hasLongTrials || math.Abs(math.Log1p(verdict.Pct/100)) > math.Log(minLargeRatio)
	isSuspect := verdict.Gate == paired.Undecided &&
		(verdict.Pct+verdict.ExcessPct > *c.series.MaxSlowdownPct || verdict.Trials < c.series.MinPassingTrials)
	needsMoreBudget := isSuspect || isLarge && verdict.Trials < minLargeTrialCount
	c.isClosed = !needsMoreBudget || c.spent+roundTime > maxBudgetFactor*budget
	return !c.isClosed
}

// conclude returns the result of c, whose trials each had frameCount frames.
func (c *comparison) conclude(frameCount int) *evidence.Comparison {
	verdict := c.series.GetVerdict()
	frameCount = max(frameCount, c.horizon.frameCount)
	result := evidence.NewComparison(c.candidate.ArmID, c.base.ArmID, verdict, fmt.Sprintf("%v over %d frames", verdict, frameCount))
	if result.HorizonFrames = frameCount; !c.isInformative() {
		c.horizon.describeFrames(result, !hasWeightedFrames(getCycle(c.base.timing.Trace)))
	}
	return result
}
