//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/testkit"
)

func writeProgram(t *testing.T, script string) string {
	path := testkit.WriteFile(t, "program", "#!/bin/sh\n"+script+"\n")
	testkit.Must(0, os.Chmod(path, 0o755))(t)
	return path
}

// writeCatalog writes a catalog with one test and returns its path. keys adds JSON members or overrides the defaults.
func writeCatalog(t *testing.T, keys string) string {
	entry := `"meta": {}`
	for key, value := range map[string]string{"name": `"one"`, "runs": "3", "command": `["{my_bin}"]`} {
		if firstTest, _, _ := strings.Cut(keys, `}, {"name"`); !strings.Contains(firstTest, `"`+key+`":`) {
			entry += fmt.Sprintf(", %q: %s", key, value)
		}
	}
	return testkit.WriteFile(t, "tests.json", `{"tests": [{`+entry+keys+`}]}`)
}

func runCatalog(t *testing.T, catalog, bin string, flags ...string) commandResult {
	t.Helper()
	return runCommand(t, append([]string{commandBinary, "run", "--catalog", catalog, "--bin", bin, "--budget", "1ms", "--require-correct"}, flags...)...)
}

func TestOutputsAreComparedAsJSONOrBytes(t *testing.T) {
	for _, c := range []struct {
		baseline, candidate string
		code                int
		substring           string
	}{
		{`echo '{"data": {"a": 1.0, "b": [20]}, "took": 1}'`, `echo '{"took": 2, "data": {"b": [2e1], "a": 1}}'`, 0, "1 arm passed"},
		{`echo '{"data": 9007199254740992}'`, `echo '{"data": 9007199254740993}'`, 1, `+ "data": 9007199254740993`},
		{`printf '{"data": "\376"}'`, `printf '{"data": "\377"}'`, 1, `+{"data": "\xff"}`},
		{`echo '{"data": {"a": 1, "a": 3}}'`, `echo '{"data": {"a": 2, "a": 3}}'`, 1, `+{"data": {"a": 2, "a": 3}}`},
		{`echo '{"data": null}'`, `echo '{}'`, 1, "+{}"},
		{`echo '{"a": 1}'`, `echo '{"a":1}'`, 1, `-{"a": 1}`},
		{`echo a`, `printf 'a\033[2J\n'`, 1, `+a\x1b[2J`},
		{`echo $0; pwd`, `echo $0; pwd; echo noise >&2`, 0, "1 arm passed"},
		{`true`, `echo why >&2; exit 3`, 1, "exit status 3; expected exit status 0\n  end of standard error:\n  why"},
		{`true`, `kill -SEGV $$`, 1, "segmentation fault"},
		{`true`, `yes`, 1, "exceeds the limit of 64 MiB"},
		{`exit 1`, `true`, 0, "fixed: INVALID before"},
	} {
		runCatalog(t, writeCatalog(t, ""), writeProgram(t, c.candidate), "--baseline-bin", writeProgram(t, c.baseline)).assertExitCode(c.code).assertOutputContains(c.substring)
	}
	runCatalog(t, writeCatalog(t, ""), writeProgram(t, "echo $$")).assertExitCode(1).assertOutputContains("differs from that of the candidate's first run")
	runCatalog(t, writeCatalog(t, `, "ignore_output": true, "exit": 4`), writeProgram(t, "echo $$; exit 4")).assertExitCode(0)
	runCatalog(t, writeCatalog(t, ""), writeProgram(t, "exit 1"), "--known-invalid", testkit.WriteFile(t, "known", "one run later")).assertOutputContains("known invalid: later")
}

func TestProcessesAreKilledAfterExecution(t *testing.T) {
	testkit.RequireProgram(t, "setsid")
	// Every process inherits descriptor 9, so the pipe reaches EOF only when all have exited.
	for script, code := range map[string]int{"": 0, "sleep 1000": 1} {
		c := newCommand(t, "sh", "-c", `"$@" 9>&1 | cat`, "sh", commandBinary, "run", "--timeout", "2s", "--catalog", writeCatalog(t, ""),
			"--bin", writeProgram(t, "sleep 1000 &\nenv -i sleep 1000 &\n(setsid sleep 1000 &)\n"+script))
		runToCompletion(t, c).assertOutputContains([]string{"1 arm passed", "hung: no output and no completed step for 2s"}[code])
		if entries := testkit.Must(os.ReadDir(getTemporaryDirectory(c)))(t); len(entries) > 0 {
			t.Errorf("TMPDIR contains %v, expected no entries", entries)
		}
	}
}

func TestKillingLazysyncKillsTheProgram(t *testing.T) {
	bin := writeProgram(t, "echo started >&9; sleep 1000")
	c := newCommand(t, "sh", "-c", `exec "$@" 9>&1`, "sh", commandBinary, "run", "--timeout", "1h", "--catalog", writeCatalog(t, ""), "--bin", bin)
	runWithLineCallback(t, c, "started", func(string) { _ = c.Process.Signal(syscall.SIGKILL) }).assertExitCode(-1)
}

func TestCommandRunDirectorySupportsExportPromoteAndCompare(t *testing.T) {
	catalog, first, second := writeCatalog(t, `, "category": "<b>", "warmup": 2`), newTemporaryPath(t), newTemporaryPath(t)
	runCatalog(t, catalog, writeProgram(t, "sleep 0.2; echo a"), "--out", first).assertExitCode(0).assertOutputContains("shared pages")
	caseRun := openRun(t, first).CaseRuns[0]
	if id := caseRun.Arms[0].ArmID; len(caseRun.Trials) != 1+2+3 || caseRun.Times(id)[0] < 2e8 || caseRun.Rounds(id)[0].Counts[evidence.CPUTime] <= 0 {
		t.Errorf("the run has %d trials and the wall times %v; expected 6 trials, times over 0.2 s and a positive CPU time", len(caseRun.Trials), caseRun.Times(id))
	}
	commandResult{t, readText(t, first, "index.html"), 0}.assertOutputContains("peak RSS", "category=&lt;b&gt;", "One process")
	runLazysync(t, "export", first, "--out", newTemporaryPath(t)).assertExitCode(0)
	runLazysync(t, "promote", first, "--to", newTemporaryPath(t)).assertExitCode(0)
	runCatalog(t, catalog, writeProgram(t, "echo b"), "--out", second).assertExitCode(0)
	runLazysync(t, "compare", "--revised", second, "--golden", first).assertExitCode(1).assertOutputContains("different result")
	runCatalog(t, catalog, "true", "--baseline-bin", "true", "--max-negative-delta-pct", "1").assertExitCode(3).assertOutputContains("gate undecided")
}

func TestInvalidCatalogErrors(t *testing.T) {
	for keys, substring := range map[string]string{
		`, "rums": 3`: `test 1, "one": unknown key "rums"; the nearest is "runs"`,
		`}, {"name": "ONE", "command": ["{bin}"]`:   `test 2, "ONE": duplicate of test 1`,
		`, "setup": [{"run": ["no-such-program"]}]`: `"no-such-program": executable file not found`,
		`, "exit": 1, "exit": 2`:                    "tests.json:1: duplicate object member name",
		`, "runs": 0`:                               "runs must be from 1",
		`, "command": "{bin} -x"`:                   "command cannot be a JSON string",
		`, "command": ["true"]`:                     "never runs the program",
		`, "title": "a"`:                            `key "title" is not valid in this object`,
		`, "name": ""`:                              `required key "name" is missing`,
		"\n\n,":                                     "tests.json:3: invalid character",
		`, "steps": [{"reload": true}]`:             "require an earlier open step",
		`, "steps": [{"serve": ".", "open": "a"}]`:  "exactly one of",
		`, "setup": [{"write": "../a"}]`:            "is outside {dir}",
		`, "expect": [{"port": "80"}]`:              "port must be {port}",
		`, "expect": [{"file": "a"}]`:               "must have file and text",
	} {
		runCatalog(t, writeCatalog(t, keys), "true").assertExitCode(2).assertOutputCount(1, "\n").assertOutputContains(substring)
	}
	runCatalog(t, writeCatalog(t, ""), "./absent").assertExitCode(2).assertOutputContains("bin: the program ./absent cannot be run")
	runCatalog(t, writeCatalog(t, ""), "true", "--baseline-bin", referencePath).assertExitCode(2).assertOutputContains("baseline-bin: the program " + referencePath)
	runCatalog(t, testkit.WriteFile(t, "new.json", `{"version": 3, "suites": []}`), "true").assertExitCode(2).assertOutputContains("new.json is of version 3")
	runCatalog(t, writeCatalog(t, ""), "true", "--wasm", referencePath).assertExitCode(2).assertOutputContains("catalog runs only in the command layer")
}

func TestExampleWorkflowVerifiesDOM(t *testing.T) {
	testkit.RequireBrowser(t)
	editor, example := filepath.Join(t.TempDir(), "editor"), testkit.GetPath("examples", "commands", "tests.json")
	runCommand(t, "go", "build", "-o", editor, "./examples/commands/editor").assertExitCode(0)
	runCatalog(t, example, editor, "--rounds", "2").assertExitCode(0).assertOutputContains("2 arms passed")
	runCatalog(t, example, "true", "--cases", "edit-verify", "--timeout", "5s").assertExitCode(1).assertOutputContains("step 3: hung", `page text is "Draft ready"; expected "Final ready"`)
}

func TestFailureStopsMeasurementAndKeepsEarlierTrials(t *testing.T) {
	count, out := filepath.Join(t.TempDir(), "count"), newTemporaryPath(t)
	failsOnFourthRun := writeProgram(t, fmt.Sprintf(`echo >> %[1]q; [ $(wc -l < %[1]q) -gt 3 ] || printf right > result`, count))
	runCatalog(t, writeCatalog(t, `, "runs": 9, "expect": [{"file": "result", "text": "right"}]`), failsOnFourthRun, "--out", out).assertExitCode(1).assertOutputContains("{dir}/result: no such file")
	if trials := openRun(t, out).CaseRuns[0].Trials; len(trials) != 4 || trials[3].FailedArm == nil || trials[2].Observations[0].Nanoseconds != 0 || readText(t, count) != "\n\n\n\n" {
		t.Errorf("got %d trials after %d executions, expected 4 of each, with the last failed and no times", len(trials), len(readText(t, count)))
	}
	out = newTemporaryPath(t)
	runCatalog(t, writeCatalog(t, `, "setup": [{"run": ["false"]}]`), "true", "--out", out).assertExitCode(2).assertOutputContains("set-up step 1").assertOutputCount(0, "INVALID")
	commandResult{t, readText(t, out, "README.md"), 0}.assertOutputContains("Partial run")
}

func TestWorkflowWaitsForServerPort(t *testing.T) {
	testkit.RequireProgram(t, "node")
	const serverKeys = `, "command": [], "steps": [{"start": ["{bin}", "{port:api}"]}, {"wait": {"port": "{port:api}"}}]`
	server := writeProgram(t, `exec node -e 'require("net").createServer().listen(process.argv[1], "127.0.0.1")' $1`)
	runCatalog(t, writeCatalog(t, serverKeys), server).assertExitCode(0)
	runCatalog(t, writeCatalog(t, serverKeys), "true", "--timeout", "200ms").assertExitCode(1).assertOutputContains("cannot connect to {port:api}")
	runCatalog(t, writeCatalog(t, serverKeys), writeProgram(t, "kill -SEGV $$"), "--timeout", "1h").assertExitCode(1).assertOutputContains("INVALID", "background process", "segmentation fault")
}

func TestTruncatedOutputIsRunError(t *testing.T) {
	const prefix = `trap '' XFSZ; head -c 1000000 /dev/zero; `
	runCommand(t, "sh", "-c", `ulimit -f 256; exec "$@"`, "sh", commandBinary, "run", "--require-correct", "--budget", "1ms", "--catalog", writeCatalog(t, ""),
		"--bin", writeProgram(t, prefix+"echo a; true"), "--baseline-bin", writeProgram(t, prefix+"echo b; true")).
		assertExitCode(2).assertOutputContains("cannot store standard output").assertOutputCount(0, "PASS")
}

func TestSuspendedExecutionIsRepeated(t *testing.T) {
	// The second execution, which is timed, suspends lazysync for longer than the timeout.
	// Its different output makes the program INVALID unless that execution is discarded.
	countFile := filepath.Join(t.TempDir(), "count")
	bin := writeProgram(t, fmt.Sprintf(`echo >> %[1]q; if [ $(wc -l < %[1]q) -eq 2 ]; then kill -STOP $PPID; sleep 3; echo suspended; kill -CONT $PPID; fi`, countFile))
	runCatalog(t, writeCatalog(t, ""), bin, "--timeout", "2s").assertExitCode(0).assertOutputContains("1 arm passed")
}
