package program

import (
	"fmt"
	"image"
	"slices"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/script"
)

func (c *compiler) emitFrame(stage int) {
	if stage == 0 {
		c.emitStartup()
	} else {
		c.step = -1
		c.emit(abi.OpTimestamp, newImmediate(abi.LogFrame))
	}
	needsExtraWork := stage > 0 && !c.checking
	for i := c.Trace.Stages[stage].Start; i < c.Trace.Stages[stage].End; i++ {
		step := &c.Trace.Steps[i]
		// After a present, the extra work would overlap the renderer's and add less than its own time.
		if c.thread, c.step = step.Thread, i; needsExtraWork && step.Thread == 0 && step.Kind == script.Present {
			c.emit(abi.OpExtraWork)
			needsExtraWork = false
		}
		c.lowerStep(step)
	}
	if needsExtraWork {
		c.thread, c.step = 0, -1
		c.emit(abi.OpExtraWork)
	}
	// Wait for the GPU, because pending work would otherwise be attributed to the next phase.
	if stage > 0 && c.Trace.Stages[stage].Phase != c.Trace.Stages[c.Trace.NextStage(stage)].Phase {
		c.thread, c.step = 0, -1
		c.emit(abi.OpFinish)
	}
}

// emitInit emits the version check and the selection of policy.
func (c *compiler) emitInit(policy script.Policy) {
	c.emitCall("ls_version").setExpected(abi.ExpectStatus, newImmediate(abi.Version))
	c.policy = c.emitCall("ls_init", newImmediate(policy))
}

// emitStartup emits the initialisation and loads the code of the script's x86 loops.
func (c *compiler) emitStartup() {
	c.beginHarnessStep("start-up", false)
	if !c.inBatch {
		c.emitInit(0)
	}
	c.loadLoops()
}

// emitCheckpoint captures each buffer under a Lock of its surfaces, because a pointer may be invalid after Unlock.
func (c *compiler) emitCheckpoint(checkpoint int) {
	point := c.Trace.Checkpoints[checkpoint]
	lengths, presented := c.GetBufferLengths(checkpoint)
	for i, name := range point.Buffers {
		locks := slices.DeleteFunc(slices.Clone(point.Locks), func(lock script.Step) bool { return lock.Target.Buffer != name })
		for _, lock := range locks {
			c.beginHarnessStep(fmt.Sprintf("the harness's final lock of %q", lock.Name), lock.MayRefuse)
			if c.lowerStep(&lock); isOptional(lock) {
				c.storeStatus(c.lastInstruction(), c.getRegister("lock", lock.Name))
			}
		}
		c.beginHarnessStep(fmt.Sprintf("the harness's final read of buffer %q", name), false)
		c.emitTransfer(abi.OpCapture, c.getAddress(script.Addr{Buffer: name, Offset: -script.CanaryBytes}), newImmediate(lengths[i]))
		for _, lock := range locks {
			c.beginHarnessStep(fmt.Sprintf("the harness's final unlock of %q", lock.Name), false)
			if isOptional(lock) {
				c.emit(abi.OpSkipIfError, c.getRegister("lock", lock.Name), newImmediate(1))
			}
			c.emitCall("ls_unlock", c.getSurface(lock.Name))
		}
	}
	if presented {
		c.emit(abi.OpScreenshot)
	}
}

// isOptional reports whether an artifact may reject lock while the surface remains readable.
func isOptional(lock script.Step) bool { return lock.MayRefuse && !lock.IsFirstLock }

func (c *compiler) lastInstruction() *instruction {
	return c.streams[c.thread][len(c.streams[c.thread])-1]
}

// storeStatus stores the result of call in the register status, and accepts any result.
func (c *compiler) storeStatus(call *instruction, status operand) {
	call.expect, call.result = abi.ExpectNothing, status.register
}

// getAddress returns the operand for a. Each buffer is preceded by one page that ends with canary bytes.
func (c *compiler) getAddress(a script.Addr) operand {
	if a.Buffer == "" {
		return operand{}
	}
	return c.getRegister("buffer", a.Buffer).addOffset(script.PageSize + a.Offset)
}

func (c *compiler) getSurface(name string) operand {
	if name == "" {
		return operand{}
	}
	return c.getRegister("surface", name)
}

func (c *compiler) getLayoutOperands(l script.Layout) []operand {
	return []operand{c.getAddress(l.Addr), newImmediate(l.Width), newImmediate(l.Height), newImmediate(l.Pitch)}
}

func packPoint(p image.Point) operand { return newImmediate(p.X | p.Y<<16) }

func makeRectOperands(handle operand, r image.Rectangle, rest ...operand) []operand {
	return append([]operand{handle, newImmediate(r.Min.X), newImmediate(r.Min.Y), newImmediate(r.Dx()), newImmediate(r.Dy())}, rest...)
}

func (c *compiler) lowerStep(step *script.Step) {
	if step.Failing && step.Refusal == 0 {
		c.lowerFailing(step)
	} else {
		c.lowerOperation(step)
	}
	if step.Kind == script.Present && c.checking && c.ShouldCapture(c.step) {
		c.emit(abi.OpScreenshot)
	}
}

// lowerFailing runs step while readbacks fail, and again if that returned an error. Except for a Flip, which
// needs no pixels, it also does so if ls_take_error returns one.
func (c *compiler) lowerFailing(step *script.Step) {
	status, failure := c.getRegister("status", fmt.Sprint(c.thread)), c.getRegister("failure", fmt.Sprint(c.thread))
	c.emit(abi.OpFailReadbacks, newImmediate(1))
	c.lowerOperation(step)
	if c.dialect.runsAsX86(step) {
		status = operand{}
	} else {
		c.storeStatus(c.lastInstruction(), status)
	}
	c.emit(abi.OpFailReadbacks, newImmediate(0))
	if c.storeStatus(c.emitCall("ls_take_error"), failure); step.Kind == script.Flip {
		failure = operand{}
	}
	c.emit(abi.OpSkipIfError, status, newImmediate(2))
	c.emit(abi.OpSkipIfError, failure, newImmediate(1))
	c.emitUnlessError(newImmediate(uint32(abi.ErrNotImplemented)), func() { c.lowerOperation(step) })
}

// emitUnlessError emits body, which is skipped if status is an error.
func (c *compiler) emitUnlessError(status operand, body func()) {
	skip := c.emit(abi.OpSkipIfError, status)
	before := len(c.streams[c.thread])
	body()
	skip.operands[1] = newImmediate(len(c.streams[c.thread]) - before)
}

func (c *compiler) lowerOperation(step *script.Step) {
	for _, family := range []struct {
		cause byte
		lower func(*script.Step) bool
	}{
		{abi.CauseLifetime, c.lowerLifetime},
		{abi.CauseLock, c.lowerLocking},
		{abi.CausePresent, c.lowerGPU},
		{abi.CauseTouch, c.lowerAccess},
		{abi.CauseTouch, c.lowerGDI},
		{abi.CauseThread, c.lowerThreads},
	} {
		if c.cause = family.cause; family.lower(step) {
			break
		}
	}
	if step.HasAnyResult {
		c.storeStatus(c.lastInstruction(), operand{})
	} else if step.Refusal != 0 {
		c.lastInstruction().setExpected(abi.ExpectStatus, newImmediate(step.Refusal)).result = 0
	}
}

// Each of the following methods reports whether the method handled step.Kind.

func (c *compiler) lowerLifetime(step *script.Step) bool {
	switch step.Kind {
	case script.Alloc:
		c.emitCall("ls_alloc", newImmediate(step.Memory), newImmediate(script.PageSize+step.Count+script.CanaryBytes)).storeResult(c.getRegister("buffer", step.Name))
		noise := script.Noise()
		c.emitStore(c.getAddress(script.Addr{Buffer: step.Name, Offset: -script.CanaryBytes}), step.Count+2*script.CanaryBytes, noise, int(step.Value)%len(noise))
	case script.Free:
		c.emitCall("ls_free", c.getRegister("buffer", step.Name))
	case script.Create:
		c.emitCreate(step).storeResult(c.getSurface(step.Name))
	case script.AddRef:
		c.emitCall("ls_add_ref", c.getSurface(step.Name)).setExpected(abi.ExpectStatus, newImmediate(step.Result))
	case script.Release:
		c.emitCall("ls_release", c.getSurface(step.Name)).setExpected(abi.ExpectStatus, newImmediate(step.Result))
	case script.SetDesc:
		c.emitCall("ls_set_desc", append([]operand{c.getSurface(step.Name)}, c.getLayoutOperands(step.Layout)...)...)
	default:
		return false
	}
	return true
}

func (c *compiler) lowerLocking(step *script.Step) bool {
	switch r := step.Rect; step.Kind {
	case script.Lock:
		export, operands := "ls_lock", []operand{c.getSurface(step.Name), newImmediate(r.Min.X), newImmediate(r.Min.Y), newImmediate(r.Max.X), newImmediate(r.Max.Y)}
		if step.Flags != script.LockPlain {
			export, operands = "ls_lock_with_flags", append(operands, newImmediate(step.Flags))
		}
		c.emitCall(export, operands...).setExpected(abi.ExpectStatus, c.getAddress(step.Target.Pixel(r.Min.X, r.Min.Y)))
	case script.Unlock:
		c.emitCall("ls_unlock", c.getSurface(step.Name))
	case script.GetDC:
		c.emitCall("ls_get_dc", c.getSurface(step.Name)).storeResult(c.getRegister("dc", step.Name))
	case script.ReleaseDC:
		c.emitCall("ls_release_dc", c.getSurface(step.Name))
	case script.Bitmap:
		c.emitCall("ls_bitmap", c.getLayoutOperands(step.Layout)...).storeResult(c.getRegister("dc", step.Name))
	default:
		return false
	}
	return true
}

func (c *compiler) lowerGPU(step *script.Step) bool {
	switch step.Kind {
	case script.Draw:
		c.emitCall("ls_draw", makeRectOperands(c.getSurface(step.Name), step.Rect, newImmediate(step.Value&0xFFFF), c.getSurface(step.Source))...)
	case script.Blt:
		c.emitCall("ls_blt", makeRectOperands(c.getSurface(step.Name), step.Rect, c.getSurface(step.Source), newImmediate(step.Origin.X), newImmediate(step.Origin.Y))...)
	case script.ColorFill:
		c.emitCall("ls_color_fill", makeRectOperands(c.getSurface(step.Name), step.Rect, newImmediate(step.Value&0xFFFF))...)
	case script.KeyedBlt:
		c.emitCall("ls_keyed_blt", makeRectOperands(c.getSurface(step.Name), step.Rect, c.getSurface(step.Source), packPoint(step.Origin), newImmediate(step.Value&0xFFFF))...)
	case script.StretchBlt:
		c.emitCall("ls_stretch_blt", makeRectOperands(c.getSurface(step.Name), step.Rect, c.getSurface(step.Source), packPoint(step.Origin), newImmediate(step.Scale))...)
	case script.Flip:
		c.emitCall("ls_flip", c.getSurface(step.Name), c.getSurface(step.Source))
	case script.Present:
		if call := c.emitCall("ls_present", c.getSurface(step.Name)); step.Count > 1 {
			call.opcode, call.operands[1] = abi.OpRepeat, newImmediate(step.Count)
		}
	default:
		return false
	}
	return true
}

func (c *compiler) lowerGDI(step *script.Step) bool {
	dc := func() operand { return c.getRegister("dc", step.Name) }
	color := newImmediate(step.Value)
	switch step.Kind {
	case script.GetPixel:
		c.emitCall("ls_get_pixel", makeRectOperands(dc(), step.Rect)...).setExpected(abi.ExpectValue, newImmediate(c.Values[c.step]))
	case script.SetPixel:
		c.emitCall("ls_set_pixel", makeRectOperands(dc(), step.Rect, color, newImmediate(step.Step))...)
	case script.FillRect:
		c.emitCall("ls_fill_rect", makeRectOperands(dc(), step.Rect, color)...)
	case script.BitBlt:
		c.emitCall("ls_bit_blt", makeRectOperands(dc(), step.Rect, c.getRegister("dc", step.Source), newImmediate(step.Origin.X), newImmediate(step.Origin.Y))...)
	case script.Text:
		c.emitCall("ls_text", dc(), newImmediate(step.Origin.X), newImmediate(step.Origin.Y),
			c.getAddress(step.From.Addr), newImmediate(step.Count), c.getAddress(step.Font), color)
	default:
		return false
	}
	return true
}

func (c *compiler) lowerThreads(step *script.Step) bool {
	switch step.Kind {
	case script.Spawn:
		i := c.emitCall("ls_thread_create", newImmediate(step.Peer), newImmediate(len(c.streams[step.Peer])*abi.InstructionBytes))
		i.opcode = abi.OpSpawn
		i.storeResult(c.getRegister("thread", fmt.Sprint(step.Peer)))
		c.warmUpLoops(step.Peer)
	case script.Exit:
		c.emit(abi.OpExit)
	case script.Join:
		c.emitCall("ls_thread_join", c.getRegister("thread", fmt.Sprint(step.Peer)))
	case script.Event:
		c.emitCall("ls_event_create").storeResult(c.getRegister("event", step.Name))
	case script.Signal:
		c.emitCall("ls_event_set", c.getRegister("event", step.Name))
	case script.Wait:
		c.emitCall("ls_event_wait", c.getRegister("event", step.Name))
	case script.History:
		last := c.getRegister("history", "")
		c.emitCall("ls_thread_history").setExpected(abi.ExpectValue, last.addOffset(step.Result)).result = last.register
	case script.Tracking:
		c.emitCall("ls_thread_tracking", newImmediate(step.Value))
	case script.Begin, script.End:
		c.emit(abi.OpTimestamp, newImmediate(abi.LogSpan))
	default:
		return false
	}
	return true
}
