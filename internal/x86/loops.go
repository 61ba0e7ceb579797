// Package x86 generates the x86-32 machine code of a script's access loops.
//
// A loop takes the count in ECX, the source in ESI, the destination in EDI and the first value in EAX, and
// ends with RET. A read loop returns the checksum in EAX.
package x86

import (
	"encoding/binary"
	"slices"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/script"
)

const (
	eax = 0
	esi = 6
	edi = 7
)

// Instruction encodings, by operand size in bytes.
var (
	loadEDX  = map[int][]byte{1: {0x0F, 0xB6, 0x16}, 2: {0x0F, 0xB7, 0x16}, 4: {0x8B, 0x16}}
	storeEAX = map[int][]byte{1: {0x88, 0x07}, 2: {0x66, 0x89, 0x07}, 4: {0x89, 0x07}}
	repStos  = map[int][]byte{1: {0xF3, 0xAA}, 2: {0x66, 0xF3, 0xAB}, 4: {0xF3, 0xAB}}
	fld      = map[int][]byte{4: {0xD9, 0x06}, 8: {0xDD, 0x06}, 10: {0xDB, 0x2E}}
	fstp     = map[int][]byte{4: {0xD9, 0x1F}, 8: {0xDD, 0x1F}, 10: {0xDB, 0x3F}}
)

var (
	addToChecksum = []byte{0xC1, 0xC0, abi.ChecksumRotation, 0x01, 0xD0} // rol eax; add eax,edx
	copyBytes     = []byte{
		0x89, 0xCA, 0xC1, 0xE9, 2, 0xF3, 0xA5, // mov edx,ecx; shr ecx,2; rep movsd
		0x89, 0xD1, 0x83, 0xE1, 3, 0xF3, 0xA4, // mov ecx,edx; and ecx,3; rep movsb
	}
)

const ret = 0xC3

// EncodeLoop returns the code of a Read, Write, Copy, Fill or Convert.
func EncodeLoop(op script.Op) []byte {
	nextSource, nextDestination := encodeAdd(esi, uint32(op.From.Stride)), encodeAdd(edi, uint32(op.To.Stride))
	switch op.Kind {
	case script.Read, script.ReadFailing:
		return encodeCountedLoop(loadEDX[op.From.Size], addToChecksum, nextSource)
	case script.Write:
		return encodeCountedLoop(storeEAX[op.To.Size], encodeAdd(eax, op.Step), nextDestination)
	case script.Convert:
		return encodeCountedLoop(fld[op.From.Size], fstp[op.To.Size], nextSource, nextDestination)
	case script.Fill:
		return slices.Concat(repStos[op.To.Size], []byte{ret})
	default:
		return slices.Concat(copyBytes, []byte{ret})
	}
}

func encodeAdd(register byte, value uint32) []byte {
	return binary.LittleEndian.AppendUint32([]byte{0x81, 0xC0 | register}, value)
}

// encodeCountedLoop returns body followed by dec ecx; jnz to the start of body; ret.
func encodeCountedLoop(body ...[]byte) []byte {
	code := slices.Concat(body...)
	return append(code, 0x49, 0x75, byte(-len(code)-3), ret)
}
