//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/testkit"
)

// assertResumes resumes the run in directory, and fails if a stored case run changed or the statuses differ from expected.
func assertResumes(t *testing.T, directory string, expected map[string]string, flags ...string) (wasPartial bool) {
	t.Helper()
	before := &evidence.Run{Complete: true}
	if _, err := os.Stat(filepath.Join(directory, evidence.ResultsFile)); err == nil { // otherwise the run had not started
		before = openRun(t, directory)
		runLazysync(t, "report", directory).assertExitCode(0).assertOutputCount(map[bool]int{false: 1}[before.Complete], "# lazysync: Partial run")
	}
	runSmallSuite(t, directory, append(flags, "--missing-only")...).assertExitCode(0)
	after := openRun(t, directory)
	if difference := cmp.Diff(before.CaseRuns, after.CaseRuns[:len(before.CaseRuns)], cmpopts.EquateEmpty()); difference != "" {
		t.Errorf("earlier observations changed:\n%s", difference)
	}
	finished := slices.DeleteFunc(slices.Clone(after.CaseRuns), func(a *evidence.CaseRun) bool { return !a.Finished })
	if difference := cmp.Diff(expected, collectStatuses(after)); difference != "" || !after.Complete || len(finished) != 3 {
		t.Errorf("Complete is %v, with %d finished cases; expected true and 3\n%s", after.Complete, len(finished), difference)
	}
	commandResult{t, readText(t, directory, "README.md"), 0}.assertOutputCount(0, "Partial")
	return !before.Complete
}

func TestKilledRunOpensAndResumes(t *testing.T) {
	t.Parallel()
	flags := []string{"--wasm", getFixturePath("unguarded.wasm"), "--rounds", "8"}
	start := time.Now()
	complete := createRun(t, flags...)
	duration, expected, random := time.Since(start), collectStatuses(openRun(t, complete)), rand.New(rand.NewPCG(1, 0))
	// A killTimer before the run starts or after the run ends is checked, but not counted in partialCount.
	for partialCount := 0; partialCount < 20 && !t.Failed(); {
		directory := newTemporaryPath(t)
		c := newCommand(t, slices.Concat([]string{watLayerVariable, commandBinary}, smallRunArguments, flags, []string{"--out", directory})...)
		testkit.Must(0, c.Start())(t)
		killTimer := time.AfterFunc(time.Duration(random.Float64()*float64(duration)), func() { _ = c.Process.Kill() })
		_ = c.Wait()
		if killTimer.Stop(); assertResumes(t, directory, expected, flags...) {
			partialCount++
		}
	}
}

// A file size limit causes a partial write, as a full disk does.
func TestFullDiskLeavesPartialRun(t *testing.T) {
	expected := collectStatuses(openRun(t, createRun(t)))
	for _, blockLimit := range []int{20, 100, 150} {
		directory := newTemporaryPath(t)
		ulimitPrefix := []string{watLayerVariable, "sh", "-c", fmt.Sprint("ulimit -f ", blockLimit, `; exec "$@"`), "sh", commandBinary}
		runCommand(t, slices.Concat(ulimitPrefix, smallRunArguments, []string{"--rounds", "60", "--out", directory})...).assertExitCode(2).assertOutputCount(1, "results cannot be saved")
		commandResult{t, readText(t, directory, "README.md"), 0}.assertOutputContains("Partial run")
		if !assertResumes(t, directory, expected, "--rounds", "60") {
			t.Errorf("with ulimit -f %d the run is complete; expected a partial run", blockLimit)
		}
	}
}

func TestResumeCompletesARunAfterAnError(t *testing.T) {
	input, out, bin := newTemporaryPath(t), newTemporaryPath(t), writeProgram(t, "true")
	catalog := writeCatalog(t, fmt.Sprintf(`, "setup": [{"run": ["cat", %q]}]`, input))
	runCatalog(t, catalog, bin, "--out", out).assertExitCode(2)
	runCatalog(t, catalog, bin, "--out", out, "--missing-only").assertExitCode(2)
	testkit.Must(0, os.WriteFile(input, nil, 0o644))(t)
	runCatalog(t, catalog, bin, "--out", out, "--missing-only").assertExitCode(0).assertOutputContains("1 arm passed")
	runLazysync(t, "promote", out, "--to", newTemporaryPath(t)).assertExitCode(0)
}

func TestResumeRepeatsTheCaseOfABrowserCrash(t *testing.T) {
	testkit.RequireBrowser(t)
	out := newTemporaryPath(t)
	arguments := []string{commandBinary, "run", "--lines", "--layers", "browser", "--cases", "UntouchedLocks", "--rounds", "1", "--out", out}
	c := newCommand(t, arguments...)
	interruptWithBrowser(t, c, "# untouched-hud, arm exclusive", func() {
		for _, p := range findBrowserProcesses(t, c) {
			if line, _ := p.Cmdline(); strings.Contains(line, "--type=renderer") {
				_ = p.Kill()
			}
		}
	}).assertExitCode(2).assertOutputContains("the browser died")
	runCommand(t, append(arguments, "--missing-only")...).assertExitCode(0)
	testkit.Must(0, openRun(t, out).CheckPublishable())(t)
}
