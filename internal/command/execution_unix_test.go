//go:build unix

package command_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lazysync/lazysync/internal/command"
	"github.com/lazysync/lazysync/internal/testkit"
)

func TestExecutionMessagesEscapeControlCharacters(t *testing.T) {
	newFixture(t, `"command": ["{bin}"], "expect": [{"file": "\u001b[2J", "text": ""}]`, "").assertInvalid(`{dir}/\x1b[2J`)
	newFixture(t, `"command": ["{bin}"], "setup": [{"write": "\u001b"}, {"write": "\u001b/a"}]`, "").assertRunError(`\x1b: not a directory`)
}

func TestCompareMembersSelectsOutput(t *testing.T) {
	newFixture(t, `"command": ["{bin}"], "compare_members": ["rows"]`, `echo '{"data": 1, "rows": 2}'`).assertOutput("{\n \"rows\": 2\n}\n")
	newFixture(t, `"command": ["{bin}"], "compare_members": []`, `echo '{"data": 1, "rows": 2}'`).assertOutput(`{"data": 1, "rows": 2}` + "\n")
}

func TestWorkingDirectory(t *testing.T) {
	root := t.TempDir()
	for name, content := range map[string]string{"input": "root\n", "bench/input": "bench\n", "tool": "#!/bin/sh\necho tool\n"} {
		path := filepath.Join(root, name)
		testkit.Must(0, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)))(t)
	}
	for members, expected := range map[string]string{
		`"command": ["{bin}", "input"]`:                                                                                                            "root\n",
		`"command": ["{bin}", "input"], "working_directory": "."`:                                                                                  "bench\n",
		`"command": ["{bin}", "input"], "working_directory": "{catalog}/../bench"`:                                                                 "bench\n",
		`"command": ["{bin}", "input"], "working_directory": "{dir}", "setup": [{"write": "input", "text": "own"}]`:                                "own",
		`"command": ["{bin}", "input", "{dir}/input"], "setup": [{"write": "input", "text": "own"}], "expect": [{"file": "input", "text": "own"}]`: "root\nown",
		`"command": ["./tool", "{bin}"]`:                                                                                                           "tool\n",
	} {
		path := filepath.Join(root, "bench", "tests.json")
		testkit.Must(0, os.WriteFile(path, []byte(`{"working_directory": "..", "tests": [{"name": "one", `+members+`}]}`), 0o644))(t)
		openFixture(t, testkit.Must(command.Load(path))(t), `cat "$@"`).assertOutput(expected)
	}
}

func TestChangedProgramIsRunError(t *testing.T) {
	const members, expected = `"command": ["{bin}"]`, "the program changed during the run"
	newFixture(t, members, `echo '#!/bin/sh' > "$0.new"; chmod +x "$0.new"; mv "$0.new" "$0"`).assertRunError(expected)
	newFixture(t, members, `rm "$0"; exit 1`).assertRunError(expected)
	newFixture(t, members, `cp "$0" "$0.new"; mv "$0.new" "$0"`).assertPasses()

	f := newFixture(t, members, "echo a")
	f.assertPasses()
	modificationTime := testkit.Must(os.Stat(f.Program))(t).ModTime()
	testkit.Must(0, errors.Join(os.WriteFile(f.Program, []byte("#!/bin/sh\necho b\n"), 0o755), os.Chtimes(f.Program, modificationTime, modificationTime)))(t)
	f.assertRunError(expected)
}

func TestOutputExcludesSetupAndRestoresPlaceholders(t *testing.T) {
	newFixture(t, `"setup": [{"run": ["{bin}", "setup"]}], "command": ["{bin}", "{dir}"], "steps": [{"run": ["{bin}", "localhost:{port:api}"]}]`,
		`echo "$0 $1"; echo log >&2`).assertOutput("{bin} {dir}\n{bin} localhost:{port:api}\n")
}

func TestOutputAndCompletedStepsAreProgress(t *testing.T) {
	// Each part lasts longer than the timeout.
	silentSteps := strings.Repeat(`{"run": ["sleep", "0.1"]}, `, 21)
	f := newFixture(t, `"setup": [`+silentSteps+`{"run": ["{bin}", "2"]}], "command": ["{bin}", "1"]`, `for i in $(seq 21); do echo >&$1; sleep 0.1; done`)
	f.Timeout = 2 * time.Second
	f.assertPasses()
}

func TestSilentProgramTimesOut(t *testing.T) {
	f := newFixture(t, `"command": ["{bin}"]`, "sleep 1000")
	f.Timeout = 10 * time.Millisecond
	f.assertInvalid("hung: ")
}

func TestStoredVersion1CatalogRuns(t *testing.T) {
	catalog := testkit.Must(command.Load(testkit.GetPath("testdata", "stored", "catalog-version-1.json")))(t)
	catalog.Tests = catalog.Tests[:1] // the other test needs a browser
	openFixture(t, catalog, `cp "$1" "$2"; pwd; exit 4`).assertOutput("{dir}\n")
}

func TestStepFailuresAreAttributed(t *testing.T) {
	newFixture(t, `"command": ["{bin}"], "exit": 1`, "").assertInvalid("exit status 0", "exit status 1")
	newFixture(t, `"setup": [{"run": ["{bin}"]}], "command": ["true"]`, "exit 1").assertInvalid("set-up step 1")
	newFixture(t, `"setup": [{"run": ["false"]}], "command": ["{bin}"]`, "").assertRunError("set-up step 1")
	newFixture(t, `"steps": [{"run": ["{bin}"]}, {"run": ["false"]}]`, "").assertInvalid("step 2")
	newFixture(t, `"command": ["{bin}"], "expect": [{"file": "a", "text": "x\n"}]`, "echo y > a").assertInvalid("-x\n+y")
}

func TestServeStepListensOnItsPort(t *testing.T) {
	newFixture(t, `"setup": [{"serve": ".", "port": "{port:site}"}], "command": ["{bin}"], "expect": [{"port": "{port:site}"}]`, "").assertPasses()
}
