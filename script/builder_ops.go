package script

import "image"

// Alloc adds a buffer filled with [Noise], and returns the buffer's start address.
func (b *Builder) Alloc(name string, memory Memory, bytes int) Addr {
	b.Do(Op{Kind: Alloc, Name: name, Memory: memory, Count: bytes, Value: b.Seed()})
	return Addr{Buffer: name}
}

// Backing adds a DIB buffer for an image of the given size, with the minimum pitch.
func (b *Builder) Backing(name string, size image.Point) Layout {
	pitch := (2*size.X + 3) &^ 3
	return Layout{b.Alloc(name, MemoryDIB, pitch*size.Y), size.X, size.Y, pitch}
}

// Create adds a surface over the existing memory of l, and returns name.
func (b *Builder) Create(name string, l Layout) string {
	b.Do(Op{Kind: Create, Name: name, Layout: l})
	return name
}

// Surface adds a buffer and a surface over that buffer, both called name, and returns name.
func (b *Builder) Surface(name string, size image.Point) string {
	return b.Create(name, b.Backing(name, size))
}

// Call adds an operation that takes only a name, such as Present, Release or Signal.
func (b *Builder) Call(kind Kind, name string) { b.Do(Op{Kind: kind, Name: name}) }

// Draw adds a GPU draw that fills surface with a new pattern.
func (b *Builder) Draw(surface string) { b.DrawRect(surface, b.Bounds(surface), "") }

// DrawRect adds a GPU draw that fills r with a new pattern or, if texture is not "", with the tinted texture.
func (b *Builder) DrawRect(surface string, r image.Rectangle, texture string) {
	b.Do(Op{Kind: Draw, Name: surface, Rect: r, Source: texture, Value: b.Seed()})
}

// Blt adds a GPU copy to the rectangle r of surface, from the point from of source. source may equal surface.
func (b *Builder) Blt(surface string, r image.Rectangle, source string, from image.Point) {
	b.Do(Op{Kind: Blt, Name: surface, Rect: r, Source: source, Origin: from})
}

// Flip exchanges two surfaces' memory.
func (b *Builder) Flip(front, back string) { b.Do(Op{Kind: Flip, Name: front, Source: back}) }

// Present adds a presentation of surface.
func (b *Builder) Present(surface string) { b.Call(Present, surface) }

// Locked runs body, which may be nil, under a Lock of the whole surface.
func (b *Builder) Locked(surface string, body func()) {
	b.Do(Op{Kind: Lock, Name: surface, Rect: b.Bounds(surface)})
	if body != nil {
		body()
	}
	b.Call(Unlock, surface)
}

// WithDC runs body between a GetDC and a ReleaseDC of surface.
func (b *Builder) WithDC(surface string, body func()) {
	b.Call(GetDC, surface)
	body()
	b.Call(ReleaseDC, surface)
}

// Pixels returns the consecutive 16-bit pixels of surface that start at (x, y).
func (b *Builder) Pixels(surface string, x, y int) Operand {
	return b.Layout(surface).Pixel(x, y).Packed(2)
}

// Read loads count elements.
func (b *Builder) Read(from Operand, count int) {
	b.Do(Op{Kind: Read, From: from, Count: count, Path: b.path})
}

// Write stores count new values.
func (b *Builder) Write(to Operand, count int) {
	b.Do(Op{Kind: Write, To: to, Count: count, Value: b.Seed(), Step: 0x01030507, Path: b.path})
}

// Fill stores one new value count times.
func (b *Builder) Fill(to Operand, count int) {
	b.Do(Op{Kind: Fill, To: to, Count: count, Value: b.Seed(), Path: b.path})
}

// Copy adds a bulk copy of the given number of bytes.
func (b *Builder) Copy(to, from Addr, bytes int) {
	b.Do(Op{Kind: Copy, To: Operand{Addr: to}, From: Operand{Addr: from}, Count: bytes, Path: b.path})
}

// HostCopy adds a copy that the host performs, as in file I/O.
func (b *Builder) HostCopy(to, from Addr, bytes int) {
	b.Do(Op{Kind: HostCopy, To: Operand{Addr: to}, From: Operand{Addr: from}, Count: bytes})
}

// Convert moves count floats through the x87 stack.
func (b *Builder) Convert(to, from Operand, count int) {
	b.Do(Op{Kind: Convert, To: to, From: from, Count: count, Path: b.path})
}

// Store adds a harness write that fills the given number of bytes with repetitions of data.
func (b *Builder) Store(to Addr, bytes int, data []byte) {
	b.Do(Op{Kind: Store, To: Operand{Addr: to}, Count: bytes, Data: data})
}

// Spawn starts a helper thread, and returns its builder.
func (b *Builder) Spawn(thread int) *Builder {
	b.Do(Op{Kind: Spawn, Peer: thread})
	return b.On(thread)
}

// Join adds an Exit on the thread of helper, and a Join of that thread.
func (b *Builder) Join(helper *Builder) {
	helper.Do(Op{Kind: Exit})
	b.Do(Op{Kind: Join, Peer: helper.thread})
}

// Event adds an event, and returns its name.
func (b *Builder) Event(name string) string {
	b.Call(Event, name)
	return name
}

// Wake adds a Signal of event on b and a Wait on other, which orders the earlier operations of b before the
// later operations of other.
func (b *Builder) Wake(other *Builder, event string) {
	b.Call(Signal, event)
	other.Call(Wait, event)
}
