package program

import (
	"slices"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/oracle"
	"github.com/lazysync/lazysync/script"
)

// A Dialect is the interface through which an artifact executes a script.
type Dialect int

// The dialects.
const (
	// Exports is the documented artifact interface.
	Exports Dialect = iota
	// DirectDraw is the interface of the DirectDraw driver. Draws are sampled, every access is x86 code, and a
	// surface is created with usage flags derived from the script.
	DirectDraw
)

// Predict runs the oracle on a trace, with the dialect's kind of draw.
func (d Dialect) Predict(trace *script.Trace) (*oracle.Prediction, error) {
	adjusted := *trace
	adjusted.SampledDraws = d == DirectDraw
	return oracle.Predict(&adjusted)
}

var directExports = map[script.Kind]string{
	script.Read: "ls_read", script.ReadFailing: "ls_read", script.Write: "ls_write",
	script.Copy: "ls_copy", script.Fill: "ls_fill", script.Convert: "ls_convert",
}

func (d Dialect) runsAsX86(step *script.Step) bool {
	return (step.Path != script.PathDirect || d == DirectDraw) && directExports[step.Kind] != ""
}

// optionalExports lists the exports that each kind of step calls, excluding core exports and access loops.
var optionalExports = map[script.Kind][]string{
	script.Free: {"ls_free"}, script.AddRef: {"ls_add_ref"}, script.Release: {"ls_release"}, script.SetDesc: {"ls_set_desc"},
	script.Blt: {"ls_blt"}, script.Flip: {"ls_flip"}, script.HostCopy: {"ls_host_io"}, script.ReadFailing: {"ls_take_error"},
	script.ColorFill: {"ls_color_fill"}, script.KeyedBlt: {"ls_keyed_blt"}, script.StretchBlt: {"ls_stretch_blt"},
	script.GetDC: {"ls_get_dc"}, script.ReleaseDC: {"ls_release_dc"}, script.Bitmap: {"ls_bitmap"},
	script.GetPixel: {"ls_get_pixel"}, script.SetPixel: {"ls_set_pixel"}, script.FillRect: {"ls_fill_rect"},
	script.BitBlt: {"ls_bit_blt"}, script.Text: {"ls_text"},
	script.Spawn: {"ls_thread_create", "ls_thread_enter", "ls_thread_exit"}, script.Join: {"ls_thread_join"},
	script.Event: {"ls_event_create"}, script.Signal: {"ls_event_set"}, script.Wait: {"ls_event_wait"},
	script.History: {"ls_thread_history"}, script.Tracking: {"ls_thread_tracking"},
}

// ListExports returns the optional exports that an artifact needs in order to run a step.
func (d Dialect) ListExports(step *script.Step) []string {
	names := slices.Clip(optionalExports[step.Kind])
	if d.runsAsX86(step) {
		names = append(names, "ls_x86_run", "ls_x86_retired")
	} else if name := directExports[step.Kind]; name != "" {
		names = append(names, name)
	}
	if step.Flags != script.LockPlain {
		names = append(names, "ls_lock_with_flags")
	}
	if step.Failing {
		names = append(names, "ls_take_error")
	}
	if step.KeptWrite {
		names = append(names, "ls_kept_writes")
	}
	return names
}

// emitCreate emits the creation of the surface step.Name. DirectDraw requires the capabilities and the flip
// chain at creation, so that dialect derives them from the following steps.
func (c *compiler) emitCreate(step *script.Step) *instruction {
	if c.dialect != DirectDraw {
		return c.emitCall("ls_create", c.getLayoutOperands(step.Layout)...)
	}
	usage, front := 0, operand{}
	chain := []string{step.Name} // its members have the same capabilities
	following := c.Trace.Steps[c.step+1:]
	if end := slices.IndexFunc(following, func(s script.Step) bool { return s.Kind == script.Create && s.Name == step.Name }); end >= 0 {
		following = following[:end]
	}
	if i := slices.IndexFunc(following, func(s script.Step) bool {
		return s.Kind == script.Flip && (s.Name == step.Name || s.Source == step.Name)
	}); i >= 0 {
		usage, front, chain = abi.UsageFlipped, c.findFront(step.Name, &following[i]), []string{following[i].Name, following[i].Source}
	}
	if slices.ContainsFunc(following, func(s script.Step) bool { return s.Kind == script.Draw && slices.Contains(chain, s.Source) }) {
		usage |= abi.UsageSampled
	}
	return c.emitCall("ls_create_with_usage", append(c.getLayoutOperands(step.Layout), newImmediate(usage), front)...)
}

// findFront returns the surface that flip exchanges with name, or a zero operand if that surface is created later.
func (c *compiler) findFront(name string, flip *script.Step) operand {
	peer := flip.Name
	if peer == name {
		peer = flip.Source
	}
	for _, step := range c.Trace.Steps[c.step+1:] {
		if step.Kind == script.Flip && step.Name == flip.Name && step.Source == flip.Source {
			break
		}
		if step.Kind == script.Create && step.Name == peer {
			return operand{}
		}
	}
	return c.getSurface(peer)
}
