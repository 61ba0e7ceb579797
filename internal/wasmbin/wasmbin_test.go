package wasmbin_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lazysync/lazysync/guest"
	"github.com/lazysync/lazysync/internal/wasmbin"
)

const header = "0061736d 01000000 "

// sampleSections is a module in hexadecimal, one section per element.
var sampleSections = []string{
	"01 0a 02 60027f7e017c 600000",               // types (i32 i64) -> (f64) and () -> ()
	"02 0f 02 0165 0166 0000 0165 016d 02030110", // imports e.f of type 0, and e.m, a shared memory of 1 to 16 pages
	"03 02 01 01",                   // one function of type 1
	"06 06 01 7f01 417e0b",          // a mutable i32 global with the value -2
	"07 09 02 0172 0001 0167 0300",  // exports r, function 1, and g, global 0
	"0a 09 01 07 01027f 3f00 1a 0b", // two i32 locals; memory.size; drop
	"00 04 016e 6869",               // the custom section n with the content "hi"
}

func decodeHex(t *testing.T, text string) []byte {
	t.Helper()
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func parseModule(t *testing.T, wasm []byte) *wasmbin.Module {
	t.Helper()
	m, err := wasmbin.Parse(wasm)
	if err != nil {
		t.Fatalf("cannot parse %.64x: %v", wasm, err)
	}
	return m
}

func encodeSample(t *testing.T) []byte { return decodeHex(t, header+strings.Join(sampleSections, "")) }

// encodeFunction returns a module with one function, whose body is expression followed by end.
func encodeFunction(expression []byte) []byte {
	var sections wasmbin.Sections
	sections.Append(wasmbin.SectionCode, wasmbin.EncodeBody(expression))
	sections.Append(wasmbin.SectionFunction, []byte{0})
	sections.Append(wasmbin.SectionType, wasmbin.Signature{}.Encode())
	return sections.Encode()
}

func assertEqual[T any](t *testing.T, name string, got, expected T) {
	t.Helper()
	if diff := cmp.Diff(expected, got); diff != "" {
		t.Errorf("%s differs (-expected +got):\n%s", name, diff)
	}
}

func TestParseDecodesEverySection(t *testing.T) {
	m := parseModule(t, encodeSample(t))
	assertEqual(t, "Types", fmt.Sprint(m.Types), "[(i32 i64) -> (f64) () -> ()]")
	assertEqual(t, "Imports", fmt.Sprint(m.Imports), "[e.f e.m]")
	assertEqual(t, "Limits", m.Imports[1].Limits(), wasmbin.Limits{Min: 1, Max: 16, Shared: true})
	assertEqual(t, "Functions", m.Functions, []uint32{0, 1})
	assertEqual(t, "Exports", m.Exports, []wasmbin.Export{{"r", wasmbin.Function, 1}, {"g", wasmbin.Global, 0}})
	assertEqual(t, "Globals", m.Globals, []wasmbin.GlobalDefinition{{wasmbin.I32, true, []wasmbin.Instruction{{0x41, 0x7E}, {0x0B}}, decodeHex(t, "7f01417e0b")}})
	assertEqual(t, "LocalCount", m.Code[0].LocalCount, 2)
	assertEqual(t, "ReadsMemorySize and GrowsMemory", []bool{m.ReadsMemorySize, m.GrowsMemory}, []bool{true, false})
	assertEqual(t, "custom section n", string(m.CustomSection("n")), "hi")
	assertEqual(t, "custom section x", m.CustomSection("x"), nil)
	for name, expected := range map[string]bool{"r": true, "g": false, "x": false} {
		_, found := m.Signature(name)
		assertEqual(t, "the presence of function "+name, found, expected)
	}
}

func TestParseRejectsCorruptModules(t *testing.T) {
	const function = "010401600000 03020100 "
	for _, c := range []struct{ name, module, expected string }{
		{"empty file", "", "not a WebAssembly binary"},
		{"version 2", "0061736d 02000000", "not a WebAssembly binary"},
		{"section size past the end", header + "01 05 00", "section 1 is truncated"},
		{"huge entry count", header + "01 05 ffffffff0f", "section 1 is truncated"},
		{"GC struct type", header + "01 03 01 5f00", "section 1 is truncated, corrupt, or uses GC types"},
		{"unknown import kind", header + "02 04 01 00 00 05", "section 2 is"},
		{"type index out of range", header + "03 02 01 00", "section 3 is"},
		{"initializer without end", header + "06 05 01 7f00 4100", "section 6 is"},
		{"function index out of range", header + "07 04 01 00 0000", "section 7 is"},
		{"missing body", header + function, "has 0 function bodies; expected 1"},
		{"GC instruction", header + function + "0a 06 01 04 00 fb00 0b", "section 10 is"},
		{"truncated f64.const", header + function + "0a 06 01 04 00 4400 0b", "section 10 is"},
	} {
		if _, err := wasmbin.Parse(decodeHex(t, c.module)); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%s: got error %v; expected an error that contains %q", c.name, err, c.expected)
		}
	}
}

func TestOnlyPrefixesAtSectionBoundariesParse(t *testing.T) {
	wasm := encodeSample(t)
	var lengths []int
	for length := range len(wasm) + 1 {
		if _, err := wasmbin.Parse(wasm[:length]); err == nil {
			lengths = append(lengths, length)
		}
	}
	// The boundaries between the function section and the code section lack a function body.
	assertEqual(t, "the list of accepted lengths", lengths, []int{8, 20, 37, 71, 77})
}

func TestMutatedModulesFailOrRoundTrip(t *testing.T) {
	random, acceptedCount := rand.New(rand.NewPCG(1, 1)), 0
	for range 5000 {
		wasm := encodeSample(t)
		for range 1 + random.IntN(3) {
			wasm[8+random.IntN(len(wasm)-8)] = byte(random.Uint32())
		}
		m, err := wasmbin.Parse(wasm)
		if err != nil {
			continue
		}
		acceptedCount++
		assertEqual(t, fmt.Sprintf("the section list of %x", wasm), parseModule(t, wasmbin.Sections(m.Sections).Encode()).Sections, m.Sections)
	}
	if acceptedCount < 100 || acceptedCount > 4900 {
		t.Errorf("%d of 5000 mutants parse; expected 100 to 4900", acceptedCount)
	}
}

// instructionsByClass lists encodings in hexadecimal, separated by spaces.
var instructionsByClass = map[string]string{
	"no immediate":    "00 01 05 0b 0f 1a 1b 45 6a c4 d1 d4",
	"block type":      "0240 037f 0400 028101 026370 026400",
	"branch":          "0c00 0d8001 0e0005 0e0201800103 d500 d601",
	"call":            "10ff01 110100 1205 13800100 1402 1502",
	"exception":       "0640 0700 0801 0900 0a 1800 19 1f4000 1f7f0400010201030402050306",
	"variable":        "2000 218001 2202 2303 2404 2500 2601",
	"typed select":    "1c017f 1c016370",
	"memory":          "280200 29038002 3e0204 28420108 3f00 4000",
	"constant":        "417f 41ffffffff07 428080808080808080807f 430b0b0b0b 440b0b0b0b0b0b0b0b",
	"reference":       "d070 d205",
	"bulk":            "fc00 fc07 fc080100 fc0901 fc0a0000 fc0b00 fc0c0100 fc0d01 fc0e0001 fc0f00 fc1000 fc1100",
	"vector memory":   "fd000400 fd0b0410 fd54000003 fd5b030001 fd5c0200 fd5d0300",
	"vector constant": "fd0c000102030405060708090a0b0c0d0e0f fd0d0f0e0d0c0b0a09080706050403020100",
	"vector lane":     "fd150f fd2201",
	"vector":          "fd0e fd14 fd23 fd53 fd5e fdae01 fd8002",
	"atomic":          "fe000200 fe010204 fe0300 fe100200 fe48028001",
}

func TestInstructionsRoundTrip(t *testing.T) {
	for class, encodings := range instructionsByClass {
		code := parseModule(t, encodeFunction(decodeHex(t, encodings))).Code[0]
		var got []string
		for instruction := range code.Instructions() {
			got = append(got, hex.EncodeToString(instruction))
		}
		assertEqual(t, class, got, strings.Fields(encodings+" 0b"))
	}
}

func TestGuestModulesRoundTrip(t *testing.T) {
	for name, wasm := range map[string][]byte{"reference": guest.Reference, "driver": guest.Driver, "queue": guest.Queue} {
		m := parseModule(t, wasm)
		var bodies [][]byte
		for _, code := range m.Code {
			bodies = append(bodies, code.Encode(nil, slices.Concat(slices.Collect(code.Instructions())...)))
		}
		sections := m.WithImports(func(*wasmbin.Import) {})
		sections.Set(wasmbin.SectionCode, wasmbin.EncodeVector(bodies))
		if got := sections.Encode(); !bytes.Equal(got, wasm) {
			t.Errorf("%s: the %d re-encoded bytes differ from the %d original bytes", name, len(got), len(wasm))
		}
	}
}

func TestFeatureDetection(t *testing.T) {
	for expression, expected := range map[string][]wasmbin.Feature{
		"4106 fdff01 1f4000 0b": nil,
		"0640 0b 0640 0b":       {wasmbin.LegacyExceptions},
		"fd8002":                {wasmbin.RelaxedSIMD},
	} {
		assertEqual(t, "the feature list of "+expression, parseModule(t, encodeFunction(decodeHex(t, expression))).Features(), expected)
	}
	twoMemories := parseModule(t, decodeHex(t, header+sampleSections[0]+sampleSections[1]+"05 03 01 0001"))
	assertEqual(t, "the feature list of two memories", twoMemories.Features(), []wasmbin.Feature{wasmbin.MultipleMemories})
	assertEqual(t, "GrowsMemory", parseModule(t, encodeFunction(decodeHex(t, "4000"))).GrowsMemory, true)
}

func TestConstantEncodings(t *testing.T) {
	for _, c := range []struct {
		valueType wasmbin.ValueType
		value     int64
		encoding  string
		bits      uint64
	}{
		{wasmbin.I32, 63, "413f", 63},
		{wasmbin.I32, 64, "41c000", 64},
		{wasmbin.I32, -65, "41bf7f", math.MaxUint64 - 64},
		{wasmbin.I32, math.MaxUint32, "417f", math.MaxUint64},
		{wasmbin.I64, math.MinInt64, "428080808080808080807f", 1 << 63},
		{wasmbin.F32, 1, "430000803f", 0x3F800000},
		{wasmbin.F64, -2, "4400000000000000c0", 0xC000000000000000},
	} {
		name, instruction := fmt.Sprint(c.valueType, ".const ", c.value), wasmbin.Instruction(c.valueType.Constant(c.value))
		assertEqual(t, "the encoding of "+name, hex.EncodeToString(instruction), c.encoding)
		assertEqual(t, "the operand of "+name, instruction.ConstantBits(), c.bits)
	}
}

func TestIntegerConstantsRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 1000 {
		value := int64(random.Uint64()) >> random.IntN(64)
		assertEqual(t, "the operand of i64.const", int64(wasmbin.Instruction(wasmbin.I64.Constant(value)).ConstantBits()), value)
	}
}

func TestSectionEditing(t *testing.T) {
	m := parseModule(t, encodeSample(t))
	sections := m.WithImports(func(i *wasmbin.Import) { i.Module = "other" })
	assertEqual(t, "the new type index", sections.Append(wasmbin.SectionType, wasmbin.Signature{Results: []wasmbin.ValueType{wasmbin.F32}}.Encode()), 2)
	assertEqual(t, "the new tag index", sections.Append(wasmbin.SectionTag, []byte{0, 1}), 0)
	sections.PrependCode(m, []byte{0x01})

	editedModule := parseModule(t, sections.Encode())
	var ids []byte
	for _, section := range editedModule.Sections {
		ids = append(ids, section.ID)
	}
	assertEqual(t, "the section order", ids, []byte{1, 2, 3, 13, 6, 7, 10, 0})
	assertEqual(t, "Imports", fmt.Sprint(editedModule.Imports), "[other.f other.m]")
	assertEqual(t, "the new type", editedModule.Types[2].String(), "() -> (f32)")
	assertEqual(t, "the body", slices.Collect(editedModule.Code[0].Instructions()), []wasmbin.Instruction{{0x01}, {0x3F, 0}, {0x1A}, {0x0B}})
	assertEqual(t, "the original module", wasmbin.Sections(m.Sections).Encode(), encodeSample(t))
	assertEqual(t, "the body with an extra local", m.Code[0].Encode([]wasmbin.ValueType{wasmbin.F64}, []byte{0x0B}), decodeHex(t, "06 02 027f 017c 0b"))
}

func TestMemoryModuleEncoding(t *testing.T) {
	assertEqual(t, "the module", wasmbin.MemoryModule(wasmbin.Limits{Min: 1, Max: 128, Shared: true}),
		decodeHex(t, header+"05 05 01 03018001 07 0a 01 066d656d6f7279 0200"))
}
