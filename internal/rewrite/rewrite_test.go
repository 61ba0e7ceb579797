package rewrite_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/lazysync/lazysync/internal/rewrite"
	"github.com/lazysync/lazysync/internal/testkit"
	"github.com/lazysync/lazysync/internal/wasmbin"
)

const memoryImport = `(import "env" "memory" (memory 1 16 shared))`

// instantiateModule loads wasm in wazero's interpreter if options is nil, and otherwise loads the rewritten
// module in wazero's compiler.
func instantiateModule(t *testing.T, wasm []byte, options *rewrite.Options) (module, state api.Module) {
	config, limits := wazero.NewRuntimeConfigInterpreter(), wasmbin.Limits{Min: 1, Max: 16, Shared: true}
	if options != nil {
		config, wasm = wazero.NewRuntimeConfigCompiler(), rewrite.Apply(testkit.Must(wasmbin.Parse(wasm))(t), *options)
		if options.Relocation != nil {
			limits.Min += options.Relocation.Pages()
		}
	}
	engine := wazero.NewRuntimeWithConfig(t.Context(), config.WithCoreFeatures(api.CoreFeaturesV2|experimental.CoreFeaturesThreads|experimental.CoreFeaturesTailCall))
	t.Cleanup(func() { testkit.Must(0, engine.Close(t.Context()))(t) })
	instantiateAs := func(name string, wasm []byte) api.Module {
		return testkit.Must(engine.InstantiateWithConfig(t.Context(), wasm, wazero.NewModuleConfig().WithName(name)))(t)
	}
	memory, state := instantiateAs("env", wasmbin.MemoryModule(limits)), instantiateAs(rewrite.ImportModule, rewrite.StateModule())
	if options != nil && options.Relocation != nil {
		memory.Memory().Write(wasmbin.PageBytes, options.Relocation.Image)
		state.ExportedGlobal(rewrite.BaseGlobal).(api.MutableGlobal).Set(wasmbin.PageBytes)
	}
	return instantiateAs("test", wasm), state
}

// generateModule returns a module whose "run" export hashes 400 globals of all numeric types in a loop.
func generateModule(random *rand.Rand) string {
	toI64 := map[string]string{
		"i32": "(i64.extend_i32_u %s)", "i64": "%s", "f32": "(i64.extend_i32_u (i32.reinterpret_f32 %s))", "f64": "(i64.reinterpret_f64 %s)",
	}
	fromI64 := map[string]string{"i32": "(i32.wrap_i64 %s)", "i64": "%s", "f32": "(f32.convert_i64_s %s)", "f64": "(f64.convert_i64_s %s)"}
	var fields, steps strings.Builder
	for i := range 400 {
		valueType := []string{"i32", "i64", "f32", "f64"}[random.IntN(4)]
		value, export, globalType := random.Int64()>>random.IntN(64)*int64(1-2*random.IntN(2)), "", "(mut "+valueType+")"
		if valueType == "i32" {
			value = int64(int32(value))
		}
		if i%50 == 0 {
			export = fmt.Sprintf(`(export "g%d")`, i)
		}
		if i%7 == 3 {
			globalType = valueType
		}
		fmt.Fprintf(&fields, "(global $g%d %s %s (%s.const %d))\n", i, export, globalType, valueType, value)
		fmt.Fprintf(&steps, "(local.set $sum (call $mix (local.get $sum) "+toI64[valueType]+"))\n", fmt.Sprintf("(global.get $g%d)", i))
		if globalType != valueType && random.IntN(2) == 0 {
			fmt.Fprintf(&steps, "(global.set $g%d "+fromI64[valueType]+")\n", i, "(local.get $sum)")
		}
	}
	return memoryImport + fields.String() + `
		(func $mix (param i64 i64) (result i64) (i64.add (i64.rotl (local.get 0) (i64.const 5)) (local.get 1)))
		(func (export "run") (param $remaining i32) (result i64 i32) (local $sum i64)
		  (loop $next ` + steps.String() + ` (br_if $next (local.tee $remaining (i32.sub (local.get $remaining) (i32.const 1)))))
		  (local.get $sum) (memory.size))`
}

func TestRewrittenModuleReturnsSameResults(t *testing.T) {
	for seed := range uint64(8) {
		wasm := testkit.Assemble(t, generateModule(rand.New(rand.NewPCG(seed, 0))))
		relocation := rewrite.PlanRelocation(testkit.Must(wasmbin.Parse(wasm))(t))
		if relocation == nil {
			t.Fatal("PlanRelocation returned nil; expected a relocation")
		}
		run := func(options *rewrite.Options) []uint64 {
			module, _ := instantiateModule(t, wasm, options)
			results := testkit.Must(module.ExportedFunction("run").Call(t.Context(), 3))(t)
			return append(results, module.ExportedGlobal("g100").Get())
		}
		expected := run(nil)
		for _, options := range []rewrite.Options{{Interruptible: true}, {Relocation: relocation}, {Interruptible: true, Relocation: relocation}} {
			if got := run(&options); !slices.Equal(got, expected) {
				t.Errorf("seed %d, interruptible %v, relocated %v: got %x; expected %x", seed, options.Interruptible, options.Relocation != nil, got, expected)
			}
		}
	}
}

func TestNoRelocationForFewGlobalsOrGrowingMemory(t *testing.T) {
	const global = "(global (mut i32) (i32.const 0))"
	for name, fields := range map[string]string{
		"few":   strings.Repeat(global, 255),
		"grows": strings.Repeat(global, 300) + "(func (drop (memory.grow (i32.const 1))))",
	} {
		if rewrite.PlanRelocation(testkit.Must(wasmbin.Parse(testkit.Assemble(t, memoryImport+fields)))(t)) != nil {
			t.Errorf("%s: PlanRelocation returned a relocation; expected nil", name)
		}
	}
}

// runtime.GC would block forever if the spinning goroutine could not be preempted.
func TestInfiniteLoopIsInterruptible(t *testing.T) {
	const signalStart = "(i32.atomic.store (i32.const 0) (i32.const 1))"
	for name, body := range map[string]string{"loop": "(loop $forever " + signalStart + " (br $forever))", "tail call": signalStart + " (return_call $spin)"} {
		module, state := instantiateModule(t, testkit.Assemble(t, memoryImport+`(func $spin (export "spin") `+body+`)
			(func (export "has_started") (result i32) (i32.atomic.load (i32.const 0)))`), &rewrite.Options{Interruptible: true})
		stopped := make(chan error)
		go func() {
			_, err := module.ExportedFunction("spin").Call(t.Context())
			stopped <- err
		}()
		for testkit.Must(module.ExportedFunction("has_started").Call(t.Context()))(t)[0] == 0 {
			runtime.Gosched()
		}
		runtime.GC()
		state.ExportedGlobal(rewrite.StopGlobal).(api.MutableGlobal).Set(1)
		if err := <-stopped; err == nil || !strings.Contains(err.Error(), "unreachable") {
			t.Errorf("%s: the call ended with %v; expected a trap", name, err)
		}
	}
}
