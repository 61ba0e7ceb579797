package program

import (
	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/internal/x86"
	"github.com/lazysync/lazysync/script"
)

// A warm-up run has at most warmUpCount iterations, reads the first half of a zeroed buffer, and writes the second half.
const (
	warmUpCount     = 64
	warmUpHalfBytes = 4 * script.PageSize
)

// loadLoops copies the machine code of the script's x86 loops into the guest, and warms up the main thread's.
func (c *compiler) loadLoops() {
	var code []byte
	needsWarmUp := false
	c.loops = map[string]int{}
	for i := range c.Trace.Steps {
		step := &c.Trace.Steps[i]
		if !c.dialect.runsAsX86(step) {
			continue
		}
		needsWarmUp = needsWarmUp || step.Path > script.PathInterp
		loop := x86.EncodeLoop(step.Op)
		if _, known := c.loops[makeLoopKey(step, loop)]; !known {
			c.loops[makeLoopKey(step, loop)] = len(code)
			code = append(code, loop...)
		}
	}
	if code != nil {
		c.allocateHeap(c.getRegister("code", ""), len(code), code)
	}
	if needsWarmUp {
		c.allocateHeap(c.getRegister("warm-up", ""), 2*warmUpHalfBytes, []byte{0})
		c.warmUpLoops(0)
	}
}

// makeLoopKey gives each tier a separate copy of loop, because a runtime may cache decoded code by address.
func makeLoopKey(step *script.Step, loop []byte) string { return step.Path.String() + string(loop) }

func (c *compiler) allocateHeap(register operand, bytes int, data []byte) {
	c.emitCall("ls_alloc", newImmediate(script.MemoryHeap), newImmediate(bytes)).storeResult(register)
	c.emitStore(register, bytes, data, 0)
}

func (c *compiler) loopAddress(step *script.Step) operand {
	return c.getRegister("code", "").addOffset(c.loops[makeLoopKey(step, x86.EncodeLoop(step.Op))])
}

// warmUpLoops runs each loop of thread on a scratch buffer, for runtimes that select tiers by execution count.
func (c *compiler) warmUpLoops(thread int) {
	caller := c.thread
	defer func() { c.thread = caller }()
	c.thread = thread
	warmed := map[operand]bool{}
	for i := range c.Trace.Steps {
		step := &c.Trace.Steps[i]
		if step.Thread != thread || step.Path <= script.PathInterp || warmed[c.loopAddress(step)] {
			continue
		}
		warmed[c.loopAddress(step)] = true
		const maxElementBytes = 16
		count := min(warmUpCount, 1+(warmUpHalfBytes-maxElementBytes)/max(1, step.From.Stride, step.To.Stride))
		source := c.getRegister("warm-up", "")
		run := c.emitCall("ls_x86_run", newImmediate(step.Path), c.loopAddress(step), operand{}, newImmediate(count), source, source.addOffset(warmUpHalfBytes))
		run.opcode, run.expect = abi.OpWarmUp, abi.ExpectNothing
	}
}

// emitX86Run emits a run of the machine code of step. Unless step.Path is PathDirect, the program also checks
// that the requested tier executed the code and that no faster tier did.
func (c *compiler) emitX86Run(step *script.Step) *instruction {
	run := c.emitCall("ls_x86_run", newImmediate(step.Path), c.loopAddress(step),
		newImmediate(step.Value), newImmediate(step.Count), c.getAddress(step.From.Addr), c.getAddress(step.To.Addr))
	run.expect = abi.ExpectNothing
	if step.Path != script.PathDirect {
		c.emitCall("ls_x86_retired", newImmediate(step.Path)).setExpected(abi.ExpectTier, newImmediate(1))
		for _, faster := range script.Paths[step.Path+1:] {
			c.emitCall("ls_x86_retired", newImmediate(faster)).setExpected(abi.ExpectTier, newImmediate(0))
		}
	}
	return run
}
