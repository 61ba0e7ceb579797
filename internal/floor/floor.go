// Package floor derives the script of the lower-bound arm, which requires no synchronisation and so measures
// the minimum cost of a workload.
//
// GPU work and thread synchronisation are preserved. Surfaces get separate buffers, so CPU reads and timed
// accesses become plain loops on heap memory. Other writes and all Locks are removed. A frame that reads GPU
// output retains one readback of one pixel.
package floor

import (
	"fmt"
	"image"
	"slices"

	"github.com/lazysync/lazysync/script"
)

type deriver struct {
	// creations contains the setup operations that create each buffer and surface exactly once.
	creations    []script.Op
	sizes        map[string]int // maximum size of each buffer of the original script
	isBufferUsed map[string]bool
	surfaces     map[string]bool

	frame         script.Frame
	spans         [script.MaxThreads][]int // index of the Begin of each open span
	lockedSurface string                   // the last surface that was locked with GPU work pending
}

// DeriveScript returns the lower-bound script of trace, or nil if the derived cycle has no operations.
func DeriveScript(trace *script.Trace) *script.Script {
	d := &deriver{sizes: map[string]int{}, isBufferUsed: map[string]bool{}, surfaces: map[string]bool{}}
	var frames []script.Frame
	for i, stage := range trace.Stages[:trace.SteadyStage()] {
		frames = append(frames, d.deriveFrame(stage, trace.Steps[stage.Start:stage.End], i == 0))
	}
	lead := len(frames) - trace.Period
	if !slices.ContainsFunc(frames[lead:], func(f script.Frame) bool { return len(f.Ops) > 0 }) {
		return nil
	}
	setup := slices.DeleteFunc(frames[0].Ops, func(op script.Op) bool { return op.Kind == script.Store && !d.isBufferUsed[op.To.Buffer] })
	for i, op := range d.creations {
		if op.Count == 0 && op.Kind == script.Alloc {
			d.creations[i].Count = d.sizes[op.Name]
		}
	}
	return &script.Script{Setup: append(d.creations, setup...), Lead: frames[1:lead], Cycle: frames[lead:]}
}

func (d *deriver) deriveFrame(stage script.Stage, steps []script.Step, isSetup bool) script.Frame {
	d.frame, d.lockedSurface = script.Frame{Phase: stage.Phase, Repeats: stage.Repeats}, ""
	for i, step := range steps {
		op := step.Op
		op.Path, op.Contended, op.Failing = script.PathDirect, false, false
		if step.IsClipped {
			continue
		}
		switch op.Kind {
		case script.Alloc:
			d.sizes[op.Name] = max(d.sizes[op.Name], op.Count)
		case script.Store:
			if isSetup {
				d.addOp(op)
			}
		case script.Lock, script.GetDC:
			if step.IsFirstLock {
				d.lockedSurface = d.getOrCreateSurface(op.Name, step.Target)
			}
		case script.ColorFill, script.KeyedBlt, script.StretchBlt: // the floor has only a draw of the same pixels
			d.addOp(script.Op{Kind: script.Draw, Thread: op.Thread, Name: d.getOrCreateSurface(op.Name, step.Target), Rect: op.Rect, Value: op.Value})
		case script.Draw, script.Blt, script.Present:
			op.Name, op.Source = d.getOrCreateSurface(op.Name, step.Target), d.getOrCreateSurface(op.Source, step.Sampled)
			d.addOp(op)
		case script.Spawn, script.Exit, script.Join, script.Event, script.Signal, script.Wait:
			d.addOp(op)
		case script.Begin:
			d.spans[op.Thread] = append(d.spans[op.Thread], i)
			d.addOp(op)
		case script.End:
			d.spans[op.Thread] = d.spans[op.Thread][:len(d.spans[op.Thread])-1]
			d.endSpan(op)
		default:
			d.addAccess(op, step.Target, stage.Readbacks, d.isTimed(steps, op.Thread))
		}
	}
	return d.frame
}

func (d *deriver) addOp(op script.Op) { d.frame.Ops = append(d.frame.Ops, op) }

// endSpan appends end, or removes the span if the span is empty.
func (d *deriver) endSpan(end script.Op) {
	if last := len(d.frame.Ops) - 1; d.frame.Ops[last].Kind == script.Begin && d.frame.Ops[last].Thread == end.Thread {
		d.frame.Ops = d.frame.Ops[:last]
	} else {
		d.addOp(end)
	}
}

// isTimed reports whether thread is inside a span whose time is reported per access.
func (d *deriver) isTimed(steps []script.Step, thread int) bool {
	return slices.ContainsFunc(d.spans[thread], func(begin int) bool {
		end := slices.IndexFunc(steps[begin:], func(s script.Step) bool {
			return s.Kind == script.End && s.Thread == thread && s.Name == steps[begin].Name
		})
		return steps[begin+end].Count > 0
	})
}

func (d *deriver) addAccess(op script.Op, target script.Layout, readbacks script.Budget, isTimed bool) {
	if op.Kind == script.SetPixel { // one plain store per pixel
		op = script.Op{Kind: script.Write, Thread: op.Thread, To: target.Packed(2), Count: op.Rect.Dx() * op.Rect.Dy(), Value: op.Value, Step: op.Step}
	}
	reads := op.From.Buffer != "" || op.Kind == script.GetPixel
	if reads && d.lockedSurface != "" && readbacks.ForPolicy(script.PolicyMasked) > 0 && d.frame.Readbacks.Eager == 0 {
		d.addRoundTrip(op.Thread)
	}
	if op.Kind != script.Read && (!isTimed || !slices.Contains([]script.Kind{script.Write, script.Copy, script.Fill, script.Convert}, op.Kind)) {
		return
	}
	for _, buffer := range []string{op.From.Buffer, op.To.Buffer} {
		if buffer != "" && !d.isBufferUsed[buffer] {
			d.isBufferUsed[buffer] = true
			d.creations = append(d.creations, script.Op{Kind: script.Alloc, Name: buffer, Memory: script.MemoryHeap, Value: uint32(len(d.creations))})
		}
	}
	d.addOp(op)
}

func (d *deriver) addRoundTrip(thread int) {
	d.frame.Readbacks.Eager = 1
	d.addOp(script.Op{Kind: script.Lock, Thread: thread, Name: d.lockedSurface, Rect: image.Rect(0, 0, 1, 1)})
	d.addOp(script.Op{Kind: script.Unlock, Thread: thread, Name: d.lockedSurface})
}

// getOrCreateSurface returns the name of the derived surface for name and l, and creates the surface on first use.
func (d *deriver) getOrCreateSurface(name string, l script.Layout) string {
	if name == "" {
		return ""
	}
	name = fmt.Sprintf("%s-%dx%d", name, l.Width, l.Height)
	if !d.surfaces[name] {
		l.Addr, l.Pitch = script.Addr{Buffer: name}, (2*l.Width+3)&^3
		d.surfaces[name] = true
		d.creations = append(d.creations,
			script.Op{Kind: script.Alloc, Name: name, Count: l.Pitch * l.Height, Value: uint32(len(d.creations))},
			script.Op{Kind: script.Create, Name: name, Layout: l})
	}
	return name
}
