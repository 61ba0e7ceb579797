// Package abi defines the constants that Go, WAT and JavaScript share: the artifact interface, the control memory
// layout, and the GPU commands. go generate writes the WAT and JavaScript copies.
package abi

// Version is the version of the artifact interface, which ls_version returns.
const Version = 1

// Error codes of exports, other than those that scripts expect. Any result with the top bit set is an error.
const (
	ErrNotImplemented = 0x80004001
	ErrSurfaceLost    = 0x887601C2 // returned by a failed readback
	ErrOutOfMemory    = 0x8007000E
)

// The pattern of an untextured draw is x*PatternX + y*PatternY + seed, in 16 bits.
const (
	PatternX = 0x9E37
	PatternY = 0x7F4B
)

// Under the DirectDraw driver an untextured draw samples a texture of this size, whose texel (u, v)
// is (v*PatternWidth + u) * PatternX. The sides are prime and all texels differ.
const (
	PatternWidth  = 251
	PatternHeight = 257
)

// The usage flags of ls_create_with_usage, which declare how the script uses the surface.
const (
	UsageSampled = 1 << iota
	UsageFlipped
)

// ChecksumRotation gives the checksum of a loop of reads: sum = rotl(sum, ChecksumRotation) + value.
const ChecksumRotation = 5

// NewTargetColor fills a new GPU target, so that a missing first upload is detected.
const NewTargetColor = 0xF81F

// MaxMessageBytes is the maximum length of a message from an artifact.
const MaxMessageBytes = 512

// ImportModule is the module from which an artifact imports the queue's functions.
const ImportModule = "lazysync"

// A Group is a set of related exports.
type Group string

// The groups. Each export outside Core is optional.
const (
	Core       Group = "core"
	Bulk       Group = "bulk"
	X87        Group = "x87"
	X86        Group = "x86"
	GDI        Group = "gdi"
	Threads    Group = "threads"
	History    Group = "history"
	Lifetime   Group = "lifetime"
	Blit       Group = "blit"
	HostIO     Group = "host-io"
	Errors     Group = "errors"
	Reset      Group = "reset"
	KeptWrites Group = "kept-writes"
	DirectDraw Group = "directdraw" // only the DirectDraw driver has these
)

// An Export is a function of the artifact, with i32 parameters and one i32 result.
type Export struct {
	Name   string
	Group  Group
	Params []string
}

func newExport(group Group, name string, params ...string) Export { return Export{name, group, params} }

// Exports lists the interface. An instruction names an export by its index here.
var Exports = []Export{
	newExport(Core, "ls_version"),
	newExport(Core, "ls_init", "policy"),
	newExport(Core, "ls_alloc", "memory", "bytes"),
	newExport(Core, "ls_map", "address", "bytes", "write"),
	newExport(Core, "ls_create", "address", "width", "height", "pitch"),
	newExport(Core, "ls_lock", "surface", "left", "top", "right", "bottom"),
	newExport(Core, "ls_unlock", "surface"),
	newExport(Core, "ls_draw", "surface", "x", "y", "width", "height", "seed", "texture"),
	newExport(Core, "ls_present", "surface"),
	newExport(Core, "ls_read", "address", "size", "stride", "count"),
	newExport(Core, "ls_write", "address", "size", "stride", "count", "value", "step"),

	newExport(Bulk, "ls_copy", "to", "from", "bytes"),
	newExport(Bulk, "ls_fill", "address", "size", "count", "value"),

	newExport(X87, "ls_convert", "to", "to_size", "to_stride", "from", "from_size", "from_stride", "count"),

	newExport(X86, "ls_x86_run", "path", "eip", "eax", "ecx", "esi", "edi"),
	newExport(X86, "ls_x86_retired", "path"),

	newExport(GDI, "ls_get_dc", "surface"),
	newExport(GDI, "ls_release_dc", "surface"),
	newExport(GDI, "ls_bitmap", "address", "width", "height", "pitch"),
	newExport(GDI, "ls_get_pixel", "dc", "x", "y", "width", "height"),
	newExport(GDI, "ls_set_pixel", "dc", "x", "y", "width", "height", "color", "step"),
	newExport(GDI, "ls_fill_rect", "dc", "x", "y", "width", "height", "color"),
	newExport(GDI, "ls_bit_blt", "dc", "x", "y", "width", "height", "source", "source_x", "source_y"),
	newExport(GDI, "ls_text", "dc", "x", "y", "characters", "count", "font", "color"),

	newExport(Threads, "ls_thread_create"),
	newExport(Threads, "ls_thread_enter", "argument"),
	newExport(Threads, "ls_thread_exit"),
	newExport(Threads, "ls_thread_join", "thread"),
	newExport(Threads, "ls_event_create"),
	newExport(Threads, "ls_event_set", "event"),
	newExport(Threads, "ls_event_wait", "event"),

	newExport(History, "ls_thread_history"),
	newExport(History, "ls_thread_tracking", "on"),

	newExport(Lifetime, "ls_free", "address"),
	newExport(Lifetime, "ls_add_ref", "surface"),
	newExport(Lifetime, "ls_release", "surface"),
	newExport(Lifetime, "ls_set_desc", "surface", "address", "width", "height", "pitch"),

	newExport(Blit, "ls_blt", "surface", "x", "y", "width", "height", "source", "source_x", "source_y"),
	newExport(Blit, "ls_flip", "front", "back"),
	newExport(Blit, "ls_color_fill", "surface", "x", "y", "width", "height", "color"),
	newExport(Blit, "ls_keyed_blt", "surface", "x", "y", "width", "height", "source", "source_corner", "key"),
	newExport(Blit, "ls_stretch_blt", "surface", "x", "y", "width", "height", "source", "source_corner", "scale"),
	newExport(Blit, "ls_lock_with_flags", "surface", "left", "top", "right", "bottom", "flags"),

	newExport(HostIO, "ls_host_io", "address", "bytes", "write"),
	newExport(Errors, "ls_take_error"),
	newExport(Reset, "ls_reset"),
	newExport(KeptWrites, "ls_kept_writes"),

	newExport(DirectDraw, "ls_create_with_usage", "address", "width", "height", "pitch", "usage", "front"),
}

// Imports lists the queue's functions that an artifact may import.
var Imports = []string{
	"gpu_create", "gpu_destroy", "gpu_draw", "gpu_sample", "gpu_copy", "gpu_upload", "gpu_wait", "gpu_readback", "gpu_present",
	"spawn", "poll", "fail", "unsupported",
	"thread_create", "thread_join", "event_create", "event_set", "event_wait",
	"scratch_load", "scratch_store", "scratch_compare_exchange",
}

// MathModule is the module from which an artifact imports functions of JavaScript's Math.
const MathModule = "Math"

// MathFunctions has the number of parameters of each function of MathModule. All values are f64.
var MathFunctions = map[string]int{
	"acos": 1, "acosh": 1, "asin": 1, "asinh": 1, "atan": 1, "atan2": 2, "atanh": 1, "cbrt": 1, "cos": 1, "cosh": 1,
	"exp": 1, "expm1": 1, "hypot": 2, "log": 1, "log10": 1, "log1p": 1, "log2": 1, "pow": 2, "sin": 1, "sinh": 1, "tan": 1, "tanh": 1,
	"abs": 1, "ceil": 1, "floor": 1, "max": 2, "min": 2, "round": 1, "sqrt": 1, "trunc": 1,
}
