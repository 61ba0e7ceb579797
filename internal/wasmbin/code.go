package wasmbin

import (
	"encoding/binary"
	"iter"
	"slices"
)

// Opcodes that generated and rewritten modules use.
const (
	OpUnreachable        = 0x00
	OpLoop               = 0x03
	OpIf                 = 0x04
	OpEnd                = 0x0B
	OpCall               = 0x10
	OpCallIndirect       = 0x11
	OpReturnCall         = 0x12
	OpReturnCallIndirect = 0x13
	OpReturnCallRef      = 0x15
	OpDrop               = 0x1A
	OpLocalGet           = 0x20
	OpLocalSet           = 0x21
	OpGlobalGet          = 0x23
	OpGlobalSet          = 0x24
	OpI32Load            = 0x28 // followed by the i64, f32 and f64 opcodes
	OpI32Store           = 0x36 // followed by the i64, f32 and f64 opcodes
	OpMemorySize         = 0x3F
	OpMemoryGrow         = 0x40
	OpI32Const           = 0x41 // followed by the i64, f32 and f64 opcodes
	OpF64Const           = 0x44
	OpI32Eqz             = 0x45
	OpI32Sub             = 0x6B
	OpI32Mul             = 0x6C
	OpF32Demote          = 0xB6
	OpF64Promote         = 0xBB
	EmptyBlock           = 0x40
)

// A Feature is a WebAssembly proposal that some engines do not support.
type Feature string

// The features that [Module.Features] detects.
const (
	LegacyExceptions Feature = "legacy exceptions"
	RelaxedSIMD      Feature = "relaxed SIMD"
	MultipleMemories Feature = "multiple memories"
)

// An Instruction is one encoded instruction, with its immediates.
type Instruction []byte

// Index returns the first immediate of an instruction that takes an index.
func (i Instruction) Index() uint32 { return (&reader{remainingBytes: i[1:]}).readUint32() }

// ConstantBits returns the bit pattern of the operand of an i32, i64, f32 or f64 const.
func (i Instruction) ConstantBits() uint64 {
	var bits [8]byte
	if i[0] > OpI32Const+1 {
		copy(bits[:], i[1:])
		return binary.LittleEndian.Uint64(bits[:])
	}
	value := int64(int8(i[len(i)-1]<<1) >> 1) // the last group of a signed LEB128 has the sign
	for _, group := range slices.Backward(i[1 : len(i)-1]) {
		value = value<<7 | int64(group&0x7F)
	}
	return uint64(value)
}

// A Code is the body of one function.
type Code struct {
	// LocalCount excludes the parameters.
	LocalCount uint32

	localGroupCount uint32
	localGroups     []byte
	expression      []byte
}

// Instructions iterates over the body. [Parse] has verified that every instruction decodes.
func (c Code) Instructions() iter.Seq[Instruction] {
	return func(yield func(Instruction) bool) {
		for r := (&reader{remainingBytes: c.expression}); len(r.remainingBytes) > 0 && yield(r.readInstruction()); {
		}
	}
}

// Encode returns an entry of the code section that has the locals of c, then extraLocals, then expression.
func (c Code) Encode(extraLocals []ValueType, expression []byte) []byte {
	locals := append(EncodeNumber(int(c.localGroupCount)+len(extraLocals)), c.localGroups...)
	for _, t := range extraLocals {
		locals = append(locals, 1, byte(t))
	}
	return slices.Concat(EncodeNumber(len(locals)+len(expression)), locals, expression)
}

// Features lists the detected features that m uses.
func (m *Module) Features() []Feature { return m.features }

func (m *Module) addFeature(f Feature) {
	if !slices.Contains(m.features, f) {
		m.features = append(m.features, f)
	}
}

func (m *Module) readCode(section *reader) {
	r := &reader{remainingBytes: section.readSized()}
	code := Code{localGroupCount: r.readUint32()}
	code.localGroups = r.captureBytes(func() {
		for n := code.localGroupCount; n > 0 && !r.failed; n-- {
			code.LocalCount += r.readUint32()
			r.readValueType()
		}
	})
	code.expression = r.remainingBytes
	for len(r.remainingBytes) > 0 {
		switch i := r.readInstruction(); {
		case r.failed:
		case i[0] == 0x06: // try
			m.addFeature(LegacyExceptions)
		case i[0] == prefixVector && i.Index() >= firstRelaxedOpcode:
			m.addFeature(RelaxedSIMD)
		case i[0] == OpMemoryGrow:
			m.GrowsMemory = true
		case i[0] == OpMemorySize:
			m.ReadsMemorySize = true
		}
	}
	section.require(!r.failed)
	m.Code = append(m.Code, code)
}

const (
	prefixBulk         = 0xFC
	prefixVector       = 0xFD
	prefixAtomic       = 0xFE
	firstRelaxedOpcode = 0x100
)

func isBetween[T byte | uint32](value, first, last T) bool { return first <= value && value <= last }

// readInstruction reads one instruction. GC instructions are not supported.
func (r *reader) readInstruction() Instruction {
	return r.captureBytes(func() {
		switch op := r.readUint8(); {
		case isBetween(op, 0x45, 0xC4), op <= 0x01, op == 0x05, op == 0x0A, op == OpEnd, op == 0x0F, isBetween(op, 0x19, 0x1B), op == 0xD1, op == 0xD4:
		case isBetween(op, OpLocalGet, 0x26), isBetween(op, OpMemorySize, 0x42), isBetween(op, 0x07, 0x0D), op == OpCall, op == OpReturnCall,
			op == 0x14, op == OpReturnCallRef, op == 0x18, op == 0xD0, op == 0xD2, op == 0xD5, op == 0xD6:
			r.skipNumbers(1)
		case isBetween(op, OpI32Load, 0x3E):
			r.skipMemoryOperand()
		case isBetween(op, 0x02, 0x06):
			r.skipBlockType()
		case op == OpCallIndirect, op == OpReturnCallIndirect:
			r.skipNumbers(2)
		case op == 0x0E: // br_table
			r.skipNumbers(r.readUint32() + 1)
		case op == 0x1C: // select with types
			r.readValueTypes()
		case op == 0x1F: // try_table, whose first two kinds of clause have a tag
			r.skipBlockType()
			r.readVector(func() { r.skipNumbers(2 - uint32(r.readUint8()>>1&1)) })
		case op == 0x43:
			r.readBytes(4)
		case op == OpF64Const:
			r.readBytes(8)
		case op == prefixBulk:
			r.skipNumbers(bulkImmediateCounts[r.readUint32()])
		case op == prefixVector:
			r.skipVectorImmediates(r.readUint32())
		case op == prefixAtomic:
			if r.readUint32() == 0x03 { // atomic.fence
				r.readUint8()
			} else {
				r.skipMemoryOperand()
			}
		default:
			r.require(false)
		}
	})
}

var bulkImmediateCounts = map[uint32]uint32{8: 2, 9: 1, 10: 2, 11: 1, 12: 2, 13: 1, 14: 2, 15: 1, 16: 1, 17: 1}

func (r *reader) skipVectorImmediates(op uint32) {
	if op <= 11 || isBetween(op, 84, 93) {
		r.skipMemoryOperand()
	}
	switch {
	case op == 12, op == 13: // v128.const, i8x16.shuffle
		r.readBytes(16)
	case isBetween(op, 21, 34), isBetween(op, 84, 91): // a lane index
		r.readUint8()
	}
}

func (r *reader) skipBlockType() {
	if len(r.remainingBytes) > 0 && r.remainingBytes[0]&0xC0 == 0x40 { // a negative s33
		r.readValueType()
	} else {
		r.skipNumbers(1)
	}
}

func (r *reader) skipMemoryOperand() {
	const hasMemoryIndex = 0x40
	if r.readUint32()&hasMemoryIndex != 0 {
		r.skipNumbers(1)
	}
	r.skipNumbers(1)
}

// skipNumbers skips count LEB128 numbers of any width and signedness.
func (r *reader) skipNumbers(count uint32) {
	for count > 0 && !r.failed {
		if r.readUint8()&0x80 == 0 {
			count--
		}
	}
}

// readConstantExpression reads instructions up to and including the next end.
func (r *reader) readConstantExpression() (instructions []Instruction) {
	for !r.failed {
		i := r.readInstruction()
		if instructions = append(instructions, i); len(i) > 0 && i[0] == OpEnd {
			break
		}
	}
	return instructions
}
