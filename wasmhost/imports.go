package wasmhost

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/internal/clock"
)

var errOutOfBounds = errors.New("address range is outside the artifact's memory")

// addHostModule instantiates the "host" module, which the driver and the queue import.
func addHostModule(ctx context.Context, runtime wazero.Runtime) error {
	module := runtime.NewHostModuleBuilder("host")
	export := func(name string, params int, call func(in *instance, stack []uint64)) {
		types := []api.ValueType{api.ValueTypeI32, api.ValueTypeI32, api.ValueTypeI32}[:params]
		module.NewFunctionBuilder().WithGoFunction(api.GoFunc(func(ctx context.Context, stack []uint64) {
			call(ctx.Value(instanceKey{}).(*instance), stack)
		}), types, nil).Export(name)
	}
	// Only the low half of an i32's stack slot is defined.
	export("spawn", 1, func(in *instance, stack []uint64) { in.spawn(uint64(uint32(stack[0]))) })
	export("store", 3, func(in *instance, stack []uint64) { copy(in.mustGetGuestBytes(stack), in.control[uint32(stack[2]):]) })
	export("execute", 1, func(in *instance, stack []uint64) {
		if err := in.renderer.execute(in.control[uint32(stack[0]):][:abi.CommandBytes]); err != nil {
			panic(err)
		}
	})
	export("move", 3, func(in *instance, stack []uint64) {
		copy(in.mustGetGuestBytes(stack), in.mustGetGuestBytes([]uint64{stack[2], stack[1]}))
	})
	export("capture", 2, func(in *instance, stack []uint64) {
		data := in.mustGetGuestBytes(stack)
		in.mutex.Lock()
		defer in.mutex.Unlock()
		in.captured = append(in.captured, data...)
	})
	module.NewFunctionBuilder().WithGoFunction(api.GoFunc(func(_ context.Context, stack []uint64) {
		stack[0] = api.EncodeF64(float64(clock.Now()))
	}), nil, []api.ValueType{api.ValueTypeF64}).Export("now")
	_, err := module.Instantiate(ctx)
	return errors.Join(err, addMathModule(ctx, runtime))
}

var mathFunctions = map[string]any{
	"acos": math.Acos, "acosh": math.Acosh, "asin": math.Asin, "asinh": math.Asinh, "atan": math.Atan, "atan2": math.Atan2,
	"atanh": math.Atanh, "cbrt": math.Cbrt, "cos": math.Cos, "cosh": math.Cosh, "exp": math.Exp, "expm1": math.Expm1,
	"hypot": math.Hypot, "log": math.Log, "log10": math.Log10, "log1p": math.Log1p, "log2": math.Log2, "pow": math.Pow,
	"sin": math.Sin, "sinh": math.Sinh, "tan": math.Tan, "tanh": math.Tanh,
	"abs": math.Abs, "ceil": math.Ceil, "floor": math.Floor, "round": roundHalfUp, "sqrt": math.Sqrt, "trunc": math.Trunc,
	"max": func(x, y float64) float64 { return max(x, y) }, "min": func(x, y float64) float64 { return min(x, y) },
}

// roundHalfUp is JavaScript's Math.round.
func roundHalfUp(x float64) float64 {
	if math.Ceil(x)-x == 0.5 {
		return math.Ceil(x)
	}
	return math.Round(x)
}

func addMathModule(ctx context.Context, runtime wazero.Runtime) error {
	module := runtime.NewHostModuleBuilder(abi.MathModule)
	for name, parameterCount := range abi.MathFunctions {
		var call api.GoFunc
		switch f := mathFunctions[name].(type) {
		case func(float64) float64:
			call = func(_ context.Context, stack []uint64) { stack[0] = api.EncodeF64(f(api.DecodeF64(stack[0]))) }
		case func(float64, float64) float64:
			call = func(_ context.Context, stack []uint64) {
				stack[0] = api.EncodeF64(f(api.DecodeF64(stack[0]), api.DecodeF64(stack[1])))
			}
		}
		types := []api.ValueType{api.ValueTypeF64, api.ValueTypeF64}
		module.NewFunctionBuilder().WithGoFunction(call, types[:parameterCount], types[:1]).Export(name)
	}
	_, err := module.Instantiate(ctx)
	return err
}

// mustGetGuestBytes returns the guest memory at address stack[0] with length stack[1], or traps.
func (in *instance) mustGetGuestBytes(stack []uint64) []byte {
	data, err := in.getGuestBytes(uint32(stack[0]), uint64(uint32(stack[1])), -1)
	if err != nil {
		panic(err)
	}
	return data
}

// getGuestBytes returns a range of the artifact's memory, or stops the instance if the range is out of bounds.
func (in *instance) getGuestBytes(address uint32, bytes uint64, step int32) ([]byte, error) {
	data, ok := in.guest.Read(address, uint32(bytes))
	if !ok || bytes>>32 != 0 {
		in.stop(abi.FaultAddress, step, uint64(address), min(bytes, 1<<32-1))
		return nil, fmt.Errorf("%w: %d bytes at %#x", errOutOfBounds, bytes, address)
	}
	return data, nil
}
