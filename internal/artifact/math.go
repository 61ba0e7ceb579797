package artifact

import (
	"slices"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/internal/wasmbin"
)

func getMathSignature(function string) wasmbin.Signature {
	f64 := []wasmbin.ValueType{wasmbin.F64}
	return wasmbin.Signature{Params: slices.Repeat(f64, abi.MathFunctions[function]), Results: f64}
}

// canServeByMath reports whether an import of m has the signature of a function of Math, in f32 or f64.
func canServeByMath(m *wasmbin.Module, i wasmbin.Import, function string) bool {
	if i.Kind != wasmbin.Function || abi.MathFunctions[function] == 0 {
		return false
	}
	signature := m.Types[i.TypeIndex()]
	return len(signature.Params) == abi.MathFunctions[function] && len(signature.Results) == 1 &&
		!slices.ContainsFunc(slices.Concat(signature.Params, signature.Results), func(t wasmbin.ValueType) bool { return t != wasmbin.F32 && t != wasmbin.F64 })
}

// encodeMathCall returns a body of the given signature that calls an imported function of Math.
func encodeMathCall(functionIndex uint32, signature wasmbin.Signature) []byte {
	var code []byte
	for index, parameter := range signature.Params {
		if code = append(code, wasmbin.OpLocalGet, byte(index)); parameter == wasmbin.F32 {
			code = append(code, wasmbin.OpF64Promote)
		}
	}
	if code = append(append(code, wasmbin.OpCall), wasmbin.EncodeNumber(functionIndex)...); signature.Results[0] == wasmbin.F32 {
		code = append(code, wasmbin.OpF32Demote)
	}
	return wasmbin.EncodeBody(code)
}
