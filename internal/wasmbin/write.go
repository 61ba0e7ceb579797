package wasmbin

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A ValueType is the first byte of a value type's encoding.
type ValueType byte

// MaxPages is the largest size of a 32-bit memory, and PageBytes the size of a page.
const (
	MaxPages  = 1 << 16
	PageBytes = 1 << 16
)

// The numeric types.
const (
	I32  ValueType = 0x7F
	I64  ValueType = 0x7E
	F32  ValueType = 0x7D
	F64  ValueType = 0x7C
	V128 ValueType = 0x7B

	// These are followed by a heap type.
	nullableReference ValueType = 0x63
	reference         ValueType = 0x64
)

func (t ValueType) String() string {
	if t < V128 || t > I32 {
		return "ref"
	}
	return [...]string{"i32", "i64", "f32", "f64", "v128"}[I32-t]
}

// Constant returns the instruction that pushes a value of the type; for a reference, null.
func (t ValueType) Constant(value int64) []byte {
	switch t {
	case I32:
		return appendSigned([]byte{0x41}, int64(int32(value)))
	case I64:
		return appendSigned([]byte{0x42}, value)
	case F32:
		return binary.LittleEndian.AppendUint32([]byte{0x43}, math.Float32bits(float32(value)))
	case F64:
		return binary.LittleEndian.AppendUint64([]byte{0x44}, math.Float64bits(float64(value)))
	case V128:
		return append([]byte{0xFD, 0x0C}, make([]byte, 16)...)
	case nullableReference, reference: // ValueType does not store the heap type
		return []byte{OpUnreachable}
	}
	return []byte{0xD0, byte(t)}
}

func appendSigned(to []byte, value int64) []byte {
	for ; value < -64 || value > 63; value >>= 7 {
		to = append(to, byte(value)|0x80)
	}
	return append(to, byte(value)&0x7F)
}

// A Signature is a function's type.
type Signature struct{ Params, Results []ValueType }

func (s Signature) String() string {
	return strings.NewReplacer("[", "(", "]", ")").Replace(fmt.Sprintf("%v -> %v", s.Params, s.Results))
}

// Encode returns s as an entry of the type section. s must not contain typed references.
func (s Signature) Encode() []byte {
	encodedType := []byte{0x60}
	for _, types := range [][]ValueType{s.Params, s.Results} {
		encodedType = append(encodedType, EncodeNumber(len(types))...)
		for _, t := range types {
			encodedType = append(encodedType, byte(t))
		}
	}
	return encodedType
}

// EncodeNumber encodes n as unsigned LEB128.
func EncodeNumber[T int | uint32](n T) []byte { return binary.AppendUvarint(nil, uint64(n)) }

// EncodeSized returns body prefixed with its length.
func EncodeSized[T string | []byte](body T) []byte { return append(EncodeNumber(len(body)), body...) }

// EncodeBody encodes instructions as an entry of the code section, with no locals.
func EncodeBody(instructions ...[]byte) []byte {
	return EncodeSized(slices.Concat([]byte{0}, slices.Concat(instructions...), []byte{OpEnd}))
}

// Encode returns the import as an entry of the import section.
func (i Import) Encode() []byte {
	return slices.Concat(EncodeSized(i.Module), EncodeSized(i.Name), []byte{byte(i.Kind)}, i.Type)
}

// Encode returns the export as an entry of the export section.
func (e Export) Encode() []byte {
	return slices.Concat(EncodeSized(e.Name), []byte{byte(e.Kind)}, EncodeNumber(e.Index))
}

// Encode returns the limits of a 32-bit memory that has a maximum.
func (l Limits) Encode() []byte {
	flags := byte(1)
	if l.Shared {
		flags = 3
	}
	return slices.Concat([]byte{flags}, EncodeNumber(l.Min), EncodeNumber(l.Max))
}

// MemoryModule returns a module that defines a memory, and exports it as "memory".
func MemoryModule(limits Limits) []byte {
	var m Sections
	m.Append(SectionMemory, limits.Encode())
	m.Append(SectionExport, Export{Name: "memory", Kind: Memory}.Encode())
	return m.Encode()
}

// NewCustomSection returns a custom section.
func NewCustomSection(name string, content []byte) Section {
	return Section{ID: SectionCustom, Body: append(EncodeSized(name), content...)}
}

// EncodeVector encodes len(entries) followed by entries, which is the body format of most sections.
func EncodeVector(entries [][]byte) []byte {
	return append(EncodeNumber(len(entries)), slices.Concat(entries...)...)
}

var sectionOrder = []byte{1, 2, 3, 4, 5, 13, 6, 7, 8, 9, 12, 10, 11}

// Sections is a module under construction.
type Sections []Section

func (s Sections) findSection(id byte) int {
	return slices.IndexFunc(s, func(section Section) bool { return section.ID == id })
}

// Set replaces the body of section id, or inserts the section in the order that the format requires.
func (s *Sections) Set(id byte, body []byte) {
	if i := s.findSection(id); i >= 0 {
		(*s)[i].Body = body
		return
	}
	index := 0
	for i, section := range *s {
		if rank := slices.Index(sectionOrder, section.ID); rank >= 0 && rank < slices.Index(sectionOrder, id) {
			index = i + 1
		}
	}
	*s = slices.Insert(*s, index, Section{id, body})
}

// Entries returns the count and the bytes of a section's entries.
func (s Sections) Entries(id byte) (uint32, []byte) {
	i := s.findSection(id)
	if i < 0 {
		return 0, nil
	}
	r := &reader{remainingBytes: s[i].Body}
	return r.readUint32(), r.remainingBytes
}

// Append appends entries to section id, and returns the index of the first new entry.
func (s *Sections) Append(id byte, entries ...[]byte) uint32 {
	count, oldEntries := s.Entries(id)
	s.Set(id, slices.Concat(EncodeNumber(int(count)+len(entries)), oldEntries, slices.Concat(entries...)))
	return count
}

// PrependCode adds instructions to the start of the first function that m defines. s must have the code of m.
func (s *Sections) PrependCode(m *Module, instructions []byte) {
	count, entries := s.Entries(SectionCode)
	code, first := &reader{remainingBytes: entries}, m.Code[0]
	code.readSized()
	s.Set(SectionCode, slices.Concat(EncodeNumber(count), first.Encode(nil, slices.Concat(instructions, first.expression)), code.remainingBytes))
}

// Encode returns the module's binary.
func (s Sections) Encode() []byte { return s.AppendTo([]byte(header)) }

// AppendTo appends the sections to a binary.
func (s Sections) AppendTo(wasm []byte) []byte {
	for _, section := range s {
		wasm = append(append(wasm, section.ID), EncodeSized(section.Body)...)
	}
	return wasm
}

// WithImports returns a copy of the sections of m, with redirect applied to each import.
func (m *Module) WithImports(redirect func(*Import)) Sections {
	entries := EncodeNumber(len(m.Imports))
	for _, i := range m.Imports {
		redirect(&i)
		entries = append(entries, i.Encode()...)
	}
	sections := Sections(slices.Clone(m.Sections))
	sections.Set(SectionImport, entries)
	return sections
}
