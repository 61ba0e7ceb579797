// Package rewrite adapts a module to wazero's compiler while preserving its semantics. The rewrite makes loops
// interruptible, and moves large numbers of globals into linear memory.
//
// A rewritten module imports two mutable i32 globals from [ImportModule], which [StateModule] defines.
package rewrite

import (
	"slices"

	"github.com/lazysync/lazysync/internal/wasmbin"
)

// The imports of a rewritten module.
const (
	ImportModule = "lazysync-engine"
	// StopGlobal makes an interruptible module trap soon after the host sets it to 1.
	StopGlobal = "stop"
	// BaseGlobal is the linear address of this instance's [Relocation] area.
	BaseGlobal = "base"
)

var importedGlobals = []string{StopGlobal, BaseGlobal}

var mutableI32 = []byte{byte(wasmbin.I32), 1}

func defineMutableI32(value int64) []byte {
	return slices.Concat(mutableI32, wasmbin.I32.Constant(value), []byte{wasmbin.OpEnd})
}

// StateModule returns the module that defines the imports of rewritten modules.
func StateModule() []byte {
	var m wasmbin.Sections
	for _, name := range importedGlobals {
		index := m.Append(wasmbin.SectionGlobal, defineMutableI32(0))
		m.Append(wasmbin.SectionExport, wasmbin.Export{Name: name, Kind: wasmbin.Global, Index: index}.Encode())
	}
	return m.Encode()
}

// Options select the changes.
type Options struct {
	// Interruptible makes every loop and tail call return to Go at intervals, and test StopGlobal.
	Interruptible bool
	// Relocation, if not nil, moves globals into linear memory.
	Relocation *Relocation
}

// iterationsPerYield is the number of loop iterations and tail calls between two returns to Go.
const iterationsPerYield = 1 << 14

type rewriter struct {
	Options
	module *wasmbin.Module
	// globalIndexes maps the original index of a retained global to its new index.
	globalIndexes           []uint32
	stop, base, fuel, yield uint32
	importedGlobals         uint32
	firstTemporary          uint32
	temporaries             []wasmbin.ValueType
}

// Apply returns the rewritten module.
func Apply(m *wasmbin.Module, options Options) []byte {
	w := &rewriter{Options: options, module: m, importedGlobals: uint32(m.ImportCount(wasmbin.Global)), yield: uint32(len(m.Functions))}
	sections := wasmbin.Sections(slices.Clone(m.Sections))
	w.rewriteGlobals(&sections)

	var exports, bodies [][]byte
	for _, e := range m.Exports {
		if e.Kind == wasmbin.Global {
			e.Index = w.globalIndexes[e.Index]
		}
		exports = append(exports, e.Encode())
	}
	definedTypes := m.Functions[m.ImportCount(wasmbin.Function):]
	for i, code := range m.Code {
		bodies = append(bodies, w.rewriteCode(code, len(m.Types[definedTypes[i]].Params)))
	}
	if options.Interruptible {
		if definedCount, _ := sections.Entries(wasmbin.SectionMemory); definedCount == 0 && m.ImportCount(wasmbin.Memory) == 0 {
			sections.Append(wasmbin.SectionMemory, wasmbin.Limits{}.Encode())
		}
		sections.Append(wasmbin.SectionFunction, wasmbin.EncodeNumber(sections.Append(wasmbin.SectionType, wasmbin.Signature{}.Encode())))
		bodies = append(bodies, w.encodeYieldBody())
	}
	sections.Set(wasmbin.SectionExport, wasmbin.EncodeVector(exports))
	sections.Set(wasmbin.SectionCode, wasmbin.EncodeVector(bodies))
	return sections.Encode()
}

// rewriteGlobals appends the new imports, so that constant expressions, which can refer only to
// imported globals, stay valid.
func (w *rewriter) rewriteGlobals(sections *wasmbin.Sections) {
	for index := range w.importedGlobals {
		w.globalIndexes = append(w.globalIndexes, index)
	}
	for _, name := range importedGlobals {
		sections.Append(wasmbin.SectionImport, wasmbin.Import{Module: ImportModule, Name: name, Kind: wasmbin.Global, Type: mutableI32}.Encode())
	}
	w.stop, w.base, w.fuel = w.importedGlobals, w.importedGlobals+1, w.importedGlobals+2
	definitions := [][]byte{defineMutableI32(iterationsPerYield)}
	for i, g := range w.module.Globals {
		w.globalIndexes = append(w.globalIndexes, w.fuel+uint32(len(definitions)))
		if !w.Relocation.removes(i) {
			definitions = append(definitions, g.Encoded)
		}
	}
	sections.Set(wasmbin.SectionGlobal, wasmbin.EncodeVector(definitions))
}

func appendIndexed(code []byte, opcode byte, index uint32) []byte {
	return append(append(code, opcode), wasmbin.EncodeNumber(index)...)
}

func (w *rewriter) rewriteCode(code wasmbin.Code, parameterCount int) []byte {
	w.firstTemporary, w.temporaries = uint32(parameterCount)+code.LocalCount, nil
	var out []byte
	for i := range code.Instructions() {
		switch i[0] {
		case wasmbin.OpGlobalGet, wasmbin.OpGlobalSet:
			out = w.appendGlobalAccess(out, i)
		case wasmbin.OpLoop:
			out = w.appendYieldTest(append(out, i...))
		case wasmbin.OpReturnCall, wasmbin.OpReturnCallIndirect, wasmbin.OpReturnCallRef:
			out = append(w.appendYieldTest(out), i...)
		case wasmbin.OpMemorySize:
			if out = append(out, i...); w.Relocation != nil {
				out = append(append(out, wasmbin.I32.Constant(int64(w.Relocation.Pages()))...), wasmbin.OpI32Sub)
			}
		default:
			out = append(out, i...)
		}
	}
	return code.Encode(w.temporaries, out)
}

func (w *rewriter) appendGlobalAccess(out []byte, i wasmbin.Instruction) []byte {
	index := i.Index()
	switch definedIndex := int(index) - int(w.importedGlobals); {
	case definedIndex >= len(w.module.Globals): // an invalid module must remain invalid
		return appendIndexed(out, i[0], 1<<32-1)
	case definedIndex >= 0 && w.Relocation.removes(definedIndex):
		return w.appendRelocatedAccess(out, i[0], definedIndex)
	}
	return appendIndexed(out, i[0], w.globalIndexes[index])
}

// appendYieldTest appends: if (--fuel == 0) yield().
func (w *rewriter) appendYieldTest(out []byte) []byte {
	if !w.Interruptible {
		return out
	}
	out = append(appendIndexed(out, wasmbin.OpGlobalGet, w.fuel), wasmbin.OpI32Const, 1, wasmbin.OpI32Sub)
	out = appendIndexed(appendIndexed(out, wasmbin.OpGlobalSet, w.fuel), wasmbin.OpGlobalGet, w.fuel)
	out = appendIndexed(append(out, wasmbin.OpI32Eqz, wasmbin.OpIf, wasmbin.EmptyBlock), wasmbin.OpCall, w.yield)
	return append(out, wasmbin.OpEnd)
}

// encodeYieldBody returns to Go through a memory.grow of zero pages, which lets the scheduler and the
// garbage collector preempt the goroutine.
func (w *rewriter) encodeYieldBody() []byte {
	return wasmbin.EncodeBody(
		appendIndexed(nil, wasmbin.OpGlobalGet, w.stop), []byte{wasmbin.OpIf, wasmbin.EmptyBlock, wasmbin.OpUnreachable, wasmbin.OpEnd},
		wasmbin.I32.Constant(0), []byte{wasmbin.OpMemoryGrow, 0, wasmbin.OpDrop},
		appendIndexed(wasmbin.I32.Constant(iterationsPerYield), wasmbin.OpGlobalSet, w.fuel))
}
