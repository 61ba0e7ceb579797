package e2e

import (
	"archive/zip"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/testkit"
)

// The archive contains runs in version 1 of the storage format, and must never be regenerated.
func TestVersionOneRunsOpenUnchanged(t *testing.T) {
	archive := testkit.Must(zip.OpenReader(testkit.GetPath("testdata", "stored", "version-1.zip")))(t)
	defer func() { testkit.Must(0, archive.Close())(t) }()
	parent := t.TempDir()
	testkit.Must(0, os.CopyFS(parent, archive))(t)

	for name, message := range map[string]string{"cases": "broken: PASS before, INVALID now", "commands": "echo  955µs"} {
		directory, baseline := filepath.Join(parent, name), newTemporaryPath(t)
		var written, read struct{ Run any }
		testkit.Must(0, json.Unmarshal([]byte(readText(t, directory, evidence.ResultsFile)), &written))(t)
		testkit.Must(0, json.Unmarshal(testkit.Must(evidence.EncodeEnvelope("run", openRun(t, directory)))(t), &read))(t)
		if difference := cmp.Diff(written, read); difference != "" {
			t.Errorf("run %s differs after decoding and encoding:\n%s", name, difference)
		}
		runLazysync(t, "report", directory).assertExitCode(0).assertOutputContains(message)
		runLazysync(t, "promote", directory, "--to", baseline).assertExitCode(0)
		runLazysync(t, "compare", "--revised", directory, "--golden", baseline).assertExitCode(0)
		runLazysync(t, "export", directory, "--out", newTemporaryPath(t)).assertExitCode(0)
	}
	// A baseline of that release is a copy of a run, with no "promoted" field and no stored program.
	unmarked := filepath.Join(parent, "commands")
	runLazysync(t, "promote", filepath.Join(parent, "cases"), "--to", unmarked).assertExitCode(2).assertOutputContains("not marked as promoted")
	runLazysync(t, "compare", "--revised", unmarked, "--golden", unmarked).assertExitCode(0)
	runLazysync(t, "compare", "--revised", unmarked, "--golden", unmarked, "--rerun").assertExitCode(2).assertOutputContains("does not retain its program")
	runLazysync(t, "compare", "--revised", copyRunWith(t, unmarked, setFrameTime(1.2e6)), "--golden", unmarked).assertExitCode(3).assertOutputContains("does not retain its program")
	runLazysync(t, "report", filepath.Join(parent, "killed")).assertExitCode(0).assertOutputContains("Partial run", "untouched-hud  20.3µs  15µs")
}
