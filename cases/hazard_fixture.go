package cases

import (
	"image"
	"slices"

	"github.com/lazysync/lazysync/script"
)

// A hazardFixture has two small adjacent surfaces in one buffer, with a margin on each side, and a buffer that
// simulates a file.
type hazardFixture struct {
	fixture
	a, b script.Layout
	file script.Addr
	// pageAligned makes every surface start on a page boundary. Otherwise a and b are unaligned.
	pageAligned bool
}

// startAxis varies the alignment, because a runtime may defer only page-aligned surfaces or mishandle only unaligned ones.
var startAxis = script.Axis{Key: "start", Values: []string{"on-page", "off-page"}}

// The surfaces of a hazardFixture.
const (
	surfaceA = "a"
	surfaceB = "b"
)

const hazardHeight = 48

func newHazardFixture(b *script.Builder) hazardFixture {
	r := hazardFixture{fixture: fixture{b}, pageAligned: b.Param(startAxis.Key) == "on-page"}
	width, margin := r.selectByAlignment(128, 100), r.selectByAlignment(script.PageSize, 1030) // 128 by 48 pixels fill three pages
	bytes := 2 * width * hazardHeight
	r.a = script.Layout{Addr: b.Alloc("arena", script.MemoryDIB, 2*bytes+2*margin).Add(margin), Width: width, Height: hazardHeight, Pitch: 2 * width}
	r.file = b.Alloc("file", script.MemoryHeap, 2*bytes)
	r.b = r.a
	r.b.Addr = r.a.Add(bytes)
	b.Create(surfaceA, r.a)
	b.Create(surfaceB, r.b)
	return r
}

// selectByAlignment returns alignedValue if r.pageAligned is set, and otherwise unalignedValue.
func (r hazardFixture) selectByAlignment(alignedValue, unalignedValue int) int {
	if r.pageAligned {
		return alignedValue
	}
	return unalignedValue
}

// Two disjoint rectangles on different pages of a hazardFixture surface.
var (
	upperRect = image.Rect(5, 3, 45, 9)
	lowerRect = image.Rect(50, 36, 97, 47)
)

// A hazardForm is one scenario of a hazard case.
type hazardForm struct {
	name string
	// Expected readbacks per frame, by policy. exclusiveReadbacks defaults to lazyReadbacks.
	eagerReadbacks, lazyReadbacks, exclusiveReadbacks int
	writesOnly                                        bool
	setup                                             func(hazardFixture)
	frame                                             func(hazardFixture)
}

// newHazardCase returns a case with a variant for each form and start. Every frame ends by presenting both surfaces.
func newHazardCase(name, doc, oracle string, forms ...hazardForm) script.Case {
	axis := script.Axis{Key: "form"}
	for _, f := range forms {
		axis.Values = append(axis.Values, f.name)
	}
	return script.Case{Name: "hazard-" + name, Doc: doc, Oracle: oracle, Axes: []script.Axis{axis, startAxis}, Build: func(b *script.Builder) {
		f, r := forms[slices.Index(axis.Values, b.Param(axis.Key))], newHazardFixture(b)
		if f.setup != nil {
			f.setup(r)
		}
		r.repeatFrame(script.Budget{Eager: f.eagerReadbacks, Lazy: f.lazyReadbacks, Exclusive: max(f.lazyReadbacks, f.exclusiveReadbacks), WritesOnly: f.writesOnly}, func() {
			f.frame(r)
			r.Present(surfaceB)
			r.Present(surfaceA)
		})
	}}
}

// drawAndLock draws surface a, and runs body under a Lock of a.
func (r hazardFixture) drawAndLock(body func()) {
	r.Draw(surfaceA)
	r.Locked(surfaceA, body)
}

// drawAndLockBoth draws a and b, and runs body under both Locks.
func (r hazardFixture) drawAndLockBoth(body func()) {
	r.Draw(surfaceB)
	r.drawAndLock(func() { r.Locked(surfaceB, body) })
}

func (r hazardFixture) readFirstRow(rect image.Rectangle) {
	r.Read(r.Pixels(surfaceA, rect.Min.X, rect.Min.Y), rect.Dx())
}

func (r hazardFixture) writeFirstRow(surface string, rect image.Rectangle) {
	r.Write(r.Pixels(surface, rect.Min.X, rect.Min.Y), rect.Dx())
}

// readLocked locks surface, reads one column, and unlocks.
func (r hazardFixture) readLocked(surface string) {
	r.Locked(surface, func() { r.readColumn(r.Layout(surface)) })
}
