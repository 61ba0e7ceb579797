// Package host is the interface of the two layers. A host supplies a renderer, threads and a clock, runs a list of
// slots, and returns raw bytes. The caller handles ordering, checks and statistics.
package host

import (
	"slices"
	"time"

	"github.com/lazysync/lazysync/internal/wasmbin"
	"github.com/lazysync/lazysync/oracle"
)

// A Host runs jobs. Checking jobs may run concurrently; a timed job must run alone.
type Host interface {
	Identity() Identity
	// Run creates new instances and runs the slots until one fails. The error reports a harness, browser or compilation
	// failure; a guest failure is reported in the Outcome.
	Run(Job) (Outcome, error)
	// Verify checks the host's renderer, so that its errors are not attributed to an artifact.
	Verify() error
	Close() error
}

// An Identity describes a host's engine, renderer and clock.
type Identity struct {
	Engine string
	// GL is "none", "software" or "hardware". Results with different GL values are never compared.
	GL       string
	Renderer string
	Readback string
	// Tick is the resolution of the host's clock.
	Tick time.Duration
	// HasInterpreter is true if the host has a second engine, which can confirm a failure.
	HasInterpreter bool
}

// The module names that hosts look up.
const (
	ControlMemory = "control"
	GuestMemory   = "memory"
	Queue         = "queue"
	Runtime       = "runtime"
	Driver        = "driver"
)

// A Link lists the modules of an instance. Each imports from earlier modules, by name, or from "host".
type Link struct {
	Artifact string
	Memories []Module // instantiated once
	// Limits has the page limits of each element of Memories.
	Limits []wasmbin.Limits `json:"-"`
	Chain  []Module         // instantiated for each guest thread; the queue is first
	// Renderer is the artifact's custom renderer, an ES module, or nil. Only the browser host runs it.
	Renderer *Module
}

// A Module is one wasm binary or script. Hosts cache compiled modules by Hash.
type Module struct {
	Name, Hash string
	Bytes      []byte `json:"-"`
}

// A Job is one trial, or one checking run.
type Job struct {
	Instances []Instance // instantiated in this order
	Slots     []Slot
	// Checking selects interruptible code, which is slower.
	Checking bool
	// Interpreted runs the unmodified modules in an interpreter. See [Identity.HasInterpreter].
	Interpreted bool
	// CompilesOnly makes the wat host compile the modules, and run nothing.
	CompilesOnly bool `json:"-"`
	// Timeout is the maximum duration of one slot.
	Timeout time.Duration
	// Label identifies the job if the watchdog kills the process.
	Label string
}

// An Instance is an artifact with a program to run.
type Instance struct {
	Link  *Link
	Image []byte `json:"-"` // copied to the control memory
	RGBA  bool   // read back whole surfaces as RGBA8
}

// A Slot is a run of consecutive stages of one instance's program.
type Slot struct {
	Instance int
	Stage    uint32 // the address of the first stage
	Stages   int
	Traced   bool
	// CaptureBytes is the number of bytes of guest memory that the slot captures.
	CaptureBytes int
}

// An Outcome has a result for each slot, or else a failure.
type Outcome struct {
	Results []Result
	Failure *Failure
}

// A Result is the output of one slot.
type Result struct {
	Report      []byte // the start of the control memory
	Log         []byte
	Memory      []byte // the captured guest memory
	Screenshots []oracle.Image
}

// A Failure is a trap, a fault or a hang.
type Failure struct {
	Instance int
	Report   []byte
	Hung     bool
	// Uninterruptible is true if a guest thread is in an uninterruptible loop. The process must exit soon, and must not start a
	// garbage collection, which would wait for that thread.
	Uninterruptible bool
	// Text is the engine's trap message, or the message that the artifact passed to fail.
	Text string
}

// Modules returns all of a link's modules.
func (l *Link) Modules() []Module { return slices.Concat(l.Memories, l.Chain) }
