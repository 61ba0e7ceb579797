package fuzz

import (
	"image"
	"slices"

	"github.com/lazysync/lazysync/oracle"
	"github.com/lazysync/lazysync/script"
)

// makeAccessible locks each inaccessible surface in buffer, and unlocks a random subset immediately.
func (g *generator) makeAccessible(buffer string) {
	for _, s := range g.Surfaces() {
		if s.Buffer != buffer || s.Readable && (s.Locked || g.hasKeptPointers) {
			continue
		}
		if s.Locked {
			g.addOp(script.Op{Kind: script.Unlock, Name: s.Name})
		}
		if g.addOp(script.Op{Kind: script.Lock, Name: s.Name, Rect: s.Bounds()}) && g.hasKeptPointers && g.isOneIn(3) {
			g.addOp(script.Op{Kind: script.Unlock, Name: s.Name})
		}
	}
}

// getPlainBuffer returns a heap or sparse buffer that spans three pages, allocated on first use.
func (g *generator) getPlainBuffer() buffer {
	memory := pickRandom(g, script.MemoryHeap, script.MemorySparse)
	if i := slices.IndexFunc(g.buffers, func(b buffer) bool { return b.memory == memory }); i >= 0 {
		return g.buffers[i]
	}
	return g.allocBuffer(memory, 2*script.PageSize+300)
}

// pickRange returns the start of an accessible range of the given size that starts at, ends at or crosses a boundary.
func (g *generator) pickRange(bytes int) script.Addr {
	var boundary script.Addr
	if s, ok := g.pickSurface(); ok && !g.isOneIn(5) {
		interiorAddress := s.Add(g.IntN(s.Bytes()))
		granule := script.Addr{Buffer: s.Buffer, Offset: interiorAddress.Offset &^ 255}
		boundary = pickRandom(g, s.Addr, s.Add(s.Bytes()), interiorAddress, granule, s.Pixel(s.Width, g.IntN(s.Height)))
		if len(g.recentBoundaries) > 0 && g.isOneIn(3) {
			boundary = pickRandom(g, g.recentBoundaries[max(0, len(g.recentBoundaries)-6):]...)
		}
	} else {
		boundary = script.Addr{Buffer: g.getPlainBuffer().name, Offset: script.PageSize * g.IntN(3)}
	}
	boundary.Offset = max(0, min(boundary.Offset-pickRandom(g, 0, 1, bytes-1, bytes, g.IntN(bytes+1)), g.getBufferSize(boundary.Buffer)-bytes))
	g.makeAccessible(boundary.Buffer)
	return boundary
}

func (g *generator) pickCount() int {
	return pickRandom(g, 1, 1, 2, g.boundaryBiasedInt(12), g.boundaryBiasedInt(150))
}

func (g *generator) pickOperand(count int, sizes ...int) script.Operand {
	size := pickRandom(g, sizes...)
	stride := size
	if count < 13 {
		stride = pickRandom(g, size, size, 0, size+1, 256, 2+g.IntN(400))
	}
	return g.pickRange((count-1)*stride+size).Every(size, stride)
}

func (g *generator) pickPath() script.Path {
	if g.hasX86Tiers && g.isOneIn(2) {
		return pickRandom(g, script.Paths...)
	}
	return script.PathDirect
}

func (g *generator) addRead() {
	count := g.pickCount()
	g.addOp(script.Op{Kind: script.Read, From: g.pickOperand(count, 1, 2, 4), Count: count, Path: g.pickPath()})
}

func (g *generator) addWrite() {
	count := g.pickCount()
	g.addOp(script.Op{Kind: script.Write, To: g.pickOperand(count, 1, 2, 4), Count: count, Value: g.Uint32(), Step: 0x01030507, Path: g.pickPath()})
}

func (g *generator) addTransfer(kind script.Kind, bytes int, path script.Path) {
	g.addOp(script.Op{Kind: kind, To: script.Operand{Addr: g.pickRange(bytes)}, From: script.Operand{Addr: g.pickRange(bytes)}, Count: bytes, Path: path})
}

func (g *generator) addBulkAccess() {
	count, size := g.pickCount(), pickRandom(g, 1, 2, 4)
	switch s, ok := g.pickSurface(); {
	case g.isOneIn(2):
		g.addTransfer(script.Copy, count*size, g.pickPath())
	case ok && g.isOneIn(3): // a fill of the entire surface, for which a runtime may discard pending GPU writes
		g.makeAccessible(s.Buffer)
		g.addOp(script.Op{Kind: script.Fill, To: s.Packed(2), Count: max(1, s.Bytes()/2-g.IntN(2)), Value: g.Uint32()})
	default:
		g.addOp(script.Op{Kind: script.Fill, To: g.pickRange(count * size).Packed(size), Count: count, Value: g.Uint32(), Path: g.pickPath()})
	}
}

func (g *generator) addHostCopy() {
	g.addTransfer(script.HostCopy, pickRandom(g, 0, g.pickCount(), 4*g.pickCount()), script.PathDirect)
}

// addConvert loads existing bytes, which are almost always finite as a float or a double. An 80-bit operand is stored first.
func (g *generator) addConvert() {
	count := pickRandom(g, 1, 1, g.boundaryBiasedInt(5))
	from := g.pickOperand(count, 4, 8, 8, 10)
	if from.Size == 10 {
		from.Stride = 10
		if !g.addOp(script.Op{Kind: script.Store, To: script.Operand{Addr: from.Addr}, Count: 10 * count, Data: oracle.AppendFloat(nil, g.NormFloat64(), 10)}) {
			return
		}
	}
	g.addOp(script.Op{Kind: script.Convert, To: g.pickOperand(count, 4, 8, 10), From: from, Count: count, Path: g.pickPath()})
}

func (g *generator) addReadFailing() {
	if s, ok := g.pickSurface(); ok {
		g.drawRect(s, s.Bounds())
		g.addOp(script.Op{Kind: script.ReadFailing, Name: s.Name, From: s.Pixel(g.IntN(s.Width), g.IntN(s.Height)).Packed(2), Count: 1, Path: g.pickPath()})
	}
}

// pickDC returns a surface with an acquired DC or a bitmap, and makes the pixels accessible.
func (g *generator) pickDC() (script.NamedLayout, bool) {
	if g.isOneIn(8) {
		g.addOp(script.Op{Kind: script.Bitmap, Name: g.newName("b"), Layout: g.pickLayout()})
	}
	surfacesAndBitmaps := append(g.Surfaces(), g.Bitmaps()...)
	if len(surfacesAndBitmaps) == 0 {
		return script.NamedLayout{}, false
	}
	s := pickRandom(g, surfacesAndBitmaps...)
	if !s.HasDC {
		g.addOp(script.Op{Kind: script.GetDC, Name: s.Name})
	}
	g.makeAccessible(s.Buffer)
	return s.NamedLayout, true
}

func (g *generator) addGDIOp() {
	dc, ok := g.pickDC()
	if !ok {
		return
	}
	op := script.Op{Kind: pickRandom(g, script.GetPixel, script.SetPixel, script.FillRect, script.BitBlt, script.Text), Name: dc.Name}
	switch op.Kind {
	case script.BitBlt:
		source, _ := g.pickDC()
		op.Source = source.Name
		op.Rect, op.Origin = g.pickCopyRects(dc.Layout, source.Layout)
	case script.Text:
		if dc.Width < script.GlyphSide || dc.Height < script.GlyphSide {
			return
		}
		op.Count, op.Value = g.boundaryBiasedInt(min(3, dc.Width/script.GlyphSide)), g.Uint32N(1<<16)
		op.Origin = g.positionRect(dc.Layout, image.Pt(op.Count*script.GlyphSide, script.GlyphSide)).Min
		op.From.Addr, op.Font = g.pickRange(op.Count), script.Addr{Buffer: g.getPlainBuffer().name, Offset: 3000}
	default:
		op.Rect = g.positionRect(dc.Layout, image.Pt(g.boundaryBiasedInt(dc.Width), g.boundaryBiasedInt(min(dc.Height, 3))))
		if op.Kind != script.GetPixel {
			op.Value = g.Uint32N(1 << 16)
		}
		if op.Kind == script.SetPixel {
			op.Step = 0x123
		}
	}
	if (op.Kind == script.FillRect || op.Kind == script.BitBlt) && g.isOneIn(8) {
		op.Rect.Max.X = op.Rect.Min.X
	}
	g.addOp(op)
}
