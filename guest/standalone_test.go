package guest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/lazysync/lazysync/guest"
	"github.com/lazysync/lazysync/internal/testkit"
	"github.com/lazysync/lazysync/internal/wasmbin"
	"github.com/lazysync/lazysync/script"
)

// A standaloneRuntime is the reference without the harness, for tests that scripts cannot express. Only the fail
// import is implemented.
type standaloneRuntime struct {
	t         *testing.T
	module    api.Module
	functions map[string]api.Function
}

func newStandaloneRuntime(t *testing.T) *standaloneRuntime {
	ctx := context.Background()
	runtime := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfig().WithCoreFeatures(api.CoreFeaturesV2|experimental.CoreFeaturesThreads))
	t.Cleanup(func() { _ = runtime.Close(ctx) })
	compiledModule := testkit.Must(runtime.CompileModule(ctx, guest.Reference))(t)

	pages := compiledModule.ImportedMemories()[0].Min()
	var memory wasmbin.Sections
	memory.Append(wasmbin.SectionMemory, wasmbin.Limits{Min: pages, Max: pages}.Encode())
	memory.Append(wasmbin.SectionExport, wasmbin.Export{Name: "memory", Kind: wasmbin.Memory}.Encode())
	testkit.Must(runtime.InstantiateWithConfig(ctx, memory.Encode(), wazero.NewModuleConfig().WithName("env")))(t)

	imports := runtime.NewHostModuleBuilder("lazysync")
	for _, f := range compiledModule.ImportedFunctions() {
		_, name, _ := f.Import()
		imports.NewFunctionBuilder().WithGoModuleFunction(api.GoModuleFunc(func(_ context.Context, m api.Module, stack []uint64) {
			if name != "fail" {
				panic(errors.New(name))
			}
			message, _ := m.Memory().Read(uint32(stack[0]), uint32(stack[1]))
			panic(fmt.Errorf("%s: %#x", strings.TrimRight(string(message), "\x00"), uint32(stack[2])))
		}), f.ParamTypes(), f.ResultTypes()).Export(name)
	}
	testkit.Must(imports.Instantiate(ctx))(t)
	b := &standaloneRuntime{t, testkit.Must(runtime.InstantiateModule(ctx, compiledModule, wazero.NewModuleConfig()))(t), map[string]api.Function{}}
	b.call("ls_init", uint32(script.PolicyLazy))
	return b
}

func (b *standaloneRuntime) tryCall(name string, arguments ...uint32) (uint32, error) {
	if b.functions[name] == nil {
		b.functions[name] = b.module.ExportedFunction(name)
	}
	stack := make([]uint64, len(arguments)+1)
	for i, argument := range arguments {
		stack[i] = uint64(argument)
	}
	err := b.functions[name].CallWithStack(context.Background(), stack)
	return uint32(stack[0]), err
}

func (b *standaloneRuntime) call(name string, arguments ...uint32) uint32 {
	b.t.Helper()
	return testkit.Must(b.tryCall(name, arguments...))(b.t)
}

// allocHeap allocates heap memory, and returns its guest address and a slice of its bytes.
func (b *standaloneRuntime) allocHeap(bytes uint32) (uint32, []byte) {
	address := b.call("ls_alloc", uint32(script.MemoryHeap), bytes)
	data, _ := b.module.Memory().Read(b.call("ls_map", address, 1, 1), bytes)
	return address, data
}

func TestFreedMemoryIsMergedAndReused(t *testing.T) {
	b := newStandaloneRuntime(t)
	for _, memory := range []script.Memory{script.MemoryDIB, script.MemoryHeap, script.MemorySparse} {
		alloc := func(pages uint32) uint32 { return b.call("ls_alloc", uint32(memory), pages*script.PageSize) }
		first, second, guard := alloc(3), alloc(5), alloc(1)
		b.call("ls_free", first)
		b.call("ls_free", second)
		if tooLarge := alloc(9); tooLarge <= guard {
			t.Errorf("%v: 9 pages were allocated at %#x, expected an address above %#x", memory, tooLarge, guard)
		}
		if reusedAddress := alloc(8); reusedAddress != first {
			t.Errorf("%v: 8 pages were allocated at %#x, expected the freed range at %#x", memory, reusedAddress, first)
		}
		if got := alloc(1 << 18); int32(got) >= 0 {
			t.Errorf("%v: allocating 1 GiB returned %#x, expected an error", memory, got)
		}
	}
}

func TestSparsePagesAreNotContiguous(t *testing.T) {
	b := newStandaloneRuntime(t)
	start := b.call("ls_alloc", uint32(script.MemorySparse), 4*script.PageSize)
	for page := start; page < start+3*script.PageSize; page += script.PageSize {
		if b.call("ls_map", page, 1, 0)+script.PageSize == b.call("ls_map", page+script.PageSize, 1, 0) {
			t.Errorf("the page at %#x is contiguous with the next page, expected non-contiguous frames", page)
		}
	}
}
