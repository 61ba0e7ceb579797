package oracle

import (
	"image"
	"slices"

	"github.com/lazysync/lazysync/script"
)

// A location says which copy of a byte is current: memory's, both, or that of the GPU target with the index location-onGPU.
type location uint16

const (
	inMemory location = iota
	inBoth
	onGPU
)

// A transferCounter postpones each transfer until a byte is needed, and then moves all that the target has. No order makes fewer.
type transferCounter struct {
	locations                  map[string][]location // by buffer
	targets                    []script.Layout
	targetIndexes              map[script.Layout]int
	readbackCount, uploadCount int
}

// CountMinimumTransfers returns the fewest readbacks and uploads with which a runtime can execute trace, if it runs
// each GPU operation on the GPU, with a target for each surface. A transfer may have a mask, and any size.
func CountMinimumTransfers(trace *script.Trace) (readbackCount, uploadCount int) {
	c := &transferCounter{locations: map[string][]location{}, targetIndexes: map[script.Layout]int{}}
	for i := range trace.Steps {
		if step := &trace.Steps[i]; !step.IsClipped && step.Refusal == 0 {
			c.applyReads(step, trace.SampledDraws)
			c.applyWrites(step)
		}
	}
	return c.readbackCount, c.uploadCount
}

func (c *transferCounter) applyReads(step *script.Step, hasSampledDraws bool) {
	source := image.Rectangle{step.Origin, step.Origin.Add(step.Rect.Size().Div(max(step.Scale, 1)))}
	switch step.Kind {
	case script.Present:
		c.readOnGPU(step.Target, step.Target.Bounds())
	case script.Blt, script.KeyedBlt, script.StretchBlt:
		c.readOnGPU(step.Sampled, source)
	case script.Draw:
		if step.Source == "" {
			break
		}
		if seed := int(uint16(step.Value)); hasSampledDraws { // the part that wraps around is left out
			source = source.Add(image.Pt(seed%step.Sampled.Width, seed/step.Sampled.Width%step.Sampled.Height))
		}
		c.readOnGPU(step.Sampled, source.Intersect(step.Sampled.Bounds()))
	case script.GetPixel:
		c.visitRows(step.Target, step.Rect, c.readOnCPU)
	case script.BitBlt:
		c.visitRows(step.Sampled, source, c.readOnCPU)
	default:
		c.visitElements(step.From, step.Count, c.readOnCPU)
	}
}

func (c *transferCounter) applyWrites(step *script.Step) {
	fillWith := func(value location) func([]location) {
		return func(bytes []location) {
			for i := range bytes {
				bytes[i] = value
			}
		}
	}
	switch {
	case step.Kind == script.Alloc:
		c.locations[step.Name] = make([]location, step.Count)
	case step.OnGPU():
		if _, exists := c.targetIndexes[step.Target]; !exists {
			c.targetIndexes[step.Target], c.targets = len(c.targets), append(c.targets, step.Target)
		}
		c.visitRows(step.Target, step.Rect, fillWith(onGPU+location(c.targetIndexes[step.Target])))
	case step.Kind == script.SetPixel || step.Kind == script.FillRect || step.Kind == script.BitBlt || step.Kind == script.Text:
		c.visitRows(step.Target, step.Rect, fillWith(inMemory))
	default:
		c.visitElements(step.To, step.Count, fillWith(inMemory))
	}
}

func (c *transferCounter) visitRows(l script.Layout, r image.Rectangle, visit func([]location)) {
	for y := r.Min.Y; y < r.Max.Y; y++ {
		visit(c.locations[l.Buffer][l.Pixel(r.Min.X, y).Offset:][:2*r.Dx()])
	}
}

// visitElements treats an operand with no size as count bytes.
func (c *transferCounter) visitElements(o script.Operand, count int, visit func([]location)) {
	if o.Size == o.Stride {
		o.Size, count = count*max(o.Size, 1), 1
	}
	for i := 0; i < count && o.Buffer != ""; i++ {
		visit(c.locations[o.Buffer][o.Element(i).Offset:][:o.Size])
	}
}

// markTransferred makes the pixels of l that are at source current in both copies.
func (c *transferCounter) markTransferred(l script.Layout, source location) {
	c.visitRows(l, l.Bounds(), func(bytes []location) {
		for i := range bytes {
			if bytes[i] == source {
				bytes[i] = inBoth
			}
		}
	})
}

func (c *transferCounter) readOnCPU(bytes []location) {
	for i := range bytes {
		if bytes[i] >= onGPU {
			c.readbackCount++
			c.markTransferred(c.targets[bytes[i]-onGPU], bytes[i])
		}
	}
}

func (c *transferCounter) readOnGPU(l script.Layout, r image.Rectangle) {
	c.visitRows(l, r, func(bytes []location) {
		if slices.Contains(bytes, inMemory) {
			c.uploadCount++
			c.markTransferred(l, inMemory)
		}
	})
}
