//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/testkit"
	"github.com/lazysync/lazysync/paired"
)

func TestCompareRerunsOnlyArmsOverLimit(t *testing.T) {
	golden, out := copyRunWith(t, createRun(t), setFrameTime(1000)), newTemporaryPath(t)
	revised := copyRunWith(t, golden, func(r *evidence.Run) {
		for _, o := range r.CaseRuns[1].Rounds(evidence.ArmID{Subject: evidence.Candidate, Name: "lazy"}) {
			o.Nanoseconds, o.Blocks = 12000, []float64{12000}
		}
	})
	// Both runs have the same artifact, so the rerun is within the limit on any machine.
	const limitFlag = "--max-negative-delta-pct=1000"
	runLazysync(t, "compare", "--revised", revised, "--golden", golden, limitFlag, "--budget", "1m", "--out", out).
		assertExitCode(0).assertOutputContains("gate: 2 passed")
	if r := openRun(t, out); len(r.CaseRuns) != 1 || r.CaseRuns[0].Case != "heap-loop" || r.Parameters["arms"] != "lazy" || len(r.Subjects) != 2 {
		t.Errorf("the rerun has %d case runs and the parameters %v; expected only heap-loop's lazy arm", len(r.CaseRuns), r.Parameters)
	}
	runLazysync(t, "compare", "--revised", revised, "--golden", golden, limitFlag, "--rerun=false").
		assertExitCode(3).assertOutputContains("UNDECIDED: heap-loop, arm lazy, layer wat is +1100%").assertOutputCount(1, "UNDECIDED").assertOutputCount(0, "gate")

	rename := func(r *evidence.Run) { r.CaseRuns[1].Case = "case-of-another-module" }
	runLazysync(t, "compare", "--revised", copyRunWith(t, revised, rename), "--golden", copyRunWith(t, golden, rename), limitFlag).assertExitCode(3).assertOutputContains("rerun could not be completed")
}

// storeProgramRun returns a run of a shell script with the given time. The script is then deleted.
func storeProgramRun(t *testing.T, catalog, script string, nanoseconds float64) string {
	t.Helper()
	bin, out := writeProgram(t, script), newTemporaryPath(t)
	runCatalog(t, catalog, bin, "--out", out).assertExitCode(0)
	testkit.Must(0, os.Remove(bin))(t)
	return copyRunWith(t, out, setFrameTime(nanoseconds))
}

func TestCompareRerunsStoredPrograms(t *testing.T) {
	catalog, baseline, log := writeCatalog(t, ""), newTemporaryPath(t), testkit.WriteFile(t, "log", "")
	runLazysync(t, "promote", storeProgramRun(t, catalog, fmt.Sprintf("echo old >> %q", log), 1e3), "--to", baseline).assertExitCode(0)
	revised := storeProgramRun(t, catalog, fmt.Sprintf("echo new >> %q", log), 1.5e3)
	testkit.Must(0, os.Truncate(log, 0))(t)
	runLazysync(t, "compare", "--revised", revised, "--golden", baseline, "--budget", "1ms").assertExitCode(3).assertOutputContains("gate undecided")
	commandResult{t, readText(t, log), 0}.assertOutputContains("old", "new")

	// The limit is a factor of 1,000, so the gate passes as soon as there is an interval.
	runLazysync(t, "compare", "--revised", copyRunWith(t, revised, setFrameTime(1.2e6)), "--golden", baseline, "--max-negative-delta-pct", "100000", "--budget", "10m").
		assertExitCode(0).assertOutputContains("1 exceed", "gate: 1 passed")
}

func TestCompareDoesNotPassIfStoredProgramFails(t *testing.T) {
	catalog, library := writeCatalog(t, ""), testkit.WriteFile(t, "library", "")
	golden, revised := storeProgramRun(t, catalog, fmt.Sprintf("cat %q", library), 1000), storeProgramRun(t, catalog, "true", 1500)
	testkit.Must(0, os.Remove(library))(t)
	runLazysync(t, "compare", "--revised", revised, "--golden", golden).assertExitCode(3).assertOutputContains("UNDECIDED: one, arm run")
	runLazysync(t, "compare", "--revised", copyRunWith(t, golden, setFrameTime(2000)), "--golden", revised).assertExitCode(1).assertOutputContains("gate failed")
	runLazysync(t, "compare", "--revised", copyRunWith(t, golden, setFrameTime(1400)), "--golden", golden).assertExitCode(3).assertOutputContains("UNDECIDED: one, arm run")
	otherOS := copyRunWith(t, golden, func(r *evidence.Run) { r.Sessions[0].Machine.OS = "plan9" })
	runLazysync(t, "compare", "--revised", revised, "--golden", otherOS).assertExitCode(3).assertOutputContains("ran on plan9")
}

func TestRerunNeedsTheCatalogDirectory(t *testing.T) {
	catalog := writeCatalog(t, `, "command": ["{bin}", "{catalog}/input"]`)
	testkit.Must(0, os.WriteFile(filepath.Join(filepath.Dir(catalog), "input"), nil, 0o644))(t)
	golden := storeProgramRun(t, catalog, `cat "$1"`, 1000)
	arguments := []string{"compare", "--revised", copyRunWith(t, golden, setFrameTime(1500)), "--golden", golden, "--budget", "1ms"}
	runLazysync(t, arguments...).assertExitCode(3).assertOutputContains("name the original with --catalog")
	runLazysync(t, append(arguments, "--catalog", writeCatalog(t, ""))...).assertExitCode(3).assertOutputContains("expected the revised run's")
	runLazysync(t, append(arguments, "--catalog", catalog)...).assertExitCode(3).assertOutputContains("gate undecided")
}

func TestCompareFailsAnIncompleteOrFailedRevisedRun(t *testing.T) {
	golden := copyRunWith(t, createRun(t), setFrameTime(1000))
	runLazysync(t, "compare", "--revised", createRun(t, "--shard", "1/2"), "--golden", golden, "--allow-golden-extra", "--functional-only").assertExitCode(1).assertOutputContains("lacks shards")

	audit := createRun(t, "--wasm", getFixturePath("unguarded.wasm"), "--require-correct=false")
	runLazysync(t, "compare", "--revised", audit, "--golden", audit).assertExitCode(1).assertOutputContains("gdi-retained, arm lazy, layer wat is INVALID in both runs")

	copyWithGate := func(gate paired.Gate) string {
		return copyRunWith(t, golden, func(r *evidence.Run) { r.CaseRuns[0].Comparisons = []*evidence.Comparison{{Gate: gate}} })
	}
	runLazysync(t, "compare", "--revised", copyWithGate(paired.Failed), "--golden", golden).assertExitCode(1).assertOutputContains("own gate failed")
	runLazysync(t, "compare", "--revised", copyWithGate(paired.Failed), "--golden", golden, "--functional-only").assertExitCode(1).assertOutputContains("own gate failed")
	runLazysync(t, "compare", "--revised", copyWithGate(paired.Undecided), "--golden", golden).assertExitCode(3).assertOutputContains("own gate is undecided")
	runLazysync(t, "compare", "--revised", copyWithGate(paired.Undecided), "--golden", golden, "--functional-only").assertExitCode(0)
}
