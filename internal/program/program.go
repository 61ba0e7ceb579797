// Package program compiles a script into the driver's instructions, and reads the driver's reports.
package program

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/oracle"
	"github.com/lazysync/lazysync/script"
)

// A Program is a compiled script. A Program is safe for concurrent use.
type Program struct {
	*oracle.Prediction
	// Stages and Checks contain the address of each stage and each checkpoint of the trace.
	Stages, Checks []uint32

	image        []byte
	policyOffset int
	// harnessSteps contains the steps that the harness adds. Their indexes start at len(Trace.Steps).
	harnessSteps []harnessStep
}

type harnessStep struct {
	description string
	mayRefuse   bool
}

// Compile compiles a result of dialect.Predict. If checking is set, the program captures each presented image,
// consumes uploads late, and delays contended readbacks.
func Compile(prediction *oracle.Prediction, dialect Dialect, checking bool) (*Program, error) {
	return newCompiler(dialect, checking).compile(prediction)
}

func newCompiler(dialect Dialect, checking bool) *compiler {
	c := &compiler{Program: &Program{image: make([]byte, abi.ImageProgram-abi.Image)}, dialect: dialect, checking: checking, data: map[string]uint32{}}
	if checking {
		c.writeWord(abi.ImageChecking, 1)
	}
	return c
}

// compile appends the program for prediction to the image.
func (c *compiler) compile(prediction *oracle.Prediction) (*Program, error) {
	p := &Program{Prediction: prediction, image: c.image}
	c.Program, c.registers = p, map[string]uint16{}
	trace := prediction.Trace
	for i := range trace.Stages {
		p.Stages = append(p.Stages, c.assembleStage(func() { c.emitFrame(i) }))
	}
	for i, address := range p.Stages {
		p.writeWord(address+abi.StageNext, p.Stages[trace.NextStage(i)])
	}
	for i := range trace.Checkpoints {
		p.Checks = append(p.Checks, c.assembleStage(func() { c.emitCheckpoint(i) }))
	}
	if maxBytes := abi.ControlPages<<16 - abi.Image; len(p.image) > maxBytes || len(c.registers) >= abi.MaxRegisters {
		return nil, fmt.Errorf("the script is too large: %d bytes and %d registers; expected at most %d bytes and %d registers",
			len(p.image), len(c.registers), maxBytes, abi.MaxRegisters-1)
	}
	return p, nil
}

// Image returns the program's binary for policy. A nonzero schedule seeds random thread delays.
func (p *Program) Image(policy script.Policy, schedule uint32) []byte {
	image := slices.Clone(p.image)
	binary.LittleEndian.PutUint32(image[p.policyOffset:], uint32(policy))
	binary.LittleEndian.PutUint32(image[abi.ImageSchedule-abi.Image:], schedule)
	return image
}

// ExtraWork is a loop that the driver adds to every Period-th frame, for calibration. The zero value adds nothing.
type ExtraWork struct{ Period, Iterations uint32 }

// AddTo modifies image, a result of [Program.Image].
func (w ExtraWork) AddTo(image []byte) {
	binary.LittleEndian.PutUint32(image[abi.ImageWorkPeriod-abi.Image:], w.Period)
	binary.LittleEndian.PutUint32(image[abi.ImageWorkIterations-abi.Image:], w.Iterations)
}

func (p *Program) endAddress() uint32 { return abi.Image + uint32(len(p.image)) }

func (p *Program) writeWord(address, value uint32) {
	binary.LittleEndian.PutUint32(p.image[address-abi.Image:], value)
}

func (p *Program) findHarnessStep(step int) (harnessStep, bool) {
	if i := step - len(p.Trace.Steps); i >= 0 {
		return p.harnessSteps[i], true
	}
	return harnessStep{}, false
}

// Describe formats a script step or a harness step for messages.
func (p *Program) Describe(step int) string {
	if step < 0 {
		return "the end of a slot"
	}
	if added, ok := p.findHarnessStep(step); ok {
		return added.description
	}
	return p.Trace.Describe(step)
}

// MayRefuse reports whether an artifact may return an error for step.
func (p *Program) MayRefuse(step int) bool {
	if added, ok := p.findHarnessStep(step); ok {
		return added.mayRefuse
	}
	return p.Trace.Steps[step].MayRefuse
}

// A Call is an instruction that called an export.
type Call struct {
	Export string
	Step   int
	Expect byte
}

// CallAt decodes the call instruction at address, which comes from a Report.
func (p *Program) CallAt(address uint32) Call {
	instruction := p.image[address-abi.Image:]
	return Call{
		Export: abi.Exports[instruction[abi.InstructionExport]].Name,
		Step:   decodeStep(instruction),
		Expect: instruction[abi.InstructionExpect],
	}
}

func decodeStep(instruction []byte) int {
	return int(int32(binary.LittleEndian.Uint32(instruction[abi.InstructionStep:])))
}
