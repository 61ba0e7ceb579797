//go:build unix

package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/testkit"
)

func TestPromoteReplacesOnlyBaselines(t *testing.T) {
	passed, failed, shards, baseline, link := createRun(t), newTemporaryPath(t), t.TempDir(), newTemporaryPath(t), newTemporaryPath(t)
	runSmallSuite(t, failed, "--wasm", getFixturePath("unguarded.wasm"), "--require-correct").assertExitCode(1)
	runSmallSuite(t, filepath.Join(shards, "1"), "--shard", "1/2").assertExitCode(0)
	runSmallSuite(t, filepath.Join(shards, "2"), "--shard", "2/2").assertExitCode(0)
	runLazysync(t, "promote", passed, "--to", baseline).assertExitCode(0)
	testkit.Must(0, os.Symlink(baseline, link))(t)
	for _, c := range []struct{ input, destination, message string }{
		{passed, failed, "not marked as promoted"},
		{shards, passed, "not marked as promoted"},
		{shards, filepath.Join(shards, "1"), filepath.Join(shards, "1")},
		{shards, filepath.Join(shards, "2"), filepath.Join(shards, "2")},
		{passed, passed, "is an input of promote"},
		{baseline, link, "is an input of promote"},
	} {
		expected := readText(t, c.destination, evidence.ResultsFile)
		runLazysync(t, "promote", c.input, "--to", c.destination).assertExitCode(2).assertOutputContains(c.message)
		if readText(t, c.destination, evidence.ResultsFile) != expected {
			t.Errorf("promote %s changed %s; expected no change", c.input, c.destination)
		}
	}
	runSmallSuite(t, baseline, "--missing-only").assertExitCode(2).assertOutputContains("is a promoted baseline")
	runLazysync(t, "promote", shards, "--to", baseline).assertExitCode(0)
}

func TestBaselineHasNoAbsolutePaths(t *testing.T) {
	privateDirectory := filepath.Join(t.TempDir(), "private-user", "private files")
	testkit.Must(0, os.MkdirAll(privateDirectory, 0o755))(t)
	writePrivate := func(name, content string) string {
		path := filepath.Join(privateDirectory, name)
		testkit.Must(0, os.WriteFile(path, []byte(content), 0o755))(t)
		return path
	}
	wasm, known := writePrivate("after.wasm", readText(t, getFixturePath("unguarded.wasm"))), writePrivate("known.txt", "gdi-retained lazy later\n")
	commandRun := createRun(t, "--wasm", wasm, "--known-invalid", known, "--environment-note", "built in "+filepath.Dir(privateDirectory)+"/build")
	goTestRun, catalogRun := newTemporaryPath(t), newTemporaryPath(t)
	runCommand(t, watLayerVariable, "LAZYSYNC_CASES=gdi-retained", "LAZYSYNC_WASM="+wasm, "LAZYSYNC_KNOWN_INVALID="+known, "LAZYSYNC_OUT="+goTestRun, testBinary).assertExitCode(0)
	catalog := writePrivate("tests.json", `{"tests": [{"name": "one", "runs": 1, "command": ["{bin}"]}]}`)
	runCatalog(t, catalog, writePrivate("new", "#!/bin/sh\n"), "--baseline-bin", writePrivate("old", "#!/bin/sh\necho \"$0 failed\" >&2; exit 1\n"), "--out", catalogRun).assertExitCode(0)

	for _, directory := range []string{commandRun, goTestRun, catalogRun} {
		baseline := newTemporaryPath(t)
		runLazysync(t, "promote", directory, "--to", baseline).assertExitCode(0)
		testkit.Must(0, filepath.WalkDir(baseline, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && strings.Contains(readText(t, path), "private") {
				t.Errorf("%s contains a part of the path %s", path, privateDirectory)
			}
			return err
		}))(t)
		runLazysync(t, "compare", "--revised", directory, "--golden", baseline, "--require-matching-metadata", "--functional-only").assertExitCode(0)
	}
}
