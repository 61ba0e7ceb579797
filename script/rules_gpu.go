package script

import (
	"cmp"
	"fmt"
	"image"
)

// checkGPUAccess validates a GPU access to the surface name, and returns the surface's layout.
func (w *state) checkGPUAccess(step *Step, name string, mode accessMode) (Layout, error) {
	s, err := w.useSurface(name, mode)
	if err != nil {
		return Layout{}, err
	}
	if s.locked {
		return Layout{}, newLockedError(s)
	}
	step.MayRefuse = step.MayRefuse || s.hasDC
	if mode == writeAccess {
		s.accessibleRect, s.gpuWritten = image.Rectangle{}, true
	}
	return s.Layout, w.threads.useBytes(s.extent(), mode)
}

func (w *state) applyDraw(step *Step) (err error) {
	if step.Source == step.Name {
		return fmt.Errorf("surface %q is both the target and the texture", step.Name)
	}
	if step.Source != "" {
		if step.Sampled, err = w.checkGPUAccess(step, step.Source, readAccess); err != nil {
			return err
		}
	}
	if step.Target, err = w.checkGPUAccess(step, step.Name, writeAccess); err != nil {
		return err
	}
	if step.IsClipped = isClipped(step.Rect, step.Target); step.IsClipped {
		return nil
	}
	return checkBounds(step.Rect, step.Target)
}

// isClipped reports whether r is a well-formed rectangle with no pixel of l.
func isClipped(r image.Rectangle, l Layout) bool {
	return r == r.Canon() && min(r.Min.X, r.Min.Y) >= 0 && max(r.Max.X, r.Max.Y) <= 2*MaxSide && !r.Overlaps(l.Bounds())
}

func (w *state) applyPresent(step *Step) (err error) {
	if step.Count < 0 || step.Count > MaxPresents {
		return fmt.Errorf("present count is %d; expected 0 to %d", step.Count, MaxPresents)
	}
	step.Target, err = w.checkGPUAccess(step, step.Name, readAccess)
	return cmp.Or(err, w.threads.useObject("resource", "display", writeAccess))
}

func checkBounds(r image.Rectangle, l Layout) error {
	if r.Empty() || !r.In(l.Bounds()) {
		return fmt.Errorf("rectangle is %v; expected a non-empty rectangle inside %v", r, l.Bounds())
	}
	return nil
}

// sourceRect returns the rectangle that a Blt or BitBlt copies from.
func (op Op) sourceRect() image.Rectangle {
	return image.Rectangle{op.Origin, op.Origin.Add(op.Rect.Size().Div(max(op.Scale, 1)))}
}

func (w *state) applyBlt(step *Step) (err error) {
	if step.Sampled, err = w.checkGPUAccess(step, step.Source, readAccess); err != nil {
		return err
	}
	if step.Target, err = w.checkGPUAccess(step, step.Name, writeAccess); err != nil {
		return err
	}
	return cmp.Or(checkBounds(step.Rect, step.Target), checkBounds(step.sourceRect(), step.Sampled))
}

func (w *state) applyColorFill(step *Step) (err error) {
	step.Target, err = w.checkGPUAccess(step, step.Name, writeAccess)
	return cmp.Or(err, checkBounds(step.Rect, step.Target))
}

// applyDisjointBlt validates a KeyedBlt or StretchBlt, whose result is undefined if its surfaces share memory.
func (w *state) applyDisjointBlt(step *Step) error {
	if step.Kind == StretchBlt && (step.Scale < 2 || step.Rect.Dx()%step.Scale != 0 || step.Rect.Dy()%step.Scale != 0) {
		return fmt.Errorf("scale is %d; expected at least 2, and a divisor of both sides of %v", step.Scale, step.Rect)
	}
	if err := w.applyBlt(step); err != nil {
		return err
	}
	if step.Target.Overlaps(step.Sampled) {
		return errOverlap
	}
	return nil
}

func (w *state) applyExpect(step *Step) error {
	if step.Name != ExpectReadbacks && step.Name != ExpectUploads || step.Count < 0 {
		return fmt.Errorf("expect has the name %q and count %d; expected %s or %s, and a count of at least 0", step.Name, step.Count, ExpectReadbacks, ExpectUploads)
	}
	return nil
}

func (w *state) applyFlip(step *Step, front *surface) error {
	back, err := w.useSurface(step.Source, writeAccess)
	switch {
	case err != nil:
		return err
	case front == back || front.Bounds() != back.Bounds():
		return fmt.Errorf("cannot flip %q (%v) with %q (%v); expected distinct surfaces of equal size", front.name, front.Bounds(), back.name, back.Bounds())
	case front.hasDC || back.hasDC:
		return fmt.Errorf("surface %q or %q has an acquired DC", front.name, back.name)
	}
	if step.Sampled = back.Layout; front.locked || back.locked {
		step.Refusal = RefusedSurfaceBusy
		return nil
	}
	// All other surface state belongs to the memory, so only the names and reference counts are swapped.
	front.name, back.name = back.name, front.name
	front.refCount, back.refCount = back.refCount, front.refCount
	w.surfaces[front.name], w.surfaces[back.name] = front, back
	return cmp.Or(w.threads.useBytes(front.extent(), readAccess), w.threads.useBytes(back.extent(), readAccess))
}
