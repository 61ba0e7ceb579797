package wat

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lazysync/lazysync/internal/wasmbin"
)

// Sources holds the text of a module's files, by name.
type Sources map[string]string

// Read loads the files that match the patterns.
func Read(files fs.FS, patterns ...string) (Sources, error) {
	sources := Sources{}
	for _, pattern := range patterns {
		names, err := fs.Glob(files, pattern)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			text, err := fs.ReadFile(files, name)
			if err != nil {
				return nil, err
			}
			sources[name] = strings.ReplaceAll(string(text), "\r\n", "\n")
		}
	}
	return sources, nil
}

// Parse returns the forms of all files, in the order of their names.
func (s Sources) Parse() ([]*Node, error) {
	var forms []*Node
	for _, name := range slices.Sorted(maps.Keys(s)) {
		parsedForms, err := Parse(name, s[name])
		if err != nil {
			return nil, err
		}
		forms = append(forms, parsedForms...)
	}
	return forms, nil
}

// Assemble compiles the files as the fields of one module.
func (s Sources) Assemble() ([]byte, error) {
	forms, err := s.Parse()
	if err != nil {
		return nil, err
	}
	return Assemble(forms)
}

var errorLine = regexp.MustCompile(`(?m)^\S*:(\d+):\d+: error: (.*)$`)

// Assemble compiles forms as the fields of one module.
func Assemble(forms []*Node) ([]byte, error) {
	forms, err := expandMacros(forms)
	if err != nil {
		return nil, err
	}
	var customSections wasmbin.Sections
	forms = slices.DeleteFunc(forms, func(n *Node) bool {
		if n.Head() == "@custom" {
			customSections = append(customSections, wasmbin.NewCustomSection(string(decodeStrings(n.Children[1:2])), decodeStrings(n.Children[2:])))
		}
		return n.Head() == "@custom"
	})
	// WAT requires imports to precede all definitions.
	isImport := func(n *Node) bool { return n.Head() == "import" }
	forms = slices.Concat(
		slices.DeleteFunc(slices.Clone(forms), func(n *Node) bool { return !isImport(n) }),
		slices.DeleteFunc(forms, isImport))

	var text, stderr bytes.Buffer
	for _, form := range forms {
		fmt.Fprintln(&text, form)
	}
	command := exec.Command("wat2wasm", "--enable-threads", "--enable-tail-call", "--enable-exceptions", "--enable-relaxed-simd", "--enable-multi-memory",
		"--debug-names", "--output=-", "-")
	command.Stdin, command.Stderr = &text, &stderr
	wasm, err := command.Output()
	if match := errorLine.FindStringSubmatch(stderr.String()); match != nil {
		line, _ := strconv.Atoi(match[1]) // the pattern allows only digits
		return nil, forms[min(line, len(forms))-1].errorf("in this form: %s", match[2])
	}
	if err != nil {
		return nil, fmt.Errorf("wat2wasm, from wabt: %w %s", err, &stderr)
	}
	return customSections.AppendTo(wasm), nil
}
