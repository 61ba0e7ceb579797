package oracle

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/lazysync/lazysync/script"
)

// A Prediction contains the expected results of a trace. A Prediction is safe for concurrent use.
type Prediction struct {
	Trace *script.Trace
	// Values contains the expected read checksum of each step.
	Values []uint32

	presents  []presentedImage
	snapshots []snapshot // by checkpoint
}

type presentedImage struct {
	step int
	Image
}

type snapshot struct {
	script.Checkpoint
	buffers    [][]byte
	screenshot Image
}

func (s snapshot) equal(o snapshot) bool {
	return slices.EqualFunc(s.buffers, o.buffers, bytes.Equal) && s.screenshot.equal(o.screenshot)
}

// maxPresentedBytes limits the total size of the presented images that a checking run stores.
const maxPresentedBytes = 64 << 20

// Predict runs the model on trace. Predict fails if a float operand is not finite, or if memory contents
// differ between iterations of the cycle.
func Predict(trace *script.Trace) (*Prediction, error) {
	p := &Prediction{Trace: trace, Values: make([]uint32, len(trace.Steps)), snapshots: make([]snapshot, len(trace.Checkpoints))}
	m := newModel(trace)
	var initialSnapshot snapshot
	presentedBytes := 0
	for s, stage := range trace.Stages {
		if s == trace.SteadyStage() {
			initialSnapshot = m.takeSnapshot(trace.Checkpoints[0])
		}
		for i := stage.Start; i < stage.End; i++ {
			var err error
			if p.Values[i], err = m.applyStep(&trace.Steps[i]); err != nil {
				return nil, fmt.Errorf("%s: %w", trace.Describe(i), err)
			}
			if trace.Steps[i].Kind == script.Present && presentedBytes < maxPresentedBytes {
				presentedBytes += len(m.screenshot.Pixels)
				p.presents = append(p.presents, presentedImage{i, m.screenshot})
			}
		}
		for i, c := range trace.Checkpoints {
			if c.Stage == s {
				p.snapshots[i] = m.takeSnapshot(c)
			}
		}
	}
	if trace.Period > 0 && !initialSnapshot.equal(p.snapshots[0]) {
		return nil, errors.New("memory contents differ between iterations of the cycle; expected identical contents")
	}
	return p, nil
}

// ShouldCapture reports whether a checking run must capture the image that step presents.
func (p *Prediction) ShouldCapture(step int) bool {
	return p.Trace.Steps[step].Kind == script.Present && step <= p.presents[len(p.presents)-1].step
}

// GetBufferLengths returns the length of each buffer of checkpoint, including canaries, and whether an image was
// presented before the checkpoint.
func (p *Prediction) GetBufferLengths(checkpoint int) (lengths []int, hasPresent bool) {
	s := p.snapshots[checkpoint]
	for _, buffer := range s.buffers {
		lengths = append(lengths, len(buffer))
	}
	return lengths, s.screenshot.Pixels != nil
}
