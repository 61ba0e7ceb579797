package fuzz

import (
	"time"

	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/script"
)

// shrinkTimeout bounds shrinking, since each run of a script that hangs takes the whole timeout.
const shrinkTimeout = 20 * time.Second

var shrinkSchedules = []int{0, 1, 2, 3, 4, 5}

// shrink replaces the failure's script and arm with simpler ones, and sets its traits.
func (f *Fuzzer) shrink(failure *Failure) error {
	var checkErr error
	deadline := time.Now().Add(shrinkTimeout)
	failure.Ops = Shrink(failure.Ops, failure.scope, func(ops []script.Op) bool {
		if checkErr != nil || time.Now().After(deadline) {
			return false
		}
		arm, err := f.checkScript(f.checker.CheckUnconfirmed, ops, []script.Policy{failure.Arm.Policy}, shrinkSchedules)
		if checkErr = err; err != nil || arm.Status != evidence.Invalid || arm.Stopped != failure.Arm.Stopped {
			return false
		}
		failure.Arm = arm
		return true
	})
	failure.Traits, failure.stepTraits = findTraits(failure.Ops), listStepTraits(failure.Ops)
	return checkErr
}

// shrinkAndConfirm shrinks a failure, and finds the policies that have it and whether known-invalid
// lists it. It returns an error if the failure is the engine's or the renderer's.
func (f *Fuzzer) shrinkAndConfirm(failure *Failure) error {
	if failure.needsReuse {
		return nil
	}
	if err := f.shrink(failure); err != nil {
		return err
	}
	originalArm := failure.Arm
	for _, policy := range f.Policies {
		arm, err := f.checkScript(f.checker.CheckSchedules, failure.Ops, []script.Policy{policy}, shrinkSchedules)
		if err != nil {
			return err
		}
		if arm.Status != evidence.Invalid && policy != originalArm.Policy {
			continue
		}
		if arm.Status != evidence.Invalid { // a race need not recur
			arm = originalArm
		}
		if arm.KnownReason, err = f.findKnownReason(failure.Traits, policy); err != nil {
			return err
		}
		if failure.Policies == nil || failure.Arm.KnownReason != "" {
			failure.Arm = arm
		}
		failure.Policies, failure.Arms = append(failure.Policies, policy), append(failure.Arms, arm)
	}
	return nil
}

// CheckAlone runs ops in a fresh instance.
func (f *Fuzzer) CheckAlone(ops []script.Op, policy script.Policy) (*check.Arm, error) {
	return f.checkScript(f.checker.CheckUnconfirmed, ops, []script.Policy{policy}, shrinkSchedules)
}

// Diagnose returns the shrunk failure of ops, for which [Fuzzer.CheckAlone] returned the INVALID arm.
func (f *Fuzzer) Diagnose(ops []script.Op, arm *check.Arm) (*Failure, error) {
	failure := &Failure{Ops: ops, Arm: arm, scope: Scope{Artifact: f.subject.Artifact}}
	return failure, f.shrinkAndConfirm(failure)
}
