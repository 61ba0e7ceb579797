package program

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/script"
)

// An operand is a register plus an immediate.
type operand struct {
	register  uint16
	immediate uint32
}

func newImmediate[T ~int | ~uint32](n T) operand { return operand{immediate: uint32(n)} }

func (o operand) addOffset(n int) operand { return operand{o.register, o.immediate + uint32(n)} }

type instruction struct {
	opcode, export, cause, expect byte
	step                          int
	result                        uint16
	operands                      [abi.OperandExpected + 1]operand
}

func (i *instruction) setExpected(mode byte, value operand) *instruction {
	i.expect, i.operands[abi.OperandExpected] = mode, value
	return i
}

// storeResult stores the call's result in register, and requires that the result is not an error.
func (i *instruction) storeResult(register operand) {
	i.expect, i.result = abi.ExpectSuccess, register.register
}

func (i *instruction) appendTo(image []byte) []byte {
	var encoded [abi.InstructionBytes]byte
	encoded[abi.InstructionOpcode], encoded[abi.InstructionExport] = i.opcode, i.export
	encoded[abi.InstructionCause], encoded[abi.InstructionExpect] = i.cause, i.expect
	binary.LittleEndian.PutUint32(encoded[abi.InstructionStep:], uint32(i.step))
	binary.LittleEndian.PutUint16(encoded[abi.InstructionResult:], i.result)
	for n, o := range i.operands {
		binary.LittleEndian.PutUint16(encoded[abi.InstructionRegisters+2*n:], o.register)
		binary.LittleEndian.PutUint32(encoded[abi.InstructionImmediates+4*n:], o.immediate)
	}
	return append(image, encoded[:]...)
}

type compiler struct {
	*Program
	dialect           Dialect
	checking, inBatch bool
	registers         map[string]uint16
	data              map[string]uint32 // addresses in the image
	loops             map[string]int    // offsets in the guest's code buffer

	streams [script.MaxThreads][]*instruction
	policy  *instruction
	// The thread, step and cause of the next instruction.
	thread, step int
	cause        byte
}

// assembleStage encodes the instructions that body emits, and returns the address of the stage record.
func (c *compiler) assembleStage(body func()) uint32 {
	c.streams, c.thread = [script.MaxThreads][]*instruction{}, 0
	body()
	record := c.endAddress()
	c.image = append(c.image, make([]byte, abi.InstructionBytes)...)
	var starts [script.MaxThreads]uint32
	next := c.endAddress()
	for thread, stream := range c.streams {
		if len(stream) == 0 && thread > 0 {
			starts[thread] = next - abi.InstructionBytes // shares the OpEnd of the previous stream
		} else {
			c.streams[thread] = append(stream, &instruction{opcode: abi.OpEnd, step: -1})
			starts[thread] = next
			next += uint32(len(c.streams[thread])) * abi.InstructionBytes
		}
		c.writeWord(record+abi.StageStreams+4*uint32(thread), starts[thread])
	}
	for _, i := range slices.Concat(c.streams[:]...) {
		if i.opcode == abi.OpSpawn {
			i.operands[1].immediate += starts[i.operands[0].immediate]
		}
		if i == c.policy {
			c.policyOffset = len(c.image) + abi.InstructionImmediates
		}
		c.image = i.appendTo(c.image)
	}
	return record
}

func (c *compiler) emit(opcode byte, operands ...operand) *instruction {
	i := &instruction{opcode: opcode, step: c.step, cause: c.cause}
	copy(i.operands[:], operands)
	c.streams[c.thread] = append(c.streams[c.thread], i)
	return i
}

// emitCall emits a call of export. The expected result defaults to zero.
func (c *compiler) emitCall(export string, operands ...operand) *instruction {
	index := slices.IndexFunc(abi.Exports, func(e abi.Export) bool { return e.Name == export })
	i := c.emit(abi.OpCall, operands...)
	i.export, i.expect = byte(index), abi.ExpectStatus
	return i
}

// beginHarnessStep attributes the following instructions to a new harness step.
func (c *compiler) beginHarnessStep(description string, mayRefuse bool) {
	c.thread, c.cause, c.step = 0, abi.CauseOther, len(c.Trace.Steps)+len(c.harnessSteps)
	c.harnessSteps = append(c.harnessSteps, harnessStep{description, mayRefuse})
}

func (c *compiler) getRegister(class, name string) operand {
	key := class + " " + name
	if c.registers[key] == 0 {
		c.registers[key] = uint16(len(c.registers) + 1)
	}
	return operand{register: c.registers[key]}
}

// emitStore emits a fill of count bytes of guest memory with repetitions of data, starting at data[phase].
func (c *compiler) emitStore(to operand, count int, data []byte, phase int) {
	if c.data[string(data)] == 0 {
		c.data[string(data)] = c.endAddress()
		// PageSize bytes must be contiguous from every value of phase.
		size := (len(data) + script.PageSize + abi.InstructionBytes) &^ (abi.InstructionBytes - 1)
		c.image = append(c.image, bytes.Repeat(data, size/len(data)+1)[:size]...)
	}
	c.emitTransfer(abi.OpStore, to, newImmediate(count), newImmediate(c.data[string(data)]), newImmediate(len(data)), newImmediate(phase))
}

func (c *compiler) emitTransfer(opcode byte, operands ...operand) {
	i := c.emitCall("ls_map", operands...)
	i.opcode, i.expect = opcode, abi.ExpectSuccess
}
