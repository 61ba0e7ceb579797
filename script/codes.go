package script

// The constants in this file are part of the artifact interface; go generate copies them into WAT.

// A Policy determines when a runtime reads a surface back. Each policy is one arm of a case.
type Policy uint32

// The policies.
const (
	PolicyEager     Policy = iota // at Lock; the baseline
	PolicyLazy                    // at the first CPU access
	PolicyExclusive               // lazy, but eager while a second thread or a DC exists
	PolicyMasked                  // lazy, and write-only accesses require no readback
)

// Memory is the region of the guest's address space that contains a buffer.
type Memory uint32

// The kinds of memory.
const (
	MemoryDIB    Memory = iota // may back surfaces and bitmaps
	MemoryHeap                 // ordinary memory
	MemorySparse               // ordinary memory whose pages are not contiguous in the host
)

// A Path is the execution tier through which an access loop accesses memory.
type Path uint32

// The paths.
const (
	PathDirect Path = iota // the runtime's accessors, with no guest code
	PathInterp             // x86 code, one instruction at a time
	PathUop                // x86 code, as decoded blocks
	PathFolded             // x86 code, as recognised loops
)

// LockFlags are the guest's promise of how it will use a Lock.
type LockFlags uint32

// The flags, of which a Lock has at most one.
const (
	LockPlain     LockFlags = iota
	LockReadOnly            // the guest does not write
	LockWriteOnly           // the guest does not read, and the pixels that it does not write are kept
	LockDiscard             // the guest does not read, and overwrites the whole surface in one operation
)

// A Refusal is the HRESULT that Windows returns for a rejected call. Zero is success.
type Refusal uint32

// The refusals.
const (
	RefusedSurfaceBusy   Refusal = 0x887601AE
	RefusedNotLocked     Refusal = 0x88760248
	RefusedDCExists      Refusal = 0x8876026C
	RefusedNoDC          Refusal = 0x8876024A
	RefusedInvalidParams Refusal = 0x80070057
)

// Limits of a script.
const (
	MaxThreads  = 8 // the main thread included
	MaxSide     = 4096
	MaxBuffer   = 48 << 20
	MaxMemory   = 256 << 20 // total size of all allocated buffers
	MaxSurfaces = 1024
	MaxPresents = 10000 // the Count of one Present
)

const (
	// PageSize is the guest's page size in bytes. Every buffer is page-aligned.
	PageSize = 4096
	// GlyphSide is the width and height of a glyph, stored as one byte a row, leftmost pixel in bit 7.
	GlyphSide = 8
)
