package script

import (
	"errors"
	"fmt"
	"slices"
)

// A Script is a guest program. The operations are listed in one valid interleaving of the threads. Conflicting
// operations must be ordered by events.
type Script struct {
	Setup []Op
	Lead  []Frame // run once
	Cycle []Frame // repeated; measured by benchmarks
}

// A Frame is the unit of work that a benchmark counts as one op.
type Frame struct {
	Ops []Op
	// Phase, if set, is the name under which the frame's time is reported separately.
	Phase string
	// Repeats is the frame's weight minus one: the number of omitted frames that this frame represents.
	Repeats   int
	Readbacks Budget
}

// A Budget is the expected readback count of a frame under each policy.
type Budget struct {
	Eager, Lazy, Exclusive int
	// WritesOnly makes the expected count of the masked policy 0 instead of Lazy.
	WritesOnly bool
	// Strict makes the counts a correctness requirement: an exact count for the eager policy, and a maximum for
	// the others. The maximum for the masked policy is Lazy.
	Strict bool
}

// ForPolicy returns the expected readback count under policy p.
func (b Budget) ForPolicy(p Policy) int {
	if p == PolicyMasked && b.WritesOnly {
		return 0
	}
	return [...]int{b.Eager, b.Lazy, b.Exclusive, b.Lazy}[p]
}

// A Step is an operation with the values derived from the preceding operations.
type Step struct {
	Op
	// Target and Sampled are the layouts of Name and Source.
	Target, Sampled Layout
	// Refusal is the error code that the call must return, or 0.
	Refusal Refusal
	// MayRefuse marks a call in a state that Windows does not allow, which an artifact may therefore reject.
	MayRefuse bool
	// HasAnyResult marks a Lock of a locked surface with another rectangle, which succeeds on Windows and is refused elsewhere.
	HasAnyResult bool
	// IsClipped marks an operation whose Rect has no pixel of its target.
	IsClipped bool
	// Result is the reference count after AddRef or Release, or the threads created since the last History.
	Result int
	// IsFirstLock marks the first Lock or GetDC after a GPU write.
	IsFirstLock bool
	// KeptWrite marks a write to a surface through a pointer retained after Unlock.
	KeptWrite bool
	// KeptPointer marks an access outside a Lock that writes a surface or reads a GPU-written surface. If such a
	// read races with another thread's Lock or Unlock, the later of the two steps is also marked.
	KeptPointer bool
	// RacesLock marks a read that is not ordered after the Lock or GetDC that made the bytes accessible. A runtime
	// that reads back only at that Lock can return stale data.
	RacesLock bool
	// Overlap is the relation between a new Layout and the layouts of other surfaces and bitmaps.
	Overlap Overlap
	// Resized marks a SetDesc that changes the width or the height.
	Resized bool
}

// An Overlap is a relation between the memory of two surfaces or bitmaps.
type Overlap int

// The relations, in increasing order of required runtime support.
const (
	OverlapNone    Overlap = iota
	OverlapExact           // the same Layout
	OverlapPartial         // any other shared bytes
)

// A Stage is the setup or one frame, as a range of a trace's steps.
type Stage struct {
	Frame
	Start, End int
}

// A Checkpoint lists the buffers and surfaces to compare at the end of a stage.
type Checkpoint struct {
	Stage int
	// Locks contains one Lock per surface. If a Lock is not IsFirstLock, the surface is also readable without the Lock.
	Locks    []Step
	Buffers  []string
	Surfaces []NamedLayout
}

// NamedLayout is the name and layout of a surface.
type NamedLayout struct {
	Name string
	Layout
}

// A Trace is a valid script, unrolled: the setup, the lead, and two iterations of the cycle. The second
// iteration is the steady state, which all later iterations repeat.
type Trace struct {
	Steps  []Step
	Stages []Stage
	Period int // frames in the cycle
	// Checkpoints contains the end of the trace and, if there is a cycle, the end of the first steady frame. The
	// expected contents differ between the two, which detects frames that had no effect.
	Checkpoints []Checkpoint
	// SampledDraws makes every draw a point-sampled textured rectangle, which real graphics APIs support. The seed
	// then offsets the texture coordinates instead of being added to a pattern or XORed with texels.
	SampledDraws bool
}

// SteadyStage returns the index of the steady cycle's first stage.
func (t *Trace) SteadyStage() int { return len(t.Stages) - t.Period }

// NextStage returns the successor of stage. The last stage of the steady cycle wraps to the first.
func (t *Trace) NextStage(stage int) int {
	if stage+1 < len(t.Stages) {
		return stage + 1
	}
	return min(t.SteadyStage(), stage)
}

// StageOf returns the index of the stage that contains step.
func (t *Trace) StageOf(step int) int {
	i, _ := slices.BinarySearchFunc(t.Stages, step+1, func(s Stage, end int) int { return s.End - end })
	return i
}

// Describe formats the index, frame and operation of step for messages.
func (t *Trace) Describe(step int) string {
	if stage := t.StageOf(step); stage > 0 {
		return fmt.Sprintf("step %d, frame %d (%s)", step, stage, t.Steps[step].Op)
	}
	return fmt.Sprintf("step %d (%s)", step, t.Steps[step].Op)
}

// Unroll validates s and returns its trace.
func (s *Script) Unroll() (*Trace, error) {
	if len(s.Cycle) == 1 {
		return nil, errors.New("the cycle has 1 frame; expected at least 2, in order to detect a frame that had no effect")
	}
	frames := slices.Concat([]Frame{{Ops: s.Setup}}, s.Lead, s.Cycle, s.Cycle)
	t := &Trace{Period: len(s.Cycle)}
	state := newState()
	var initialSummary string
	for i, frame := range frames {
		if i == len(frames)-t.Period {
			initialSummary = state.formatSummary()
		}
		start := len(t.Steps)
		for _, op := range frame.Ops {
			step, err := state.applyOp(op)
			if err != nil {
				return nil, fmt.Errorf("step %d (%s): %w", len(t.Steps), op, err)
			}
			t.Steps = append(t.Steps, step)
		}
		if err := state.endFrame(); err != nil {
			return nil, fmt.Errorf("after %d steps: %w", len(t.Steps), err)
		}
		t.Stages = append(t.Stages, Stage{frame, start, len(t.Steps)})
		if i == len(frames)-t.Period {
			t.Checkpoints = append(t.Checkpoints, state.newCheckpoint(i))
		}
	}
	if t.Period > 0 && state.formatSummary() != initialSummary {
		return nil, fmt.Errorf("state differs after the cycle: before %q, after %q", initialSummary, state.formatSummary())
	}
	t.Checkpoints = slices.Insert(t.Checkpoints, 0, state.newCheckpoint(len(frames)-1))
	return t, nil
}
