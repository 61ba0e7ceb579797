package evidence

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lazysync/lazysync/internal/settings"
)

// validate checks the invariants that readers rely on, because another program may have written the file.
func (r *Run) validate() error {
	switch {
	case len(r.Subjects) == 0:
		return errors.New(`required field "subjects" is missing or empty`)
	case len(r.Sessions) == 0 || slices.Contains(r.Sessions, nil):
		return errors.New(`required field "sittings" is missing, empty or contains null`)
	case r.Files == nil:
		return errors.New(`required field "files" is null`)
	case slices.Contains(r.CaseRuns, nil):
		return errors.New(`field "attempts" contains null`)
	}
	for _, s := range r.Sessions {
		if err := (settings.Shard{Index: s.Shard, Count: s.Shards}).Validate(); err != nil {
			return err
		}
	}
	for _, a := range r.CaseRuns {
		if a.SessionIndex < 0 || a.SessionIndex >= len(r.Sessions) || slices.Contains(a.Arms, nil) || slices.Contains(a.Comparisons, nil) ||
			slices.ContainsFunc(a.Trials, func(t *Trial) bool { return t == nil || slices.Contains(t.Observations, nil) }) {
			return fmt.Errorf("the \"attempts\" entry for %v is malformed: session index %d is not in [0, %d), or a list contains null", a.Key(), a.SessionIndex, len(r.Sessions))
		}
		if err := a.validateTimes(); err != nil {
			return err
		}
	}
	return nil
}

// validateTimes requires positive frame counts and times. JSON cannot hold NaN or infinity.
func (a *CaseRun) validateTimes() error {
	for _, arm := range a.Arms {
		for _, o := range a.Rounds(arm.ArmID) {
			if o.Frames < 1 {
				return fmt.Errorf("%s has a round of %d frames; expected at least 1", a.Key().Title(arm.ArmID), o.Frames)
			}
			if o.Nanoseconds <= 0 || len(o.Blocks) == 0 || slices.Min(o.Blocks) <= 0 {
				return fmt.Errorf("%s has a round with no positive time: ns is %v and blocks_ns is %v; expected values > 0", a.Key().Title(arm.ArmID), o.Nanoseconds, o.Blocks)
			}
		}
	}
	return nil
}
