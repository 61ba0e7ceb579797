//go:build unix

package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/testkit"
)

var baselineFlags = []string{"--baseline", referencePath, "--arms", "eager", "--budget", "1ms", "--rounds", "1"}

// An outputWriter is a command line that writes one kind of output file.
type outputWriter struct {
	// prefix is the start of the file.
	prefix string
	// arguments is the command line, in which OUT is a placeholder for the output path.
	arguments []string
}

func (w outputWriter) buildCommand(path string) (arguments []string) {
	for _, argument := range w.arguments {
		if argument == "OUT" || strings.HasSuffix(argument, "=OUT") {
			argument = strings.TrimSuffix(argument, "OUT") + path
		}
		arguments = append(arguments, argument)
	}
	return slices.Concat([]string{"env", watLayerVariable}, arguments)
}

func listOutputWriters(runDirectory string) map[string]outputWriter {
	return map[string]outputWriter{
		"report": {"<!doctype html>", []string{commandBinary, "report", runDirectory, "--out", "OUT"}},
		"export": {"{\n \"version\": 1", []string{commandBinary, "export", runDirectory, "--out", "OUT"}},
		"run":    {"goos: ", slices.Concat([]string{commandBinary}, smallRunArguments, baselineFlags, []string{"--filter", "heap-loop", "--baseline-out", "OUT"})},
		"go test": {"goos: ", []string{"LAZYSYNC_BASELINE=" + referencePath, "LAZYSYNC_CASES=heap-loop", "LAZYSYNC_ARMS=eager", "LAZYSYNC_FRAMES=2",
			"LAZYSYNC_BUDGET=1ms", "LAZYSYNC_BASELINE_OUT=OUT", testBinary, "-test.run=^$", "-test.bench=."}},
	}
}

func TestOutputsDoNotReplaceOtherFiles(t *testing.T) {
	directory, otherRun := createRun(t), createRun(t)
	notes, link := testkit.WriteFile(t, "notes.txt", "# Notes\nkey: value\n"), newTemporaryPath(t)
	testkit.Must(0, os.Symlink(notes, link))(t)
	paths := []string{
		notes, link, writeCatalog(t, ""), testkit.WriteFile(t, "page.html", "<!doctype html>\n<title>Mine</title>"),
		filepath.Join(otherRun, evidence.ResultsFile), filepath.Join(otherRun, openRun(t, otherRun).Subjects[0].Directory, "runtime.wasm"),
	}
	for name, writer := range listOutputWriters(directory) {
		t.Run(name, func(t *testing.T) {
			for _, path := range paths {
				expected := readText(t, path)
				runCommand(t, writer.buildCommand(path)...).assertExitCode(2).assertOutputContains("would overwrite "+path).assertOutputCount(0, "ns/op")
				if readText(t, path) != expected {
					t.Errorf("%s was overwritten; expected no change", path)
				}
			}
		})
	}
	runLazysync(t, "export", directory, "--out", filepath.Join(directory, "index.html")).assertExitCode(2).assertOutputContains("not a lazysync export file")
	runLazysync(t, "report", directory, "--out", filepath.Join(directory, "benchmarks.txt")).assertExitCode(2).assertOutputContains("not a lazysync report page")
}

func TestOutputsWriteThroughLinksAndStreams(t *testing.T) {
	for name, writer := range listOutputWriters(createRun(t)) {
		t.Run(name, func(t *testing.T) {
			assertWritten := func(path string, expectedType fs.FileMode, content string) {
				t.Helper()
				if actual := testkit.Must(os.Lstat(path))(t).Mode().Type(); actual != expectedType || !strings.HasPrefix(strings.TrimSpace(content), writer.prefix) {
					t.Errorf("%s has type %v and content %.40q; expected %v and %q", path, actual, content, expectedType, writer.prefix)
				}
			}
			target, link, fifo, received := testkit.WriteFile(t, "empty", ""), newTemporaryPath(t), newTemporaryPath(t), newTemporaryPath(t)
			testkit.Must(0, os.Symlink(target, link))(t)
			runCommand(t, writer.buildCommand(link)...).assertExitCode(0)
			assertWritten(link, fs.ModeSymlink, readText(t, target))
			runCommand(t, writer.buildCommand(target)...).assertExitCode(0) // replaces its own output
			assertWritten(target, 0, readText(t, target))

			testkit.Must(0, syscall.Mkfifo(fifo, 0o644))(t)
			// The shell holds the FIFO open, so that cat exits even if the command never opens the FIFO.
			const readFIFO = `cat "$0" > "$1" & exec 9> "$0"; shift; "$@"; code=$?; exec 9>&-; wait; exit $code`
			runCommand(t, slices.Concat([]string{"env", "sh", "-c", readFIFO, fifo, received}, writer.buildCommand(fifo))...).assertExitCode(0)
			assertWritten(fifo, fs.ModeNamedPipe, readText(t, received))

			log, stderrLink := testkit.WriteFile(t, "log.txt", "earlier\n"), newTemporaryPath(t)
			testkit.Must(0, os.Symlink("/dev/stderr", stderrLink))(t)
			runCommand(t, slices.Concat([]string{"sh", "-c", `"$@" 2>> "$0"`, log}, writer.buildCommand(stderrLink))...).assertExitCode(0)
			commandResult{t, readText(t, log), 0}.assertOutputContains("earlier\n", writer.prefix)
		})
	}
}

func TestResumeKeepsBaselineOutLines(t *testing.T) {
	path := newTemporaryPath(t)
	flags := append(slices.Clone(baselineFlags), "--baseline-out", path)
	listLines := func() []string {
		return regexp.MustCompile(`(?m)^(goos:|Benchmark).*`).FindAllString(readText(t, path), -1)
	}
	complete := createRun(t, flags...)
	before := listLines()
	partial := copyRunWith(t, complete, func(r *evidence.Run) { r.Complete, r.CaseRuns = false, r.CaseRuns[:2] })
	runSmallSuite(t, partial, append(flags, "--missing-only")...).assertExitCode(0)
	if after := listLines(); len(after) != 5 || !slices.Equal(after[:3], before[:3]) {
		t.Errorf("baseline-out has %q; expected %q, then a header and the third case", after, before[:3])
	}
}
