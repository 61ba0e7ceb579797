package script

import (
	"cmp"
	"fmt"
	"image"
	"maps"
	"slices"
)

func (w *state) applyAlloc(step *Step) error {
	switch {
	case step.Name == "" || w.buffers[step.Name] != nil:
		return fmt.Errorf("buffer name %q is empty or already in use", step.Name)
	case step.Count < 1 || step.Count > MaxBuffer:
		return fmt.Errorf("buffer size is %d bytes; expected 1 to %d", step.Count, MaxBuffer)
	case w.allocatedBytes+step.Count > MaxMemory:
		return fmt.Errorf("total buffer size is %d bytes; expected at most %d", w.allocatedBytes+step.Count, MaxMemory)
	case step.Memory > MemorySparse:
		return fmt.Errorf("unknown memory kind %d", step.Memory)
	}
	w.buffers[step.Name] = &buffer{memory: step.Memory, bytes: step.Count}
	w.allocatedBytes += step.Count
	return w.useBufferExclusively(step.Name)
}

// addressOffset is the pseudo-offset that represents a buffer's base address in race detection. Even a
// zero-length access reads the base address.
const addressOffset = -1

func (w *state) useBufferExclusively(name string) error {
	return w.threads.useBytes(extent{name, addressOffset, MaxBuffer}, writeAccess)
}

func (w *state) applyFree(step *Step) error {
	b := w.buffers[step.Name]
	if b == nil {
		return fmt.Errorf("buffer %q does not exist", step.Name)
	}
	if len(b.surfaces) > 0 {
		return fmt.Errorf("buffer %q is still in use by surface %q", step.Name, b.surfaces[0].name)
	}
	for _, l := range w.bitmaps {
		if l.Buffer == step.Name {
			return fmt.Errorf("buffer %q is still in use by a bitmap", step.Name)
		}
	}
	delete(w.buffers, step.Name)
	w.allocatedBytes -= b.bytes
	return w.useBufferExclusively(step.Name)
}

// checkLayout validates the dimensions, alignment and buffer of l.
func (w *state) checkLayout(l Layout) error {
	if l.Width < 1 || l.Height < 1 || l.Width > MaxSide || l.Height > MaxSide {
		return fmt.Errorf("layout size is %dx%d; expected 1 to %d pixels per side", l.Width, l.Height, MaxSide)
	}
	if l.Offset%2 != 0 || l.Pitch%4 != 0 || l.Pitch < 2*l.Width || l.Pitch > MaxBuffer {
		return fmt.Errorf("layout has offset %d and pitch %d; expected an even offset and a pitch that is a multiple of 4 in [%d, %d]",
			l.Offset, l.Pitch, 2*l.Width, MaxBuffer)
	}
	b, err := w.findBuffer(l.boundingExtent(l.Bounds()))
	if err != nil {
		return err
	}
	if b.memory != MemoryDIB {
		return fmt.Errorf("buffer %q has memory=%v; expected memory=dib", l.Buffer, b.memory)
	}
	return w.useBufferExclusively(l.Buffer)
}

// checkCreation validates the name and layout of a new surface or bitmap.
func (w *state) checkCreation(step *Step) error {
	if _, isBitmap := w.bitmaps[step.Name]; isBitmap || step.Name == "" || w.surfaces[step.Name] != nil {
		return fmt.Errorf("surface or bitmap name %q is empty or already in use", step.Name)
	}
	if len(w.surfaces)+len(w.bitmaps) == MaxSurfaces {
		return fmt.Errorf("too many surfaces and bitmaps; expected at most %d", MaxSurfaces)
	}
	step.Target, step.Overlap = step.Layout, w.findOverlap(step.Layout)
	return cmp.Or(w.checkLayout(step.Layout), w.threads.useObject("surface", step.Name, writeAccess))
}

// findOverlap returns the highest Overlap value between l and the existing surfaces and bitmaps.
func (w *state) findOverlap(l Layout) (overlap Overlap) {
	otherLayouts := slices.Collect(maps.Values(w.bitmaps))
	if b := w.buffers[l.Buffer]; b != nil {
		for _, s := range b.surfaces {
			otherLayouts = append(otherLayouts, s.Layout)
		}
	}
	for _, other := range otherLayouts {
		if other == l {
			overlap = OverlapExact
		} else if other.Overlaps(l) {
			return OverlapPartial
		}
	}
	return overlap
}

func (w *state) applyCreate(step *Step) error {
	if err := w.checkCreation(step); err != nil {
		return err
	}
	s := &surface{name: step.Name, refCount: 1}
	w.surfaces[s.name] = s
	w.attachSurface(s, step.Layout)
	return nil
}

func (w *state) applyBitmap(step *Step) error {
	if err := w.checkCreation(step); err != nil {
		return err
	}
	w.bitmaps[step.Name] = step.Layout
	return nil
}

func (w *state) attachSurface(s *surface, l Layout) {
	s.Layout, s.accessibleRect, s.lockRect, s.lockFlags, s.gpuWritten = l, l.Bounds(), l.Bounds(), LockPlain, false
	b := w.buffers[l.Buffer]
	b.surfaces = append(b.surfaces, s)
}

func (w *state) detachSurface(s *surface) error {
	b := w.buffers[s.Buffer]
	switch {
	case s.hasDC:
		return fmt.Errorf("surface %q has an acquired DC; expected a ReleaseDC first", s.name)
	case s.isFullyAccessible():
	case len(b.surfaces) > 1:
		return fmt.Errorf("surface %q shares buffer %q; expected a Lock between the last GPU write and the Release or SetDesc", s.name, s.Buffer)
	default:
		if err := w.useBufferExclusively(s.Buffer); err != nil {
			return err
		}
		b.indeterminate = true
	}
	b.hasDetachedTarget = b.hasDetachedTarget || s.gpuWritten
	b.surfaces = slices.DeleteFunc(b.surfaces, func(o *surface) bool { return o == s })
	return w.threads.useBytes(s.extent(), readAccess)
}

func (w *state) applyAddRef(step *Step, s *surface) error {
	s.refCount++
	step.Result = s.refCount
	return nil
}

func (w *state) applyRelease(step *Step, s *surface) error {
	s.refCount--
	step.Result = s.refCount
	if s.refCount > 0 {
		return nil
	}
	if s.locked {
		return newLockedError(s)
	}
	delete(w.surfaces, s.name)
	return w.detachSurface(s)
}

func (w *state) applySetDesc(step *Step, s *surface) error {
	step.MayRefuse = true
	l := step.Layout
	if l.Buffer != "" && w.buffers[l.Buffer] == nil {
		return fmt.Errorf("buffer %q does not exist", l.Buffer)
	}
	if l.Addr == (Addr{}) || l.Pitch <= 0 || l.Pitch%4 != 0 {
		step.Refusal = RefusedInvalidParams
		return nil
	}
	if err := cmp.Or(w.detachSurface(s), w.checkLayout(l)); err != nil {
		return err
	}
	step.Target, step.Overlap, step.Resized = l, w.findOverlap(l), l.Bounds() != s.Bounds()
	w.attachSurface(s, l)
	return nil
}

func (w *state) applyLock(step *Step, s *surface) error {
	r := step.Rect
	switch {
	case r.Min.X < 0 || r.Min.Y < 0 || r.Dx() < 0 || r.Dy() < 0 || r.Max.X > s.Width || r.Max.Y > s.Height:
		step.Refusal = RefusedInvalidParams
	case s.locked:
		step.Refusal, step.HasAnyResult = RefusedSurfaceBusy, r != s.lockRect
	case step.Flags > LockDiscard || step.Flags != LockPlain && s.hasDC:
		return fmt.Errorf("flags is %v; expected a known value, and a surface with no acquired DC", step.Flags)
	case step.Flags == LockDiscard && (r != s.Bounds() || w.isAliased(s)):
		return fmt.Errorf("flags is discard; expected a Lock of all of %v, and a surface that shares no memory", s.Bounds())
	default:
		step.MayRefuse = s.hasDC
		s.locked, s.lockRect, s.lockFlags, s.isDiscarded = true, r, step.Flags, step.Flags == LockDiscard
		return w.beginAccess(step, s, r)
	}
	return nil
}

func (w *state) isAliased(s *surface) bool {
	return slices.ContainsFunc(w.buffers[s.Buffer].surfaces, func(other *surface) bool { return other != s && other.Overlaps(s.Layout) }) ||
		slices.ContainsFunc(slices.Collect(maps.Values(w.bitmaps)), s.Overlaps)
}

func (w *state) beginAccess(step *Step, s *surface, r image.Rectangle) error {
	step.IsFirstLock = s.accessibleRect.Empty() && !r.Empty()
	if !r.In(s.accessibleRect) {
		s.accessibleRect = r
		w.threads.recordAccess(accessibilityClass, s.extent(), writeAccess)
	}
	if s.gpuWritten {
		w.threads.recordAccess(lockStateClass, s.extent(), writeAccess)
	}
	return w.threads.useBytes(s.extent(), readAccess)
}

// endAccess validates an Unlock or ReleaseDC. The step is marked KeptPointer if a read races with the step.
func (w *state) endAccess(step *Step, s *surface) error {
	if s.gpuWritten {
		step.KeptPointer = w.threads.recordAndDetectRace(lockStateClass, s.extent(), writeAccess)
	}
	return w.threads.useBytes(s.extent(), readAccess)
}

func (w *state) applyUnlock(step *Step, s *surface) error {
	if !s.locked {
		step.Refusal = RefusedNotLocked
		return nil
	}
	if s.isDiscarded {
		return fmt.Errorf("surface %q was locked with flags=discard; expected one operation that overwrites all of it before the Unlock", s.name)
	}
	if s.locked = false; s.lockFlags >= LockWriteOnly && s.gpuWritten { // such a Lock need not read anything back
		s.accessibleRect = image.Rectangle{}
	}
	return w.endAccess(step, s)
}

func (w *state) applyGetDC(step *Step, s *surface) error {
	if s.hasDC {
		step.Refusal = RefusedDCExists
		return nil
	}
	if s.locked && s.lockFlags != LockPlain {
		return newLockedError(s)
	}
	s.hasDC, s.lockFlags = true, LockPlain
	return w.beginAccess(step, s, s.Bounds())
}

func (w *state) applyReleaseDC(step *Step, s *surface) error {
	if !s.hasDC {
		step.Refusal = RefusedNoDC
		return nil
	}
	s.hasDC = false
	return w.endAccess(step, s)
}
