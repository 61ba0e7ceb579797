package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/testkit"
)

var smallRunArguments = []string{"run", "--cases", "untouched-hud,heap-loop,gdi-retained", "--frames", "4", "--width", "96", "--height", "64", "--require-correct=false"}

func runSmallSuite(t *testing.T, out string, extraFlags ...string) commandResult {
	t.Helper()
	return runLazysync(t, slices.Concat(smallRunArguments, []string{"--out", out}, extraFlags)...)
}

func newTemporaryPath(t *testing.T) string { return filepath.Join(t.TempDir(), "run") }

// createRun runs smallRunArguments, asserts exit code 0, and returns the run directory.
func createRun(t *testing.T, extraFlags ...string) string {
	t.Helper()
	out := newTemporaryPath(t)
	runSmallSuite(t, out, extraFlags...).assertExitCode(0)
	return out
}

func openRun(t *testing.T, directories ...string) *evidence.Run {
	t.Helper()
	return testkit.Must(evidence.Open(directories...))(t)
}

func readText(t *testing.T, path ...string) string {
	t.Helper()
	return string(testkit.Must(os.ReadFile(filepath.Join(path...)))(t))
}

// copyWithEdit returns a copy of a directory, with one file's text changed.
func copyWithEdit(t *testing.T, directory, name string, edit func(string) string) string {
	t.Helper()
	copied := newTemporaryPath(t)
	testkit.Must(0, os.CopyFS(copied, os.DirFS(directory)))(t)
	testkit.Must(0, os.WriteFile(filepath.Join(copied, name), []byte(edit(readText(t, directory, name))), 0o644))(t)
	return copied
}

// copyRunWith returns a copy of a run that change has modified, with a valid checksum.
func copyRunWith(t *testing.T, directory string, change func(*evidence.Run)) string {
	t.Helper()
	r := openRun(t, directory)
	change(r)
	return copyWithEdit(t, directory, evidence.ResultsFile, func(string) string { return string(testkit.Must(evidence.EncodeEnvelope("run", r))(t)) })
}

func forEachObservation(change func(*evidence.Observation)) func(*evidence.Run) {
	return func(r *evidence.Run) {
		for _, caseRun := range r.CaseRuns {
			for _, trial := range caseRun.Trials {
				for _, o := range trial.Observations {
					change(o)
				}
			}
		}
	}
}

func collectStatuses(r *evidence.Run) map[string]string {
	all := map[string]string{}
	for _, result := range r.Results() {
		for _, arm := range result.Arms {
			all[result.Key().Title(arm.ArmID)] = string(arm.Status) + arm.Result
		}
	}
	return all
}

func TestGoTestAndTheCommandWriteTheSameDirectory(t *testing.T) {
	commandRun, goTestRun := createRun(t, "--rounds", "2"), newTemporaryPath(t)
	runCommand(t, watLayerVariable, "LAZYSYNC_CASES=untouched-hud,heap-loop,gdi-retained", "LAZYSYNC_FRAMES=4", "LAZYSYNC_WIDTH=96", "LAZYSYNC_HEIGHT=64",
		"LAZYSYNC_OUT="+goTestRun, testBinary, "-test.run=Correctness", "-test.bench=.", "-test.count=2").assertExitCode(0)
	describeDirectory := func(directory string) any {
		r := openRun(t, directory)
		names := regexp.MustCompile(`(?m)^Benchmark\S+`).FindAllString(readText(t, directory, "benchmarks.txt"), -1)
		files := testkit.Must(filepath.Glob(filepath.Join(directory, "*")))(t)
		return []any{r.Complete, r.Files, r.Harness, collectStatuses(r), slices.Sorted(slices.Values(names)), len(files)}
	}
	if difference := cmp.Diff(describeDirectory(commandRun), describeDirectory(goTestRun)); difference != "" {
		t.Error(difference)
	}
	runCommand(t, "go", "tool", "benchstat", filepath.Join(commandRun, "benchmarks.txt"), filepath.Join(goTestRun, "benchmarks.txt")).assertExitCode(0).assertOutputContains("vs base")
	runLazysync(t, "compare", "--revised", goTestRun, "--golden", commandRun, "--functional-only").assertExitCode(0)
}

func TestRunStoresInputsWarmUpsAndFailures(t *testing.T) {
	directory := createRun(t, "--wasm", getFixturePath("unguarded.wasm"), "--environment-note", "on mains power")
	r := openRun(t, directory)
	if readText(t, directory, r.Subjects[0].Directory, "runtime.wasm") != readText(t, getFixturePath("unguarded.wasm")) {
		t.Error("the stored runtime.wasm differs from unguarded.wasm")
	}
	for _, result := range r.Results() {
		if result.Trials[0].Purpose != evidence.WarmUp {
			t.Errorf("%v: the first trial's purpose is %q; expected warm-up", result.Key(), result.Trials[0].Purpose)
		}
		for _, arm := range result.Arms {
			if expected := map[bool]int{true: 6}[arm.Status == evidence.Pass]; len(result.Times(arm.ArmID)) != expected {
				t.Errorf("%s is %s, with %d rounds; expected %d", result.Key().Title(arm.ArmID), arm.Status, len(result.Times(arm.ArmID)), expected)
			}
			if (arm.Status == evidence.Invalid) != (r.Files[arm.ImageDirectory+"/diff.png"] != "") {
				t.Errorf("%s is %s, with the image directory %q; expected images only for INVALID", result.Key().Title(arm.ArmID), arm.Status, arm.ImageDirectory)
			}
		}
	}
	commandResult{t, readText(t, directory, "README.md"), 0}.assertOutputContains("INVALID arms found", "gdi-retained, arm lazy", "note on mains power", "wazero@v", "go1.", "before, at", "after, at", "width=96")
}

func TestNonEmptyDirectoryIsRefused(t *testing.T) {
	existingRun := createRun(t)
	before := readText(t, existingRun, evidence.ResultsFile)
	runSmallSuite(t, existingRun).assertExitCode(2).assertOutputContains("already contains a run")
	runCommand(t, watLayerVariable, "LAZYSYNC_OUT="+existingRun, testBinary, "-test.run=Correctness").assertExitCode(2).assertOutputCount(1, "already contains a run")
	for flags, message := range map[string]string{
		"--seed 2": `parameter seed was "1"`, "--shard 1/2": "run is shard 1/1", "--wasm " + getFixturePath("unguarded.wasm"): "artifact candidate was",
	} {
		runSmallSuite(t, existingRun, append(strings.SplitN(flags, " ", 2), "--missing-only")...).assertExitCode(2).assertOutputContains("cannot be resumed", message)
	}
	runLazysync(t, "report", existingRun, "--out", filepath.Join(existingRun, evidence.ResultsFile)).assertExitCode(2).assertOutputContains("which is part of a stored run")
	if readText(t, existingRun, evidence.ResultsFile) != before {
		t.Error("results.json changed after a rejected command; expected no change")
	}
	other := filepath.Dir(testkit.WriteFile(t, "thesis.txt", "mine"))
	runSmallSuite(t, other).assertExitCode(2).assertOutputContains("is in use")
	if files := testkit.Must(os.ReadDir(other))(t); len(files) != 1 {
		t.Errorf("the directory contains %v; expected only thesis.txt", files)
	}
}

func TestSecondWriterIsRefused(t *testing.T) {
	directory := newTemporaryPath(t)
	first := testkit.Must(evidence.Create(directory, openRun(t, createRun(t)), false, func(*evidence.Run) (map[string][]byte, error) { return map[string][]byte{}, nil }))(t)
	runSmallSuite(t, directory, "--missing-only").assertExitCode(2).assertOutputContains("another lazysync is writing")
	testkit.Must(0, first.Close(false, evidence.LoadSample{}))(t)
}

func TestResumeRepeatsErrorsAndKeepsFailures(t *testing.T) {
	flags := []string{"--wasm", getFixturePath("unguarded.wasm")}
	directory := copyRunWith(t, createRun(t, flags...), func(r *evidence.Run) {
		r.Complete, r.CaseRuns = false, r.CaseRuns[1:]
		r.CaseRuns[0].Error, r.CaseRuns[0].Arms = "the browser died", nil
	})
	runSmallSuite(t, directory, append(flags, "--missing-only")...).assertExitCode(0).assertOutputContains("gdi-retained, arm lazy, layer wat: INVALID")
	resumed := openRun(t, directory)
	var cases []string
	for _, caseRun := range resumed.CaseRuns {
		cases = append(cases, caseRun.Case)
	}
	if expected := []string{"heap-loop", "gdi-retained", "untouched-hud", "heap-loop"}; !slices.Equal(cases, expected) || resumed.IncompleteReason() != "" {
		t.Errorf("the case runs are %v, and the incomplete reason is %q; expected %v in a complete run", cases, resumed.IncompleteReason(), expected)
	}
	commandResult{t, readText(t, directory, "benchmarks.txt"), 0}.assertOutputCount(6, "case=heap-loop/arm=eager")
}

func TestShardsMergeIntoOneRun(t *testing.T) {
	parent, unsharded := t.TempDir(), createRun(t)
	first, second := filepath.Join(parent, "1"), filepath.Join(parent, "2")
	runSmallSuite(t, first, "--shard", "1/2").assertExitCode(0)
	runLazysync(t, "report", parent).assertExitCode(0).assertOutputContains("Partial run", "lacks shards [2] of 2")
	runLazysync(t, "promote", parent, "--to", newTemporaryPath(t)).assertExitCode(1).assertOutputContains("lacks shards")
	runSmallSuite(t, second, "--shard", "2/2").assertExitCode(0)
	if r := openRun(t, parent); len(r.CaseRuns) != 3 || !maps.Equal(collectStatuses(r), collectStatuses(openRun(t, unsharded))) {
		t.Errorf("the merged shards have the statuses %v; expected those of the unsharded run", collectStatuses(r))
	}
	runLazysync(t, "report", first, second, "--out", filepath.Join(parent, "all.html")).assertExitCode(0).assertOutputContains("Passed", "shard 1/2", "shard 2/2")
	runLazysync(t, "compare", "--revised", first, "--revised", second, "--golden", unsharded, "--functional-only").assertExitCode(0)
	runLazysync(t, "compare", "--revised", first, "--golden", unsharded, "--functional-only").assertExitCode(1).assertOutputContains("lacks shards")
	runLazysync(t, "compare", "--revised", first, "--revised", first, "--golden", unsharded).assertExitCode(2).assertOutputContains("not another shard")
	baseline := newTemporaryPath(t)
	runLazysync(t, "promote", parent, "--to", baseline).assertExitCode(0)
	runLazysync(t, "compare", "--revised", unsharded, "--golden", baseline, "--functional-only").assertExitCode(0)
	runSmallSuite(t, newTemporaryPath(t), "--shard", "3/2").assertExitCode(2).assertOutputContains("I/N")
}

func TestCorruptFilesAreReported(t *testing.T) {
	valid := createRun(t)
	artifact := filepath.Join(openRun(t, valid).Subjects[0].Directory, "runtime.wasm")
	replace := func(old, replacement string) func(string) string {
		return func(s string) string { return strings.Replace(s, old, replacement, 1) }
	}
	for _, corruption := range []struct {
		file    string
		edit    func(string) string
		message string
	}{
		{evidence.ResultsFile, func(s string) string { return s[:len(s)/2] }, "invalid JSON"},
		{evidence.ResultsFile, replace(`"frames":4`, `"frames":5`), "sha256 mismatch"},
		{evidence.ResultsFile, replace(`"version":1`, `"version":2`), "of version 2"},
		{evidence.ResultsFile, replace(`"ns":`, `"ns":NaN,"was":`), "invalid JSON"},
		{evidence.ResultsFile, func(string) string { return "{}" }, `"version" is missing`},
		{artifact, replace("ls_", "LS_"), "sha256 mismatch"},
	} {
		corrupt := copyWithEdit(t, valid, corruption.file, corruption.edit)
		for _, command := range [][]string{
			{"report", corrupt}, {"compare", "--revised", corrupt, "--golden", valid}, {"compare", "--revised", valid, "--golden", corrupt},
			{"promote", corrupt, "--to", newTemporaryPath(t)}, {"export", corrupt, "--out", newTemporaryPath(t)}, slices.Concat(smallRunArguments, []string{"--missing-only", "--out", corrupt}),
		} {
			runLazysync(t, command...).assertExitCode(2).assertOutputContains(filepath.Join(corrupt, corruption.file), corruption.message)
		}
	}
	reformatted := copyWithEdit(t, valid, evidence.ResultsFile, func(s string) string {
		return "\uFEFF" + strings.ReplaceAll(string(testkit.Must(json.MarshalIndent(json.RawMessage(s), "", "\t"))(t)), "\n", "\r\n")
	})
	runLazysync(t, "compare", "--revised", reformatted, "--golden", valid).assertExitCode(0)
	testkit.Must(0, os.Remove(filepath.Join(reformatted, artifact)))(t)
	runLazysync(t, "compare", "--revised", reformatted, "--golden", valid).assertExitCode(2).assertOutputContains("a stored file is missing", artifact)
	runLazysync(t, "compare", "--revised", t.TempDir(), "--golden", valid).assertExitCode(2).assertOutputContains("results.json is missing")
}
