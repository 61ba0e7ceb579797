package script

import (
	"fmt"
	"image"
	"maps"
	"slices"
	"strings"
)

// state tracks the buffers, surfaces and threads that determine whether the next operation is valid.
type state struct {
	buffers        map[string]*buffer
	surfaces       map[string]*surface
	bitmaps        map[string]Layout
	threads        threadSet
	allocatedBytes int
}

type buffer struct {
	memory Memory
	bytes  int
	// indeterminate is set when a surface is detached with GPU writes that no Lock followed.
	indeterminate bool
	// hasDetachedTarget is set when a surface that the GPU has written is detached.
	hasDetachedTarget bool
	surfaces          []*surface
}

type surface struct {
	name string
	Layout
	refCount       int
	locked         bool
	lockRect       image.Rectangle
	lockFlags      LockFlags // of the last Lock, until a GetDC
	isDiscarded    bool      // true from a Lock with LockDiscard until the surface is overwritten
	hasDC          bool
	gpuWritten     bool            // true after the first GPU write
	accessibleRect image.Rectangle // the pixels that a Lock or GetDC has covered since the last GPU write
}

func (s *surface) isFullyAccessible() bool { return s.accessibleRect == s.Bounds() }
func (s *surface) extent() extent          { return s.boundingExtent(s.Bounds()) }

func newState() *state {
	return &state{
		buffers:  map[string]*buffer{},
		surfaces: map[string]*surface{},
		bitmaps:  map[string]Layout{},
		threads:  newThreadSet(),
	}
}

// A rule validates one kind of step, fills in the step's derived fields, and updates the state.
type rule func(*state, *Step) error

var rules = map[Kind]rule{
	Alloc: (*state).applyAlloc, Free: (*state).applyFree, Create: (*state).applyCreate, Bitmap: (*state).applyBitmap,

	AddRef: adaptSurfaceRule((*state).applyAddRef), Release: adaptSurfaceRule((*state).applyRelease), SetDesc: adaptSurfaceRule((*state).applySetDesc),
	Lock: adaptSurfaceRule((*state).applyLock), Unlock: adaptSurfaceRule((*state).applyUnlock),
	GetDC: adaptSurfaceRule((*state).applyGetDC), ReleaseDC: adaptSurfaceRule((*state).applyReleaseDC),

	Draw: (*state).applyDraw, Blt: (*state).applyBlt, Flip: adaptSurfaceRule((*state).applyFlip), Present: (*state).applyPresent,
	ColorFill: (*state).applyColorFill, KeyedBlt: (*state).applyDisjointBlt, StretchBlt: (*state).applyDisjointBlt, Expect: (*state).applyExpect,

	Read: (*state).applyRead, Write: (*state).applyWrite, Fill: (*state).applyWrite, Copy: (*state).applyCopy,
	Convert: (*state).applyConvert, Store: (*state).applyStore, HostCopy: (*state).applyHostCopy, ReadFailing: adaptSurfaceRule((*state).applyReadFailing),

	GetPixel: (*state).applyGDI, SetPixel: (*state).applyGDI, FillRect: (*state).applyGDI,
	BitBlt: (*state).applyBitBlt, Text: (*state).applyText,

	Spawn: adaptThreadRule((*threadSet).applySpawn), Exit: adaptThreadRule((*threadSet).applyExit), Join: adaptThreadRule((*threadSet).applyJoin),
	Event: adaptThreadRule((*threadSet).applyEvent), Signal: adaptThreadRule((*threadSet).applySignal), Wait: adaptThreadRule((*threadSet).applyWait),
	History: adaptThreadRule((*threadSet).applyHistory), Tracking: adaptThreadRule((*threadSet).applyTracking),
	Begin: adaptThreadRule((*threadSet).applyBegin), End: adaptThreadRule((*threadSet).applyEnd),
}

func adaptThreadRule(apply func(*threadSet, *Step) error) rule {
	return func(w *state, step *Step) error { return apply(&w.threads, step) }
}

// adaptSurfaceRule adapts a rule that changes the state of the surface called Name.
func adaptSurfaceRule(apply func(*state, *Step, *surface) error) rule {
	return func(w *state, step *Step) error {
		s, err := w.useSurface(step.Name, writeAccess)
		if err != nil {
			return err
		}
		step.Target = s.Layout
		return apply(w, step, s)
	}
}

func (w *state) applyOp(op Op) (Step, error) {
	step := Step{Op: op}
	apply, ok := rules[op.Kind]
	if !ok {
		return step, fmt.Errorf("unknown operation %q", op.Kind)
	}
	if err := w.threads.switchThread(op); err != nil {
		return step, err
	}
	if op.Failing {
		if err := w.checkFailing(op); err != nil {
			return step, err
		}
	}
	err := apply(w, &step)
	return step, err
}

// checkFailing validates an operation during which readbacks fail.
func (w *state) checkFailing(op Op) error {
	if !strings.HasSuffix(fieldsByKind[op.Kind], " failing") {
		return fmt.Errorf("%s cannot have failing=true", op.Kind)
	}
	// Another thread's readback could succeed, or block on the failing one.
	for name := range w.buffers {
		if err := w.useBufferExclusively(name); err != nil {
			return err
		}
	}
	return nil
}

func (w *state) useSurface(name string, mode accessMode) (*surface, error) {
	s := w.surfaces[name]
	if s == nil {
		return nil, fmt.Errorf("surface %q does not exist", name)
	}
	return s, w.threads.useObject("surface", name, mode)
}

func (w *state) sortedSurfaces() []*surface {
	return slices.SortedFunc(maps.Values(w.surfaces), func(a, b *surface) int { return strings.Compare(a.name, b.name) })
}

func (w *state) endFrame() error {
	for _, s := range w.sortedSurfaces() {
		if s.locked {
			return fmt.Errorf("surface %q is still locked at the end of a frame", s.name)
		}
	}
	return w.threads.endFrame()
}

func (w *state) newCheckpoint(stage int) Checkpoint {
	c := Checkpoint{Stage: stage}
	for _, s := range w.sortedSurfaces() {
		c.Surfaces = append(c.Surfaces, NamedLayout{s.name, s.Layout})
		c.Locks = append(c.Locks, Step{Kind: Lock, Name: s.name, Rect: s.Bounds(), Target: s.Layout, MayRefuse: s.hasDC, IsFirstLock: !s.isFullyAccessible()})
	}
	for _, name := range slices.Sorted(maps.Keys(w.buffers)) {
		if !w.buffers[name].indeterminate {
			c.Buffers = append(c.Buffers, name)
		}
	}
	return c
}

// formatSummary returns equal strings for states in which the same operations have the same effect.
func (w *state) formatSummary() string {
	var text strings.Builder
	for _, s := range w.sortedSurfaces() {
		fmt.Fprintln(&text, s.name, s.Layout, s.refCount, s.hasDC, s.accessibleRect, s.lockFlags)
	}
	for _, name := range slices.Sorted(maps.Keys(w.buffers)) {
		b := w.buffers[name]
		fmt.Fprintln(&text, name, b.memory, b.bytes, b.indeterminate)
	}
	return text.String() + w.threads.formatSummary()
}

func newLockedError(s *surface) error {
	return fmt.Errorf("surface %q is locked; expected an Unlock first", s.name)
}
