// Package script describes guest programs: the operations, their validation rules, a builder for cases, and a text format.
//
// Package oracle computes the expected results, and the hosts execute the scripts.
package script

import "image"

// A Kind names an operation. Each constant's comment lists the fields of [Op] that the operation uses.
type Kind string

// Memory and surfaces.
const (
	Alloc   Kind = "alloc"    // Name, Memory, Count bytes, filled with Noise from Value
	Free    Kind = "free"     // Name
	Create  Kind = "create"   // Name, Layout
	AddRef  Kind = "add-ref"  // Name
	Release Kind = "release"  // Name
	SetDesc Kind = "set-desc" // Name, Layout
	Lock    Kind = "lock"     // Name, Rect, Flags
	Unlock  Kind = "unlock"   // Name
)

// GPU work. A Draw whose Rect is empty or wholly outside the surface changes nothing, and so does such a FillRect or BitBlt.
const (
	Draw    Kind = "draw"    // Name, Rect, Value as the seed, Source as an optional texture
	Blt     Kind = "blt"     // Name, Rect, from Origin of Source, which may be Name
	Flip    Kind = "flip"    // Name and Source exchange their memory
	Present Kind = "present" // Name, Count times if that is set

	ColorFill  Kind = "color-fill"  // Name, Rect, Value
	KeyedBlt   Kind = "keyed-blt"   // as Blt, but for the source pixels that equal Value
	StretchBlt Kind = "stretch-blt" // as Blt, with each source pixel Scale times as wide and as high
)

// CPU access. All but Store and HostCopy also use Path.
const (
	Read    Kind = "read"    // Count elements of From
	Write   Kind = "write"   // Count elements of To: Value, Value+Step, ...
	Copy    Kind = "copy"    // Count bytes of From to To
	Fill    Kind = "fill"    // Count adjacent elements of To, each Value
	Convert Kind = "convert" // Count floats of From, through the x87 stack, to To
	Store   Kind = "store"   // the harness writes Count bytes at To, repeating Data

	HostCopy Kind = "host-copy" // the host's I/O moves Count bytes, or none, from From to To

	// ReadFailing is a Lock of Name, a Read and an Unlock, during which every readback fails. The guest must
	// observe an error or the correct value. Later accesses require another Lock.
	ReadFailing Kind = "read-failing"
)

// GDI. Name and Source each identify a surface with an acquired DC, or a bitmap.
const (
	GetDC     Kind = "get-dc"     // Name
	ReleaseDC Kind = "release-dc" // Name
	Bitmap    Kind = "bitmap"     // Name, Layout: a memory DC with a DIB selected
	GetPixel  Kind = "get-pixel"  // Name, once for each pixel of Rect
	SetPixel  Kind = "set-pixel"  // Name, once for each pixel of Rect: Value, Value+Step, ...
	FillRect  Kind = "fill-rect"  // Name, Rect, Value
	BitBlt    Kind = "bit-blt"    // Name, Rect, from Origin of Source
	Text      Kind = "text"       // Name, Count characters of From at Origin, Font, Value as the colour
)

// Threads. Events are auto-reset.
const (
	Spawn    Kind = "spawn"    // Peer
	Exit     Kind = "exit"     //
	Join     Kind = "join"     // Peer
	Event    Kind = "event"    // Name
	Signal   Kind = "signal"   // Name
	Wait     Kind = "wait"     // Name
	History  Kind = "history"  // reads the count of threads ever created
	Tracking Kind = "tracking" // Value: 0 disables that counter, 1 enables the counter
)

// Spans, which the instrumented pass measures. Spans have no effect in the guest.
const (
	Begin Kind = "begin" // Name
	End   Kind = "end"   // Name, Count accesses made in the span
)

// Expect limits the transfers of the lazy and masked policies since the last Expect of the same Name, which is
// ExpectReadbacks or ExpectUploads, to Count. It has no effect in the guest.
const Expect Kind = "expect"

// The names of an Expect.
const (
	ExpectReadbacks = "readbacks"
	ExpectUploads   = "uploads"
)

// An Op is one operation of one guest thread.
type Op struct {
	Kind   Kind
	Thread int // 0 is the main thread
	Name   string

	Source   string
	Peer     int
	Memory   Memory
	Layout   Layout
	Rect     image.Rectangle
	Origin   image.Point
	To, From Operand
	Font     Addr
	Count    int
	Value    uint32
	Step     uint32
	Data     []byte
	Path     Path
	Flags    LockFlags
	Scale    int

	// Contended marks one of two concurrent reads of the same pending surface. A checking run delays the readback
	// until both reads have started.
	Contended bool
	// Failing makes every readback fail during the operation. If the artifact reports that, the operation is repeated.
	Failing bool
}

// An Addr is a byte offset in a named buffer. The artifact determines the buffer's base address.
type Addr struct {
	Buffer string
	Offset int
}

// Add returns a with n added to Offset.
func (a Addr) Add(n int) Addr { return Addr{a.Buffer, a.Offset + n} }

// Every returns the elements of size bytes that start at a and lie stride bytes apart.
func (a Addr) Every(size, stride int) Operand { return Operand{a, size, stride} }

// Packed returns the adjacent elements of size bytes that start at a.
func (a Addr) Packed(size int) Operand { return a.Every(size, size) }

// An Operand describes the memory elements that an access loop reads or writes.
type Operand struct {
	Addr
	Size, Stride int
}

// Element returns the address of element i.
func (o Operand) Element(i int) Addr { return o.Add(i * o.Stride) }

func (o Operand) boundingExtent(count int) extent {
	return newExtent(o.Addr, (count-1)*o.Stride+o.Size)
}

// A Layout describes the memory layout of an RGB565 image, top row first.
type Layout struct {
	Addr
	Width, Height, Pitch int
}

// Bounds returns the rectangle of all pixels.
func (l Layout) Bounds() image.Rectangle { return image.Rect(0, 0, l.Width, l.Height) }

// Pixel returns the address of a pixel.
func (l Layout) Pixel(x, y int) Addr { return l.Add(y*l.Pitch + 2*x) }

// Bytes returns the distance from the first pixel's start to the last pixel's end.
func (l Layout) Bytes() int { return l.boundingExtent(l.Bounds()).size() }

// Overlaps reports whether the ranges from the first to the last pixel of l and of other have a byte in common.
func (l Layout) Overlaps(other Layout) bool {
	return l.boundingExtent(l.Bounds()).overlaps(other.boundingExtent(other.Bounds()))
}

func (l Layout) boundingExtent(r image.Rectangle) extent {
	if r.Empty() {
		return extent{}
	}
	return extent{l.Buffer, l.Pixel(r.Min.X, r.Min.Y).Offset, l.Pixel(r.Max.X, r.Max.Y-1).Offset}
}

// An extent is a range of a buffer's bytes.
type extent struct {
	buffer     string
	start, end int
}

func newExtent(a Addr, bytes int) extent { return extent{a.Buffer, a.Offset, a.Offset + bytes} }

func (e extent) size() int { return e.end - e.start }

func (e extent) intersect(o extent) extent {
	return extent{e.buffer, max(e.start, o.start), min(e.end, o.end)}
}

func (e extent) overlaps(o extent) bool { return e.buffer == o.buffer && e.intersect(o).size() > 0 }

// OnGPU reports whether op is a GPU write.
func (op Op) OnGPU() bool {
	return op.Kind == Draw || op.Kind == Blt || op.Kind == ColorFill || op.Kind == KeyedBlt || op.Kind == StretchBlt
}
