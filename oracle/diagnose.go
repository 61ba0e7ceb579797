package oracle

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/script"
)

type change struct {
	step  int
	value uint32
}

// listChanges replays the trace through lastStep, and returns each change of the size-byte value at address.
func (p *Prediction) listChanges(address script.Addr, size, lastStep int) []change {
	var changes []change
	m := newModel(p.Trace)
	for i := range lastStep + 1 {
		_, _ = m.applyStep(&p.Trace.Steps[i]) // Predict has run these steps without error
		if len(m.buffers[address.Buffer]) < script.CanaryBytes+address.Offset+size {
			continue
		}
		if value := m.readInteger(address, size); len(changes) == 0 || changes[len(changes)-1].value != value {
			changes = append(changes, change{i, value})
		}
	}
	return changes
}

// Transfers has the steps at which a run read back and uploaded, in order. They are of any surface.
type Transfers struct{ Readbacks, Uploads []int }

// A mismatch is one wrong value, in memory or in a presented image.
type mismatch struct {
	location       string
	address        script.Addr
	size, lastStep int
	got            uint32
	isPresented    bool
}

// maxListedSteps is the number of steps that a line of an explanation names.
const maxListedSteps = 6

// explainMismatch names the origins of the wrong and the expected value, and the probable cause. transfers is nil if unknown.
func (p *Prediction) explainMismatch(m mismatch, transfers *Transfers) []string {
	changes := p.listChanges(m.address, m.size, m.lastStep)
	expected, origin := changes[len(changes)-1], ""
	var history []string
	for _, c := range changes {
		if history = append(history, p.formatStep(c.step)); c.value == m.got {
			origin = "from " + p.formatStep(c.step)
		}
	}
	isOldValue := origin != ""
	if !isOldValue {
		origin = p.explainForeignValue(m)
	}
	lines := []string{fmt.Sprintf("%s is 0x%0*X, %s; expected 0x%0*X, from %s", m.location, 2*m.size, m.got, origin, 2*m.size, expected.value, p.formatStep(expected.step))}
	if transfers != nil && isOldValue {
		lines = append(lines, p.explainOldValue(m, expected.step, transfers)...)
	}
	if len(history) > 2 {
		lines = append(lines, "the last steps that changed it: "+strings.Join(history[max(0, len(history)-maxListedSteps):], ", "))
	}
	return lines
}

// explainForeignValue describes a wrong value that its address never held.
func (p *Prediction) explainForeignValue(m mismatch) string {
	if step, isFound := p.findOmittedStep(m.lastStep, func(model *model, _ uint32) bool { return model.readInteger(m.address, m.size) == m.got }); isFound {
		return fmt.Sprintf("as if %s had not happened", p.formatStep(step))
	}
	if m.size == 2 && m.got == abi.NewTargetColor {
		return "the colour of a GPU target that nothing has written"
	}
	return "which no step wrote to that address"
}

// explainOldValue describes the transfers between the write at writeStep and a mismatch that has an earlier value.
func (p *Prediction) explainOldValue(m mismatch, writeStep int, transfers *Transfers) (lines []string) {
	findNext := func(steps []int, first int) int {
		return slices.IndexFunc(steps, func(step int) bool { return step >= first && step <= m.lastStep })
	}
	if p.Trace.Steps[writeStep].OnGPU() {
		if !m.isPresented && findNext(transfers.Readbacks, writeStep) < 0 {
			lines = append(lines, "no readback followed that GPU write")
		}
		return lines
	}
	if m.isPresented && findNext(transfers.Uploads, writeStep) < 0 {
		lines = append(lines, "no upload followed that CPU write")
	}
	if next := findNext(transfers.Readbacks, writeStep+1); next >= 0 {
		lines = append(lines, fmt.Sprintf("a readback at %s came after that CPU write, and may have overwritten the value", p.formatStep(transfers.Readbacks[next])))
	}
	return lines
}

// maxReplayedBytes bounds the work of findOmittedStep.
const maxReplayedBytes = 64 << 20

// findOmittedStep returns the latest write without which isMatch is true after lastStep. isMatch also receives that step's checksum.
func (p *Prediction) findOmittedStep(lastStep int, isMatch func(*model, uint32) bool) (omitted int, isFound bool) {
	steps, bytesPerReplay := p.Trace.Steps[:lastStep+1], 0
	for _, step := range steps {
		bytesPerReplay += 64 + step.Count + 2*step.Rect.Dx()*step.Rect.Dy() + step.Sampled.Bytes() + step.Target.Bytes()
	}
	for omitted, replayCount := lastStep, 0; omitted >= 0 && replayCount < maxReplayedBytes/bytesPerReplay; omitted-- {
		if !isWrite(&steps[omitted]) {
			continue
		}
		m, checksum := newModel(p.Trace), uint32(0)
		for i := range steps {
			if i != omitted {
				checksum, _ = m.applyStep(&steps[i]) // a float that is no longer finite is not converted
			}
		}
		if replayCount++; isMatch(m, checksum) {
			return omitted, true
		}
	}
	return 0, false
}

func isWrite(step *script.Step) bool {
	return step.OnGPU() || step.To.Buffer != "" || slices.Contains([]script.Kind{script.SetPixel, script.FillRect, script.BitBlt, script.Text}, step.Kind)
}

// ExplainRead explains the incorrect value or checksum got that the guest read at step. The result may be nil.
func (p *Prediction) ExplainRead(step int, got uint32, transfers *Transfers) []string {
	switch s := p.Trace.Steps[step]; {
	case s.Kind == script.Read && s.Count == 1:
		return p.explainMismatch(mismatch{s.From.Addr.String(), s.From.Addr, s.From.Size, step, got, false}, transfers)
	case s.Kind == script.GetPixel && s.Rect.Dx()*s.Rect.Dy() == 1:
		return p.explainMismatch(mismatch{s.Rect.Min.String(), s.Target.Pixel(s.Rect.Min.X, s.Rect.Min.Y), 2, step, got, false}, transfers)
	}
	if omitted, isFound := p.findOmittedStep(step, func(_ *model, checksum uint32) bool { return checksum == got }); isFound {
		return []string{fmt.Sprintf("that is the checksum as if %s had not happened", p.formatStep(omitted))}
	}
	return nil
}

func (p *Prediction) formatStep(step int) string {
	return fmt.Sprintf("%s at step %d", p.Trace.Steps[step].Kind, step)
}

func formatCount(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return message.NewPrinter(language.English).Sprintf("%d %s", n, noun)
}
