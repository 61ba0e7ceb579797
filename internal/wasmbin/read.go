// Package wasmbin reads and writes the subset of the wasm binary format that linking and rewriting require.
// Validation is left to the engines. wazero's decoder is internal, and reports neither a memory's shared flag
// nor imported tables and globals.
package wasmbin

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

// Section numbers.
const (
	SectionCustom   = 0
	SectionType     = 1
	SectionImport   = 2
	SectionFunction = 3
	SectionTable    = 4
	SectionMemory   = 5
	SectionGlobal   = 6
	SectionExport   = 7
	SectionElement  = 9
	SectionCode     = 10
	SectionTag      = 13
)

// A Kind is the external kind of an import or export.
type Kind byte

// The kinds.
const (
	Function Kind = iota
	Table
	Memory
	Global
	Tag
)

const header = "\x00asm\x01\x00\x00\x00"

// A Module is a parsed binary.
type Module struct {
	Sections []Section
	Types    []Signature
	Imports  []Import
	Exports  []Export
	// Functions contains the type index of each function, imported functions first.
	Functions []uint32
	// Globals and Code contain the module's definitions, and exclude imports.
	Globals []GlobalDefinition
	Code    []Code
	// GrowsMemory is true if the code has a memory.grow.
	GrowsMemory bool
	// ReadsMemorySize is true if the code has a memory.size.
	ReadsMemorySize bool

	memoryCount int
	features    []Feature
	exportIndex map[string]int
}

// A GlobalDefinition is one entry of the global section.
type GlobalDefinition struct {
	Type    ValueType
	Mutable bool
	// Initializer ends with OpEnd.
	Initializer []Instruction
	Encoded     []byte
}

// A Section is one section's bytes.
type Section struct {
	ID   byte
	Body []byte
}

// An Import is one entry of the import section.
type Import struct {
	Module, Name string
	Kind         Kind
	// Type is the encoded description, in the form that also defines a table, memory or tag.
	Type []byte
}

func (i Import) String() string { return i.Module + "." + i.Name }

// An Export is one entry of the export section.
type Export struct {
	Name  string
	Kind  Kind
	Index uint32
}

// Limits describes a memory, in pages of 64 KiB.
type Limits struct {
	Min, Max        uint32
	Shared, Is64Bit bool
}

// Limits returns an imported memory's limits.
func (i Import) Limits() Limits { return (&reader{remainingBytes: i.Type}).readLimits() }

// TypeIndex returns an imported function's type.
func (i Import) TypeIndex() uint32 { return (&reader{remainingBytes: i.Type}).readUint32() }

// Parse decodes a module. The result aliases wasm.
func Parse(wasm []byte) (*Module, error) {
	if !bytes.HasPrefix(wasm, []byte(header)) {
		return nil, errors.New(`the file is not a WebAssembly binary; expected the header "\0asm" and version 1`)
	}
	m := &Module{exportIndex: map[string]int{}}
	for file := (&reader{remainingBytes: wasm[len(header):]}); len(file.remainingBytes) > 0; {
		section := Section{file.readUint8(), file.readSized()}
		body := &reader{remainingBytes: section.Body, failed: file.failed}
		m.readSection(section.ID, body)
		if body.failed {
			return nil, fmt.Errorf("WebAssembly section %d is truncated, corrupt, or uses GC types", section.ID)
		}
		m.Sections = append(m.Sections, section)
	}
	if importCount := m.ImportCount(Function); len(m.Code) != len(m.Functions)-importCount {
		return nil, fmt.Errorf("the WebAssembly code section has %d function bodies; expected %d", len(m.Code), len(m.Functions)-importCount)
	}
	if m.memoryCount > 1 {
		m.addFeature(MultipleMemories)
	}
	return m, nil
}

func (m *Module) readSection(id byte, r *reader) {
	switch id {
	case SectionType:
		r.readVector(func() {
			r.require(r.readUint8() == 0x60)
			m.Types = append(m.Types, Signature{r.readValueTypes(), r.readValueTypes()})
		})
	case SectionImport:
		r.readVector(func() { m.readImport(r) })
	case SectionFunction:
		r.readVector(func() { m.readFunction(r) })
	case SectionExport:
		r.readVector(func() {
			e := Export{string(r.readSized()), Kind(r.readUint8()), r.readUint32()}
			r.require(e.Kind != Function || int(e.Index) < len(m.Functions))
			m.exportIndex[e.Name] = len(m.Exports)
			m.Exports = append(m.Exports, e)
		})
	case SectionMemory:
		m.memoryCount += int(r.readUint32())
	case SectionGlobal:
		r.readVector(func() {
			var g GlobalDefinition
			g.Encoded = r.captureBytes(func() {
				g.Type, g.Mutable, g.Initializer = r.readValueType(), r.readUint8() == 1, r.readConstantExpression()
			})
			m.Globals = append(m.Globals, g)
		})
	case SectionCode:
		r.readVector(func() { m.readCode(r) })
	}
}

// ImportCount returns the number of imports of one kind.
func (m *Module) ImportCount(kind Kind) (count int) {
	for _, i := range m.Imports {
		if i.Kind == kind {
			count++
		}
	}
	return count
}

// Export looks up the export called name.
func (m *Module) Export(name string) (Export, bool) {
	if i, ok := m.exportIndex[name]; ok {
		return m.Exports[i], true
	}
	return Export{}, false
}

// CustomSection returns the content of the first custom section called name, or nil.
func (m *Module) CustomSection(name string) []byte {
	for _, section := range m.Sections {
		if r := (&reader{remainingBytes: section.Body}); section.ID == SectionCustom && string(r.readSized()) == name {
			return r.remainingBytes
		}
	}
	return nil
}

func (m *Module) readFunction(r *reader) {
	index := r.readUint32()
	r.require(int(index) < len(m.Types))
	m.Functions = append(m.Functions, index)
}

func (m *Module) readImport(r *reader) {
	i := Import{Module: string(r.readSized()), Name: string(r.readSized()), Kind: Kind(r.readUint8())}
	start := r.remainingBytes
	switch i.Kind {
	case Function:
		m.readFunction(r)
	case Table:
		r.readValueType()
		r.readLimits()
	case Memory:
		m.memoryCount++
		r.readLimits()
	case Global:
		r.readValueType()
		r.readUint8()
	case Tag:
		r.readUint8()
		r.readUint32()
	default:
		r.require(false)
	}
	i.Type = start[:len(start)-len(r.remainingBytes)]
	m.Imports = append(m.Imports, i)
}

// Signature returns the type of the function exported as export, and whether that function exists.
func (m *Module) Signature(export string) (Signature, bool) {
	if e, ok := m.Export(export); ok && e.Kind == Function {
		return m.Types[m.Functions[e.Index]], true
	}
	return Signature{}, false
}

// A reader returns zero values after the first failure, so that callers check failed once, at the end.
type reader struct {
	remainingBytes []byte
	failed         bool
}

func (r *reader) require(ok bool) bool {
	if !ok {
		r.remainingBytes, r.failed = nil, true
	}
	return ok
}

func (r *reader) readBytes(n int) []byte {
	if !r.require(n <= len(r.remainingBytes)) {
		return nil
	}
	data := r.remainingBytes[:n:n]
	r.remainingBytes = r.remainingBytes[n:]
	return data
}

// captureBytes returns the bytes that read consumes.
func (r *reader) captureBytes(read func()) []byte {
	start := r.remainingBytes
	read()
	length := len(start) - len(r.remainingBytes)
	return start[:length:length]
}

func (r *reader) readUint8() byte {
	if !r.require(len(r.remainingBytes) > 0) {
		return 0
	}
	b := r.remainingBytes[0]
	r.remainingBytes = r.remainingBytes[1:]
	return b
}

func (r *reader) readUint32() uint32 {
	value, n := binary.Uvarint(r.remainingBytes)
	if r.require(n > 0) {
		r.remainingBytes = r.remainingBytes[n:]
	}
	return uint32(value)
}

func (r *reader) readSized() []byte { return r.readBytes(int(r.readUint32())) }

func (r *reader) readVector(readEntry func()) {
	for n := r.readUint32(); n > 0 && !r.failed; n-- {
		readEntry()
	}
}

func (r *reader) readValueType() ValueType {
	t := ValueType(r.readUint8())
	if t == nullableReference || t == reference {
		r.readUint32()
	}
	return t
}

func (r *reader) readValueTypes() (types []ValueType) {
	r.readVector(func() { types = append(types, r.readValueType()) })
	return types
}

func (r *reader) readLimits() Limits {
	flags := r.readUint8()
	l := Limits{Min: r.readUint32(), Shared: flags&2 != 0, Is64Bit: flags&4 != 0}
	if flags&1 != 0 {
		l.Max = r.readUint32()
	}
	return l
}
