package script

import (
	"errors"
	"maps"
	"slices"
)

// A Recorder builds a script without frames, and rejects each operation that would make the script invalid.
// The zero value is an empty script.
type Recorder struct {
	Ops []Op
	// Accept, if set, is called with each valid step and returns false to reject the step.
	Accept func(Step) bool
	state  *state
}

var errNotAccepted = errors.New("the step was rejected by Recorder.Accept")

func (r *Recorder) currentState() *state {
	if r.state == nil {
		r.state = newState()
		for _, op := range r.Ops {
			_, _ = r.state.applyOp(op) // Add has validated each op
		}
	}
	return r.state
}

// Add appends op. On error, the script is unchanged.
func (r *Recorder) Add(op Op) error {
	step, err := r.currentState().applyOp(op)
	if err == nil && r.Accept != nil && !r.Accept(step) {
		err = errNotAccepted
	}
	if err != nil {
		r.state = nil // a failed rule may have modified the state
		return err
	}
	r.Ops = append(r.Ops, op)
	return nil
}

// CheckComplete returns an error if the script cannot end after the current operations.
func (r *Recorder) CheckComplete() error { return r.currentState().endFrame() }

// A SurfaceState is the current state of a surface or bitmap.
type SurfaceState struct {
	NamedLayout
	// Readable is true if the CPU may access every pixel.
	Locked, HasDC, Readable bool
}

// Surfaces returns the current surfaces, sorted by name.
func (r *Recorder) Surfaces() (states []SurfaceState) {
	for _, s := range r.currentState().sortedSurfaces() {
		states = append(states, SurfaceState{NamedLayout{s.name, s.Layout}, s.locked, s.hasDC, s.isFullyAccessible()})
	}
	return states
}

// Bitmaps returns the current bitmaps, sorted by name.
func (r *Recorder) Bitmaps() (states []SurfaceState) {
	for _, name := range slices.Sorted(maps.Keys(r.currentState().bitmaps)) {
		states = append(states, SurfaceState{NamedLayout: NamedLayout{name, r.state.bitmaps[name]}, HasDC: true})
	}
	return states
}
