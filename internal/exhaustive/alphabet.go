package exhaustive

import (
	"image"
	"slices"

	"github.com/lazysync/lazysync/script"
)

// An operation is one element of a sequence. apply takes the index of the surface that it is about.
type operation struct {
	name  string
	apply func(b *builder, s int)
}

// An access is a way to read or write count bytes at an address.
type access struct {
	name              string
	newRead, newWrite func(b *builder, address script.Addr, byteCount int) script.Op
}

func newScalarAccess(path script.Path) access {
	return access{
		path.String(),
		func(_ *builder, from script.Addr, byteCount int) script.Op {
			return script.Op{Kind: script.Read, From: from.Packed(4), Count: byteCount / 4, Path: path}
		},
		func(b *builder, to script.Addr, byteCount int) script.Op {
			return script.Op{Kind: script.Write, To: to.Packed(4), Count: byteCount / 4, Value: b.getValue(), Step: 0x1030507, Path: path}
		},
	}
}

func newTransferAccess(name string, kind script.Kind, size int) access {
	newOp := func(to, from script.Addr, byteCount int) script.Op {
		return script.Op{Kind: kind, To: to.Packed(size), From: from.Packed(size), Count: byteCount / size}
	}
	return access{
		name,
		func(b *builder, from script.Addr, byteCount int) script.Op {
			return newOp(b.getOutput(), from, byteCount)
		},
		func(b *builder, to script.Addr, byteCount int) script.Op { return newOp(to, b.getInput(), byteCount) },
	}
}

var (
	direct, folded = newScalarAccess(script.PathDirect), newScalarAccess(script.PathFolded)
	bulk           = newTransferAccess("copy", script.Copy, 1)
	x87            = newTransferAccess("x87", script.Convert, 8)
	hostIO         = newTransferAccess("host", script.HostCopy, 1)
	accesses       = []access{direct, newScalarAccess(script.PathInterp), newScalarAccess(script.PathUop), folded, bulk, x87, hostIO}
)

// A region is a range of bytes. locate takes a surface's location and the position in the sequence, and returns an offset from that surface.
type region struct {
	name   string
	locate func(l location, position int) (offset, byteCount int)
}

// newStartRegion and newEndRegion return 8 bytes at an offset from a surface's start and from its end.
func newStartRegion(name string, offset int) region {
	return region{name, func(location, int) (int, int) { return offset, 8 }}
}

func newEndRegion(name string, offset int) region {
	return region{name, func(l location, _ int) (int, int) { return l.countBytes() + offset, 8 }}
}

var (
	// rows has the pixels that any position writes, and row has some of those in one position's rectangle.
	rows    = region{"", func(l location, _ int) (int, int) { return l.pitch, 6 * l.pitch }}
	row     = region{"", func(l location, position int) (int, int) { return (2+position)*l.pitch + 8, 16 }}
	all     = region{"-all", func(l location, _ int) (int, int) { return 0, l.countBytes() }}
	nothing = region{"-empty", func(l location, _ int) (int, int) { return 2 * l.pitch, 0 }}

	before, after          = newStartRegion("-before", -8), newEndRegion("-after", 0)
	acrossStart, acrossEnd = newStartRegion("-across-start", -2), newEndRegion("-across-end", -6)
)

func (r region) getRange(b *builder, s int) (start script.Addr, byteCount int) {
	offset, byteCount := r.locate(b.locations[s], b.position)
	return b.getLayout(s).Add(offset), byteCount
}

func newRead(r region, a access) operation {
	return operation{"read" + r.name + "/" + a.name, func(b *builder, s int) {
		start, byteCount := r.getRange(b, s)
		b.prepareRead(s, locked, start, byteCount)
		b.addMain(a.newRead(b, start, byteCount))
	}}
}

func newWrite(r region, a access) operation {
	return operation{"write" + r.name + "/" + a.name, func(b *builder, s int) {
		start, byteCount := r.getRange(b, s)
		b.prepareWrite(s, locked, start, byteCount)
		b.addMain(a.newWrite(b, start, byteCount))
	}}
}

// newRowWrite returns a write of the row region by the operation that newOp returns.
func newRowWrite(name string, newOp func(b *builder, to script.Addr, byteCount int) script.Op) operation {
	return newWrite(row, access{name: name, newWrite: newOp})
}

func newGPUWrite(name string, r residency, newOp func(b *builder, s int) script.Op) operation {
	return operation{name, func(b *builder, s int) {
		b.closeSurfaces()
		op := newOp(b, s)
		if op.Name = surfaceNames[s]; op.Source == surfaceNames[1-s] {
			b.prepareGPURead(1 - s)
		}
		if op.Rect.Overlaps(bounds) {
			b.recordWrite(s, r)
		}
		b.addMain(op)
	}}
}

// newGDIWrite returns an operation on a DC. A BitBlt's source is the other surface.
func newGDIWrite(name string, newOp func(b *builder) script.Op) operation {
	return operation{name, func(b *builder, s int) {
		op := newOp(b)
		if op.Name = surfaceNames[s]; op.Kind == script.BitBlt {
			b.prepareRead(1-s, withDC, b.getLayout(1-s).Addr, b.locations[1-s].countBytes())
			op.Source = surfaceNames[1-s]
		}
		if op.Kind == script.Text || op.Rect.Overlaps(bounds) {
			b.prepareWrite(s, withDC, b.getLayout(s).Addr, b.locations[s].countBytes())
		}
		b.setMode(s, withDC)
		b.addMain(op)
	}}
}

// withFailure returns o with every readback failing.
func withFailure(o operation) operation {
	return operation{o.name + "/failing", func(b *builder, s int) {
		b.isFailing = true
		o.apply(b, s)
		b.isFailing = false
	}}
}

// withLockFlags returns o under a Lock of its own, which has flags.
func withLockFlags(o operation, flags script.LockFlags) operation {
	return operation{o.name + "/" + flags.String(), func(b *builder, s int) {
		b.setMode(s, closed)
		lockIndex := len(b.ops)
		o.apply(b, s)
		b.ops[lockIndex].Flags = flags
		b.setMode(s, closed)
	}}
}

// onHelper returns o, whose last script operation runs on a new thread.
func onHelper(o operation) operation {
	return operation{o.name + "/helper", func(b *builder, s int) {
		o.apply(b, s)
		last := b.ops[len(b.ops)-1]
		last.Thread = 1
		b.ops = append(b.ops[:len(b.ops)-1], script.Op{Kind: script.Spawn, Peer: 1}, last, script.Op{Kind: script.Exit, Thread: 1}, script.Op{Kind: script.Join, Peer: 1})
	}}
}

// afterUnlock returns o, whose last script operation uses a pointer that was kept after Unlock.
func afterUnlock(o operation) operation {
	return operation{o.name + "/kept-pointer", func(b *builder, s int) {
		o.apply(b, s)
		last := b.ops[len(b.ops)-1]
		b.ops = b.ops[:len(b.ops)-1]
		b.closeSurfaces()
		b.add(last)
	}}
}

// newRebinding returns an operation that gives a surface the same memory anew, by the given calls.
func newRebinding(name string, kinds ...script.Kind) operation {
	return operation{name, func(b *builder, s int) {
		b.setMode(s, locked) // the old memory is defined only after a Lock
		b.closeSurfaces()
		for _, kind := range kinds {
			op := script.Op{Kind: kind, Name: surfaceNames[s]}
			if kind != script.Release {
				op.Layout = b.getLayout(s)
			}
			b.add(op)
		}
		b.residencies[s] = neverUploaded
	}}
}

// newUntouchedOpening returns an operation that opens a surface in mode, and closes it with no access.
func newUntouchedOpening(name string, mode accessMode) operation {
	return operation{name, func(b *builder, s int) {
		b.setMode(s, closed)
		b.setMode(s, mode)
		b.setMode(s, closed)
	}}
}

var (
	emptyRect, outsideRect = image.Rect(4, 2, 4, 5), image.Rect(width, 2, width+4, 5)

	draw = newGPUWrite("draw", partlyPending, func(b *builder, _ int) script.Op {
		return script.Op{Kind: script.Draw, Rect: b.getRect(), Value: b.getValue()}
	})
	blt = newGPUWrite("blt", partlyPending, func(b *builder, s int) script.Op {
		return script.Op{Kind: script.Blt, Rect: b.getRect(), Source: surfaceNames[1-s], Origin: image.Pt(5, 2)}
	})
	present = operation{"present", func(b *builder, s int) {
		b.prepareGPURead(s)
		b.addMain(script.Op{Kind: script.Present, Name: surfaceNames[s]})
	}}
	sample = operation{"sample", func(b *builder, s int) { b.sampleSurface(s, 2+b.position) }}
)

func listProducers() []operation {
	list := []operation{
		draw, onHelper(draw), blt,
		newGPUWrite("draw-all", whollyPending, func(b *builder, _ int) script.Op {
			return script.Op{Kind: script.Draw, Rect: bounds, Value: b.getValue()}
		}),
		newGPUWrite("draw-textured", partlyPending, func(b *builder, s int) script.Op {
			return script.Op{Kind: script.Draw, Rect: b.getRect(), Source: surfaceNames[1-s], Value: b.getValue()}
		}),
		newGPUWrite("blt-all", whollyPending, func(_ *builder, s int) script.Op {
			return script.Op{Kind: script.Blt, Rect: bounds, Source: surfaceNames[1-s]}
		}),
		newGPUWrite("color-fill", partlyPending, func(b *builder, _ int) script.Op {
			return script.Op{Kind: script.ColorFill, Rect: b.getRect(), Value: b.getValue()}
		}),
		newGPUWrite("keyed-blt", partlyPending, func(b *builder, s int) script.Op {
			// The key is the initial value of a source pixel that few operations overwrite.
			return script.Op{Kind: script.KeyedBlt, Rect: b.getRect(), Source: surfaceNames[1-s], Origin: image.Pt(8, 2), Value: b.getInitialPixel(1-s, width-1, 3)}
		}),
		newGPUWrite("stretch-blt", partlyPending, func(b *builder, s int) script.Op {
			return script.Op{Kind: script.StretchBlt, Rect: image.Rect(2, 0, 10, 4).Add(image.Pt(b.position, b.position)), Source: surfaceNames[1-s], Origin: image.Pt(5, 2), Scale: 2}
		}),
		newGPUWrite("blt-self", partlyPending, func(b *builder, s int) script.Op {
			return script.Op{Kind: script.Blt, Rect: b.getRect(), Source: surfaceNames[s], Origin: image.Pt(5, 2)}
		}),
	}
	for _, a := range accesses {
		list = append(list, newWrite(row, a))
	}
	list = append(list, withLockFlags(newWrite(row, direct), script.LockWriteOnly), withLockFlags(newWrite(all, direct), script.LockDiscard))
	return append(list,
		onHelper(newWrite(row, direct)), afterUnlock(newWrite(row, direct)), newWrite(acrossStart, x87), newWrite(acrossEnd, direct),
		newRowWrite("byte", func(b *builder, to script.Addr, _ int) script.Op {
			return script.Op{Kind: script.Write, To: to.Add(1).Packed(1), Count: 1, Value: b.getValue()}
		}),
		newRowWrite("fill", func(b *builder, to script.Addr, byteCount int) script.Op {
			return script.Op{Kind: script.Fill, To: to.Packed(2), Count: byteCount / 2, Value: b.getValue()}
		}),
		newGDIWrite("set-pixel", func(b *builder) script.Op {
			return script.Op{Kind: script.SetPixel, Rect: image.Rect(4, 2, 7, 3).Add(image.Pt(0, b.position)), Value: b.getValue(), Step: 0x507}
		}),
		newGDIWrite("fill-rect", func(b *builder) script.Op {
			return script.Op{Kind: script.FillRect, Rect: b.getRect(), Value: b.getValue()}
		}),
		newGDIWrite("bit-blt", func(b *builder) script.Op {
			return script.Op{Kind: script.BitBlt, Rect: b.getRect(), Origin: image.Pt(5, 2)}
		}),
		newGDIWrite("text", func(b *builder) script.Op {
			return script.Op{Kind: script.Text, Origin: image.Pt(3+b.position, 0), From: script.Operand{Addr: b.getInput()}, Font: script.Addr{Buffer: heap}, Count: 1, Value: b.getValue()}
		}))
}

func listConsumers() (list []operation) {
	for _, a := range accesses {
		list = append(list, newRead(rows, a))
	}
	return append(list, present, sample, withLockFlags(newRead(rows, direct), script.LockReadOnly),
		onHelper(newRead(rows, direct)), afterUnlock(newRead(rows, direct)), newRead(acrossStart, x87), newRead(acrossEnd, direct),
		operation{"get-pixel", func(b *builder, s int) {
			b.prepareRead(s, withDC, b.getLayout(s).Addr, b.locations[s].countBytes())
			b.add(script.Op{Kind: script.GetPixel, Name: surfaceNames[s], Rect: image.Rect(5, 1, 7, 6)})
		}})
}

// listDisturbances returns the operations that leave every pixel as it is.
func listDisturbances() []operation {
	list := []operation{
		newUntouchedOpening("lock", locked), newUntouchedOpening("get-dc", withDC),
		newRebinding("recreate", script.Release, script.Create), newRebinding("set-desc", script.SetDesc),
		{"reuse-memory", (*builder).reuseMemory},
		newRead(after, direct), newWrite(after, direct), newWrite(before, direct), newWrite(before, hostIO), newWrite(nothing, hostIO),
		newGPUWrite("draw-clipped", coherent, func(*builder, int) script.Op { return script.Op{Kind: script.Draw, Rect: outsideRect} }),
		newGDIWrite("fill-rect-clipped", func(*builder) script.Op { return script.Op{Kind: script.FillRect, Rect: outsideRect} }),
		newGDIWrite("bit-blt-empty", func(*builder) script.Op { return script.Op{Kind: script.BitBlt, Rect: emptyRect} }),
		{"add-ref", func(b *builder, s int) {
			b.add(script.Op{Kind: script.AddRef, Name: surfaceNames[s]})
			b.add(script.Op{Kind: script.Release, Name: surfaceNames[s]})
		}},
		{"read/direct/failing", func(b *builder, s int) {
			b.setMode(s, closed)
			start, byteCount := rows.getRange(b, s)
			if b.overlaps(1-s, start, byteCount) {
				b.setMode(1-s, locked)
			}
			op := direct.newRead(b, start, byteCount)
			op.Kind, op.Name = script.ReadFailing, surfaceNames[s]
			b.add(op)
		}},
	}
	for _, a := range []access{direct, folded, bulk, x87, hostIO} {
		list = append(list, newRead(before, a))
	}
	return list
}

var flip = operation{"flip", func(b *builder, _ int) {
	b.closeSurfaces()
	b.addMain(script.Op{Kind: script.Flip, Name: surfaceNames[0], Source: surfaceNames[1]})
	slices.Reverse(b.locations[:])
	slices.Reverse(b.residencies[:])
	b.isFlipped = !b.isFlipped
}}

func newIdle(name string, presentCount int) operation {
	return operation{name, func(b *builder, _ int) {
		b.closeSurfaces()
		b.add(script.Op{Kind: script.Present, Name: screen, Count: presentCount})
		b.hasAged = true
	}}
}

// A symbol is an operation and its surface.
type symbol struct {
	operation
	surface int
}

// alphabet ends with the one symbol that the quick bound leaves out.
var alphabet = func() (symbols []symbol) {
	failing := []operation{withFailure(draw), withFailure(blt), withFailure(present), withFailure(newWrite(row, direct))}
	for _, o := range slices.Concat(listProducers(), listConsumers(), listDisturbances(), failing) {
		for s, name := range surfaceNames {
			symbols = append(symbols, symbol{operation{o.name + " " + name, o.apply}, s})
		}
	}
	for _, o := range []operation{flip, withFailure(flip), newIdle("idle-16", 16), newIdle("idle-1024", 1024)} {
		symbols = append(symbols, symbol{o, 0})
	}
	return symbols
}()
