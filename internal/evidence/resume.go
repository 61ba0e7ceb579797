package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// resumeWith appends the session of next to r, or returns an error if next is a different run.
func (r *Run) resumeWith(next *Run) error {
	if r.Promoted {
		return errors.New("the directory is a promoted baseline")
	}
	stored, requested := r.lastSession(), next.lastSession()
	if stored.Shard != requested.Shard || stored.Shards != requested.Shards {
		return fmt.Errorf("the stored run is shard %d/%d, not %d/%d", stored.Shard, stored.Shards, requested.Shard, requested.Shards)
	}
	if err := cmp.Or(r.checkSameInputs(next), r.CheckSameGL(next)); err != nil {
		return err
	}
	r.Complete, r.Sessions = false, append(r.Sessions, requested)
	return nil
}

// IsFinal reports whether a resumed run skips a's case. A case with an Error is repeated, unless an
// arm was INVALID in timed code under wazero: an infinite loop in the guest would end every
// resumed run at the same case.
func (a *CaseRun) IsFinal() bool {
	isInvalid := func(arm *Arm) bool { return arm.Status == Invalid }
	return a.Finished && (a.Error == "" || a.Boundary == CPUFrame && slices.ContainsFunc(a.Arms, isInvalid))
}

// isSuperseded reports whether a has an Error, and a later session finished the same case.
func (r *Run) isSuperseded(a *CaseRun) bool {
	return a.Error != "" && slices.ContainsFunc(r.CaseRuns, func(later *CaseRun) bool {
		return later.SessionIndex > a.SessionIndex && later.Finished && later.Key() == a.Key()
	})
}

// hasUnresolvedError reports whether any case run has an Error and is not superseded.
func (r *Run) hasUnresolvedError() bool {
	return slices.ContainsFunc(r.CaseRuns, func(a *CaseRun) bool { return a.Error != "" && !r.isSuperseded(a) })
}

// extractInvalidArms returns a copy of a superseded CaseRun with only its INVALID arms, which still fail the run.
func (a *CaseRun) extractInvalidArms() *CaseRun {
	arms := slices.DeleteFunc(slices.Clone(a.Arms), func(arm *Arm) bool { return arm.Status != Invalid })
	return &CaseRun{Layer: a.Layer, Family: a.Family, Case: a.Case, SessionIndex: a.SessionIndex, Finished: true, Arms: arms}
}
