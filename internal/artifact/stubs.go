package artifact

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/internal/host"
	"github.com/lazysync/lazysync/internal/wasmbin"
)

// StubRules define the results of imports that the harness does not implement. The first matching rule applies.
type StubRules []stubRule

type stubRule struct {
	pattern string
	value   int64
	// function is the name of the Math function that implements the import instead of value, or "".
	function string
}

// ParseStubRules reads rules of the form pattern=value. A pattern is a glob over "module.name",
// and a value is an integer or a function such as Math.pow.
func ParseStubRules(rules []string) (StubRules, error) {
	var parsed StubRules
	for _, text := range rules {
		pattern, value, _ := strings.Cut(text, "=")
		rule := stubRule{pattern: strings.TrimSpace(pattern)}
		value = strings.ToLower(strings.TrimSpace(value))
		_, err := path.Match(rule.pattern, "")
		if function, isMath := strings.CutPrefix(value, "math."); isMath && abi.MathFunctions[function] == 0 {
			return nil, fmt.Errorf("stub rule %q names an unknown Math function; expected one of %s", text, strings.Join(slices.Sorted(maps.Keys(abi.MathFunctions)), ", "))
		} else if isMath {
			rule.function = function
		} else if err == nil {
			rule.value, err = strconv.ParseInt(value, 0, 64)
		}
		if err != nil {
			return nil, fmt.Errorf("stub rule %q is not a pattern and an integer or a function of Math, such as host.log_*=0 or host.power=Math.pow", text)
		}
		parsed = append(parsed, rule)
	}
	return parsed, nil
}

type stub struct {
	wasmbin.Import
	stubRule
	served  bool // by the adapter
	hasRule bool
}

// newStub applies the first rule that matches the import i of m. Imports from the Math module require no rule.
func (rules StubRules) newStub(m *wasmbin.Module, i wasmbin.Import) (stub, error) {
	// Module names often contain a slash, which * must match.
	slashEscaper := strings.NewReplacer("/", "\x00")
	s := stub{Import: i}
	if index := slices.IndexFunc(rules, func(rule stubRule) bool {
		matched, _ := path.Match(slashEscaper.Replace(rule.pattern), slashEscaper.Replace(i.String()))
		return matched
	}); index >= 0 {
		s.stubRule, s.hasRule = rules[index], true
	} else if i.Module == abi.MathModule && canServeByMath(m, i, i.Name) {
		s.function, s.hasRule = i.Name, true
	}
	if s.function != "" && !canServeByMath(m, i, s.function) {
		return s, fmt.Errorf("the import %v cannot be served by Math.%s: expected a function with %d f32 or f64 parameters and one such result",
			i, s.function, abi.MathFunctions[s.function])
	}
	return s, nil
}

// StubName returns the name of the import that the stub at index implements.
func (a *Artifact) StubName(index int) string { return a.stubs[index].String() }

const stubsModule = "stubs"

// buildStubModule returns a module that exports a stub for each unresolved import, named by index, and a
// trapping function for each export that the artifact lacks.
func (a *Artifact) buildStubModule() []byte {
	m := a.copyRuntimeTypes()
	importFunction := func(module, name string, signature wasmbin.Signature) uint32 {
		typeIndex := m.Append(wasmbin.SectionType, signature.Encode())
		return m.Append(wasmbin.SectionImport, wasmbin.Import{Module: module, Name: name, Type: wasmbin.EncodeNumber(typeIndex)}.Encode())
	}
	report, _ := queueModule().Signature("stub")
	importFunction(host.Queue, "stub", report)
	mathIndexes := map[string]uint32{}
	for _, s := range a.stubs {
		if s.function != "" && mathIndexes[s.function] == 0 {
			mathIndexes[s.function] = importFunction(abi.MathModule, s.function, getMathSignature(s.function))
		}
	}

	entries := map[byte][][]byte{}
	define := func(name string, kind wasmbin.Kind, section byte, entry []byte) {
		index := uint32(len(entries[section]))
		if kind == wasmbin.Function {
			index += 1 + uint32(len(mathIndexes)) // imported functions come first
		}
		entries[section] = append(entries[section], entry)
		entries[wasmbin.SectionExport] = append(entries[wasmbin.SectionExport], wasmbin.Export{Name: name, Kind: kind, Index: index}.Encode())
	}
	defineFunction := func(name string, typeIndex uint32, body []byte) {
		define(name, wasmbin.Function, wasmbin.SectionFunction, wasmbin.EncodeNumber(typeIndex))
		entries[wasmbin.SectionCode] = append(entries[wasmbin.SectionCode], body)
	}
	if len(a.listServedStubs()) > 0 {
		define(servedTable, wasmbin.Table, wasmbin.SectionTable, a.servedTableType())
	}
	for index, i := range a.memories {
		if !i.Limits().Shared { // each thread gets a separate unshared memory
			define(a.getMemoryName(index), wasmbin.Memory, wasmbin.SectionMemory, i.Type)
		}
	}
	served := 0
	for index, s := range a.stubs {
		switch name := strconv.Itoa(index); s.Kind {
		case wasmbin.Function:
			switch signature := a.runtime.Types[s.TypeIndex()]; {
			case s.served:
				defineFunction(name, s.TypeIndex(), encodeForwardingBody(served, s.TypeIndex(), signature))
				served++
			case s.function != "":
				defineFunction(name, s.TypeIndex(), encodeMathCall(mathIndexes[s.function], signature))
			default:
				defineFunction(name, s.TypeIndex(), s.encodeBody(index, signature))
			}
		case wasmbin.Global:
			define(name, s.Kind, wasmbin.SectionGlobal, slices.Concat(s.Type, wasmbin.ValueType(s.Type[0]).Constant(s.value), []byte{wasmbin.OpEnd}))
		case wasmbin.Table:
			define(name, s.Kind, wasmbin.SectionTable, s.Type)
		case wasmbin.Tag:
			define(name, s.Kind, wasmbin.SectionTag, s.Type)
		}
	}
	for _, e := range abi.Exports {
		if !a.HasExport(e.Name) {
			defineFunction(e.Name, m.Append(wasmbin.SectionType, getExportSignature(e).Encode()), wasmbin.EncodeBody([]byte{wasmbin.OpUnreachable}))
		}
	}
	if len(entries) == 0 {
		return nil
	}
	for section, list := range entries {
		m.Append(section, list...)
	}
	return m.Encode()
}

func (s stub) encodeBody(index int, signature wasmbin.Signature) []byte {
	hasResult := int64(0)
	if s.hasRule {
		hasResult = 1
	}
	code := [][]byte{wasmbin.I32.Constant(int64(index)), wasmbin.I32.Constant(hasResult), {wasmbin.OpCall, 0}}
	for _, result := range signature.Results {
		code = append(code, result.Constant(s.value))
	}
	return wasmbin.EncodeBody(code...)
}
