package wasmhost

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/lazysync/lazysync/internal/host"
	"github.com/lazysync/lazysync/internal/rewrite"
	"github.com/lazysync/lazysync/internal/wasmbin"
)

const features = api.CoreFeaturesV2 | experimental.CoreFeaturesThreads | experimental.CoreFeaturesTailCall |
	experimental.CoreFeaturesExtendedConst | experimental.CoreFeaturesExceptionHandling | experimental.CoreFeaturesTypedFunctionReferences

type engineKind int

const (
	compiler        engineKind = iota
	cachingCompiler            // keeps machine code on disk
	interpreter
)

// minCachedBytes is the size from which a module takes longer to compile than to load from disk.
const minCachedBytes = 256 << 10

func chooseEngine(job host.Job) engineKind {
	isLarge := func(m host.Module) bool { return len(m.Bytes) >= minCachedBytes }
	switch {
	case job.Interpreted:
		return interpreter
	case slices.ContainsFunc(job.Instances, func(i host.Instance) bool { return slices.ContainsFunc(i.Link.Chain, isLarge) }):
		return cachingCompiler
	}
	return compiler
}

// An engine is a wazero runtime and its compiled modules.
type engine struct {
	kind    engineKind
	runtime wazero.Runtime

	mutex   sync.Mutex // guards the fields below
	modules map[moduleKey]wazero.CompiledModule
	links   map[linkKey]*compiledLink
}

type moduleKey struct {
	hash                       string
	interruptible, isRelocated bool
}

type linkKey struct {
	link          *host.Link
	interruptible bool
}

func newEngine(kind engineKind) (*engine, error) {
	config := wazero.NewRuntimeConfigCompiler()
	switch kind {
	case interpreter:
		config = wazero.NewRuntimeConfigInterpreter().WithCloseOnContextDone(true)
	case cachingCompiler:
		config = withDiskCache(config)
	}
	ctx := context.Background()
	e := &engine{
		kind: kind, runtime: wazero.NewRuntimeWithConfig(ctx, config.WithCoreFeatures(features)),
		modules: map[moduleKey]wazero.CompiledModule{}, links: map[linkKey]*compiledLink{},
	}
	return e, addHostModule(ctx, e.runtime)
}

type compiledModule struct {
	name     string
	compiled wazero.CompiledModule
}

// A compiledLink is a [host.Link] that is ready to be instantiated.
type compiledLink struct {
	runtime         wazero.Runtime
	limits          []wasmbin.Limits
	memories, chain []compiledModule
	state           compiledModule
	// relocation is nil unless the runtime's globals are in memory, at the addresses in areas.
	relocation *rewrite.Relocation
	areas      []uint32
}

// compileLink compiles link. Checking and timed code are compiled separately, because interruptible loops are slower.
func (e *engine) compileLink(link *host.Link, interruptible bool) (*compiledLink, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	key := linkKey{link, interruptible}
	if c := e.links[key]; c != nil {
		return c, nil
	}
	defer logIfSlow(link).Stop()
	c := &compiledLink{runtime: e.runtime, limits: slices.Clone(link.Limits)}
	guest := &c.limits[slices.IndexFunc(link.Memories, func(m host.Module) bool { return m.Name == host.GuestMemory })]
	var modules []*wasmbin.Module
	canRelocate := e.kind != interpreter
	for _, m := range link.Chain {
		parsed, err := wasmbin.Parse(m.Bytes)
		if err != nil {
			return nil, err
		}
		// The relocation areas would change an adapter's memory.size result.
		canRelocate = canRelocate && (m.Name == host.Runtime || !parsed.GrowsMemory && !parsed.ReadsMemorySize)
		modules = append(modules, parsed)
	}
	for i, m := range link.Chain {
		parsed := modules[i]
		options := rewrite.Options{Interruptible: interruptible && e.kind != interpreter}
		if m.Name == host.Runtime && canRelocate {
			options.Relocation = c.reserveAreas(rewrite.PlanRelocation(parsed), guest)
		}
		compiled, err := e.compile(m.Name, moduleKey{m.Hash, options.Interruptible, options.Relocation != nil}, func() []byte {
			if options == (rewrite.Options{}) {
				return m.Bytes
			}
			return rewrite.Apply(parsed, options)
		})
		if err != nil {
			return nil, err
		}
		c.chain = append(c.chain, compiled)
	}
	for i, limits := range c.limits {
		compiled, err := e.compile(link.Memories[i].Name, moduleKey{hash: fmt.Sprint(limits)}, func() []byte { return wasmbin.MemoryModule(limits) })
		if err != nil {
			return nil, err
		}
		c.memories = append(c.memories, compiled)
	}
	var err error
	if c.state, err = e.compile(rewrite.ImportModule, moduleKey{hash: rewrite.ImportModule}, rewrite.StateModule); err == nil {
		e.links[key] = c
	}
	return c, err
}

// reserveAreas extends the guest memory for relocation. The result is nil if relocation is nil or exceeds MaxPages.
func (c *compiledLink) reserveAreas(relocation *rewrite.Relocation, guest *wasmbin.Limits) *rewrite.Relocation {
	if relocation == nil || guest.Min+relocation.Pages() >= wasmbin.MaxPages {
		return nil
	}
	for i := range rewrite.AreaCount {
		c.areas = append(c.areas, guest.Min*wasmbin.PageBytes+uint32(i*relocation.AreaBytes()))
	}
	guest.Min += relocation.Pages()
	guest.Max, c.relocation = max(guest.Max, guest.Min), relocation
	return relocation
}

func (e *engine) compile(name string, key moduleKey, encode func() []byte) (compiledModule, error) {
	if e.modules[key] == nil {
		compiled, err := e.runtime.CompileModule(experimental.WithCompilationWorkers(context.Background(), runtime.NumCPU()), encode())
		if err != nil {
			return compiledModule{}, err
		}
		e.modules[key] = compiled
	}
	return compiledModule{name, e.modules[key]}, nil
}

// logIfSlow prints a progress line, as a benchstat comment, unless the timer is stopped within a second.
func logIfSlow(link *host.Link) *time.Timer {
	return time.AfterFunc(time.Second, func() {
		var bytes uint64
		for _, m := range link.Chain {
			bytes += uint64(len(m.Bytes))
		}
		fmt.Fprintf(os.Stderr, "# compiling %q (%s) with wazero\n", link.Artifact, humanize.Bytes(bytes))
	})
}
