package rewrite

import (
	"encoding/binary"
	"slices"

	"github.com/lazysync/lazysync/internal/wasmbin"
)

// A Relocation gives each instance an area of linear memory for its mutable globals, and inlines immutable
// globals. wazero's compiler reloads every mutable global after every call, so compilation time and memory are
// proportional to the global count times the call count.
//
// The host appends [Relocation.Pages] pages to the memory, which memory.size excludes.
type Relocation struct {
	// Image is the initial content of an area.
	Image []byte

	offsets []int // by defined global: an offset in the area, or one of the values below
}

const (
	retained = -1 - iota
	inlined
)

// AreaCount is the number of instances that can exist at once over one memory.
const AreaCount = 32

// minRelocatedGlobals is the number of mutable globals from which their reloads dominate compilation.
const minRelocatedGlobals = 256

const slotBytes = 8

// PlanRelocation returns nil if m has fewer than minRelocatedGlobals relocatable globals, or uses memory.grow.
func PlanRelocation(m *wasmbin.Module) *Relocation {
	isExported := map[int]bool{}
	for _, e := range m.Exports {
		if e.Kind == wasmbin.Global {
			isExported[int(e.Index)-m.ImportCount(wasmbin.Global)] = true
		}
	}
	r := &Relocation{}
	for i, g := range m.Globals {
		switch first := g.Initializer[0]; {
		case isExported[i] || len(g.Initializer) != 2 || first[0] < wasmbin.OpI32Const || first[0] > wasmbin.OpF64Const:
			r.offsets = append(r.offsets, retained)
		case g.Mutable:
			r.offsets = append(r.offsets, len(r.Image))
			r.Image = binary.LittleEndian.AppendUint64(r.Image, first.ConstantBits())
		default:
			r.offsets = append(r.offsets, inlined)
		}
	}
	if m.GrowsMemory || len(r.Image) < minRelocatedGlobals*slotBytes {
		return nil
	}
	return r
}

// AreaBytes returns the stride between areas, rounded up to a 4 KiB host page.
func (r *Relocation) AreaBytes() int { return (len(r.Image) + 0xFFF) &^ 0xFFF }

// Pages returns the size of all areas together, in wasm pages.
func (r *Relocation) Pages() uint32 {
	return uint32((AreaCount*r.AreaBytes() + wasmbin.PageBytes - 1) / wasmbin.PageBytes)
}

func (r *Relocation) removes(global int) bool { return r != nil && r.offsets[global] != retained }

func (w *rewriter) appendRelocatedAccess(out []byte, opcode byte, global int) []byte {
	g, offset := w.module.Globals[global], w.Relocation.offsets[global]
	typeIndex := byte(wasmbin.I32 - g.Type) // opcodes and value types list the four numeric types in one order
	switch {
	case offset == inlined && opcode == wasmbin.OpGlobalSet: // an invalid module must remain invalid
		return appendIndexed(out, opcode, 1<<32-1)
	case offset == inlined:
		return append(out, g.Initializer[0]...)
	case opcode == wasmbin.OpGlobalGet:
		out = append(appendIndexed(out, wasmbin.OpGlobalGet, w.base), wasmbin.OpI32Load+typeIndex)
	default:
		if !slices.Contains(w.temporaries, g.Type) {
			w.temporaries = append(w.temporaries, g.Type)
		}
		value := w.firstTemporary + uint32(slices.Index(w.temporaries, g.Type))
		out = appendIndexed(appendIndexed(appendIndexed(out, wasmbin.OpLocalSet, value), wasmbin.OpGlobalGet, w.base), wasmbin.OpLocalGet, value)
		out = append(out, wasmbin.OpI32Store+typeIndex)
	}
	const alignment = 2
	return appendIndexed(out, alignment, uint32(offset))
}
