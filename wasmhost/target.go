package wasmhost

import (
	"image"

	"github.com/lazysync/lazysync/oracle"
)

// A target is a render target, and a snapshot of it at its last present. A present copies only what has changed,
// because a whole copy would be most of a frame's time, and would evict the runtime's data from the cache.
type target struct {
	oracle.Image
	snapshot oracle.Image
	// changes has the rectangles in which the snapshot may differ. If isStale is true, it may differ anywhere.
	changes     []image.Rectangle
	changedArea int
	isStale     bool
}

func (t *target) addChange(rectangle image.Rectangle) {
	t.changedArea += rectangle.Dx() * rectangle.Dy()
	if t.isStale = t.isStale || t.changedArea > t.Size.X*t.Size.Y/2; !t.isStale && !rectangle.Empty() {
		t.changes = append(t.changes, rectangle)
	}
}

// updateSnapshot requires a snapshot of the target's size.
func (t *target) updateSnapshot() {
	if t.isStale {
		copy(t.snapshot.Pixels, t.Pixels)
	} else {
		for _, rectangle := range t.changes {
			for y := rectangle.Min.Y; y < rectangle.Max.Y; y++ {
				offset := 2 * (y*t.Size.X + rectangle.Min.X)
				copy(t.snapshot.Pixels[offset:], t.Pixels[offset:][:2*rectangle.Dx()])
			}
		}
	}
	t.changes, t.changedArea, t.isStale = t.changes[:0], 0, false
}
