package suite

import (
	"fmt"
	"sync"

	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/exhaustive"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/settings"
	"github.com/lazysync/lazysync/script"
)

// MaxDepth is the greatest depth of the exhaustive case.
const MaxDepth = exhaustive.MaxDepth

// getBound returns the sequences of w. A browser runs the same wasm far more slowly, so there the quick check has
// each operation by itself, in two or three of the placements.
func (l *Layer) getBound(w *plan.Workload) exhaustive.Bound {
	switch {
	case w.Depth > 0:
		return exhaustive.Bound{Depth: w.Depth, PartIndex: l.plan.Shard.Index - 1, PartCount: l.plan.Shard.Count}
	case l.Name() == settings.Browser:
		return exhaustive.Bound{Depth: 1, IsQuick: true, PartCount: 4}
	}
	return exhaustive.Bound{Depth: 2, IsQuick: true}
}

type enumerationKey struct {
	subject *check.Subject
	bound   exhaustive.Bound
}

// checkExhaustively returns one arm of w. The first call checks all the selected arms, which share the compiled scripts.
func (l *Layer) checkExhaustively(w *check.CompiledWorkload, subject *check.Subject, policy script.Policy) (*check.Arm, error) {
	key := enumerationKey{subject, l.getBound(w.Workload)}
	getArms, _ := l.enumerations.LoadOrStore(key, sync.OnceValues(func() (map[script.Policy]*evidence.Arm, error) {
		return exhaustive.Check(l.Checker, l.plan, subject, key.bound, func(count int) {
			l.ShowProgress(fmt.Sprintf("%v: %d sequences so far", w.Key(l.Name()), count))
		})
	}))
	arms, err := getArms.(func() (map[script.Policy]*evidence.Arm, error))()
	if err != nil {
		return nil, err
	}
	arm := l.Checker.NewArm(w, subject, policy)
	arm.Arm, arm.Transfers = new(*arms[policy]), arms[policy].ExactTransfers
	return arm, nil
}
