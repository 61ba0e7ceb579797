package script

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"slices"
)

func (w *state) findBuffer(e extent) (*buffer, error) {
	b := w.buffers[e.buffer]
	switch {
	case b == nil:
		return nil, fmt.Errorf("buffer %q does not exist", e.buffer)
	case e.start < 0 || e.end < e.start || e.end > b.bytes:
		return nil, fmt.Errorf("byte range [%d, %d) is outside buffer %q of %d bytes", e.start, e.end, e.buffer, b.bytes)
	case b.indeterminate:
		return nil, fmt.Errorf("buffer %q can only be freed: a surface was detached with no Lock after its last GPU write", e.buffer)
	}
	return b, nil
}

// checkAccess validates a CPU access to e. These rules guarantee that a correct eager runtime matches the oracle.
func (w *state) checkAccess(step *Step, e extent, mode accessMode) error {
	b, err := w.findBuffer(e)
	if err != nil {
		return err
	}
	if e.size() == 0 {
		return w.threads.useBytes(extent{e.buffer, addressOffset, 0}, readAccess)
	}
	for _, s := range b.surfaces {
		if !e.overlaps(s.extent()) {
			continue
		}
		if !s.covers(s.accessibleRect, e) {
			return fmt.Errorf("no Lock or GetDC of these bytes of surface %q followed its last GPU write", s.name)
		}
		if mode == writeAccess && s.lockFlags == LockReadOnly || mode == readAccess && s.lockFlags >= LockWriteOnly {
			return fmt.Errorf("the last Lock of surface %q has flags=%v, which forbids this access", s.name, s.lockFlags)
		}
		if isDense := step.To.Buffer != "" && step.To.Stride == step.To.Size; isDense && e.intersect(s.extent()) == s.extent() {
			s.isDiscarded = false
		}
		if isOpen := s.hasDC || s.locked && s.covers(s.lockRect, e); mode == writeAccess && !isOpen {
			step.KeptWrite = true
		}
		if (mode == writeAccess || s.gpuWritten) && !slices.ContainsFunc(b.surfaces, func(o *surface) bool { return o.Layout == s.Layout && o.allowsAccess(step, e) }) {
			step.KeptPointer = true
		}
		if s.gpuWritten {
			step.RacesLock = w.threads.recordAndDetectRace(accessibilityClass, e.intersect(s.extent()), readAccess) || step.RacesLock
			step.KeptPointer = w.threads.recordAndDetectRace(lockStateClass, e.intersect(s.extent()), readAccess) || step.KeptPointer
		}
	}
	if b.hasDetachedTarget { // its last Lock may have been on another thread
		step.RacesLock = w.threads.recordAndDetectRace(accessibilityClass, e, readAccess) || step.RacesLock
	}
	return w.threads.useBytes(e, mode)
}

// allowsAccess reports whether DirectDraw permits step to access e: under a Lock, or through the DC of s.
func (s *surface) allowsAccess(step *Step, e extent) bool {
	usesDC := step.Kind != ReadFailing && (step.Name == s.name || step.Source == s.name)
	return s.locked && s.covers(s.lockRect, e) || s.hasDC && usesDC || step.Kind == ReadFailing && step.Name == s.name
}

// covers reports whether r contains the intersection of e and s.
func (s *surface) covers(r image.Rectangle, e extent) bool {
	e = e.intersect(s.extent())
	if r.Dx() != s.Width {
		y := (e.start - s.Offset) / s.Pitch
		r = r.Intersect(image.Rect(0, y, s.Width, y+1))
	}
	return e.intersect(s.boundingExtent(r)) == e
}

var (
	integerSizes = []int{1, 2, 4}
	floatSizes   = []int{4, 8, 10}
)

// checkLoop validates the operand o of an access loop. sizes lists the permitted element sizes.
func (w *state) checkLoop(step *Step, o Operand, sizes []int, mode accessMode) error {
	switch {
	case !slices.Contains(sizes, o.Size):
		return fmt.Errorf("element size is %d; expected one of %v", o.Size, sizes)
	case step.Count < 1 || step.Count > MaxBuffer || o.Stride < 0 || o.Stride > MaxBuffer:
		return fmt.Errorf("loop count is %d and stride is %d; expected a count in [1, %d] and a stride in [0, %[3]d]", step.Count, o.Stride, MaxBuffer)
	case step.Path > PathFolded:
		return fmt.Errorf("unknown path %d", step.Path)
	}
	return w.checkAccess(step, o.boundingExtent(step.Count), mode)
}

func (w *state) applyRead(step *Step) error {
	return w.checkLoop(step, step.From, integerSizes, readAccess)
}

func (w *state) applyWrite(step *Step) error {
	if step.Kind == Fill && (step.To.Stride != step.To.Size || step.Step != 0) {
		return fmt.Errorf("fill has stride %d and step %d; expected stride %d and step 0", step.To.Stride, step.Step, step.To.Size)
	}
	return w.checkLoop(step, step.To, integerSizes, writeAccess)
}

var errOverlap = errors.New("the source and destination ranges overlap")

func (w *state) checkTransfer(step *Step, sizes []int) error {
	if step.From.boundingExtent(step.Count).overlaps(step.To.boundingExtent(step.Count)) {
		return errOverlap
	}
	return cmp.Or(w.checkLoop(step, step.From, sizes, readAccess), w.checkLoop(step, step.To, sizes, writeAccess))
}

func (w *state) applyCopy(step *Step) error {
	step.From, step.To = step.From.Packed(1), step.To.Packed(1)
	return w.checkTransfer(step, integerSizes)
}

func (w *state) applyConvert(step *Step) error { return w.checkTransfer(step, floatSizes) }

func (w *state) applyStore(step *Step) error {
	if len(step.Data) == 0 {
		return errors.New("store data is empty; expected at least 1 byte")
	}
	return w.checkAccess(step, newExtent(step.To.Addr, step.Count), writeAccess)
}

func (w *state) applyHostCopy(step *Step) error {
	from, to := newExtent(step.From.Addr, step.Count), newExtent(step.To.Addr, step.Count)
	if from.overlaps(to) {
		return errOverlap
	}
	return cmp.Or(w.checkAccess(step, from, readAccess), w.checkAccess(step, to, writeAccess))
}

func (w *state) applyReadFailing(step *Step, s *surface) error {
	if s.locked || s.hasDC {
		return fmt.Errorf("surface %q is locked or has an acquired DC", s.name)
	}
	accessibleRect, lockFlags := s.accessibleRect, s.lockFlags
	defer func() { s.accessibleRect, s.lockFlags = accessibleRect, lockFlags }()
	s.lockFlags = LockPlain
	// The buffer is used exclusively, because another thread's readback could succeed or block on the failing one.
	return cmp.Or(w.beginAccess(step, s, s.Bounds()), w.useBufferExclusively(s.Buffer), w.applyRead(step))
}

// checkDCAccess validates a GDI access to the rectangle r of name, a bitmap or a surface with an acquired DC.
func (w *state) checkDCAccess(step *Step, name string, r image.Rectangle, mode accessMode) (Layout, error) {
	l, ok := w.bitmaps[name]
	if s := w.surfaces[name]; s != nil && s.hasDC {
		l, ok = s.Layout, true
	}
	if !ok {
		return l, fmt.Errorf("%q is neither a bitmap nor a surface with an acquired DC", name)
	}
	if mode == writeAccess && (step.Kind == FillRect || step.Kind == BitBlt) {
		step.IsClipped = isClipped(r, l)
	}
	if step.IsClipped {
		return l, w.threads.useObject("surface", name, readAccess)
	}
	return l, cmp.Or(checkBounds(r, l), w.threads.useObject("surface", name, readAccess), w.checkAccess(step, l.boundingExtent(r), mode))
}

func (w *state) applyGDI(step *Step) (err error) {
	if step.Kind == FillRect && step.Step != 0 {
		return fmt.Errorf("fill-rect has step %d; expected 0", step.Step)
	}
	mode := writeAccess
	if step.Kind == GetPixel {
		mode = readAccess
	}
	step.Target, err = w.checkDCAccess(step, step.Name, step.Rect, mode)
	return err
}

func (w *state) applyBitBlt(step *Step) (err error) {
	from := step.sourceRect()
	if err := w.applyGDI(step); err != nil {
		return err
	}
	if step.Sampled, err = w.checkDCAccess(step, step.Source, from, readAccess); err != nil {
		return err
	}
	if !step.IsClipped && step.Target.Pitch != step.Sampled.Pitch && step.Target.boundingExtent(step.Rect).overlaps(step.Sampled.boundingExtent(from)) {
		return fmt.Errorf("the source and destination overlap with pitches %d and %d; expected equal pitches", step.Sampled.Pitch, step.Target.Pitch)
	}
	return nil
}

func (w *state) applyText(step *Step) error {
	step.Rect = image.Rectangle{step.Origin, step.Origin.Add(image.Pt(GlyphSide*step.Count, GlyphSide))}
	if err := w.applyGDI(step); err != nil {
		return err
	}
	for _, e := range []extent{newExtent(step.From.Addr, step.Count), newExtent(step.Font, 256*GlyphSide)} {
		if e.overlaps(step.Target.boundingExtent(step.Rect)) {
			return fmt.Errorf("text rectangle %v overlaps the string or the font in buffer %q", step.Rect, e.buffer)
		}
		if err := w.checkAccess(step, e, readAccess); err != nil {
			return err
		}
	}
	return nil
}
