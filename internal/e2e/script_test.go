package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lazysync/lazysync/internal/chrome"
	"github.com/lazysync/lazysync/internal/testkit"
	"github.com/lazysync/lazysync/internal/variant"
)

// TestScripts runs testdata/*.txtar in parallel, so no script may depend on timing. lazysync and
// lazysync.test are on PATH, $ROOT is the project, $ARTIFACTS is its testdata/artifacts, and
// LAZYSYNC_LAYERS is wat.
func TestScripts(t *testing.T) {
	testkit.RequireProgram(t, "wat2wasm")
	buildBinariesOnce()
	testscript.RunT(quietT{t}, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true, RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(createEnvironment(t), watLayerVariable, "WORK="+env.WorkDir,
				"PATH="+filepath.Dir(commandBinary)+string(os.PathListSeparator)+env.Getenv("PATH"),
				"ROOT="+testkit.GetPath(), "ARTIFACTS="+testkit.GetPath("testdata", "artifacts"), "REFERENCE="+referencePath)
			return nil
		},
		Condition: checkCondition,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": execWithExitCode, "rejects": execWithUsageError, "capture": captureSubmatches,
			"build": buildPatchedReference, "build-emulator": buildEmulator, "replace": replaceInFile,
		},
	})
}

// quietT makes testscript log only failures, even with -v. Otherwise the log would contain the
// environment, and the "--- SKIP" lines of nested tests, which CI treats as skipped tests.
type quietT struct{ *testing.T }

func (quietT) Verbose() bool { return false }

func (t quietT) Run(name string, test func(testscript.T)) {
	t.T.Run(name, func(t *testing.T) { test(quietT{t}) })
}

// checkCondition evaluates [browser] and [clang], which are true if those tools are installed.
func checkCondition(name string) (bool, error) {
	switch name {
	case "browser":
		_, err := chrome.Find("")
		return !errors.Is(err, chrome.ErrNotInstalled), nil
	case "clang":
		_, compilerErr := exec.LookPath("clang")
		_, linkerErr := exec.LookPath("wasm-ld")
		return compilerErr == nil && linkerErr == nil, nil
	}
	return false, errors.New("unknown condition " + name)
}

// execWithExitCode implements "exits CODE PROGRAM ARGUMENT...".
func execWithExitCode(ts *testscript.TestScript, _ bool, arguments []string) {
	code := 0
	if err := ts.Exec(arguments[1], arguments[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != arguments[0] {
		ts.Fatalf("the exit code is %d; expected %s", code, arguments[0])
	}
}

// execWithUsageError implements "rejects REGEXP PROGRAM ARGUMENT...". The program must exit 2 and
// print exactly one line, which matches REGEXP.
func execWithUsageError(ts *testscript.TestScript, _ bool, arguments []string) {
	execWithExitCode(ts, false, append([]string{"2"}, arguments[1:]...))
	if output := ts.ReadFile("stdout") + ts.ReadFile("stderr"); strings.Count(output, "\n") != 1 || !regexp.MustCompile(arguments[0]).MatchString(output) {
		ts.Fatalf("the output is %q; expected one line that matches %#q", output, arguments[0])
	}
}

// captureSubmatches implements "capture REGEXP VARIABLE...", which sets each variable to a group of the first match in stdout.
func captureSubmatches(ts *testscript.TestScript, _ bool, arguments []string) {
	match := regexp.MustCompile(arguments[0]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("stdout has no match for %#q", arguments[0])
	}
	for i, name := range arguments[1:] {
		ts.Setenv(name, match[i+1])
	}
}

// buildPatchedReference implements "build NAME...", which writes NAME.wasm from NAME.patch.
func buildPatchedReference(ts *testscript.TestScript, _ bool, names []string) {
	for _, name := range names {
		wasm, err := variant.BuildWithPatch(testkit.GetPath(), ts.ReadFile(name+".patch"))
		ts.Check(err)
		ts.Check(os.WriteFile(ts.MkAbs(name+".wasm"), wasm, 0o644))
	}
}

// buildEmulator implements "build-emulator OPTION...", which compiles testdata/emulator to emulator.wasm.
func buildEmulator(ts *testscript.TestScript, _ bool, options []string) {
	ts.Check(ts.Exec("sh", append([]string{testkit.GetPath("testdata", "emulator", "build.sh"), "emulator.wasm"}, options...)...))
}

// replaceInFile implements "replace SOURCE DESTINATION OLD NEW...". OLD and NEW may contain Go string escapes.
func replaceInFile(ts *testscript.TestScript, _ bool, arguments []string) {
	var pairs []string
	for _, argument := range arguments[2:] {
		unescaped, err := strconv.Unquote(`"` + argument + `"`)
		ts.Check(err)
		pairs = append(pairs, unescaped)
	}
	ts.Check(os.WriteFile(ts.MkAbs(arguments[1]), []byte(strings.NewReplacer(pairs...).Replace(ts.ReadFile(arguments[0]))), 0o644))
}
