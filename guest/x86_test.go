package guest_test

import (
	"encoding/binary"
	"fmt"
	"image"
	"math/bits"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/arch/x86/x86asm"

	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/testkit"
	"github.com/lazysync/lazysync/oracle"
	"github.com/lazysync/lazysync/script"
)

// buildRandomLoops adds random loops over a pending surface, heap memory and sparse pages to b.
func buildRandomLoops(b *script.Builder, random *rand.Rand) {
	const bytes = 3 * script.PageSize
	buffers := []script.Addr{b.Alloc("dib", script.MemoryDIB, bytes), b.Alloc("heap", script.MemoryHeap, bytes), b.Alloc("sparse", script.MemorySparse, bytes)}
	b.Create("s", script.Layout{Addr: buffers[0].Add(script.PageSize), Width: 63, Height: 48, Pitch: 128})
	for range 3 {
		b.DrawRect("s", image.Rect(0, random.IntN(3), 63, 48), "")
		b.Locked("s", func() {
			order, count := random.Perm(3), 1+random.IntN(40)
			randomOperand := func(buffer int, sizes ...int) script.Operand {
				size := sizes[random.IntN(len(sizes))]
				return buffers[buffer].Add((1+random.IntN(2))*script.PageSize-random.IntN(count*size+2)).Every(size, size+random.IntN(2)*random.IntN(9))
			}
			to, from := randomOperand(order[0], 1, 2, 4), randomOperand(order[1], 1, 2, 4)
			switch random.IntN(5) {
			case 0:
				b.Read(from, count)
			case 1:
				b.Write(to, count)
			case 2:
				b.Fill(to.Packed(to.Size), count)
			case 3:
				b.Copy(to.Addr, from.Addr, count*to.Size)
			case 4:
				to, from = randomOperand(order[0], 4, 8, 10), randomOperand(order[1], 4, 8, 10)
				var operands []byte
				for range count {
					operands = append(oracle.AppendFloat(operands, random.NormFloat64()*1e3, from.Size), make([]byte, from.Stride-from.Size)...)
				}
				b.Store(from.Addr, len(operands), operands)
				b.Convert(to, from, count)
			}
		})
		b.Present("s")
	}
}

func TestAllPathsMatchOracle(t *testing.T) {
	l := testkit.StartLayer(t, "wat")
	for _, path := range script.Paths {
		t.Run(path.String(), func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(2000) {
				w := testkit.NewWorkload(l, fmt.Sprint("seed-", seed), func(b *script.Builder) { buildRandomLoops(b.Via(path), rand.New(rand.NewPCG(seed, 0))) })
				if arm := testkit.Must(l.Check(testkit.Must(check.Compile(w))(t), l.Subjects[0], script.PolicyLazy))(t); arm.Status != evidence.Pass {
					t.Fatalf("%s: %s %q", arm.Title(), arm.Status, arm.Reason)
				}
			}
		})
	}
}

// generateRandomArithmetic returns x86 code with only forward branches, which ends by hashing every register into EAX.
func generateRandomArithmetic(random *rand.Rand) (code []byte) {
	randomRegister := func() byte { return byte(random.IntN(8)) }
	randomImmediate := func() []byte {
		return binary.LittleEndian.AppendUint32(nil, []uint32{0, 1, 1 << 31, 1<<31 - 1, 1<<32 - 1, random.Uint32()}[random.IntN(6)])
	}
	for range 30 {
		operation := []byte{0, 1, 4, 5, 6, 7}[random.IntN(6)]
		code = append(code, [][]byte{
			append([]byte{0xB8 + randomRegister()}, randomImmediate()...),
			{[]byte{0x89, 0x8B, 0x85, operation<<3 | 1, operation<<3 | 3}[random.IntN(5)], 0xC0 | randomRegister()<<3 | randomRegister()},
			append([]byte{0x81, 0xC0 | operation<<3 | randomRegister()}, randomImmediate()...),
			{0x83, 0xC0 | operation<<3 | randomRegister(), byte(random.Uint32())},
			{0xC1, 0xC0 | []byte{0, 4, 5, 7}[random.IntN(4)]<<3 | randomRegister(), byte(random.IntN(34))},
			{0x40 + byte(random.IntN(16))},
			{0x8D, 0x44 | randomRegister()<<3, byte(random.Uint32()), byte(random.Uint32())},
		}[random.IntN(7)]...)
		skippedInstruction := []byte{0x8D, 0x40, byte(1 + random.IntN(100))} // lea eax,[eax+n], which preserves the flags
		condition := byte(random.IntN(16))
		code = append(append(code, [][]byte{{0x70 | condition, 3}, {0x0F, 0x80 | condition, 3, 0, 0, 0}, {0xEB, 3}, {0xE9, 3, 0, 0, 0}}[max(0, random.IntN(10)-6)]...), skippedInstruction...)
	}
	for r := byte(1); r < 8; r++ {
		code = append(code, 0xC1, 0xC0, 7, 0x01, 0xC0|r<<3)
	}
	return append(code, 0xC3)
}

// cpu is an independent x86 model that uses the x86asm decoder and 64-bit arithmetic.
type cpu struct {
	registers                           [8]uint32
	carry, overflow, zero, sign, parity bool
}

func (c *cpu) readOperand(a x86asm.Arg) uint32 {
	switch a := a.(type) {
	case x86asm.Reg:
		if a != 0 {
			return c.registers[a-x86asm.EAX]
		}
	case x86asm.Imm:
		return uint32(a)
	case x86asm.Mem:
		return c.readOperand(a.Base) + c.readOperand(a.Index)*uint32(a.Scale) + uint32(a.Disp)
	}
	return 0
}

func (c *cpu) compute(op x86asm.Op, a, b uint32) (result uint32) {
	setArithmeticResult := func(unsignedResult, signedResult int64) {
		result, c.overflow = uint32(unsignedResult), signedResult != int64(int32(signedResult))
		if op != x86asm.INC && op != x86asm.DEC {
			c.carry = unsignedResult>>32 != 0
		}
	}
	setLogicalResult := func(value uint32) { result, c.carry, c.overflow = value, false, false }
	setShiftResult := func(value, out uint32) { result, c.carry, c.overflow = value, out&1 != 0, (a^value)>>31 != 0 }
	switch op {
	case x86asm.MOV, x86asm.LEA:
		return b
	case x86asm.ADD, x86asm.INC:
		setArithmeticResult(int64(a)+int64(b), int64(int32(a))+int64(int32(b)))
	case x86asm.SUB, x86asm.CMP, x86asm.DEC:
		setArithmeticResult(int64(a)-int64(b), int64(int32(a))-int64(int32(b)))
	case x86asm.AND, x86asm.TEST:
		setLogicalResult(a & b)
	case x86asm.OR:
		setLogicalResult(a | b)
	case x86asm.XOR:
		setLogicalResult(a ^ b)
	default:
		if b %= 32; b == 0 {
			return a
		}
		switch op {
		case x86asm.SHR:
			setShiftResult(a>>b, a>>(b-1))
		case x86asm.SAR:
			setShiftResult(uint32(int32(a)>>b), a>>(b-1))
		case x86asm.SHL:
			setShiftResult(a<<b, a>>(32-b))
			c.overflow = result>>31 != 0 != c.carry
		default:
			setShiftResult(bits.RotateLeft32(a, int(b)), a>>(32-b))
			c.overflow = result>>31 != 0 != c.carry
			return result
		}
	}
	c.zero, c.sign, c.parity = result == 0, result>>31 != 0, bits.OnesCount8(uint8(result))%2 == 0
	if op == x86asm.CMP || op == x86asm.TEST {
		return a
	}
	return result
}

func (c *cpu) run(t *testing.T, code []byte) uint32 {
	for {
		i := testkit.Must(x86asm.Decode(code, 32))(t)
		code = code[i.Len:]
		less := c.sign != c.overflow
		isTaken, isBranch := map[x86asm.Op]bool{
			x86asm.JO: c.overflow, x86asm.JNO: !c.overflow, x86asm.JB: c.carry, x86asm.JAE: !c.carry, x86asm.JE: c.zero, x86asm.JNE: !c.zero,
			x86asm.JBE: c.carry || c.zero, x86asm.JA: !c.carry && !c.zero, x86asm.JS: c.sign, x86asm.JNS: !c.sign, x86asm.JP: c.parity,
			x86asm.JNP: !c.parity, x86asm.JL: less, x86asm.JGE: !less, x86asm.JLE: less || c.zero, x86asm.JG: !less && !c.zero, x86asm.JMP: true,
		}[i.Op]
		switch {
		case i.Op == x86asm.RET:
			return c.registers[0]
		case isTaken:
			code = code[i.Args[0].(x86asm.Rel):]
		case i.Args[1] != nil:
			c.registers[i.Args[0].(x86asm.Reg)-x86asm.EAX] = c.compute(i.Op, c.readOperand(i.Args[0]), c.readOperand(i.Args[1]))
		case !isBranch:
			c.registers[i.Args[0].(x86asm.Reg)-x86asm.EAX] = c.compute(i.Op, c.readOperand(i.Args[0]), 1)
		}
	}
}

// Every sequence is loaded at the same address, so this test also detects a stale decoded block.
func TestArithmeticAndBranchesMatchX86Model(t *testing.T) {
	b := newStandaloneRuntime(t)
	address, memory := b.allocHeap(script.PageSize)
	random := rand.New(rand.NewPCG(3, 4))
	for range 3000 {
		code := generateRandomArithmetic(random)
		copy(memory, code)
		expected := (&cpu{registers: [8]uint32{0: 11, 1: 22, 6: 33, 7: 44}}).run(t, code)
		for _, path := range script.Paths[1:] {
			if got := b.call("ls_x86_run", uint32(path), address, 11, 22, 33, 44); got != expected {
				t.Fatalf("path %v returned %#x for code %x, expected %#x", path, got, code, expected)
			}
		}
	}
}

func TestUnknownOpcodeErrorContainsOpcode(t *testing.T) {
	b := newStandaloneRuntime(t)
	address, memory := b.allocHeap(script.PageSize)
	for code, opcode := range map[string]string{"\xF4": "0xf4", "\x0F\xA2": "0xfa2", "\x11\xC0": "0x11", "\x01\x06": "0x1", "\xDD\x16": "0xdd"} {
		copy(memory, code+"\xC3")
		for _, path := range script.Paths[1:] {
			if _, err := b.tryCall("ls_x86_run", uint32(path), address, 0, 1, address, address); err == nil || !strings.Contains(err.Error(), "unknown x86 opcode: "+opcode+" ") {
				t.Errorf("path %v, code %x: got error %v, expected unknown opcode %s", path, code, err, opcode)
			}
		}
	}
}
