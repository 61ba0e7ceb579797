package exhaustive

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize/english"

	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/digest"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/fuzz"
	"github.com/lazysync/lazysync/internal/program"
	"github.com/lazysync/lazysync/script"
)

// maxNewCauseCount ends an arm's search, because shrinking is slow and the arm is INVALID anyway.
const maxNewCauseCount = 4

// A cause is a shrunk failure, and the scripts that it explains in one arm.
type cause struct {
	*fuzz.Failure
	arm         *check.Arm
	scriptCount int
}

// An armSearch is the results so far under one policy.
type armSearch struct {
	*search
	policy script.Policy
	// hasHung is set as soon as a job hangs, and hasEnded when that job has been examined.
	hasHung  atomic.Bool
	hasEnded bool

	passedCount int
	usedSymbols []bool
	counts      program.Counts
	// declined has the symbols of each sequence that the artifact refused, as it may, or does not implement.
	declined [][]int
	// unreproduced has the first sequence of each job that failed once, and passed when it was repeated.
	unreproduced []sequence
	causes       []*cause

	mutex         sync.Mutex // guards declinedCount and each cause's scriptCount while jobs run
	declinedCount int
}

func (a *armSearch) isRunning() bool {
	newCount := len(a.unreproduced)
	for _, c := range a.causes {
		if c.arm.KnownReason == "" {
			newCount++
		}
	}
	return newCount < maxNewCauseCount && !a.hasEnded
}

func (a *armSearch) countProblems() int {
	count := a.declinedCount
	for _, c := range a.causes {
		count += c.scriptCount
	}
	return count
}

func (a *armSearch) recordPass(c candidate) {
	a.passedCount++
	for _, index := range c.symbols {
		a.usedSymbols[index] = true
	}
}

// findCause returns the first cause that explains c, among those that stop the instance or among the others.
func (a *armSearch) findCause(c candidate, stops bool) *cause {
	if i := slices.IndexFunc(a.causes, func(known *cause) bool { return known.arm.Stopped == stops && known.Explains(c.Trace.Steps) }); i >= 0 {
		return a.causes[i]
	}
	return nil
}

// skipIfStopping reports whether c is expected to stop the instance, and counts it if so.
func (a *armSearch) skipIfStopping(c candidate) bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if slices.ContainsFunc(a.declined, c.contains) {
		a.declinedCount++
		return true
	}
	known := a.findCause(c, true)
	if known != nil {
		known.scriptCount++
	}
	return known != nil
}

// examineSuspect records the result of c, which failed in a job, and reports whether it also fails or is declined alone.
func (a *armSearch) examineSuspect(c candidate, hasStopped bool) (isConfirmed bool, err error) {
	if known := a.findCause(c, hasStopped); known != nil {
		known.scriptCount++
		return true, nil
	}
	if !a.isRunning() {
		return true, nil
	}
	arm, err := a.fuzzer.CheckAlone(c.getOps(), a.policy)
	switch {
	case err != nil:
		return false, err
	case arm.Status == evidence.Invalid:
		return true, a.addFailure(c.getOps(), arm)
	case arm.Status != evidence.Pass && arm.Stopped:
		a.declined, a.declinedCount = append(a.declined, c.symbols), a.declinedCount+1
		return true, nil
	}
	a.recordPass(c)
	return false, nil
}

// addFailure adds the cause of ops. It shrinks them, unless a failure of another arm is one of this arm too and explains them.
func (a *armSearch) addFailure(ops []script.Op, arm *check.Arm) error {
	index := slices.IndexFunc(a.failures, func(f *fuzz.Failure) bool {
		return slices.Contains(f.Policies, a.policy) && f.Arm.Stopped == arm.Stopped && f.Explains(arm.Workload.Trace.Steps)
	})
	if index < 0 {
		failure, err := a.fuzzer.Diagnose(ops, arm)
		if err != nil {
			return err
		}
		index, a.failures = len(a.failures), append(a.failures, failure)
	}
	failure := a.failures[index]
	a.causes = append(a.causes, &cause{failure, failure.Arms[slices.Index(failure.Policies, a.policy)], 1})
	return nil
}

// conclude returns the arm's status. It is INVALID and known only if known-invalid covers every cause.
func (a *armSearch) conclude() *evidence.Arm {
	arm := &evidence.Arm{Subject: a.subject.Label, Name: a.policy.String(), Status: evidence.Pass, Enumeration: a.describeEnumeration()}
	var knownReasons []string
	for i, c := range a.causes {
		arm.Reason = append(arm.Reason, fmt.Sprintf("cause %d (%s): %s", i+1, english.Plural(c.scriptCount, "script", ""), c.arm.Reason[0]))
		arm.Reason = append(arm.Reason, c.arm.Reason[1:]...)
		for step, op := range c.Ops {
			arm.Reason = append(arm.Reason, fmt.Sprintf("    %-72s # step %d", op, step))
		}
		if knownReasons = append(knownReasons, c.arm.KnownReason); i == 0 {
			arm.Images, arm.MissingStubs = c.arm.Images, c.arm.MissingStubs
		}
	}
	for _, q := range a.unreproduced {
		arm.Reason = append(arm.Reason, fmt.Sprintf("a script failed once among those from %v, and passed when repeated: look for a race", q))
		knownReasons = append(knownReasons, "")
	}
	switch hasHung := a.hasHung.Load(); {
	case arm.Reason != nil || hasHung:
		if arm.Status = evidence.Invalid; hasHung {
			arm.Reason = append(arm.Reason, "an instance hung, so later scripts were not checked")
		} else if !a.isRunning() {
			arm.Reason = append(arm.Reason, "the search ended there, so later scripts were not checked")
		} else if !slices.Contains(knownReasons, "") {
			arm.KnownReason = strings.Join(slices.Compact(slices.Sorted(slices.Values(knownReasons))), "; ")
		}
	case a.passedCount == 0:
		arm.Status, arm.Reason = evidence.Unsupported, []string{"the artifact supports none of the enumerated scripts"}
	default:
		// Each script's bytes equal the oracle's, so the bound determines them.
		arm.Result, arm.ExactTransfers = digest.Hash(fmt.Append(nil, a.bound, len(alphabet))), check.SumTransfers(a.counts)
	}
	return arm
}

func (a *armSearch) describeEnumeration() *evidence.Enumeration {
	e := &evidence.Enumeration{
		Depth: a.bound.Depth, IsQuick: a.bound.IsQuick, Part: 1 + a.bound.PartIndex, PartCount: max(1, a.bound.PartCount),
		PassedCount: a.passedCount, DeclinedCount: a.declinedCount,
	}
	for i, isUsed := range a.usedSymbols {
		switch {
		case a.bound.IsQuick:
		case isUsed:
			e.Operations = append(e.Operations, alphabet[i].name)
		default:
			e.MissingOperations = append(e.MissingOperations, alphabet[i].name)
		}
	}
	return e
}
