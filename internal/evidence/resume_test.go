package evidence

import "testing"

func newCrashedCaseRun(arms ...*Arm) *CaseRun {
	a := newCaseRun(hudKey)
	a.Error, a.Arms = "the browser died", arms
	return a
}

func TestLaterSessionResolvesAnError(t *testing.T) {
	path := t.TempDir()
	for range 2 {
		writeSession(t, path, newRun(), newCrashedCaseRun())
		if r := openRun(t, path); r.Complete || r.IncompleteReason() == "" {
			t.Fatal("Complete is true with an unresolved error; expected false")
		}
	}
	writeSession(t, path, newRun(), newCaseRun(hudKey))
	r := openRun(t, path)
	requireNoError(t, r.CheckPublishable())
	if results := r.Results(); len(r.CaseRuns) != 3 || r.CaseRuns[0].Error == "" || len(results) != 1 || results[0].Error != "" || len(results[0].Times(lazyArm)) != 1 {
		t.Errorf("the run has %d case runs and the results %+v; expected 3 case runs, and only the round of the last", len(r.CaseRuns), results[0])
	}
}

func TestSameSessionDoesNotResolveAnError(t *testing.T) {
	path := t.TempDir()
	writeSession(t, path, newRun(), newCrashedCaseRun(), newCaseRun(hudKey))
	if openRun(t, path).Complete {
		t.Error("Complete is true; expected false")
	}
}

func TestInvalidArmSurvivesAResume(t *testing.T) {
	path := t.TempDir()
	writeSession(t, path, newRun(), newCrashedCaseRun(&Arm{ArmID: lazyArm, Status: Invalid}))
	writeSession(t, path, newRun(), newCaseRun(hudKey))
	assertErrorContains(t, openRun(t, path).CheckPublishable(), "is INVALID")
}

func TestIsFinal(t *testing.T) {
	invalid := []*Arm{{Status: Invalid}}
	for name, c := range map[string]struct {
		caseRun  CaseRun
		expected bool
	}{
		"interrupted":   {CaseRun{}, false},
		"failed":        {CaseRun{Finished: true, Arms: invalid}, true},
		"browser crash": {CaseRun{Finished: true, Error: "error", Boundary: GLFrame, Arms: invalid}, false},
		"engine error":  {CaseRun{Finished: true, Error: "error", Boundary: CPUFrame}, false},
		"infinite loop": {CaseRun{Finished: true, Error: "error", Boundary: CPUFrame, Arms: invalid}, true},
	} {
		if actual := c.caseRun.IsFinal(); actual != c.expected {
			t.Errorf("%s: IsFinal is %v; expected %v", name, actual, c.expected)
		}
	}
}

func TestCreateRefusesOtherRunsAndWriters(t *testing.T) {
	path := t.TempDir()
	writeSession(t, path, newRun())
	_, err := Create(path, newRun(), false, renderNoViews)
	assertErrorContains(t, err, "already contains a run")
	other := newRun()
	other.Subjects[0].SHA256 = "bb"
	_, err = Create(path, other, true, renderNoViews)
	assertErrorContains(t, err, `artifact candidate was "aa"`)
	w, err := Create(path, newRun(), true, renderNoViews)
	requireNoError(t, err)
	_, err = Create(path, newRun(), true, renderNoViews)
	assertErrorContains(t, err, "another lazysync is writing")
	requireNoError(t, w.Close(false, LoadSample{}))
}
