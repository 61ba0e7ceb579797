// Package cases defines every built-in workload as a script, with one file per family.
package cases

import (
	"image"

	"github.com/lazysync/lazysync/script"
)

// Families returns all built-in case families.
func Families() []script.Family {
	return []script.Family{UntouchedLocks, ThreadExclusion, SharedOwnership, GDI, WideAccess, Lifetime, ThreadHistory, Hazards, Conformance}
}

// The surfaces of the common frame fixture.
const (
	target           = "target"
	secondTarget     = "second" // another render target
	wallTexture      = "wall"   // two textures
	floorTexture     = "floor"
	unrelatedSurface = "unrelated"
)

// cycleFrames is the minimum cycle length at which stale pixels from the previous frame cause a mismatch.
const cycleFrames = 2

// A fixture is a builder with the common surfaces.
type fixture struct{ *script.Builder }

func newFixture(b *script.Builder) fixture {
	b.Surface(target, b.Size)
	b.Surface(secondTarget, b.Size)
	b.Surface(wallTexture, image.Pt(256, 256))
	b.Surface(floorTexture, image.Pt(256, 256))
	b.Surface(unrelatedSurface, image.Pt(64, 64))
	return fixture{b}
}

// repeatFrame adds a cycle of frames built by body, each with the expected counts readbacks.
func (f fixture) repeatFrame(readbacks script.Budget, body func()) {
	f.Cycle(cycleFrames, func() {
		f.Expect(readbacks)
		body()
	})
}

// Expected counts of a frame with one Lock, under which the CPU accesses the surface or only writes the surface.
var (
	oneReadback           = script.Budget{Eager: 1, Lazy: 1, Exclusive: 1}
	oneReadbackWritesOnly = script.Budget{Eager: 1, Lazy: 1, Exclusive: 1, WritesOnly: true}
)

// hudRect returns the opaque region that the CPU writes: 320x16 pixels, or fewer on a small target.
func (f fixture) hudRect() image.Rectangle {
	return image.Rect(0, 0, min(320, f.Size.X*2/3), min(16, f.Size.Y/4))
}

// scatteredPoints returns four pixels outside the HUD, including the target's last pixel.
func (f fixture) scatteredPoints() []image.Point {
	return []image.Point{f.Size.Div(2), {f.Size.X - 1, f.Size.Y / 3}, {0, f.Size.Y * 3 / 4}, f.Size.Sub(image.Pt(1, 1))}
}

// timeFirstAccess wraps body, the access that may block on the GPU, in a span.
func (f fixture) timeFirstAccess(body func()) { f.Timed("first-access", 0, body) }

// writeHUD writes the scattered pixels and the HUD, and reads nothing.
func (f fixture) writeHUD(surface string) {
	for i, p := range f.scatteredPoints() {
		write := func() { f.Write(f.Pixels(surface, p.X, p.Y), 1) }
		if i == 0 {
			f.timeFirstAccess(write)
		} else {
			write()
		}
	}
	for y := range f.hudRect().Dy() {
		f.writeHUDRow(surface, y)
	}
}

func (f fixture) writeHUDRow(surface string, y int) {
	f.Write(f.Pixels(surface, 0, y), f.hudRect().Dx())
}

// readPixel reads the center pixel of surface.
func (f fixture) readPixel(surface string) {
	center := f.Bounds(surface).Max.Div(2)
	f.Read(f.Pixels(surface, center.X, center.Y), 1)
}

// tileRect returns one cell of an 8x8 grid over the target.
func (f fixture) tileRect(column, row int) image.Rectangle {
	return image.Rectangle{Max: f.Size.Div(8)}.Add(image.Pt(column*f.Size.X/8, row*f.Size.Y/8))
}

// drawBackground draws three horizontal bands: behind the HUD, at the center and at the bottom. The GPU work
// is minimal so that synchronisation dominates the frame time.
func (f fixture) drawBackground(surface string) {
	for _, rows := range [][2]int{{0, f.hudRect().Dy() + 2}, {f.Size.Y/2 - 2, f.Size.Y/2 + 2}, {f.Size.Y - 2, f.Size.Y}} {
		f.DrawRect(surface, image.Rect(0, rows[0], f.Size.X, rows[1]), "")
	}
}

// addHUDFrame adds the common frame: two Locks without accesses, then one Lock that writes the HUD. Only the
// last Lock requires the pixels. drawScene adds further draws, and may be nil.
func (f fixture) addHUDFrame(drawScene func()) {
	f.drawBackground(target)
	if drawScene != nil {
		drawScene()
	}
	f.Locked(target, nil)
	f.DrawRect(target, f.tileRect(1, 0), wallTexture)
	f.Locked(target, nil)
	f.DrawRect(target, f.tileRect(4, 4), floorTexture)
	f.Locked(target, func() { f.writeHUD(target) })
	f.Present(target)
}

// Expected counts of the common frame with one guest thread, and with several.
var (
	hudReadbacks              = script.Budget{Eager: 3, Lazy: 1, Exclusive: 1, WritesOnly: true}
	hudReadbacksMultithreaded = script.Budget{Eager: 3, Lazy: 1, Exclusive: 3, WritesOnly: true}
)
