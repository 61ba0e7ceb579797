package fuzz

import (
	"context"
	"slices"
	"time"

	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/script"
)

// Explore tries the scripts of count seeds from first on, and calls report for each distinct failure.
// It adds the failure to f.Excluded and goes on, unless that has no traits, since no script can then avoid
// it. It returns the time spent on searching, which budget bounds and which leaves out shrinking.
func (f *Fuzzer) Explore(budget time.Duration, first uint64, count int64, report func(*Failure) error) (elapsed time.Duration, err error) {
	for end := first + uint64(count); first < end && elapsed < budget; {
		start := time.Now()
		ctx, cancel := context.WithTimeout(context.Background(), budget-elapsed)
		failure, next, err := f.search(ctx, first, int64(end-first))
		cancel()
		if elapsed += time.Since(start); err != nil || failure == nil {
			return elapsed, err
		}
		if err := f.shrinkAndConfirm(failure); err != nil {
			return elapsed, err
		}
		if err := report(failure); err != nil || len(failure.Traits) == 0 {
			return elapsed, err
		}
		f.Excluded, first = append(f.Excluded, failure), next
	}
	return elapsed, nil
}

// findKnownReason returns the reason of a known-invalid entry for policy that still fails, and whose
// shrunk script has none but the given traits. It returns "" if there is none.
func (f *Fuzzer) findKnownReason(traits Traits, policy script.Policy) (string, error) {
	traits = append(slices.Clip(traits), cpuRead) // every script ends with the harness's read
	for _, knownWorkload := range f.knownWorkloads[policy] {
		key := knownKey{knownWorkload.String(), policy}
		knownTraits, isCached := f.knownTraits[key]
		if !isCached {
			var err error
			if knownTraits, err = f.findKnownTraits(knownWorkload, policy); err != nil {
				return "", err
			}
			f.knownTraits[key] = knownTraits
		}
		if knownTraits != nil && traits.includes(*knownTraits) {
			return f.plan.GetKnownReason(knownWorkload, policy.String()), nil
		}
	}
	return "", nil
}

// maxComparableSurfaces is more surfaces than a random script has.
const maxComparableSurfaces = 24

type knownKey struct {
	workload string
	policy   script.Policy
}

// findKnownTraits returns nil if workload is not INVALID under policy, as a script with no frames,
// or if its failure may need more surfaces than a random script has.
func (f *Fuzzer) findKnownTraits(workload *plan.Workload, policy script.Policy) (*Traits, error) {
	compiledWorkload, err := check.Compile(workload)
	if err != nil {
		return nil, err
	}
	failure, surfaces := &Failure{scope: Scope{Artifact: f.subject.Artifact}}, map[string]bool{}
	for _, step := range compiledWorkload.Trace.Steps {
		if step.Kind == script.Create {
			surfaces[step.Name] = true
		}
		if step.Kind != script.Begin && step.Kind != script.End {
			failure.Ops = append(failure.Ops, step.Op)
		}
	}
	if len(surfaces) > maxComparableSurfaces {
		return nil, nil
	}
	failure.Ops = repairScript(failure.Ops, failure.scope)
	failure.Arm, err = f.checkScript(f.checker.CheckUnconfirmed, failure.Ops, []script.Policy{policy}, shrinkSchedules)
	if err != nil || failure.Arm.Status != evidence.Invalid {
		return nil, err
	}
	return &failure.Traits, f.shrink(failure)
}
