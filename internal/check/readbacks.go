package check

import (
	"slices"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/program"
	"github.com/lazysync/lazysync/oracle"
	"github.com/lazysync/lazysync/script"
)

// isAccessCause reports whether readbacks of cause count against a frame's expected number. Those
// of presents and of lifetime calls do not.
func isAccessCause(cause int) bool {
	return cause == abi.CauseLock || cause == abi.CauseTouch || cause == abi.CauseThread
}

// CountAccessReadbacks returns the readbacks in counts that are compared with a case's expected number.
func CountAccessReadbacks(counts program.Counts) (total float64) {
	for cause, count := range counts {
		if isAccessCause(cause) {
			total += count
		}
	}
	return total
}

// evaluateStageReadbacks checks the lead and the steady cycle. The first cycle may differ.
func (a *Arm) evaluateStageReadbacks(readbacksByStage []int) *Finding {
	trace := a.Program.Trace
	a.ExpectedReadbacks = 0
	for i, stage := range trace.Stages {
		if i == 0 || i >= trace.SteadyStage()-trace.Period && i < trace.SteadyStage() {
			continue
		}
		if i >= trace.SteadyStage() {
			a.ExpectedReadbacks += stage.Readbacks.ForPolicy(a.Policy)
		}
		if finding := a.EvaluateReadbacks(stage.Readbacks, float64(readbacksByStage[i])); finding != nil {
			return finding
		}
	}
	return nil
}

// EvaluateReadbacks compares perFrame with limits, and sets a.FellBack. Each expected readback may be
// split into as many bands as the artifact's capabilities allow.
func (a *Arm) EvaluateReadbacks(limits script.Budget, perFrame float64) *Finding {
	bandCount := float64(a.getBandCount())
	a.FellBack = a.FellBack || perFrame > bandCount*float64(limits.ForPolicy(a.Policy))
	limits.WritesOnly = false // masked may always fall back to lazy
	switch expected := float64(limits.ForPolicy(a.Policy)); {
	case !limits.Strict:
	case a.Policy == script.PolicyEager && (perFrame < expected || perFrame > bandCount*expected):
		return newFinding(evidence.Invalid, "policy eager: %.4g readbacks per frame; expected exactly %v", perFrame, expected)
	case perFrame > bandCount*expected:
		return newFinding(evidence.Invalid, "policy %v: %.4g readbacks per frame; expected at most %v", a.Policy, perFrame, bandCount*expected)
	}
	return nil
}

// evaluateExpectations compares transfers with each Expect step. Only the policies that defer every readback are limited.
func (a *Arm) evaluateExpectations(transfers *oracle.Transfers) *Finding {
	if a.Policy != script.PolicyLazy && a.Policy != script.PolicyMasked {
		return nil
	}
	trace, firstSteps := a.Program.Trace, map[string]int{}
	for i, step := range trace.Steps {
		if step.Kind != script.Expect {
			continue
		}
		transferSteps, limit := transfers.Uploads, step.Count
		if step.Name == script.ExpectReadbacks {
			transferSteps, limit = transfers.Readbacks, step.Count*a.getBandCount()
		}
		counted := slices.DeleteFunc(slices.Clone(transferSteps), func(index int) bool { return index < firstSteps[step.Name] || index > i })
		if firstSteps[step.Name] = i; len(counted) > limit {
			return newFinding(evidence.Invalid, "policy %v: %d %s, at steps %v; %s expects at most %d", a.Policy, len(counted), step.Name, counted, trace.Describe(i), limit)
		}
	}
	return nil
}

func (a *Arm) getBandCount() int {
	if a.bandCount == 0 {
		a.bandCount = a.Artifact.Capabilities.CountBands(a.Workload.Trace.Steps)
	}
	return a.bandCount
}

// isNeverDeferred reports whether a policy had Locks or GetDCs to defer, and none of them returned
// with the last GPU write still pending. readbacks has the step of each readback, sorted.
func isNeverDeferred(trace *script.Trace, policy script.Policy, readbacks []int) bool {
	endsExclusive := func(step script.Step) bool {
		return step.Kind == script.Spawn || step.Kind == script.GetDC || step.Kind == script.Bitmap
	}
	if policy == script.PolicyEager || policy == script.PolicyExclusive && slices.ContainsFunc(trace.Steps, endsExclusive) {
		return false
	}
	hasReadback := func(first, last int) bool {
		next, _ := slices.BinarySearch(readbacks, first)
		return next < len(readbacks) && readbacks[next] <= last
	}
	hasAliases := slices.ContainsFunc(trace.Steps, func(step script.Step) bool { return step.Overlap != script.OverlapNone })
	sawEager := false
	lastWrites := map[script.Layout]int{}
	for i, step := range trace.Steps {
		if step.OnGPU() {
			lastWrites[step.Target] = i
		}
		if !step.IsFirstLock || step.Kind == script.ReadFailing {
			continue
		}
		// A readback in another step, or in a write that has a source or an alias, may have another cause.
		index := lastWrites[step.Target]
		switch {
		case hasReadback(i, i), trace.Steps[index].Source == "" && !hasAliases && hasReadback(index, index):
			sawEager = true
		case !hasReadback(index, i):
			return false
		}
	}
	return sawEager
}
