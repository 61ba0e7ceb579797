// Package testkit has helpers for the project's own tests.
package testkit

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/lazysync/lazysync/internal/chrome"
	"github.com/lazysync/lazysync/internal/variant"
	"github.com/lazysync/lazysync/internal/wat"
)

// GetPath returns the path of one of the project's files.
func GetPath(parts ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(file), "..", ".."}, parts...)...)
}

// Must ends a test on an error.
func Must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

// RequireProgram skips a test unless a program is installed.
func RequireProgram(tb testing.TB, program string) {
	tb.Helper()
	if _, err := exec.LookPath(program); err != nil {
		tb.Skipf("%s is not installed", program)
	}
}

// RequireBrowser skips a test unless Chrome is installed.
func RequireBrowser(tb testing.TB) {
	tb.Helper()
	if _, err := chrome.Find(""); errors.Is(err, chrome.ErrNotInstalled) {
		tb.Skip(err)
	}
}

// BuildPatchedReference returns the reference with a patch applied.
func BuildPatchedReference(tb testing.TB, patch string) []byte {
	tb.Helper()
	RequireProgram(tb, "wat2wasm")
	return Must(variant.BuildWithPatch(GetPath(), patch))(tb)
}

// WriteFile writes a temporary file, and returns its path.
func WriteFile[T string | []byte](tb testing.TB, name string, content T) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		tb.Fatal(err)
	}
	return path
}

// BuildEmulator builds testdata/emulator with some of its -D options, and returns the module's path.
func BuildEmulator(tb testing.TB, options ...string) string {
	tb.Helper()
	for _, program := range []string{"sh", "clang", "wasm-ld"} {
		RequireProgram(tb, program)
	}
	path := filepath.Join(tb.TempDir(), "emulator.wasm")
	if output, err := exec.Command("sh", append([]string{GetPath("testdata", "emulator", "build.sh"), path}, options...)...).CombinedOutput(); err != nil {
		tb.Fatalf("%v: %s", err, output)
	}
	return path
}

// Assemble returns the module that has some fields.
func Assemble(tb testing.TB, fields string) []byte {
	tb.Helper()
	RequireProgram(tb, "wat2wasm")
	return Must(wat.Sources{"test.wat": fields}.Assemble())(tb)
}

// NewPresentPatch returns a patch that runs code at the start of every ls_present, and adds fields to the module.
func NewPresentPatch(code, fields string) string {
	const head = `(func (export "ls_present") (param $surface i32) (result i32)`
	return "@@ draw.wat\n-" + head + "\n+" + fields + head + strings.ReplaceAll(code, "\n", " ") + "\n"
}
