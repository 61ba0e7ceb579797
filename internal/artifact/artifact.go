// Package artifact loads a runtime under test, validates the runtime against the interface, and produces the
// link plan for both hosts.
package artifact

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lazysync/lazysync/guest"
	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/internal/capability"
	"github.com/lazysync/lazysync/internal/digest"
	"github.com/lazysync/lazysync/internal/program"
	"github.com/lazysync/lazysync/internal/wasmbin"
)

// MaxBytes is the maximum size of an artifact file.
const MaxBytes = 256 << 20

// ReferenceName is the name of the embedded reference artifact.
const ReferenceName = "reference"

// The files of an artifact that is a directory. Only the runtime is required.
const (
	RuntimeFile  = "runtime.wasm"
	AdapterFile  = "adapter.wasm"
	BindingFile  = "binding.wasm"
	RendererFile = "renderer.js"
)

var directoryFiles = []string{RuntimeFile, AdapterFile, BindingFile, RendererFile, capability.File}

// An Artifact is a runtime that implements the core interface. An Artifact is safe for concurrent use.
type Artifact struct {
	Name  string // for messages
	Files map[string][]byte
	// SHA256 is the runtime's hash or, if there are more files, the hash of all their names and hashes.
	SHA256 string

	Capabilities capability.Set
	Dialect      program.Dialect
	// HarnessModules has the DirectDraw driver and the built-in binding, by name, if the artifact uses them.
	HarnessModules map[string][]byte

	runtime *wasmbin.Module
	// adapter is the adapter or the binding, or nil. adapterName is for messages.
	adapter     *wasmbin.Module
	adapterName string
	// memories contains the runtime's memory imports. The first shared memory is the guest memory.
	memories    []wasmbin.Import
	guestMemory int
	providers   map[string]provider // by export of the interface
	stubs       []stub
}

// Load reads an artifact's file or directory. An empty path means the reference runtime.
func Load(path string, rules StubRules) (*Artifact, error) {
	if path == "" {
		return New(ReferenceName, guest.Reference, rules)
	}
	files, err := readFiles(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the artifact: %w", err)
	}
	return FromFiles(path, files, rules)
}

func readFiles(path string) (map[string][]byte, error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		wasm, err := readFile(path)
		return map[string][]byte{RuntimeFile: wasm}, err
	}
	files := map[string][]byte{}
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		if !slices.Contains(directoryFiles, name) {
			continue
		}
		if files[name], err = readFile(filepath.Join(path, entry.Name())); err != nil {
			return nil, err
		}
	}
	if _, ok := files[RuntimeFile]; !ok {
		return nil, fmt.Errorf("the directory %s has no %s", path, RuntimeFile)
	}
	return files, nil
}

func readFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > MaxBytes) {
		return nil, fmt.Errorf("%s must be a regular file of at most %d MiB", path, MaxBytes>>20)
	}
	return os.ReadFile(path)
}

// New validates and returns an artifact that consists of the single module wasm.
func New(name string, wasm []byte, rules StubRules) (*Artifact, error) {
	return FromFiles(name, map[string][]byte{RuntimeFile: wasm}, rules)
}

// FromFiles validates and returns the artifact that consists of files.
func FromFiles(name string, files map[string][]byte, rules StubRules) (*Artifact, error) {
	a := &Artifact{Name: name, Files: files, SHA256: digest.HashFiles(files), Capabilities: capability.Default()}
	for _, step := range []func() error{a.parseModules, a.selectBinding, a.readCapabilities, a.findProviders, func() error { return a.checkImports(rules) }, a.checkAdapter} {
		if err := step(); err != nil {
			return nil, fmt.Errorf("artifact %s: %w", name, err)
		}
	}
	return a, nil
}

func (a *Artifact) parseModules() (err error) {
	if a.runtime, err = wasmbin.Parse(a.Files[RuntimeFile]); err != nil {
		return err
	}
	for _, name := range []string{AdapterFile, BindingFile} {
		wasm, ok := a.Files[name]
		if !ok {
			continue
		}
		if a.adapter != nil {
			return fmt.Errorf("the directory has both %s and %s; keep one", AdapterFile, BindingFile)
		}
		if a.adapter, err = wasmbin.Parse(wasm); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		a.adapterName = name
	}
	return nil
}

// modules returns the runtime, followed by the adapter or binding if there is one.
func (a *Artifact) modules() []*wasmbin.Module {
	if a.adapter == nil {
		return []*wasmbin.Module{a.runtime}
	}
	return []*wasmbin.Module{a.runtime, a.adapter}
}

// readCapabilities applies the modules' own declarations, and then the directory's.
func (a *Artifact) readCapabilities() error {
	for _, m := range a.modules() {
		if declaration := m.CustomSection(capability.File); declaration != nil {
			if err := a.Capabilities.Apply(declaration); err != nil {
				return fmt.Errorf("custom section %s: %w", capability.File, err)
			}
		}
	}
	if declaration, ok := a.Files[capability.File]; ok {
		if err := a.Capabilities.Apply(declaration); err != nil {
			return fmt.Errorf("%s: %w", capability.File, err)
		}
	}
	return nil
}

// Features lists the WebAssembly features that the artifact uses and wazero lacks.
func (a *Artifact) Features() (features []string) {
	for _, m := range a.modules() {
		for _, feature := range m.Features() {
			features = append(features, string(feature))
		}
	}
	slices.Sort(features)
	return slices.Compact(features)
}

var errMemory = errors.New("the runtime must import a shared 32-bit memory; with clang, compile with -matomics -mbulk-memory " +
	"and link with -Wl,--import-memory,--shared-memory,--max-memory=BYTES")

func (a *Artifact) checkImports(rules StubRules) error {
	declared, err := ParseStubRules(a.Capabilities.StubImports)
	if err != nil {
		return fmt.Errorf("%s: stub_imports: %w", capability.File, err)
	}
	for _, i := range a.runtime.Imports {
		switch isQueue, err := checkQueueImport(a.runtime, i); {
		case err != nil:
			return err
		case i.Kind == wasmbin.Memory:
			a.memories = append(a.memories, i)
		case !isQueue:
			s, err := slices.Concat(rules, declared).newStub(a.runtime, i)
			if err != nil {
				return err
			}
			_, s.served = a.adapterSignature(i.String())
			a.stubs = append(a.stubs, s)
		}
	}
	a.guestMemory = slices.IndexFunc(a.memories, func(i wasmbin.Import) bool { return i.Limits().Shared })
	if a.guestMemory < 0 || slices.ContainsFunc(a.memories, func(i wasmbin.Import) bool { return i.Limits().Is64Bit }) {
		return errMemory
	}
	if len(a.stubs) > abi.MaxStubs {
		return fmt.Errorf("the runtime has %d imports that require stubs; expected at most %d", len(a.stubs), abi.MaxStubs)
	}
	return nil
}

// checkQueueImport reports whether an import of m is from the queue, and fails if the queue has no such function.
func checkQueueImport(m *wasmbin.Module, i wasmbin.Import) (bool, error) {
	if i.Module != abi.ImportModule || i.Kind == wasmbin.Memory {
		return false, nil
	}
	if i.Kind != wasmbin.Function || !slices.Contains(abi.Imports, i.Name) {
		return true, fmt.Errorf("the module imports %v, which is unknown; expected one of the functions %s", i, strings.Join(abi.Imports, ", "))
	}
	expected, _ := queueModule().Signature(i.Name)
	if got := m.Types[i.TypeIndex()]; got.String() != expected.String() {
		return true, fmt.Errorf("import %v has the signature %v; expected %v", i, got, expected)
	}
	return true, nil
}
