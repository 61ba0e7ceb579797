package suite

import (
	"slices"
	"sync"

	"github.com/lazysync/lazysync/guest"
	"github.com/lazysync/lazysync/internal/artifact"
	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/floor"
	"github.com/lazysync/lazysync/internal/program"
	"github.com/lazysync/lazysync/oracle"
	"github.com/lazysync/lazysync/script"
)

// LazyRGBA names a reference arm: the lazy arm with readback=rgba.
const LazyRGBA = "lazy-rgba"

var loadFloorSubject = sync.OnceValues(func() (*check.Subject, error) {
	a, err := artifact.New(evidence.Floor.Name, guest.Floor, nil)
	return check.NewSubject(evidence.Floor.Subject, a), err
})

// listReferenceArms returns those arms in names that are timed only for comparison with the others.
// Their trials check them. There are none unless one of arms has passed.
func (t *timer) listReferenceArms(arms []*timedArm, names []string) (references []*timedArm, err error) {
	for _, lazy := range filterPassing(arms) {
		if lazy.Artifact == t.layer.Subjects[0] && lazy.Policy == script.PolicyLazy && slices.Contains(names, LazyRGBA) {
			rgba := t.layer.Checker.NewArm(lazy.Workload, lazy.Artifact, lazy.Policy)
			rgba.Name, rgba.ReadsRGBA = LazyRGBA, true
			references = append(references, &timedArm{Arm: rgba, timing: lazy.timing})
		}
	}
	if t.trace == nil || !slices.Contains(names, evidence.Floor.Name) {
		return references, nil
	}
	timing, err := compileFloor(t.trace)
	if timing == nil || err != nil {
		return references, err
	}
	subject, err := loadFloorSubject()
	arm := t.layer.Checker.NewArm(arms[0].Workload, subject, script.PolicyEager)
	arm.Name, arm.ReadsRGBA = evidence.Floor.Name, false
	return append(references, &timedArm{Arm: arm, timing: timing}), err
}

// compileFloor returns nil if the script has no floor.
func compileFloor(trace *script.Trace) (*program.Program, error) {
	derived := floor.DeriveScript(trace)
	if derived == nil {
		return nil, nil
	}
	var prediction *oracle.Prediction
	trace, err := derived.Unroll()
	if err == nil {
		prediction, err = oracle.Predict(trace)
	}
	if err != nil {
		return nil, nil //nolint:nilerr // without the GPU's pixels, a script may be invalid
	}
	return program.Compile(prediction, program.Exports, false)
}

func (a *timedArm) isFloor() bool { return a.ArmID == evidence.Floor }
