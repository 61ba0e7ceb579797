package artifact

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/internal/host"
	"github.com/lazysync/lazysync/internal/program"
	"github.com/lazysync/lazysync/internal/wasmbin"
	"github.com/lazysync/lazysync/script"
)

// A provider is the linked function that implements one export of the interface.
type provider struct{ module, name string }

// builtins lists the export sets that the queue implements if an artifact has no member of the set. The
// members of a set share handles.
var builtins = [][]string{{"ls_thread_create", "ls_thread_join"}, {"ls_thread_exit"}, {"ls_event_create", "ls_event_set", "ls_event_wait"}}

// HasExport reports whether the artifact or a built-in function implements export.
func (a *Artifact) HasExport(export string) bool {
	_, provided := a.providers[export]
	return provided
}

// FindMissing returns the exports that a step needs and the artifact lacks.
func (a *Artifact) FindMissing(step *script.Step) (missing []string) {
	for _, name := range a.Dialect.ListExports(step) {
		if !a.HasExport(name) {
			missing = append(missing, name)
		}
	}
	return missing
}

func getExportSignature(e abi.Export) wasmbin.Signature {
	return wasmbin.Signature{Params: slices.Repeat([]wasmbin.ValueType{wasmbin.I32}, len(e.Params)), Results: []wasmbin.ValueType{wasmbin.I32}}
}

// findExport looks in the DirectDraw driver if that is in use, and otherwise in the adapter and then the runtime.
func (a *Artifact) findExport(name string) (module string, signature wasmbin.Signature, found bool) {
	if a.Dialect == program.DirectDraw {
		signature, found = directDrawModule().Signature(name)
		return directDraw, signature, found
	}
	if signature, found = a.adapterSignature(name); found {
		return adapterModule, signature, true
	}
	signature, found = a.runtime.Signature(name)
	return runtimeModule, signature, found
}

func (a *Artifact) findProviders() error {
	a.providers = map[string]provider{}
	var missingCore []string
	for _, e := range abi.Exports {
		switch module, signature, found := a.findExport(e.Name); {
		case found && signature.String() != getExportSignature(e).String():
			return fmt.Errorf("export %s has the signature %v; expected %v", e.Name, signature, getExportSignature(e))
		case found:
			a.providers[e.Name] = provider{module, e.Name}
		case e.Group == abi.Core && a.Dialect == program.Exports:
			missingCore = append(missingCore, e.Name)
		}
	}
	if missingCore != nil {
		return fmt.Errorf("the artifact lacks core exports: %s (see docs/interface.md)", strings.Join(missingCore, ", "))
	}
	for _, names := range builtins {
		if !slices.ContainsFunc(names, a.HasExport) {
			for _, name := range names {
				a.providers[name] = provider{host.Queue, strings.TrimPrefix(name, "ls_")}
			}
		}
	}
	return nil
}
