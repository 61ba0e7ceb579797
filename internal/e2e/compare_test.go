package e2e

import (
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lazysync/lazysync/internal/digest"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/testkit"
	"github.com/lazysync/lazysync/paired"
)

// setFrameTime returns a function that sets the time of every observation to nanoseconds.
func setFrameTime(nanoseconds float64) func(*evidence.Run) {
	return forEachObservation(func(o *evidence.Observation) { o.Nanoseconds, o.Blocks = nanoseconds, []float64{nanoseconds} })
}

func getLazyArm(r *evidence.Run) *evidence.Arm { return r.CaseRuns[0].Arms[1] }

func TestCompare(t *testing.T) {
	golden := copyRunWith(t, createRun(t), setFrameTime(1000))
	type change = func(*evidence.Run)
	removeFirstCase := func(r *evidence.Run) { r.CaseRuns = r.CaseRuns[1:] }
	changeCPU := func(r *evidence.Run) { r.Sessions[0].Machine.CPU = "another" }
	setStatus := func(status evidence.Status, knownInvalid string) change {
		return func(r *evidence.Run) { getLazyArm(r).Status, getLazyArm(r).KnownReason = status, knownInvalid }
	}
	for name, c := range map[string]struct {
		change    change
		flags     string
		code      int
		substring string
	}{
		"equal":                  {setFrameTime(1000), "", 0, "0 failures"},
		"faster":                 {setFrameTime(100), "", 0, "-90%"},
		"slower":                 {setFrameTime(5000), "", 1, "is slower: 5µs, where the golden run took 1µs"},
		"slower within drift":    {setFrameTime(1300), "--rerun=false", 3, "UNDECIDED"},
		"slower with no drift":   {setFrameTime(1060), "--drift-margin-pct 0", 1, "is slower"},
		"slower within the gate": {setFrameTime(1060), "--drift-margin-pct 0 --max-negative-delta-pct 7", 0, "0 failures"},
		"slower, functional":     {setFrameTime(5000), "--functional-only", 0, "0 failures"},
		"different result":       {func(r *evidence.Run) { getLazyArm(r).Result = "other" }, "--functional-only", 1, "has a different result"},
		"no result":              {func(r *evidence.Run) { getLazyArm(r).Result = "" }, "", 1, "has no recorded result"},
		"invalid":                {setStatus(evidence.Invalid, ""), "", 1, "was PASS, and is now INVALID"},
		"rejected":               {setStatus(evidence.Rejected, ""), "", 1, "was PASS, and is now REJECTED"},
		"unsupported":            {setStatus(evidence.Unsupported, ""), "", 1, "was PASS, and is now UNSUPPORTED"},
		"known invalid":          {setStatus(evidence.Invalid, "later"), "", 0, "known-invalid allows"},
		"partial":                {func(r *evidence.Run) { r.Complete = false }, "--allow-golden-extra", 1, "the revised run is partial"},
		"untimed":                {func(r *evidence.Run) { r.CaseRuns[0].Trials = nil }, "", 1, "timed only in the golden run"},
		"missing case":           {removeFirstCase, "", 1, "untouched-hud, layer wat is only in the golden run"},
		"missing case, allowed":  {removeFirstCase, "--allow-golden-extra", 0, "0 failures"},
		"missing arm":            {func(r *evidence.Run) { r.CaseRuns[0].Arms = r.CaseRuns[0].Arms[:1] }, "", 1, "arm lazy, layer wat is only in the golden run"},
		"new case":               {func(r *evidence.Run) { r.CaseRuns[0].Case = "new" }, "--allow-golden-extra", 1, "only in the revised run"},
		"no case":                {func(r *evidence.Run) { r.CaseRuns = nil }, "--allow-golden-extra", 1, "no arm passed in both"},
		"metadata, not required": {changeCPU, "", 0, "0 failures"},
		"metadata, all":          {changeCPU, "--require-matching-metadata", 1, `the metadata cpu is ["another"]`},
		"metadata, named":        {changeCPU, "--require-matching-metadata go cpu", 1, "the metadata cpu"},
		"metadata, others":       {changeCPU, "--require-matching-metadata go environment_note", 0, "0 failures"},
		"metadata, misspelt":     {changeCPU, "--require-matching-metadata cpo", 2, `the nearest is "cpu"`},
		"different GL":           {func(r *evidence.Run) { r.Sessions[0].Layers[0].GL = "hardware" }, "--functional-only", 2, "never compared"},
		"different size":         {func(r *evidence.Run) { r.Parameters["width"] = "97" }, "", 2, "never compared"},
	} {
		t.Run(name, func(t *testing.T) {
			runLazysync(t, append([]string{"compare", "--revised", copyRunWith(t, golden, c.change), "--golden", golden}, strings.Fields(c.flags)...)...).assertExitCode(c.code).assertOutputContains(c.substring)
		})
	}
	runLazysync(t, "compare", "--revised", golden, "--golden", copyRunWith(t, golden, func(r *evidence.Run) { r.Complete = false })).assertExitCode(1).assertOutputContains("the golden run is partial")
}

func TestRerunMeasuresStoredArtifacts(t *testing.T) {
	t.Parallel()
	slow := testkit.WriteFile(t, "slow.wasm", testkit.BuildPatchedReference(t, `
@@ scalar.wat
-  (call $read_loop (local.get $address)
+  (local $delay_count i32)
+  (local.set $delay_count (i32.const 200000))
+  (loop $delay (br_if $delay (@more $delay_count)))
+  (call $read_loop (local.get $address)`))
	flags := []string{"--filter", "heap-loop", "--arms", "eager"}
	golden, revised := copyRunWith(t, createRun(t, flags...), setFrameTime(1000)), copyRunWith(t, createRun(t, append(flags, "--wasm", slow)...), setFrameTime(1000))
	testkit.Must(0, os.Remove(slow))(t)
	runLazysync(t, "compare", "--revised", revised, "--golden", golden).assertExitCode(0)
	// The delay makes a frame many times slower, so the outcome does not depend on this machine.
	out := newTemporaryPath(t)
	runLazysync(t, "compare", "--revised", revised, "--golden", golden, "--rerun", "--budget", "1m", "--out", out).assertExitCode(1).assertOutputContains("against golden", "gate failed")
	r := openRun(t, out)
	if r.Subjects[0].SHA256 != openRun(t, revised).Subjects[0].SHA256 || r.Subjects[1].SHA256 != openRun(t, golden).Subjects[0].SHA256 || r.Parameters["width"] != "96" {
		t.Errorf("the rerun has the artifacts %v and parameters %v; expected the revised and golden artifacts, and width 96", r.Subjects, r.Parameters)
	}
}

func TestPromoteAndExportRejectFailedRuns(t *testing.T) {
	passing := createRun(t)
	baseline, exportPath := newTemporaryPath(t), newTemporaryPath(t)
	runLazysync(t, "promote", passing, "--to", baseline).assertExitCode(0)
	promoted := readText(t, baseline, evidence.ResultsFile)
	copyWithGate := func(gate string) string {
		return copyRunWith(t, passing, func(r *evidence.Run) {
			r.CaseRuns[0].Comparisons = []*evidence.Comparison{{Gate: paired.Gate(gate)}}
		})
	}
	for substring, rejected := range map[string]string{
		"stopped early":                 copyRunWith(t, passing, func(r *evidence.Run) { r.Complete = false }),
		"some cases could not be run":   copyRunWith(t, passing, func(r *evidence.Run) { r.CaseRuns[0].Error = "the browser died" }),
		"is INVALID, and not in known-": createRun(t, "--wasm", getFixturePath("unguarded.wasm")),
		"nothing passed":                copyRunWith(t, passing, func(r *evidence.Run) { r.CaseRuns = nil }),
		"did not pass":                  copyWithGate("failed"),
		"did not pass: ":                copyWithGate("undecided"),
	} {
		runLazysync(t, "promote", rejected, "--to", baseline).assertExitCode(1).assertOutputContains(rejected, substring)
		runLazysync(t, "export", passing, rejected, "--out", exportPath).assertExitCode(1).assertOutputContains(rejected, substring)
	}
	if _, err := os.Stat(exportPath); err == nil || readText(t, baseline, evidence.ResultsFile) != promoted {
		t.Error("export or promote wrote a rejected run; expected no change")
	}
	runLazysync(t, "promote", passing, "--to", filepath.Dir(testkit.WriteFile(t, "main.go", "mine"))).assertExitCode(2).assertOutputContains("in use")
}

func TestPromoteRemovesOldBaselineFiles(t *testing.T) {
	baseline := newTemporaryPath(t)
	knownInvalid := createRun(t, "--wasm", getFixturePath("unguarded.wasm"), "--known-invalid", testkit.WriteFile(t, "known.txt", "gdi-retained lazy not yet\n"))
	runLazysync(t, "promote", knownInvalid, "--to", baseline).assertExitCode(0)
	runLazysync(t, "compare", "--revised", knownInvalid, "--golden", baseline).assertExitCode(0)
	runLazysync(t, "promote", createRun(t), "--to", baseline).assertExitCode(0)
	if remaining := testkit.Must(filepath.Glob(filepath.Join(baseline, "*", "*", "*")))(t); len(remaining) != len(openRun(t, baseline).Files) {
		t.Errorf("the baseline directory contains %v; expected only the new baseline's files", remaining)
	}
}

func TestExportRejectsIncompleteData(t *testing.T) {
	passing := createRun(t)
	for substring, change := range map[string]func(*evidence.Run){
		"unknown measurement boundary": func(r *evidence.Run) { r.CaseRuns[0].Boundary = "unknown" },
		"has no timed rounds":          func(r *evidence.Run) { r.CaseRuns[0].Trials = nil },
		"has no SHA-256":               func(r *evidence.Run) { r.Subjects[0].SHA256 = "" },
		"harness's hashes are missing": func(r *evidence.Run) { r.Harness = nil },
		"no timed case":                func(r *evidence.Run) { r.CaseRuns, r.CaseRuns[0].Boundary = r.CaseRuns[:1], "" },
	} {
		runLazysync(t, "export", copyRunWith(t, passing, change), "--out", newTemporaryPath(t)).assertExitCode(1).assertOutputContains(substring)
	}
	runLazysync(t, "export", copyRunWith(t, passing, forEachObservation(func(o *evidence.Observation) { o.Frames = 0 })), "--out", newTemporaryPath(t)).assertExitCode(2).assertOutputContains("a round of 0 frames")
	runLazysync(t, "export", copyRunWith(t, passing, setFrameTime(-1)), "--out", newTemporaryPath(t)).assertExitCode(2).assertOutputContains("no positive time")
	runLazysync(t, "export", passing).assertExitCode(2).assertOutputContains(`"out" not set`)
}

func TestExportRedactsLocalData(t *testing.T) {
	hostname, username := testkit.Must(os.Hostname())(t), testkit.Must(user.Current())(t).Username
	wasm := testkit.WriteFile(t, "secret.wasm", readText(t, referencePath))
	privateRun := copyRunWith(t, createRun(t, "--wasm", wasm, "--baseline", "secret="+wasm, "--budget", "1ms", "--environment-note", "a secret"), func(r *evidence.Run) {
		r.CaseRuns[0].Case = "on " + hostname + " by " + username + " in /home/secret"
		getLazyArm(r).Reason = []string{"a secret log"}
	})
	exportPath := newTemporaryPath(t)
	runLazysync(t, "export", privateRun, createRun(t), "--out", exportPath).assertExitCode(0)
	commandResult{t, readText(t, exportPath), 0}.assertOutputCount(0, "secret").assertOutputCount(0, filepath.Dir(wasm)).
		assertOutputContains(`"on HOST by USER in PATH"`, `"version": 1`, `"interval_ns"`, digest.Hash([]byte(readText(t, referencePath))))
}
