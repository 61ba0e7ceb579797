package artifact

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/internal/host"
	"github.com/lazysync/lazysync/internal/wasmbin"
)

// An adapter imports the runtime's exports and implements the runtime's imports, which is a dependency cycle.
// The runtime therefore calls through a table in the stub module, which a later module initialises.
const (
	runtimeModule = host.Runtime
	adapterModule = "adapter"
	servedTable   = "served"
)

func (a *Artifact) adapterSignature(export string) (wasmbin.Signature, bool) {
	if a.adapter == nil {
		return wasmbin.Signature{}, false
	}
	return a.adapter.Signature(export)
}

// checkAdapter returns an error that lists every mismatch between the adapter or binding and the runtime.
func (a *Artifact) checkAdapter() error {
	if a.adapter == nil {
		return nil
	}
	var problems []string
	for _, i := range a.adapter.Imports {
		if err := a.checkAdapterImport(i); err != nil {
			problems = append(problems, err.Error())
		}
	}
	for _, s := range a.listServedStubs() {
		got, _ := a.adapter.Signature(s.String())
		if s.Kind != wasmbin.Function {
			problems = append(problems, fmt.Sprintf("export %q matches a non-function import of the runtime; expected a function import", s))
		} else if expected := a.runtime.Types[s.TypeIndex()]; got.String() != expected.String() {
			problems = append(problems, fmt.Sprintf("export %q has the signature %v; the runtime imports %v", s, got, expected))
		}
	}
	if problems = append(problems, a.checkBinding()...); problems != nil {
		return fmt.Errorf("%s is incompatible with the runtime:\n  %s", a.adapterName, strings.Join(problems, "\n  "))
	}
	return nil
}

func (a *Artifact) checkAdapterImport(i wasmbin.Import) error {
	if isQueue, err := checkQueueImport(a.adapter, i); isQueue {
		return err
	}
	switch exported, found := a.runtime.Export(i.Name); {
	case i.Kind == wasmbin.Memory:
		return nil
	case i.Module == abi.MathModule:
		if i.Kind != wasmbin.Function || abi.MathFunctions[i.Name] == 0 || a.adapter.Types[i.TypeIndex()].String() != getMathSignature(i.Name).String() {
			return fmt.Errorf("import %v is not a Math function with f64 parameters and result", i)
		}
		return nil
	case i.Module != runtimeModule:
		return fmt.Errorf("import %v has an unknown module; expected %q, %q or %q", i, runtimeModule, abi.ImportModule, abi.MathModule)
	case !found || exported.Kind != i.Kind:
		return fmt.Errorf("the module imports %v, which the runtime does not export", i)
	}
	if expected, ok := a.runtime.Signature(i.Name); ok && a.adapter.Types[i.TypeIndex()].String() != expected.String() {
		return fmt.Errorf("import %v has the signature %v; the runtime exports %v", i, a.adapter.Types[i.TypeIndex()], expected)
	}
	return nil
}

func (a *Artifact) listServedStubs() []stub {
	return slices.DeleteFunc(slices.Clone(a.stubs), func(s stub) bool { return !s.served })
}

func (a *Artifact) servedTableType() []byte {
	const functionReferences = 0x70
	return append([]byte{functionReferences, 0}, wasmbin.EncodeNumber(len(a.listServedStubs()))...)
}

// encodeForwardingBody returns a body that passes its arguments to an entry of the served table, which is table 0.
func encodeForwardingBody(entry int, typeIndex uint32, signature wasmbin.Signature) []byte {
	var code [][]byte
	for parameter := range signature.Params {
		code = append(code, []byte{wasmbin.OpLocalGet}, wasmbin.EncodeNumber(parameter))
	}
	return wasmbin.EncodeBody(append(code, wasmbin.I32.Constant(int64(entry)), []byte{wasmbin.OpCallIndirect}, wasmbin.EncodeNumber(typeIndex), []byte{0})...)
}

// copyRuntimeTypes returns a new module with the type section of the runtime.
func (a *Artifact) copyRuntimeTypes() (m wasmbin.Sections) {
	count, types := wasmbin.Sections(a.runtime.Sections).Entries(wasmbin.SectionType)
	m.Set(wasmbin.SectionType, append(wasmbin.EncodeNumber(count), types...))
	return m
}

// buildServedModule returns the module that initialises the served table with the adapter's functions, or nil.
func (a *Artifact) buildServedModule() []byte {
	served := a.listServedStubs()
	if len(served) == 0 {
		return nil
	}
	m := a.copyRuntimeTypes()
	imports := [][]byte{wasmbin.Import{Module: stubsModule, Name: servedTable, Kind: wasmbin.Table, Type: a.servedTableType()}.Encode()}
	element := slices.Concat([]byte{0}, wasmbin.I32.Constant(0), []byte{wasmbin.OpEnd}, wasmbin.EncodeNumber(len(served)))
	for index, s := range served {
		imports = append(imports, wasmbin.Import{Module: adapterModule, Name: s.String(), Type: s.Type}.Encode())
		element = append(element, wasmbin.EncodeNumber(index)...)
	}
	m.Append(wasmbin.SectionImport, imports...)
	m.Append(wasmbin.SectionElement, element)
	return m.Encode()
}
