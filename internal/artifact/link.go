package artifact

import (
	"slices"
	"strconv"
	"sync"

	"github.com/lazysync/lazysync/guest"
	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/internal/digest"
	"github.com/lazysync/lazysync/internal/host"
	"github.com/lazysync/lazysync/internal/program"
	"github.com/lazysync/lazysync/internal/wasmbin"
)

var queueModule, driverModule, directDrawModule = parseLazily(guest.Queue), parseLazily(guest.Driver), parseLazily(guest.DirectDraw)

func parseLazily(wasm []byte) func() *wasmbin.Module {
	return sync.OnceValue(func() *wasmbin.Module {
		m, err := wasmbin.Parse(wasm)
		if err != nil {
			panic(err)
		}
		return m
	})
}

// Link returns the modules of one instance of the artifact. Only imports are rewritten, so calls between
// modules are direct and the artifact's code is unmodified.
func (a *Artifact) Link(build Build) *host.Link {
	link := &host.Link{
		Artifact: a.Name,
		Chain: slices.DeleteFunc([]host.Module{
			newModule(host.Queue, guest.Queue),
			newModule(stubsModule, a.buildStubModule()),
			newModule(runtimeModule, build.apply(a.runtime, a.linkRuntime()).Encode()),
			newModule(adapterModule, a.linkAdapter()),
			newModule(servedTable, a.buildServedModule()),
			newModule(directDraw, a.linkDirectDraw()),
			newModule(host.Driver, a.linkDriver()),
		}, func(m host.Module) bool { return m.Bytes == nil }),
	}
	addMemory := func(name string, limits wasmbin.Limits) {
		link.Memories, link.Limits = append(link.Memories, newModule(name, wasmbin.MemoryModule(limits))), append(link.Limits, limits)
	}
	addMemory(host.ControlMemory, wasmbin.Limits{Min: abi.ControlPages, Max: abi.ControlPages, Shared: true})
	for index, i := range a.memories {
		if i.Limits().Shared {
			addMemory(a.getMemoryName(index), i.Limits())
		}
	}
	if script, ok := a.Files[RendererFile]; ok {
		renderer := newModule(RendererFile, script)
		link.Renderer = &renderer
	}
	return link
}

func (a *Artifact) getMemoryName(index int) string {
	if index == a.guestMemory {
		return host.GuestMemory
	}
	return host.GuestMemory + strconv.Itoa(index)
}

// linkMemory redirects i to the shared memory a.memories[index]. The import accepts any maximum size, because
// a host may raise the maximum.
func (a *Artifact) linkMemory(i *wasmbin.Import, index int) {
	limits := a.memories[index].Limits()
	limits.Max = wasmbin.MaxPages
	i.Module, i.Name, i.Type = a.getMemoryName(index), "memory", limits.Encode()
}

// redirectImport redirects an import of a module other than the runtime.
func (a *Artifact) redirectImport(i *wasmbin.Import) {
	switch {
	case i.Kind == wasmbin.Memory:
		a.linkMemory(i, a.guestMemory)
	case i.Module == abi.ImportModule:
		i.Module = host.Queue
	case i.Module == bindingModule:
		i.Module = adapterModule
	}
}

func (a *Artifact) linkRuntime() wasmbin.Sections {
	stub, memory := 0, 0
	return a.runtime.WithImports(func(i *wasmbin.Import) {
		switch {
		case i.Kind == wasmbin.Memory && i.Limits().Shared:
			a.linkMemory(i, memory)
			memory++
		case i.Kind == wasmbin.Memory:
			i.Module, i.Name = stubsModule, a.getMemoryName(memory)
			memory++
		case i.Module == abi.ImportModule:
			i.Module = host.Queue
		default:
			i.Module, i.Name = stubsModule, strconv.Itoa(stub)
			stub++
		}
	})
}

func (a *Artifact) linkAdapter() []byte {
	if a.adapter == nil {
		return nil
	}
	return a.adapter.WithImports(a.redirectImport).Encode()
}

func (a *Artifact) linkDirectDraw() []byte {
	if a.Dialect != program.DirectDraw {
		return nil
	}
	return directDrawModule().WithImports(a.redirectImport).Encode()
}

func (a *Artifact) linkDriver() []byte {
	return driverModule().WithImports(func(i *wasmbin.Import) {
		if p, provided := a.providers[i.Name]; provided {
			i.Module, i.Name = p.module, p.name
		} else if i.Module == "artifact" {
			i.Module = stubsModule
		}
	}).Encode()
}

func newModule(name string, bytes []byte) host.Module {
	return host.Module{Name: name, Hash: digest.Hash(bytes), Bytes: bytes}
}
