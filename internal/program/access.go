package program

import (
	"fmt"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/script"
)

func (c *compiler) lowerAccess(step *script.Step) bool {
	to, from, count := step.To, step.From, newImmediate(step.Count)
	switch step.Kind {
	case script.Store:
		c.emitStore(c.getAddress(to.Addr), step.Count, step.Data, 0)
	case script.HostCopy:
		i := c.emitCall("ls_host_io", c.getAddress(to.Addr), c.getAddress(from.Addr), count)
		i.opcode, i.expect = abi.OpHostCopy, abi.ExpectSuccess
	case script.Read:
		c.emitRead(step)
	case script.ReadFailing:
		c.emitReadFailing(step)
	case script.Write:
		c.emitLoop(step, "ls_write", c.getAddress(to.Addr), newImmediate(to.Size), newImmediate(to.Stride), count, newImmediate(step.Value), newImmediate(step.Step))
	case script.Copy:
		c.emitLoop(step, "ls_copy", c.getAddress(to.Addr), c.getAddress(from.Addr), count)
	case script.Fill:
		c.emitLoop(step, "ls_fill", c.getAddress(to.Addr), newImmediate(to.Size), count, newImmediate(step.Value))
	case script.Convert:
		c.emitLoop(step, "ls_convert", c.getAddress(to.Addr), newImmediate(to.Size), newImmediate(to.Stride),
			c.getAddress(from.Addr), newImmediate(from.Size), newImmediate(from.Stride), count)
	default:
		return false
	}
	return true
}

// emitLoop emits the access loop of step: a call of export with the operands direct, or a run of x86 code.
func (c *compiler) emitLoop(step *script.Step, export string, direct ...operand) *instruction {
	var i *instruction
	if c.dialect.runsAsX86(step) {
		i = c.emitX86Run(step)
	} else {
		i = c.emitCall(export, direct...)
	}
	if step.Contended {
		i.opcode = abi.OpContend
	}
	return i
}

func (c *compiler) emitRead(step *script.Step) *instruction {
	from := step.From
	return c.emitLoop(step, "ls_read", c.getAddress(from.Addr), newImmediate(from.Size), newImmediate(from.Stride), newImmediate(step.Count)).
		setExpected(abi.ExpectValue, newImmediate(c.Values[c.step]))
}

// emitReadFailing accepts an error from the Lock or from the read. If neither fails, the value must match the oracle.
func (c *compiler) emitReadFailing(step *script.Step) {
	emitIfSuccessful := func(call *instruction, body func()) {
		status := c.getRegister("status", fmt.Sprint(c.thread))
		c.storeStatus(call, status)
		c.emitUnlessError(status, body)
	}
	c.emit(abi.OpFailReadbacks, newImmediate(1))
	emitIfSuccessful(c.emitCall("ls_lock", c.getSurface(step.Name), operand{}, operand{}, newImmediate(step.Target.Width), newImmediate(step.Target.Height)), func() {
		c.emitRead(step).expect = abi.ExpectNothing
		emitIfSuccessful(c.emitCall("ls_take_error"), func() { c.emitRead(step) })
		c.emitCall("ls_unlock", c.getSurface(step.Name))
	})
	c.emit(abi.OpFailReadbacks, newImmediate(0))
}
