package cases

import (
	"math"
	"slices"

	"github.com/lazysync/lazysync/oracle"
	"github.com/lazysync/lazysync/script"
)

var (
	pathAxis  = script.Axis{Key: "path", Values: []string{"direct", "interp", "uop", "folded"}}
	floatAxes = []script.Axis{{Key: "bytes", Values: []string{"8", "4", "10"}}, pathAxis}
)

// WideAccess measures the common case and the boundary cases of wide operands separately. Each FLD is followed
// by an FSTP, so every operand can be checked.
var WideAccess = script.Family{Name: "WideAccess", Cases: []script.Case{
	{
		Name: "x87-heap", Axes: floatAxes, Build: buildX87Heap,
		Doc:    "512 loads from ordinary memory, with no surface: the hot path, in the first-level cache.",
		Oracle: "Every operand converts exactly, with no readback.",
	},
	{
		Name: "x87-aligned", Axes: floatAxes, Build: buildX87Aligned,
		Doc:    "4,096 aligned loads from a pending surface.",
		Oracle: "Every operand is this frame's, after one readback.",
	},
	{
		Name: "x87-sequential", Axes: floatAxes, Build: buildX87Sequential,
		Doc:    "65,537 loads from four bytes into a pending surface, wrapping within it; some cross pages.",
		Oracle: "Every operand is this frame's, after one readback.",
	},
	{
		Name: "x87-crossing", Axes: floatAxes, Build: buildX87Crossing,
		Doc:    "Loads from a pending surface of which every one crosses a page: a stress case.",
		Oracle: "Both halves of every operand are this frame's.",
	},
	{
		Name: "x87-overlap", Axes: floatAxes, Build: buildX87Overlap,
		Doc:    "Loads run through memory allocated before a pending surface; only the last reaches into it.",
		Oracle: "The last operand's end is this frame's.",
	},
	{
		Name: "x87-store", Axes: floatAxes, Build: buildX87Store,
		Doc:    "A store across a pending surface's start, then 4,096 spaced stores into it.",
		Oracle: "The operands and the drawn pixels between them are preserved.",
	},
	{
		Name: "x87-sparse", Axes: floatAxes, Build: buildX87Sparse,
		Doc:    "Stores and loads across pages that are not contiguous, at every crossing offset.",
		Oracle: "Every operand is scattered and gathered intact.",
	},
	{
		Name: "scalar-loop", Axes: []script.Axis{pathAxis}, Build: buildScalarLoop,
		Doc:    "16-bit loads from one half of a pending surface, and stores to the other.",
		Oracle: "The loads see this frame's pixels, and the stores are preserved.",
	},
	{
		Name: "bulk-copy", Axes: []script.Axis{pathAxis}, Build: buildBulkCopy,
		Doc:    "The integer baseline: 64 KB are copied out of a pending surface and back in elsewhere, and a row is filled.",
		Oracle: "The copy holds this frame's pixels.",
	},
}}

const loadCount = 4096

func selectPath(b *script.Builder) *script.Builder {
	return b.Via(script.Paths[slices.Index(pathAxis.Values, b.Param(pathAxis.Key))])
}

// floatBuilder is a builder for loops of one operand size.
type floatBuilder struct {
	*script.Builder
	size int
}

func newFloatBuilder(b *script.Builder) floatBuilder {
	return floatBuilder{selectPath(b), b.IntParam("bytes")}
}

// encodeOperands returns finite floats, stride bytes apart. Each value of set gives operands that differ in
// both their first and last bytes, and any mixture of two sets' bytes is exactly representable as a double.
func (x floatBuilder) encodeOperands(set, stride int) []byte {
	count := min(61, 1+2*script.PageSize/stride)
	data := make([]byte, count*stride)
	for i := range count {
		significand := 1 + float64(uint32(i*7+set+1)*0x9E3779B1>>9)/(1<<23)
		if x.size > 4 {
			significand += float64(set+1) / (1 << 36)
		}
		value := math.Ldexp(significand, 1+(i+3*set)%7)
		if (i+set)%2 == 1 {
			value = -value
		}
		oracle.AppendFloat(data[i*stride:i*stride], value, x.size)
	}
	return data
}

// allocOperands allocates a heap buffer that contains count operands.
func (x floatBuilder) allocOperands(name string, set, count int) script.Operand {
	start := x.Alloc(name, script.MemoryHeap, count*x.size)
	x.Store(start, count*x.size, x.encodeOperands(set, x.size))
	return start.Packed(x.size)
}

// allocResults allocates a heap buffer for count converted operands.
func (x floatBuilder) allocResults(count int) script.Operand {
	return x.Alloc("results", script.MemoryHeap, 8*count).Packed(8)
}

// sampleResults reads up to 16 of the count results, so that every timed frame is checked.
func (x floatBuilder) sampleResults(results script.Operand, count int) {
	sampleCount := min(count, 16)
	last := results.Element(count - 1).Add(4)
	stride := count / sampleCount * results.Stride
	x.Via(script.PathDirect).Read(last.Add(-stride*(sampleCount-1)).Every(4, stride), sampleCount)
}

func buildX87Heap(b *script.Builder) {
	const loadCount = 512
	x := newFloatBuilder(b)
	from, results := x.allocOperands("operands", 0, loadCount+cycleFrames), x.allocResults(loadCount)
	frame := 0
	x.Cycle(cycleFrames, func() {
		x.Timed("access", loadCount, func() { x.Convert(results, from.Element(frame).Packed(x.size), loadCount) })
		x.sampleResults(results, loadCount)
		frame++
	})
}

// prefixBytes is the number of bytes that precede the surface in its buffer.
const prefixBytes = script.PageSize

// createOperandSurface adds a page-aligned surface after prefixBytes. The buffer contains the operands of set,
// starting at byte offset first from the surface.
func (x floatBuilder) createOperandSurface(name string, set, first, stride int) script.Layout {
	pitch := (2*x.Size.X + 3) &^ 3
	bytes := prefixBytes + pitch*x.Size.Y
	l := script.Layout{Addr: x.Alloc(name, script.MemoryDIB, bytes).Add(prefixBytes), Width: x.Size.X, Height: x.Size.Y, Pitch: pitch}
	x.Store(l.Add(first), bytes-prefixBytes-first, x.encodeOperands(set, stride))
	x.Create(name, l)
	return l
}

// repeatOperandLoads repeats a frame in which the GPU copies operands from a texture into the target, and the
// CPU loads count operands. The loads wrap to offset first at the end of the surface.
func (x floatBuilder) repeatOperandLoads(first, stride, count int) {
	textures := []string{wallTexture, floorTexture}
	l := x.createOperandSurface(target, len(textures), first, stride)
	for set, texture := range textures {
		x.createOperandSurface(texture, set, first, stride)
	}
	results := x.allocResults(count)
	capacity := (l.Bytes()-first-x.size)/stride + 1
	frame := 0
	fixture{x.Builder}.repeatFrame(oneReadback, func() {
		x.Do(script.Op{Kind: script.Draw, Name: target, Rect: l.Bounds(), Source: textures[frame]})
		x.Locked(target, func() {
			x.Timed("access", count, func() {
				for done := 0; done < count; done += capacity {
					x.Convert(results.Element(done).Packed(8), l.Add(first).Every(x.size, stride), min(capacity, count-done))
				}
			})
		})
		x.sampleResults(results, count)
		frame++
	})
}

func buildX87Aligned(b *script.Builder) {
	x := newFloatBuilder(b)
	x.repeatOperandLoads(0, map[int]int{4: 4, 8: 8, 10: 16}[x.size], loadCount)
}

func buildX87Sequential(b *script.Builder) {
	x := newFloatBuilder(b)
	x.repeatOperandLoads(4, x.size, 65537)
}

func buildX87Crossing(b *script.Builder) {
	x := newFloatBuilder(b)
	x.repeatOperandLoads(script.PageSize-x.size/2, script.PageSize, loadCount)
}

func buildX87Overlap(b *script.Builder) {
	const leadingCount = 64
	x := newFloatBuilder(b)
	x.repeatOperandLoads(-leadingCount*x.size-2, x.size, leadingCount+1)
}

func buildX87Store(b *script.Builder) {
	x := newFloatBuilder(b)
	l := x.createOperandSurface(target, 0, 0, x.size)
	stride := x.size + 6
	count := min(loadCount, l.Bytes()/stride-1)
	from := x.allocOperands("operands", 1, count+cycleFrames)
	frame := 0
	fixture{x.Builder}.repeatFrame(oneReadback, func() {
		x.Draw(target)
		x.Locked(target, func() {
			x.Convert(l.Add(-2).Packed(x.size), from.Element(frame).Packed(x.size), 1)
			x.Timed("access", count, func() { x.Convert(l.Add(stride).Every(x.size, stride), from, count) })
		})
		x.Present(target)
		frame++
	})
}

func buildX87Sparse(b *script.Builder) {
	x := newFloatBuilder(b)
	// With a stride of PageSize-1, each operand crosses the page boundary at a different offset, and the last does not cross.
	count := x.size + 1
	sparseOperand := x.Alloc("sparse", script.MemorySparse, (count+1)*script.PageSize).Add(script.PageSize).Every(x.size, script.PageSize-1)
	from, results := x.allocOperands("operands", 0, count+cycleFrames), x.allocResults(count)
	frame := 0
	x.Cycle(cycleFrames, func() {
		x.Timed("access", 2*count, func() {
			x.Convert(sparseOperand, from.Element(frame).Packed(x.size), count)
			x.Convert(results, sparseOperand, count)
		})
		x.sampleResults(results, count)
		frame++
	})
}

// repeatOnHalves repeats a frame that draws the target and passes the two halves of the target's memory to body.
func repeatOnHalves(b *script.Builder, body func(first, second script.Addr, bytes int)) {
	l := b.Layout(b.Surface(target, b.Size))
	half := l.Bytes() / 4 * 2
	fixture{b}.repeatFrame(oneReadback, func() {
		b.Draw(target)
		b.Locked(target, func() { body(l.Addr, l.Add(half), half) })
		b.Present(target)
	})
}

func buildScalarLoop(b *script.Builder) {
	b = selectPath(b)
	repeatOnHalves(b, func(first, second script.Addr, bytes int) {
		count := min(4*loadCount, bytes/2)
		b.Timed("access", 2*count, func() {
			b.Read(first.Packed(2), count)
			b.Write(second.Packed(2), count)
		})
	})
}

func buildBulkCopy(b *script.Builder) {
	const maxBytes = 64<<10 + 3
	b = selectPath(b)
	copyBuffer := b.Alloc("copied", script.MemoryHeap, maxBytes)
	repeatOnHalves(b, func(first, second script.Addr, bytes int) {
		bytes = min(maxBytes, bytes-1)
		b.Timed("access", 2*bytes, func() {
			b.Copy(copyBuffer, first, bytes)
			b.Copy(second.Add(1), copyBuffer, bytes)
		})
		b.Fill(first.Packed(2), b.Size.X)
	})
}
