package artifact

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lazysync/lazysync/guest"
	"github.com/lazysync/lazysync/internal/capability"
	"github.com/lazysync/lazysync/internal/program"
)

// A binding is linked like an adapter. The DirectDraw driver imports the binding as bindingModule.
const (
	bindingModule = "binding"
	directDraw    = "directdraw"
)

// A builtinBinding is selected for a runtime that does not export ls_version and exports any name in markers.
type builtinBinding struct {
	name    string
	markers []string
	wasm    []byte
}

var builtinBindings = []builtinBinding{
	{"wine-assembly", []string{"init_dx_com_thunks", "d3dim_lazy_enable"}, guest.WineAssembly},
}

func (a *Artifact) selectBinding() error {
	isExported := func(name string) bool {
		_, found := a.runtime.Export(name)
		return found
	}
	for _, b := range builtinBindings {
		if a.adapter == nil && !isExported("ls_version") && slices.ContainsFunc(b.markers, isExported) {
			a.adapter, a.adapterName = parseLazily(b.wasm)(), "the built-in binding for "+b.name
			a.HarnessModules = map[string][]byte{b.name: b.wasm}
		}
	}
	if a.adapterName == BindingFile {
		a.HarnessModules = map[string][]byte{}
	}
	if a.HarnessModules == nil {
		return nil
	}
	a.HarnessModules[directDraw] = guest.DirectDraw
	a.Dialect = program.DirectDraw
	return a.Capabilities.Apply(directDrawModule().CustomSection(capability.File))
}

// checkBinding lists the DirectDraw driver's imports that the binding does not export, and the binding's
// import implementations that match no import of the runtime.
func (a *Artifact) checkBinding() (problems []string) {
	if a.Dialect != program.DirectDraw {
		return nil
	}
	for _, i := range directDrawModule().Imports {
		if i.Module != bindingModule {
			continue
		}
		expected := directDrawModule().Types[i.TypeIndex()]
		if got, found := a.adapter.Signature(i.Name); !found || got.String() != expected.String() {
			problems = append(problems, fmt.Sprintf("the binding must export %s with the signature %v", i.Name, expected))
		}
	}
	for _, e := range a.adapter.Exports {
		if strings.Contains(e.Name, ".") && !slices.ContainsFunc(a.stubs, func(s stub) bool { return s.String() == e.Name }) {
			problems = append(problems, fmt.Sprintf("the binding implements %s, which the runtime does not import", e.Name))
		}
	}
	return problems
}
