package artifact

import (
	"bytes"
	"slices"

	"github.com/lazysync/lazysync/internal/wasmbin"
)

// A Build is a semantics-preserving variation of an artifact's binary. The zero Build changes nothing.
type Build struct {
	// Copy, if nonzero, makes the binary unique, so that engines recompile the module instead of sharing machine code.
	Copy int
	// Padding is the number of dead code units to insert, which shifts the addresses of the following code.
	Padding int
}

func (b Build) apply(m *wasmbin.Module, sections wasmbin.Sections) wasmbin.Sections {
	if b.Padding > 0 {
		// A new mutable global guards the padding, which prevents dead code elimination.
		global := sections.Append(wasmbin.SectionGlobal, slices.Concat([]byte{byte(wasmbin.I32), 1}, wasmbin.I32.Constant(0), []byte{wasmbin.OpEnd}))
		global += uint32(m.ImportCount(wasmbin.Global))
		get := append([]byte{wasmbin.OpGlobalGet}, wasmbin.EncodeNumber(global)...)
		unit := slices.Concat(get, get, []byte{wasmbin.OpI32Mul, wasmbin.OpGlobalSet}, wasmbin.EncodeNumber(global))
		sections.PrependCode(m, slices.Concat(get, []byte{wasmbin.OpIf, wasmbin.EmptyBlock}, bytes.Repeat(unit, b.Padding), []byte{wasmbin.OpEnd}))
	}
	if b.Copy > 0 {
		sections = append(sections, wasmbin.NewCustomSection("lazysync-copy", wasmbin.EncodeNumber(b.Copy)))
	}
	return sections
}

// EncodeRuntime returns the runtime's binary with the variation b applied.
func (a *Artifact) EncodeRuntime(b Build) []byte {
	return b.apply(a.runtime, slices.Clone(a.runtime.Sections)).Encode()
}
