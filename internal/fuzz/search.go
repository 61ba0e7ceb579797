package fuzz

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/oracle"
	"github.com/lazysync/lazysync/script"
)

// A Fuzzer runs random scripts on one artifact in one layer, each under every policy that it has.
type Fuzzer struct {
	checker  *check.Checker
	plan     *plan.Plan
	subject  *check.Subject
	Policies []script.Policy

	// Omitted has the names from [ListOmittable] that no script has.
	Omitted []string
	// Excluded has earlier failures. A script that runs under one's Policies lacks at least one of its Traits.
	Excluded []*Failure

	// PassedCount counts scripts that passed in every arm, and UnsupportedCount those that an arm refused or does not support.
	PassedCount, UnsupportedCount atomic.Int64

	knownWorkloads map[script.Policy][]*plan.Workload
	knownTraits    map[knownKey]*Traits
}

// A Failure is a script on which an arm is INVALID.
type Failure struct {
	Seed uint64
	Ops  []script.Op
	Arm  *check.Arm
	// Traits is empty if the script has none, or fails only in a reused instance.
	Traits Traits
	// Policies has each policy under which the shrunk script is INVALID. Arm is of the first that is not known, if there is one.
	Policies []script.Policy
	// Arms has the arm of each element of Policies.
	Arms []*check.Arm

	stepTraits []Traits
	scope      Scope
	needsReuse bool
}

// FormatScript returns the failure as a file for lazysync replay.
func (f *Failure) FormatScript() string {
	header := fmt.Sprintf("Script %d of the fuzzer, shrunk. In arm %v:\n%s", f.Seed, f.Arm.Policy, strings.Join(f.Arm.Reason, "\n"))
	return "# " + strings.NewReplacer("\n", "\n# ", "\r", " ").Replace(header) + "\n" + script.Format(f.Ops)
}

// New returns a fuzzer for those of p's policies that subject has.
func New(checker *check.Checker, p *plan.Plan, subject *check.Subject) (*Fuzzer, error) {
	if _, err := checker.Start(); err != nil {
		return nil, err
	}
	f := &Fuzzer{checker: checker, plan: p, subject: subject, knownWorkloads: map[script.Policy][]*plan.Workload{}, knownTraits: map[knownKey]*Traits{}}
	emptyWorkload, err := check.Compile(plan.NewScriptWorkload("empty", nil))
	if err != nil {
		return nil, err
	}
	for _, policy := range p.Policies {
		arm, err := checker.CheckSchedules(emptyWorkload, subject, policy, 0)
		if err != nil {
			return nil, err
		}
		if arm.Status != evidence.Unsupported {
			f.Policies = append(f.Policies, policy)
		}
		if f.knownWorkloads[policy], err = p.LoadKnownWorkloads(policy); err != nil {
			return nil, err
		}
	}
	if f.Policies == nil {
		return nil, fmt.Errorf("artifact %s has none of the policies %v", subject.Name, p.Policies)
	}
	return f, nil
}

// chooseExclusions returns the earlier failures of one policy, which batches take in turn, and every
// policy that has no others. So a failure in one arm hides nothing in the rest.
func (f *Fuzzer) chooseExclusions(batch uint64) (excludedFailures []*Failure, policies []script.Policy) {
	policies = slices.Clone(f.Policies)
	focus := policies[batch%uint64(len(policies))]
	for _, failure := range f.Excluded {
		if slices.Contains(failure.Policies, focus) {
			excludedFailures = append(excludedFailures, failure)
		} else {
			policies = slices.DeleteFunc(policies, func(p script.Policy) bool { return slices.Contains(failure.Policies, p) })
		}
	}
	return excludedFailures, policies
}

// chooseScope returns the scope of a seed's script, which omits one trait of each excluded failure.
func (f *Fuzzer) chooseScope(seed uint64, excludedFailures []*Failure) Scope {
	scope := Scope{Artifact: f.subject.Artifact, Omitted: slices.Clone(f.Omitted)}
	random := rand.New(rand.NewPCG(seed, 0x5C09E))
	for _, failure := range excludedFailures {
		traits := failure.Traits
		if slices.ContainsFunc(traits, func(trait string) bool { return slices.Contains(scope.Omitted, trait) }) {
			continue
		}
		// Without GPU writes there is nothing to defer, so another trait is preferred.
		trait := traits[random.IntN(len(traits))]
		for retry := 0; retry < 2 && trait == gpuWrite; retry++ {
			trait = traits[random.IntN(len(traits))]
		}
		scope.Omitted = append(scope.Omitted, trait)
	}
	return scope
}

const batchSize = 64

// Search tries the scripts of count seeds from first on, until one fails or ctx ends. It returns
// that one shrunk, or nil.
func (f *Fuzzer) Search(ctx context.Context, first uint64, count int64) (*Failure, error) {
	failure, _, err := f.search(ctx, first, count)
	if failure != nil {
		err = f.shrinkAndConfirm(failure)
	}
	return failure, err
}

var errFound = errors.New("a script failed")

// search returns a failure that is not yet shrunk, and the seed that follows the last batch that it started.
func (f *Fuzzer) search(ctx context.Context, first uint64, count int64) (*Failure, uint64, error) {
	var next atomic.Int64
	var found atomic.Pointer[Failure]
	group, ctx := errgroup.WithContext(ctx)
	for worker := range runtime.GOMAXPROCS(0) {
		group.Go(func() error {
			// One batch runs even if ctx has ended, so that a short budget still checks something.
			for isFirst := worker == 0; isFirst || ctx.Err() == nil; isFirst = false {
				start := next.Add(batchSize) - batchSize
				if start >= count {
					break
				}
				failure, err := f.checkBatch(ctx, first+uint64(start), int(min(batchSize, count-start)))
				if err != nil {
					return err
				}
				if failure != nil {
					found.CompareAndSwap(nil, failure)
					return errFound
				}
			}
			return nil
		})
	}
	err := group.Wait()
	if !errors.Is(err, errFound) {
		return nil, 0, err
	}
	return found.Load(), first + uint64(min(next.Load(), count)), nil
}

type candidate struct {
	seed  uint64
	ops   []script.Op
	scope Scope
}

func (f *Fuzzer) checkBatch(ctx context.Context, first uint64, count int) (*Failure, error) {
	var candidates []candidate
	var predictions []*oracle.Prediction
	batch := first / batchSize
	excludedFailures, policies := f.chooseExclusions(batch + batch/4) // so that each policy gets each kind of schedule
	for seed := first; seed != first+uint64(count); seed++ {
		scope := f.chooseScope(seed, excludedFailures)
		ops := Generate(seed, scope)
		trace, err := (&script.Script{Setup: ops}).Unroll()
		if err != nil {
			return nil, fmt.Errorf("the generator's script %d is invalid: %w", seed, err)
		}
		if prediction, err := f.subject.Dialect.Predict(trace); err == nil {
			candidates, predictions = append(candidates, candidate{seed, ops, scope}), append(predictions, prediction)
		}
	}
	// One batch in four delays its threads, which costs time but finds races.
	schedule := 0
	if batch%4 == 1 {
		schedule = int(batch % 4000)
	}
	isBatched := f.subject.HasExport("ls_reset") && len(candidates) > 1
	if isBatched {
		suspects, err := f.checker.CheckBatch(predictions, f.subject, policies, schedule)
		if err != nil {
			return nil, err
		}
		f.PassedCount.Add(int64(len(candidates) - len(suspects)))
		for i, suspect := range suspects {
			candidates[i] = candidates[suspect]
		}
		candidates = candidates[:len(suspects)]
	}
	return f.checkIndividually(ctx, candidates, policies, schedule, isBatched)
}

// suspectScheduleCount is the number of schedules under which a suspected race is searched for.
const suspectScheduleCount = 40

// checkIndividually gives each script a fresh instance. A suspect that passes there is still a
// failure: it has a race that these schedules missed, or the artifact's reset leaves something behind.
func (f *Fuzzer) checkIndividually(ctx context.Context, candidates []candidate, policies []script.Policy, schedule int, areSuspects bool) (*Failure, error) {
	schedules := []int{schedule}
	for i := 0; areSuspects && i < suspectScheduleCount; i++ {
		schedules = append(schedules, i)
	}
	isDeclined := false
	for i, c := range candidates {
		if i > 0 && !areSuspects && ctx.Err() != nil {
			return nil, nil //nolint:nilerr // the end of the budget is no error
		}
		arm, err := f.checkScript(f.checker.CheckUnconfirmed, c.ops, policies, schedules)
		switch {
		case err != nil:
			return nil, err
		case arm.Status == evidence.Invalid:
			return &Failure{Seed: c.seed, Ops: c.ops, Arm: arm, scope: c.scope}, nil
		case arm.Status == evidence.Pass:
			f.PassedCount.Add(1)
		default:
			f.UnsupportedCount.Add(1)
			isDeclined = true
		}
	}
	if !areSuspects || isDeclined || len(candidates) == 0 {
		return nil, nil
	}
	first := candidates[0]
	arm, err := f.checkScript(f.checker.CheckUnconfirmed, first.ops, policies[:1], schedules[:1])
	if err != nil {
		return nil, err
	}
	arm.Status, arm.Reason = evidence.Invalid, []string{fmt.Sprintf(
		"%d scripts from this one on failed in a reused instance and passed in fresh ones: look for a rare race, or for state that ls_reset keeps", len(candidates))}
	return &Failure{Seed: first.seed, Ops: first.ops, Arm: arm, needsReuse: true}, nil
}

// A checkFunc is [check.Checker.CheckSchedules] or [check.Checker.CheckUnconfirmed].
type checkFunc func(*check.CompiledWorkload, *check.Subject, script.Policy, ...int) (*check.Arm, error)

// checkScript returns the worst of a script's arms. Only a threaded script runs under more than one schedule.
func (f *Fuzzer) checkScript(checkArm checkFunc, ops []script.Op, policies []script.Policy, schedules []int) (worstArm *check.Arm, err error) {
	work, err := check.Compile(plan.NewScriptWorkload("script", ops))
	if err != nil {
		return nil, err
	}
	if !work.IsThreaded() {
		schedules = []int{0}
	}
	for _, policy := range policies {
		arm, err := checkArm(work, f.subject, policy, schedules...)
		if errors.Is(err, check.ErrUndefined) {
			return &check.Arm{Arm: &evidence.Arm{Status: evidence.Unsupported}}, nil
		}
		if err != nil || arm.Status == evidence.Invalid {
			return arm, err
		}
		if worstArm == nil || arm.Status != evidence.Pass {
			worstArm = arm
		}
	}
	return worstArm, nil
}
