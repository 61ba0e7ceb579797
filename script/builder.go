package script

import (
	"errors"
	"fmt"
	"image"
	"slices"
	"strconv"
)

// A Builder appends one thread's operations to a script: setup first, then frames. The builder records the
// first error, which [Variant.Trace] returns.
type Builder struct {
	Scale
	*builderState
	thread int
	path   Path
}

type builderState struct {
	variant   Variant
	script    Script
	ops       *[]Op
	frame     *Frame // nil during setup
	state     *state
	seedCount uint32
	err       error
}

func (d *builderState) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

// Do validates op and appends op on the builder's thread. The other operation methods call Do.
func (b *Builder) Do(op Op) {
	op.Thread = b.thread
	if b.ops == nil {
		b.fail(fmt.Errorf("%s: setup operations must come before the first frame", op))
	}
	if b.err != nil {
		return
	}
	if _, err := b.state.applyOp(op); err != nil {
		b.fail(fmt.Errorf("%s: %w", op, err))
	}
	*b.ops = append(*b.ops, op)
}

// Param returns the variant's value for the axis named key.
func (b *Builder) Param(key string) string {
	i := slices.IndexFunc(b.variant.Axes, func(a Axis) bool { return a.Key == key })
	if i < 0 {
		b.fail(fmt.Errorf("axis %q does not exist", key))
		return ""
	}
	return b.variant.Values[i]
}

// IntParam returns the variant's value for the axis named key, as an integer.
func (b *Builder) IntParam(key string) int {
	n, err := strconv.Atoi(b.Param(key))
	if err != nil {
		b.fail(err)
	}
	return n
}

// Seed returns a new 16-bit value on each call, so that stale or misplaced data causes a mismatch.
func (b *Builder) Seed() uint32 {
	b.seedCount++
	return b.seedCount * 0x2F1B & 0xFFFF
}

// On returns a builder that appends operations on thread.
func (b *Builder) On(thread int) *Builder {
	other := *b
	other.thread = thread
	return &other
}

// Via returns a builder whose access loops use path.
func (b *Builder) Via(path Path) *Builder {
	other := *b
	other.path = path
	return &other
}

// Lead appends n frames that run once, before the cycle. body builds each frame.
func (b *Builder) Lead(n int, body func()) {
	if len(b.script.Cycle) > 0 {
		b.fail(errors.New("the call of Lead must precede the first call of Cycle"))
	}
	b.addFrames(&b.script.Lead, n, body)
}

// Cycle appends n frames to the repeated part of the script. A cycle requires at least two frames, and every
// iteration must end with the same memory contents.
func (b *Builder) Cycle(n int, body func()) { b.addFrames(&b.script.Cycle, n, body) }

// Unless [Scale.Long] is set, a sequence of at least minWeightedFrames frames is emitted as weightedFrameCount
// weighted frames.
const weightedFrameCount, minWeightedFrames = 4, 32

func (b *Builder) addFrames(list *[]Frame, n int, body func()) {
	emittedCount := n
	if !b.Long && n >= minWeightedFrames {
		emittedCount = weightedFrameCount
	}
	for i := range emittedCount {
		b.frame = &Frame{Repeats: (n+i)/emittedCount - 1}
		b.ops = &b.frame.Ops
		body()
		*list = append(*list, *b.frame)
	}
	b.frame, b.ops = nil, nil
}

func (b *Builder) currentFrame() *Frame {
	if b.frame == nil {
		b.fail(errors.New("a call of Phase or Expect must be inside the body of Lead or Cycle"))
		return &Frame{}
	}
	return b.frame
}

// Phase assigns the current frame to the phase name, whose time is reported separately.
func (b *Builder) Phase(name string) { b.currentFrame().Phase = name }

// Expect sets the expected readback counts of the current frame.
func (b *Builder) Expect(budget Budget) { b.currentFrame().Readbacks = budget }

// Timed wraps body in a span that the instrumented pass measures. If accesses > 0, the span's time is reported per access.
func (b *Builder) Timed(name string, accesses int, body func()) {
	b.Do(Op{Kind: Begin, Name: name})
	body()
	b.Do(Op{Kind: End, Name: name, Count: accesses})
}

// Layout returns the current memory layout of surface.
func (b *Builder) Layout(surface string) Layout {
	s := b.state.surfaces[surface]
	if s == nil {
		b.fail(fmt.Errorf("surface %q does not exist", surface))
		return Layout{}
	}
	return s.Layout
}

// Bounds returns the bounding rectangle of surface.
func (b *Builder) Bounds(surface string) image.Rectangle { return b.Layout(surface).Bounds() }
