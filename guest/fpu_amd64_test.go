package guest_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/lazysync/lazysync/internal/fpu"
	"github.com/lazysync/lazysync/oracle"
)

// randomBoundaryBits returns random bits with a run of zeros or ones, to exercise rounding boundaries.
func randomBoundaryBits(random *rand.Rand) uint64 {
	run := uint64(math.MaxUint64) >> random.IntN(65) << random.IntN(13)
	if random.IntN(2) == 0 {
		return random.Uint64() &^ run
	}
	return random.Uint64() | run
}

func TestExtendedConversionsMatchTheFPU(t *testing.T) {
	b := newStandaloneRuntime(t)
	address, memory := b.allocHeap(64)
	extendedBytes, double := (*[10]byte)(memory), (*[8]byte)(memory[16:])
	random := rand.New(rand.NewPCG(1, 2))
	for range 200_000 {
		exponent := []int{0, 0x7FFF, 15360 - random.IntN(70), 15361, 17406, 17407, 15360 + random.IntN(2048), random.IntN(0x8000)}[random.IntN(8)]
		binary.LittleEndian.PutUint64(extendedBytes[:], randomBoundaryBits(random)|uint64(min(random.IntN(16), 1))<<63)
		binary.LittleEndian.PutUint16(extendedBytes[8:], uint16(exponent|random.IntN(2)<<15))
		var expectedDouble [8]byte
		fpu.Narrow(&expectedDouble, extendedBytes)
		if b.call("ls_convert", address+16, 8, 0, address, 10, 0, 1); *double != expectedDouble {
			t.Fatalf("%x narrows to %x, expected the FPU's result %x", *extendedBytes, *double, expectedDouble)
		}

		exponent = []int{0, 0x7FF, random.IntN(0x800)}[random.IntN(3)]
		bits := randomBoundaryBits(random)>>12>>random.IntN(53) | uint64(exponent|random.IntN(2)<<11)<<52
		binary.LittleEndian.PutUint64(double[:], bits)
		var expectedExtended [10]byte
		fpu.Widen(&expectedExtended, double)
		if b.call("ls_convert", address, 10, 0, address+16, 8, 0, 1); *extendedBytes != expectedExtended {
			t.Fatalf("%x widens to %x, expected the FPU's result %x", *double, *extendedBytes, expectedExtended)
		}
		if exponent != 0x7FF && !bytes.Equal(oracle.AppendFloat(nil, math.Float64frombits(bits), 10), expectedExtended[:]) {
			t.Fatalf("oracle.AppendFloat of %x differs from the FPU's result %x", *double, expectedExtended)
		}
	}
}
