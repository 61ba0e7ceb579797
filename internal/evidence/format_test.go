package evidence

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestEnvelopeDetectsCorruption(t *testing.T) {
	encoded, err := EncodeEnvelope("run", []int{1, 2})
	requireNoError(t, err)
	var values []int
	requireNoError(t, decodeEnvelope([]byte(strings.ReplaceAll(string(encoded), ",", " ,\r\n")), "run", &values))
	if !slices.Equal(values, []int{1, 2}) {
		t.Errorf("decoded %v; expected [1 2]", values)
	}
	for _, c := range []struct{ old, replacement, expected string }{
		{"[1,2]", "[1,3]", "sha256 mismatch"},
		{"]}", "", "invalid JSON"},
		{`"version":1`, `"version":2`, "version 2"},
		{`"version":1,`, "", `"version" is missing`},
	} {
		assertErrorContains(t, decodeEnvelope([]byte(strings.Replace(string(encoded), c.old, c.replacement, 1)), "run", &values), c.expected)
	}
}

func TestJournalOpensAtEveryLength(t *testing.T) {
	path := t.TempDir()
	w, err := Create(path, newRun(), false, renderNoViews)
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, w.Close(false, LoadSample{})) })
	requireNoError(t, w.Begin(hudKey, GLFrame))
	requireNoError(t, w.AddTrial(newRound(10)))
	requireNoError(t, w.End(newCaseRun(hudKey)))
	journalPath := filepath.Join(path, "journal-1.jsonl")
	journal, err := os.ReadFile(journalPath)
	requireNoError(t, err)
	for length := range len(journal) + 1 {
		requireNoError(t, os.WriteFile(journalPath, journal[:length], 0o644))
		r := openRun(t, path)
		if hasResult := len(r.Results()) == 1; r.Complete || hasResult != (length == len(journal)) {
			t.Fatalf("with %d of %d bytes: Complete is %v, with %d results; expected false, and a result only at full length", length, len(journal), r.Complete, len(r.Results()))
		}
	}
	editFile(t, journalPath, func(text string) string { return strings.Replace(text, `"ns":10`, `"ns":11`, 1) })
	_, err = Open(path)
	assertErrorContains(t, err, "journal-1.jsonl:2: sha256 mismatch")
}

func TestOpenRejectsInvalidRuns(t *testing.T) {
	for expected, change := range map[string]func(*Run){
		`"subjects" is missing`:       func(r *Run) { r.Subjects = nil },
		`"sittings" is missing`:       func(r *Run) { r.Sessions = []*Session{nil} },
		`"attempts" contains null`:    func(r *Run) { r.CaseRuns = append(r.CaseRuns, nil) },
		"shard 3/2":                   func(r *Run) { r.Sessions[0].Shard, r.Sessions[0].Shards = 3, 2 },
		"is malformed":                func(r *Run) { r.CaseRuns[0].SessionIndex = 1 },
		"no positive time":            func(r *Run) { r.CaseRuns[0].Trials[0] = newRound(0) },
		"is outside the run":          func(r *Run) { r.Files["../other"] = "aa" },
		"a stored file is missing":    func(r *Run) { r.Files["absent"] = "aa" },
		"runtime.wasm: sha256 mismat": func(r *Run) { r.Files["artifacts/aa/runtime.wasm"] = "aa" },
	} {
		path := t.TempDir()
		writeSession(t, path, newRun(), newCaseRun(hudKey))
		r := openRun(t, path)
		change(r)
		encoded, err := EncodeEnvelope("run", r)
		requireNoError(t, err)
		requireNoError(t, WriteFile(filepath.Join(path, ResultsFile), encoded))
		_, err = Open(path)
		assertErrorContains(t, err, expected)
	}
}

func TestOpenMergesShards(t *testing.T) {
	parent := t.TempDir()
	writeShard := func(path string, shard int, seed string) string {
		r := newRun()
		r.Sessions[0].Shard, r.Sessions[0].Shards, r.Parameters["seed"] = shard, 2, seed
		writeSession(t, path, r, newCaseRun(Key{"wat", "Locks", filepath.Base(path)}))
		return path
	}
	first := writeShard(filepath.Join(parent, "1"), 1, "1")
	assertErrorContains(t, openRun(t, parent).CheckPublishable(), "[2] of 2")
	writeShard(filepath.Join(parent, "2"), 2, "1")
	if r := openRun(t, parent); r.CheckPublishable() != nil || len(r.CaseRuns) != 2 || r.CaseRuns[1].SessionIndex != 1 {
		t.Errorf("the merged run has %d case runs, and the error %v; expected 2 and nil", len(r.CaseRuns), r.CheckPublishable())
	}
	_, err := Open(first, first)
	assertErrorContains(t, err, "not another shard")
	_, err = Open(first, writeShard(t.TempDir(), 2, "2"))
	assertErrorContains(t, err, `parameter seed was "1"`)
}
