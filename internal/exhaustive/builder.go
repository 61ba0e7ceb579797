package exhaustive

import (
	"image"

	"github.com/lazysync/lazysync/script"
)

// Every script has two surfaces of this size, a screen into which they are sampled, and a heap buffer.
const (
	width, height = 16, 8
	// outputBytes is the room for each operation's output.
	outputBytes = 256
	// margin is the number of bytes on each side of a surface that operations may access.
	margin = 16

	arenaSeed = 1

	arena, screen, heap = "arena", "screen", "heap"
	// The heap buffer starts with a font, which is also the source of copies. Each operation's output follows.
	fontBytes = 256 * script.GlyphSide
)

var (
	surfaceNames = [2]string{"a", "b"}
	bounds       = image.Rect(0, 0, width, height)
)

// A location is the offset and the pitch of a surface in the arena.
type location struct{ offset, pitch int }

func (l location) countBytes() int { return (height-1)*l.pitch + 2*width }

// A placement has the location of each surface.
type placement struct {
	name      string
	locations [2]location
}

var placements = func() (list []placement) {
	for i, a := range []location{{script.PageSize, 2 * width}, {script.PageSize + 68, 2*width + 4}} {
		suffix := []string{", on a page boundary", ", off it and with row padding"}[i]
		add := func(name string, distance, pitch int) {
			list = append(list, placement{name + suffix, [2]location{a, {a.offset + distance, pitch}}})
		}
		add("apart", script.PageSize, a.pitch)
		add("adjacent", a.countBytes(), a.pitch)
		add("aliased at an offset", 2*a.pitch+8, a.pitch)
		add("aliased exactly", 0, a.pitch)
		add("aliased with two pitches", 0, a.pitch+4)
	}
	return list
}()

// An accessMode is the way in which the CPU can currently access a surface.
type accessMode int

const (
	closed accessMode = iota
	locked
	withDC
)

// A residency says which copy of a surface's pixels is the newer one.
type residency int

const (
	neverUploaded residency = iota
	coherent
	partlyPending
	whollyPending
	staleByLock
	staleByDC
)

// A modelState is what a lazy runtime must remember of the operations so far.
type modelState struct {
	residencies        [2]residency
	isFlipped, hasAged bool
}

// A builder appends the script operations of a sequence. It adds the Locks, DCs and Unlocks that each one needs, and
// leaves a surface open until another needs it closed, so that successive accesses share a Lock.
type builder struct {
	modelState
	ops       []script.Op
	locations [2]location
	modes     [2]accessMode
	// position is the index of the current operation in the sequence. Each position has its own pixels and values.
	position, depth int
	// writeCount is the number of writes to a surface, by the CPU or the GPU.
	writeCount int
	thread     int
	isFailing  bool
	usesOutput bool
}

// newBuilder starts a script in which surface a has been a texture, and b is unused. By symmetry, that covers the reverse.
func newBuilder(p placement, depth int) *builder {
	b := &builder{locations: p.locations, depth: depth, ops: make([]script.Op, 0, 48)}
	screenLayout := script.Layout{Addr: script.Addr{Buffer: screen}, Width: width, Height: (2 + depth) * height, Pitch: 2 * width}
	b.add(script.Op{Kind: script.Alloc, Name: arena, Count: p.locations[1].offset + p.locations[1].countBytes() + margin, Value: arenaSeed})
	b.add(script.Op{Kind: script.Alloc, Name: screen, Count: screenLayout.Bytes(), Value: 2})
	b.add(script.Op{Kind: script.Alloc, Name: heap, Memory: script.MemoryHeap, Count: fontBytes + depth*outputBytes, Value: 3})
	b.add(script.Op{Kind: script.Create, Name: screen, Layout: screenLayout})
	for s := range surfaceNames {
		b.add(script.Op{Kind: script.Create, Name: surfaceNames[s], Layout: b.getLayout(s)})
	}
	b.sampleSurface(0, 0)
	b.add(script.Op{Kind: script.Present, Name: screen})
	return b
}

func (b *builder) add(op script.Op) {
	op.Thread = b.thread
	b.ops = append(b.ops, op)
}

// addMain appends the operation that a sequence's element is about.
func (b *builder) addMain(op script.Op) {
	op.Failing = b.isFailing
	b.add(op)
}

func (b *builder) getLayout(s int) script.Layout {
	return script.Layout{Addr: script.Addr{Buffer: arena, Offset: b.locations[s].offset}, Width: width, Height: height, Pitch: b.locations[s].pitch}
}

// getInitialPixel returns the value with which the arena's allocation fills a pixel of surface s.
func (b *builder) getInitialPixel(s, x, y int) uint32 {
	noise, index := script.Noise(), arenaSeed+script.CanaryBytes+b.getLayout(s).Pixel(x, y).Offset
	return uint32(noise[index%len(noise)]) | uint32(noise[(index+1)%len(noise)])<<8
}

func (b *builder) getValue() uint32 { return uint32(0x2F1B*(1+b.position)) & 0xFFFF }

// getRect returns a rectangle that partly overlaps those of the other positions.
func (b *builder) getRect() image.Rectangle {
	return image.Rect(2, 1, 10, 4).Add(image.Pt(b.position, b.position))
}

// getOutput returns the heap address to which this position may copy a surface.
func (b *builder) getOutput() script.Addr {
	b.usesOutput = true
	return script.Addr{Buffer: heap, Offset: fontBytes + b.position*outputBytes}
}

func (b *builder) getInput() script.Addr { return script.Addr{Buffer: heap, Offset: 64 * b.position} }

func (b *builder) setMode(s int, mode accessMode) {
	if b.modes[s] == mode {
		return
	}
	if kind := [...]script.Kind{locked: script.Unlock, withDC: script.ReleaseDC}[b.modes[s]]; kind != "" {
		b.add(script.Op{Kind: kind, Name: surfaceNames[s]})
	}
	switch b.modes[s] = mode; mode {
	case locked:
		b.add(script.Op{Kind: script.Lock, Name: surfaceNames[s], Rect: bounds})
	case withDC:
		b.add(script.Op{Kind: script.GetDC, Name: surfaceNames[s]})
	}
}

func (b *builder) closeSurfaces() {
	b.setMode(0, closed)
	b.setMode(1, closed)
}

// overlaps reports whether surface s has any of the byteCount bytes from start.
func (b *builder) overlaps(s int, start script.Addr, byteCount int) bool {
	l := b.locations[s]
	return start.Offset < l.offset+l.countBytes() && l.offset < start.Offset+byteCount
}

// openRange opens surface s in mode, and locks the other if it is closed and has any of the byteCount bytes from start.
func (b *builder) openRange(s int, mode accessMode, start script.Addr, byteCount int) {
	if b.setMode(s, mode); b.modes[1-s] == closed && b.overlaps(1-s, start, byteCount) {
		b.setMode(1-s, locked)
	}
}

// prepareRead opens a range for the CPU, which then reads it.
func (b *builder) prepareRead(s int, mode accessMode, start script.Addr, byteCount int) {
	b.openRange(s, mode, start, byteCount)
	if r := &b.residencies[s]; b.overlaps(s, start, byteCount) && (*r == partlyPending || *r == whollyPending) {
		*r = coherent
	}
}

// prepareWrite opens a range for the CPU, which then writes it.
func (b *builder) prepareWrite(s int, mode accessMode, start script.Addr, byteCount int) {
	if b.openRange(s, mode, start, byteCount); b.overlaps(s, start, byteCount) {
		b.recordWrite(s, [...]residency{locked: staleByLock, withDC: staleByDC}[mode])
	}
}

func (b *builder) recordWrite(s int, r residency) {
	b.residencies[s] = r
	b.writeCount++
}

// prepareGPURead closes both surfaces for the GPU, which then reads surface s.
func (b *builder) prepareGPURead(s int) {
	b.closeSurfaces()
	if r := &b.residencies[s]; *r != partlyPending && *r != whollyPending {
		*r = coherent
	}
}

// sampleSurface draws surface s into the screen's band with the given index.
func (b *builder) sampleSurface(s, band int) {
	b.prepareGPURead(s)
	b.addMain(script.Op{Kind: script.Draw, Name: screen, Source: surfaceNames[s], Rect: bounds.Add(image.Pt(0, band*height)), Value: b.getValue()})
}

func (b *builder) readWithMargins(s int) {
	start, byteCount := b.getLayout(s).Add(-margin), b.locations[s].countBytes()+2*margin
	b.openRange(s, locked, start, byteCount)
	b.add(script.Op{Kind: script.Read, From: start.Packed(4), Count: byteCount / 4})
}

// finish reads every result, by the GPU and by the CPU. It then frees everything, and returns the index of the first operation that does so.
func (b *builder) finish() (teardownIndex int) {
	for s, mode := range b.modes {
		if mode == locked { // a runtime may arm its barrier anew at the next Lock
			b.readWithMargins(s)
		}
	}
	b.sampleSurface(0, 0)
	b.sampleSurface(1, 1)
	b.add(script.Op{Kind: script.Present, Name: screen})
	b.readWithMargins(0)
	b.readWithMargins(1)
	if b.closeSurfaces(); b.usesOutput {
		b.add(script.Op{Kind: script.Read, From: script.Addr{Buffer: heap, Offset: fontBytes}.Packed(4), Count: b.depth * outputBytes / 4})
	}
	teardownIndex = len(b.ops)
	for _, name := range []string{surfaceNames[0], surfaceNames[1], screen} {
		b.add(script.Op{Kind: script.Release, Name: name})
	}
	for _, name := range []string{arena, screen, heap} {
		b.add(script.Op{Kind: script.Free, Name: name})
	}
	return teardownIndex
}

// reuseMemory frees a surface with a copy of surface s pending, and then reads a smaller buffer that may have its memory.
func (b *builder) reuseMemory(s int) {
	const name = "temporary"
	l := script.Layout{Addr: script.Addr{Buffer: name}, Width: width, Height: height, Pitch: 2 * width}
	b.prepareGPURead(s)
	b.add(script.Op{Kind: script.Alloc, Name: name, Count: 2 * script.PageSize})
	b.add(script.Op{Kind: script.Create, Name: name, Layout: l})
	b.add(script.Op{Kind: script.Draw, Name: name, Source: surfaceNames[s], Rect: bounds, Value: b.getValue()})
	b.add(script.Op{Kind: script.Release, Name: name})
	b.add(script.Op{Kind: script.Free, Name: name})
	b.add(script.Op{Kind: script.Alloc, Name: name, Count: l.Bytes(), Value: b.getValue()})
	b.add(script.Op{Kind: script.Read, From: l.Packed(4), Count: l.Bytes() / 4})
	b.add(script.Op{Kind: script.Free, Name: name})
}
