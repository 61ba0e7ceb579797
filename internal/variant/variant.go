// Package variant builds the guest modules from their sources, and patched builds of the reference.
//
// A patch is a description followed by edits. Each edit's old text must occur exactly once in its file:
//
//	@@ view.wat
//	-(call $publish_draws)
//	+(nop)
package variant

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/lazysync/lazysync/internal/wat"
)

var sharedFiles = map[string][]string{
	"queue":         {"control.wat", "mutex.wat"},
	"driver":        {"control.wat"},
	"reference":     {"imports.wat", "operands.wat", "extended.wat", "mutex.wat"},
	"conversion":    {"pixels.wat"},
	"directdraw":    {"mutex.wat"},
	"wine-assembly": {"pixels.wat"},
	"floor":         {"imports.wat", "operands.wat", "extended.wat"},
}

// ReadSources reads the WAT files of a guest module from the project directory root.
func ReadSources(root, module string) (wat.Sources, error) {
	patterns := append([]string{"constants.wat", "common.wat", module + "/*.wat"}, sharedFiles[module]...)
	return wat.Read(os.DirFS(filepath.Join(root, "guest")), patterns...)
}

// Build compiles the reference with a patch file applied.
func Build(root, patchFile string) ([]byte, error) {
	patch, err := os.ReadFile(patchFile)
	if err != nil {
		return nil, err
	}
	wasm, err := BuildWithPatch(root, string(patch))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", patchFile, err)
	}
	return wasm, nil
}

// BuildWithPatch compiles the reference with a patch applied.
func BuildWithPatch(root, patch string) ([]byte, error) {
	sources, err := ReadSources(root, "reference")
	if err != nil {
		return nil, err
	}
	for _, edit := range strings.Split("\n"+strings.ReplaceAll(patch, "\r\n", "\n"), "\n@@ ")[1:] {
		file, body, _ := strings.Cut(edit, "\n")
		file = "reference/" + file
		oldText, newText := joinPrefixedLines(body, "-"), joinPrefixedLines(body, "+")
		if n := strings.Count(sources[file], oldText); n != 1 {
			return nil, fmt.Errorf("%s has %d occurrences of %q, expected 1", file, n, oldText)
		}
		sources[file] = strings.Replace(sources[file], oldText, newText, 1)
	}
	return sources.Assemble()
}

func joinPrefixedLines(body, prefix string) string {
	var lines []string
	for line := range strings.SplitSeq(body, "\n") {
		if text, ok := strings.CutPrefix(line, prefix); ok {
			lines = append(lines, text)
		}
	}
	return strings.Join(lines, "\n")
}
