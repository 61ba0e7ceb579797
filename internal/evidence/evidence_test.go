package evidence

import (
	"os"
	"strings"
	"testing"
)

var (
	hudKey  = Key{"browser", "Locks", "hud"}
	lazyArm = ArmID{Candidate, "lazy"}
)

func renderNoViews(*Run) (map[string][]byte, error) { return map[string][]byte{}, nil }

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertErrorContains(t *testing.T, err error, expected string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("the error is %v; expected one that contains %q", err, expected)
	}
}

func newRun() *Run {
	return &Run{
		Parameters: map[string]string{"seed": "1"}, Subjects: []Subject{{Label: Candidate, Name: "a.wasm", SHA256: "aa"}},
		Sessions: []*Session{{Shard: 1, Shards: 1}}, Files: map[string]string{},
	}
}

func newCaseRun(key Key) *CaseRun {
	return &CaseRun{Layer: key.Layer, Family: key.Family, Case: key.Case, Boundary: GLFrame, Arms: []*Arm{{ArmID: lazyArm, Status: Pass}}}
}

func newRound(nanoseconds float64) *Trial {
	return &Trial{Purpose: Round, Observations: []*Observation{{ArmID: lazyArm, Frames: 1, Nanoseconds: nanoseconds, Blocks: []float64{nanoseconds}}}}
}

// writeSession adds a session to the run in path, with one round in each case run.
func writeSession(t *testing.T, path string, r *Run, caseRuns ...*CaseRun) {
	t.Helper()
	w, err := Create(path, r, true, renderNoViews)
	requireNoError(t, err)
	requireNoError(t, w.Retain("artifacts/"+r.Subjects[0].SHA256, map[string][]byte{"runtime.wasm": []byte("wasm")}))
	for _, a := range caseRuns {
		requireNoError(t, w.Begin(a.Key(), a.Boundary))
		requireNoError(t, w.AddTrial(newRound(10)))
		requireNoError(t, w.End(a))
	}
	requireNoError(t, w.Close(true, LoadSample{}))
}

func openRun(t *testing.T, paths ...string) *Run {
	t.Helper()
	r, err := Open(paths...)
	requireNoError(t, err)
	return r
}

func editFile(t *testing.T, path string, edit func(string) string) {
	t.Helper()
	content, err := os.ReadFile(path)
	requireNoError(t, err)
	requireNoError(t, os.WriteFile(path, []byte(edit(string(content))), 0o644))
}
