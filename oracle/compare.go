package oracle

import (
	"bytes"
	"fmt"
	"image"
	"slices"

	"github.com/lazysync/lazysync/script"
)

// A Difference describes a mismatch between a run and the prediction.
type Difference struct {
	Lines []string
	// The images are nil unless pixels differ. Diff is white at the differing pixels.
	Expected, Got, Diff image.Image
	// FirstPixel is the first pixel that differs.
	FirstPixel image.Point
}

// MatchesPresents reports whether got has the expected presented images.
func (p *Prediction) MatchesPresents(got []Image) bool {
	return slices.EqualFunc(p.presents, got, func(expected presentedImage, got Image) bool { return expected.equal(got) })
}

// ComparePresents compares got with the expected presented images, and returns nil if all match.
func (p *Prediction) ComparePresents(got []Image, transfers *Transfers) *Difference {
	if len(got) != len(p.presents) {
		return &Difference{Lines: []string{fmt.Sprintf("%d images were presented; expected %d", len(got), len(p.presents))}}
	}
	for i, expected := range p.presents {
		if d := p.comparePresent(expected, got[i], transfers); d != nil {
			return d
		}
	}
	return nil
}

func (p *Prediction) comparePresent(expected presentedImage, got Image, transfers *Transfers) *Difference {
	step := p.Trace.Steps[expected.step]
	return p.comparePixels(fmt.Sprintf("the presented image of %q", step.Name), step.Target, mismatch{lastStep: expected.step, isPresented: true}, expected.Image, got, transfers)
}

// Compare compares a checkpoint with memory, the concatenated buffers including canaries, and with
// screenshots[0] if an image was presented. The result is nil if both match.
func (p *Prediction) Compare(checkpoint int, memory []byte, screenshots []Image, transfers *Transfers) *Difference {
	s := p.snapshots[checkpoint]
	lastStep := p.Trace.Stages[s.Stage].End - 1
	for i, expected := range s.buffers {
		got := memory[:len(expected)]
		memory = memory[len(expected):]
		if !bytes.Equal(expected, got) {
			d := p.compareBuffer(s, s.Buffers[i], lastStep, expected, got, transfers)
			d.Lines = append(d.Lines, "the harness made this read, after the script's last step and under its own Lock of each surface")
			return d
		}
	}
	if s.screenshot.Pixels == nil {
		return nil
	}
	for p.Trace.Steps[lastStep].Kind != script.Present {
		lastStep--
	}
	return p.comparePresent(presentedImage{lastStep, s.screenshot}, screenshots[0], transfers)
}

func (p *Prediction) compareBuffer(s snapshot, name string, lastStep int, expected, got []byte, transfers *Transfers) *Difference {
	for _, surface := range s.Surfaces {
		if surface.Buffer != name {
			continue
		}
		label := fmt.Sprintf("%q", surface.Name)
		if d := p.comparePixels(label, surface.Layout, mismatch{lastStep: lastStep}, extractImage(expected, surface.Layout), extractImage(got, surface.Layout), transfers); d != nil {
			return d
		}
	}
	first, count := 0, 0
	for i := range slices.Backward(expected) {
		if expected[i] != got[i] {
			first, count = i, count+1
		}
	}
	address := script.Addr{Buffer: name, Offset: first - script.CanaryBytes}
	location := address.String()
	if address.Offset < 0 || first >= len(expected)-script.CanaryBytes {
		location = fmt.Sprintf("the canary at %s%+d", name, address.Offset)
	}
	return &Difference{Lines: append(
		[]string{fmt.Sprintf("%s of buffer %q differ outside any surface's pixels, frame %d", formatCount(count, "byte"), name, s.Stage)},
		p.explainMismatch(mismatch{location, address, 1, lastStep, uint32(got[first]), false}, transfers)...)}
}

// comparePixels completes m with the first pixel that differs.
func (p *Prediction) comparePixels(label string, l script.Layout, m mismatch, expected, got Image, transfers *Transfers) *Difference {
	switch {
	case expected.equal(got):
		return nil
	case expected.Size != got.Size:
		return &Difference{Lines: []string{fmt.Sprintf("%s is %dx%d; expected %dx%d", label, got.Size.X, got.Size.Y, expected.Size.X, expected.Size.Y)}}
	}
	d := diffPixels(expected, got)
	summary := fmt.Sprintf("%s of %s differ in %v, frame %d", formatCount(d.pixelCount, "pixel"), label, d.bounds, p.Trace.StageOf(m.lastStep))
	m.location, m.address, m.size, m.got = d.first.String(), l.Pixel(d.first.X, d.first.Y), 2, uint32(got.pixel(d.first.X, d.first.Y))
	cause := p.explainMismatch(m, transfers)
	return &Difference{append([]string{summary}, cause...), expected, got, d.mask, d.first}
}
