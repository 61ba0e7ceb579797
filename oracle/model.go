// Package oracle computes the expected results of a script, and explains mismatches.
//
// The model is one coherent memory without a GPU: a draw writes memory immediately. The model is an
// independent implementation, and shares no drawing or memory code with the hosts or the guest.
package oracle

import (
	"encoding/binary"
	"image"
	"math/bits"
	"slices"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/script"
)

type model struct {
	buffers      map[string][]byte // each with its canaries
	screenshot   Image
	sampledDraws bool
}

func newModel(trace *script.Trace) *model {
	return &model{buffers: map[string][]byte{}, sampledDraws: trace.SampledDraws}
}

func (m *model) bytesAt(a script.Addr) []byte {
	return m.buffers[a.Buffer][script.CanaryBytes+a.Offset:]
}

// applyStep executes step, and returns the checksum of the values that the guest reads.
func (m *model) applyStep(step *script.Step) (value uint32, err error) {
	switch step.Kind {
	case script.Alloc:
		m.buffers[step.Name] = make([]byte, step.Count+2*script.CanaryBytes)
		noise := script.Noise()
		first := copy(m.buffers[step.Name], noise[int(step.Value)%len(noise):])
		fillRepeating(m.buffers[step.Name][first:], noise)
	case script.Free:
		delete(m.buffers, step.Name)
	case script.Store:
		fillRepeating(m.bytesAt(step.To.Addr)[:step.Count], step.Data)
	case script.Read, script.ReadFailing:
		for i := range step.Count {
			value = updateChecksum(value, m.readInteger(step.From.Element(i), step.From.Size))
		}
	case script.Write, script.Fill:
		for i := range step.Count {
			m.writeInteger(step.To.Element(i), step.To.Size, step.Value+uint32(i)*step.Step)
		}
	case script.Copy, script.HostCopy:
		copy(m.bytesAt(step.To.Addr), m.bytesAt(step.From.Addr)[:step.Count])
	case script.Convert:
		err = m.convertFloats(step)
	default:
		value = m.applyToPixels(step)
	}
	return value, err
}

func (m *model) applyToPixels(step *script.Step) (value uint32) {
	if step.IsClipped {
		return 0
	}
	origin := step.Rect.Min
	switch step.Kind {
	case script.Draw:
		if m.sampledDraws {
			m.drawSampled(step)
		} else {
			m.drawRect(step)
		}
	case script.Present:
		m.screenshot = m.copyImage(step.Target)
	case script.GetPixel:
		m.mapPixels(step, func(_, _ int, oldColor uint16) uint16 {
			value = updateChecksum(value, uint32(oldColor))
			return oldColor
		})
	case script.SetPixel, script.FillRect, script.ColorFill:
		m.mapPixels(step, func(x, y int, _ uint16) uint16 {
			return uint16(step.Value + uint32((y-origin.Y)*step.Rect.Dx()+x-origin.X)*step.Step)
		})
	case script.BitBlt, script.Blt, script.KeyedBlt, script.StretchBlt:
		source, scale := m.copyImage(step.Sampled), max(step.Scale, 1)
		m.mapPixels(step, func(x, y int, oldColor uint16) uint16 {
			color := source.pixel(step.Origin.X+(x-origin.X)/scale, step.Origin.Y+(y-origin.Y)/scale)
			if step.Kind == script.KeyedBlt && color == uint16(step.Value) {
				return oldColor
			}
			return color
		})
	case script.Text:
		m.mapPixels(step, func(x, y int, oldColor uint16) uint16 {
			character := int(m.bytesAt(step.From.Addr)[(x-origin.X)/script.GlyphSide])
			if m.bytesAt(step.Font)[character*script.GlyphSide+y-origin.Y]<<((x-origin.X)%script.GlyphSide)&0x80 != 0 {
				return uint16(step.Value)
			}
			return oldColor
		})
	}
	return value
}

func (m *model) drawRect(step *script.Step) {
	seed := uint16(step.Value)
	if step.Source == "" {
		m.mapPixels(step, func(x, y int, _ uint16) uint16 { return uint16(x*abi.PatternX+y*abi.PatternY) + seed })
		return
	}
	sampledLayout := step.Sampled
	sampledLayout.Width, sampledLayout.Height = min(sampledLayout.Width, step.Rect.Dx()), min(sampledLayout.Height, step.Rect.Dy())
	texture := m.copyImage(sampledLayout)
	m.mapPixels(step, func(x, y int, _ uint16) uint16 {
		return texture.pixel((x-step.Rect.Min.X)%sampledLayout.Width, (y-step.Rect.Min.Y)%sampledLayout.Height) ^ seed
	})
}

func (m *model) drawSampled(step *script.Step) {
	seed := int(uint16(step.Value))
	if step.Source == "" {
		m.mapPixels(step, func(x, y int, _ uint16) uint16 {
			return uint16(((y+seed)%abi.PatternHeight*abi.PatternWidth + (x+seed)%abi.PatternWidth) * abi.PatternX)
		})
		return
	}
	texture := m.copyImage(step.Sampled)
	shift := image.Pt(seed, seed/texture.Size.X).Sub(step.Rect.Min)
	m.mapPixels(step, func(x, y int, _ uint16) uint16 {
		return texture.pixel((x+shift.X)%texture.Size.X, (y+shift.Y)%texture.Size.Y)
	})
}

// mapPixels replaces each pixel of step.Rect with the result of color, in row-major order.
func (m *model) mapPixels(step *script.Step, color func(x, y int, oldColor uint16) uint16) {
	for y := step.Rect.Min.Y; y < step.Rect.Max.Y; y++ {
		row := m.bytesAt(step.Target.Pixel(0, y))
		for x := step.Rect.Min.X; x < step.Rect.Max.X; x++ {
			binary.LittleEndian.PutUint16(row[2*x:], color(x, y, binary.LittleEndian.Uint16(row[2*x:])))
		}
	}
}

func (m *model) copyImage(l script.Layout) Image { return extractImage(m.buffers[l.Buffer], l) }

func extractImage(buffer []byte, l script.Layout) Image {
	p := Image{Size: image.Pt(l.Width, l.Height), Pixels: make([]byte, 0, 2*l.Width*l.Height)}
	for y := range l.Height {
		p.Pixels = append(p.Pixels, buffer[script.CanaryBytes+l.Pixel(0, y).Offset:][:2*l.Width]...)
	}
	return p
}

func (m *model) readInteger(a script.Addr, size int) uint32 {
	var word [4]byte
	copy(word[:size], m.bytesAt(a))
	return binary.LittleEndian.Uint32(word[:])
}

func (m *model) writeInteger(a script.Addr, size int, value uint32) {
	var word [4]byte
	binary.LittleEndian.PutUint32(word[:], value)
	copy(m.bytesAt(a), word[:size])
}

func (m *model) takeSnapshot(c script.Checkpoint) snapshot {
	s := snapshot{Checkpoint: c, screenshot: m.screenshot}
	for _, name := range c.Buffers {
		s.buffers = append(s.buffers, slices.Clone(m.buffers[name]))
	}
	return s
}

func updateChecksum(sum, value uint32) uint32 {
	return bits.RotateLeft32(sum, abi.ChecksumRotation) + value
}

func fillRepeating(to, data []byte) {
	for len(to) > 0 {
		to = to[copy(to, data):]
	}
}
