// Package guest holds the wasm modules that run inside a host: the reference runtime, the lower-bound artifact, the
// drivers, the queue and the binding. The binaries are committed, so users need no assembler.
package guest

import _ "embed"

//go:generate go run ../internal/generate ..

// The compiled modules. Callers must not change them.
var (
	// Reference is the default artifact.
	//
	//go:embed reference.wasm
	Reference []byte

	// Floor is the lower-bound artifact. Without synchronisation, the module is correct only for lower-bound scripts.
	//
	//go:embed floor.wasm
	Floor []byte

	// Driver interprets a script by calling an artifact's exports.
	//
	//go:embed driver.wasm
	Driver []byte

	// Queue implements an artifact's imports, and counts GPU commands.
	//
	//go:embed queue.wasm
	Queue []byte

	// DirectDraw implements the artifact interface with DirectDraw 7, Direct3D 7 and GDI calls, through a binding.
	//
	//go:embed directdraw.wasm
	DirectDraw []byte

	// WineAssembly is the binding for the emulator of that name.
	//
	//go:embed wine-assembly.wasm
	WineAssembly []byte
)
