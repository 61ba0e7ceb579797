package fuzz

import (
	"image"
	"slices"

	"github.com/lazysync/lazysync/script"
)

func (g *generator) allocBuffer(memory script.Memory, bytes int) buffer {
	b := buffer{g.newName("m"), memory, bytes}
	g.addOp(script.Op{Kind: script.Alloc, Name: b.name, Memory: memory, Count: bytes, Value: g.Uint32N(4099)})
	g.buffers = append(g.buffers, b)
	return b
}

func (g *generator) pickSurface() (script.SurfaceState, bool) {
	allSurfaces := g.Surfaces()
	if len(allSurfaces) == 0 {
		return script.SurfaceState{}, false
	}
	return pickRandom(g, allSurfaces...), true
}

// pickLayout returns a small layout that overlaps another surface, follows one, or uses a new buffer. The
// offset is biased towards page and granule boundaries.
func (g *generator) pickLayout() script.Layout {
	l := script.Layout{Width: pickRandom(g, g.boundaryBiasedInt(9), 1+g.IntN(70), 64, 128, 129, 200), Height: pickRandom(g, g.boundaryBiasedInt(4), g.boundaryBiasedInt(24))}
	l.Pitch = (2*l.Width+3)&^3 + pickRandom(g, 0, 0, 4, 260)
	if other, ok := g.pickSurface(); ok && g.isOneIn(3) {
		l.Width, l.Height, l.Pitch = other.Width, other.Height, other.Pitch
	}
	if other, ok := g.pickSurface(); ok && g.isOneIn(2) {
		l.Addr = other.Add(pickRandom(g, 0, other.Bytes(), other.Bytes(), 2*g.IntN(other.Bytes()/2)))
		if l.Offset+l.Bytes() <= g.getBufferSize(l.Buffer) {
			return l
		}
	}
	offset := pickRandom(g, 0, 2, 254, 256, script.PageSize-2, script.PageSize, 2*g.IntN(300))
	b := g.allocBuffer(script.MemoryDIB, offset+l.Bytes()*pickRandom(g, 1, 2)+pickRandom(g, 0, 16, 600))
	l.Addr = script.Addr{Buffer: b.name, Offset: offset}
	return l
}

func (g *generator) getBufferSize(name string) int {
	if i := slices.IndexFunc(g.buffers, func(b buffer) bool { return b.name == name }); i >= 0 {
		return g.buffers[i].bytes
	}
	return 0
}

func (g *generator) addCreate() {
	g.addOp(script.Op{Kind: script.Create, Name: g.newName("s"), Layout: g.pickLayout()})
}

func (g *generator) pickRect(l script.Layout) image.Rectangle {
	if g.isOneIn(3) {
		return l.Bounds()
	}
	return g.positionRect(l, image.Pt(g.boundaryBiasedInt(l.Width), g.boundaryBiasedInt(l.Height)))
}

// positionRect returns a random rectangle of the given size inside l, and appends its ends to recentBoundaries.
func (g *generator) positionRect(l script.Layout, size image.Point) image.Rectangle {
	r := image.Rectangle{Max: size}.Add(image.Pt(g.boundaryBiasedInt(l.Width-size.X+1)-1, g.boundaryBiasedInt(l.Height-size.Y+1)-1))
	g.recentBoundaries = append(g.recentBoundaries, l.Pixel(r.Min.X, r.Min.Y), l.Pixel(r.Max.X, r.Max.Y-1))
	return r
}

// pickCopyRects returns a rectangle in to, and the origin of a rectangle of equal size in from.
func (g *generator) pickCopyRects(to, from script.Layout) (image.Rectangle, image.Point) {
	size := image.Pt(g.boundaryBiasedInt(min(to.Width, from.Width)), g.boundaryBiasedInt(min(to.Height, from.Height)))
	return g.positionRect(to, size), g.positionRect(from, size).Min
}

// prepareForGPU unlocks s, and releases the DC of s with probability 2/3.
func (g *generator) prepareForGPU(s script.SurfaceState) {
	if s.Locked {
		g.addOp(script.Op{Kind: script.Unlock, Name: s.Name})
	}
	if s.HasDC && !g.isOneIn(3) {
		g.addOp(script.Op{Kind: script.ReleaseDC, Name: s.Name})
	}
}

// pickSurfacePair returns two unlocked surfaces, which may be identical.
func (g *generator) pickSurfacePair() (a, b script.SurfaceState, ok bool) {
	if a, ok = g.pickSurface(); ok {
		g.prepareForGPU(a)
		b, _ = g.pickSurface()
		g.prepareForGPU(b)
	}
	return a, b, ok
}

func (g *generator) drawRect(s script.SurfaceState, r image.Rectangle) {
	g.prepareForGPU(s)
	g.addOp(script.Op{Kind: script.Draw, Name: s.Name, Rect: r, Value: g.Uint32N(1 << 16)})
}

func (g *generator) addDraw() {
	switch s, texture, ok := g.pickSurfacePair(); {
	case !ok:
		g.addCreate()
	case g.isOneIn(100): // 150 draws exceed the command buffer of a typical runtime
		for range 150 {
			g.drawRect(script.SurfaceState{NamedLayout: s.NamedLayout}, g.pickRect(s.Layout))
		}
	case g.isOneIn(20):
		r := g.pickRect(s.Layout)
		g.addOp(script.Op{Kind: script.Draw, Name: s.Name, Rect: pickRandom(g, image.Rectangle{r.Min, image.Pt(r.Min.X, r.Max.Y)}, r.Add(s.Bounds().Max))})
	case s.Name != texture.Name && g.isOneIn(2):
		g.addOp(script.Op{Kind: script.Draw, Name: s.Name, Source: texture.Name, Rect: g.pickRect(s.Layout), Value: g.Uint32N(1 << 16)})
	default:
		g.drawRect(script.SurfaceState{NamedLayout: s.NamedLayout}, g.pickRect(s.Layout))
	}
}

func (g *generator) addBlt() {
	if to, from, ok := g.pickSurfacePair(); ok {
		r, origin := g.pickCopyRects(to.Layout, from.Layout)
		g.addOp(script.Op{Kind: script.Blt, Name: to.Name, Rect: r, Source: from.Name, Origin: origin})
	}
}

// addSpecialBlt fills a part of one surface, and copies from it with that colour as the key, or with stretching.
func (g *generator) addSpecialBlt() {
	to, from, ok := g.pickSurfacePair()
	if !ok {
		return
	}
	r, origin := g.pickCopyRects(to.Layout, from.Layout)
	op := script.Op{Kind: script.KeyedBlt, Name: to.Name, Rect: r, Source: from.Name, Origin: origin, Value: g.Uint32N(1 << 16)}
	g.addOp(script.Op{Kind: script.ColorFill, Name: from.Name, Rect: g.pickRect(from.Layout), Value: op.Value})
	if scale := 2 + g.IntN(2); g.isOneIn(2) {
		op.Kind, op.Value, op.Scale, op.Rect.Max = script.StretchBlt, 0, scale, r.Min.Add(r.Size().Div(scale).Mul(scale))
	}
	g.addOp(op)
}

// addLockWithFlags makes the one access that the flags allow.
func (g *generator) addLockWithFlags() {
	s, ok := g.pickSurface()
	if !ok {
		return
	}
	g.prepareForGPU(s)
	lock := script.Op{Kind: script.Lock, Name: s.Name, Rect: g.pickRect(s.Layout), Flags: pickRandom(g, script.LockReadOnly, script.LockWriteOnly)}
	pixels := s.Pixel(lock.Rect.Min.X, lock.Rect.Min.Y).Packed(2)
	access := script.Op{Kind: script.Write, To: pixels, Count: lock.Rect.Dx(), Value: g.Uint32()}
	if lock.Flags == script.LockReadOnly {
		access = script.Op{Kind: script.Read, From: pixels, Count: access.Count}
	}
	if g.hasWrites && g.isOneIn(3) {
		lock.Rect, lock.Flags = s.Bounds(), script.LockDiscard
		access = script.Op{Kind: script.Write, To: s.Packed(2), Count: s.Bytes() / 2, Value: g.Uint32(), Step: 1}
	}
	// A discarding Lock cannot be unlocked without its write, so both are tried on a copy first.
	lock.Thread, access.Thread = g.thread, g.thread
	if trial := (script.Recorder{Ops: slices.Clone(g.Ops)}); trial.Add(lock) == nil && trial.Add(access) == nil && g.Add(lock) == nil {
		g.addOp(access)
		g.addOp(script.Op{Kind: script.Unlock, Name: s.Name})
	}
}

func (g *generator) addFlip() {
	if front, back, ok := g.pickSurfacePair(); ok && front.Name != back.Name && front.Bounds() == back.Bounds() {
		if g.isOneIn(2) {
			g.drawRect(script.SurfaceState{NamedLayout: back.NamedLayout}, g.pickRect(back.Layout))
		}
		if g.isOneIn(6) { // which makes the runtime refuse the Flip
			g.addOp(script.Op{Kind: script.Lock, Name: back.Name, Rect: back.Bounds()})
		}
		g.addOp(script.Op{Kind: script.Flip, Name: front.Name, Source: back.Name, Failing: g.hasFailures && g.isOneIn(2)})
	} else {
		g.addCreate()
	}
}

func (g *generator) addPresent() {
	if s, ok := g.pickSurface(); ok {
		g.prepareForGPU(s)
		op := script.Op{Kind: script.Present, Name: s.Name}
		if g.isOneIn(12) {
			op.Count = pickRandom(g, 2, 8, 64, 1024)
		}
		g.addOp(op)
	}
}

// addLock, addUnlock and toggleDC ignore the surface's state, so they also generate calls that Windows rejects.

func (g *generator) addLock() {
	if s, ok := g.pickSurface(); ok {
		r := g.pickRect(s.Layout)
		r = pickRandom(g, r, r, r, image.Rectangle{r.Min, r.Min}, image.Rectangle{r.Max, r.Min}, r.Add(image.Pt(1, 0)), r.Add(image.Pt(0, 1)))
		if g.addOp(script.Op{Kind: script.Lock, Name: s.Name, Rect: r}) && r.In(s.Bounds()) && !r.Empty() {
			g.addOp(script.Op{Kind: script.Write, To: s.Pixel(r.Min.X, r.Min.Y).Packed(2), Count: r.Dx(), Value: g.Uint32()})
		}
	}
}

func (g *generator) addUnlock() {
	if s, ok := g.pickSurface(); ok {
		g.addOp(script.Op{Kind: script.Unlock, Name: s.Name})
	}
}

func (g *generator) toggleDC() {
	if s, ok := g.pickSurface(); ok {
		g.addOp(script.Op{Kind: pickRandom(g, script.GetDC, script.ReleaseDC), Name: s.Name})
	}
}

func (g *generator) addLifetimeOp() {
	s, ok := g.pickSurface()
	if !ok {
		return
	}
	if !g.isOneIn(4) {
		g.makeAccessible(s.Buffer)
		s.Locked = true // makeAccessible may have locked s, and a redundant Unlock is harmless
	}
	g.prepareForGPU(s)
	switch g.IntN(6) {
	case 0:
		g.addOp(script.Op{Kind: script.AddRef, Name: s.Name})
		return
	case 1, 2:
		l := g.pickLayout()
		l.Pitch = pickRandom(g, l.Pitch, l.Pitch, l.Pitch, l.Pitch, l.Pitch, 0, l.Pitch+2)
		if !slices.ContainsFunc(g.Surfaces(), func(currentSurface script.SurfaceState) bool {
			return currentSurface.Name == s.Name && currentSurface.Locked
		}) {
			g.addOp(script.Op{Kind: script.SetDesc, Name: s.Name, Layout: l})
		}
	default:
		g.addOp(script.Op{Kind: script.Release, Name: s.Name})
	}
	if g.isOneIn(2) && g.addOp(script.Op{Kind: script.Free, Name: s.Buffer}) {
		g.buffers = slices.DeleteFunc(g.buffers, func(b buffer) bool { return b.name == s.Buffer })
		g.addCreate()
	}
}
