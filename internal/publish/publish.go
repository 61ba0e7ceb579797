// Package publish builds the export file. It copies an allowlist of fields, so the rest of a
// run stays private: paths, notes, labels, reasons, commands and logs.
package publish

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/settings"
	"github.com/lazysync/lazysync/paired"
)

// Version is the version of the export format.
const Version = 1

// A File is the content of an export file.
type File struct {
	Version int `json:"version"`
	// Boundaries maps each measurement boundary in the file to its description.
	Boundaries map[string]string `json:"boundaries"`
	Runs       []exportedRun     `json:"runs"`
}

type exportedRun struct {
	// Artifacts maps each role, such as candidate or baseline-1, to the artifact's SHA-256.
	Artifacts  map[string]string  `json:"artifacts"`
	Harness    map[string]string  `json:"harness"`
	Parameters map[string]string  `json:"parameters"`
	Sessions   []evidence.Session `json:"sittings"`
	Cases      []exportedCase     `json:"cases"`
	Proofs     []*evidence.Proof  `json:"proofs,omitempty"`
}

type exportedCase struct {
	Layer    string        `json:"layer"`
	Family   string        `json:"family"`
	Case     string        `json:"case"`
	Boundary string        `json:"boundary"`
	Session  int           `json:"sitting"`
	Arms     []exportedArm `json:"arms"`
}

type exportedArm struct {
	evidence.ArmID
	Status   evidence.Status `json:"status"`
	Frames   []int           `json:"frames,omitempty"`
	Times    []float64       `json:"ns,omitempty"`
	Median   float64         `json:"median_ns,omitempty"`
	Range    []float64       `json:"range_ns,omitempty"`
	Interval []float64       `json:"interval_ns,omitempty"`
	// Verdicts maps each baseline's role to the outcome of the comparison with that baseline.
	Verdicts map[string]string `json:"verdicts,omitempty"`
}

var sha256Pattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Add appends r, which must be complete and passing. It returns an error if r lacks a required field.
func (f *File) Add(r *evidence.Run) error {
	exported := exportedRun{Artifacts: map[string]string{}, Harness: r.Harness, Parameters: map[string]string{}}
	roles := map[string]string{evidence.Floor.Subject: evidence.Floor.Subject}
	for i, artifact := range r.Subjects {
		if roles[artifact.Label] = evidence.Candidate; i > 0 {
			roles[artifact.Label] = fmt.Sprint("baseline-", i)
		}
		if exported.Artifacts[roles[artifact.Label]] = artifact.SHA256; !sha256Pattern.MatchString(artifact.SHA256) {
			return fmt.Errorf("the artifact %s has no SHA-256: found %q, expected 64 hexadecimal digits", artifact.Label, artifact.SHA256)
		}
	}
	if len(r.Harness) == 0 || slices.ContainsFunc(slices.Collect(maps.Values(r.Harness)), func(h string) bool { return !sha256Pattern.MatchString(h) }) {
		return fmt.Errorf("the harness's hashes are missing or invalid: found %v, expected SHA-256 values", r.Harness)
	}
	for _, name := range settings.ListNames(settings.Publishable) {
		if value, exists := r.Parameters[name]; exists {
			exported.Parameters[name] = value
		}
	}
	for _, s := range r.Sessions {
		machine := s.Machine
		machine.Package = "" // a module path may identify the user
		exported.Sessions = append(exported.Sessions, evidence.Session{Shard: s.Shard, Shards: s.Shards, Machine: machine, Layers: s.Layers, Before: s.Before, After: s.After})
	}
	for _, result := range r.Results() {
		if result.Boundary == "" {
			continue
		}
		caseRecord, err := f.exportCase(result, roles)
		if err != nil {
			return err
		}
		exported.Cases = append(exported.Cases, caseRecord)
	}
	if exported.Proofs = r.ListProofs(); exported.Cases == nil && exported.Proofs == nil {
		return errors.New("the run has no timed case")
	}
	f.Runs = append(f.Runs, exported)
	return nil
}

func (f *File) exportCase(a *evidence.CaseRun, roles map[string]string) (exportedCase, error) {
	caseRecord := exportedCase{Layer: a.Layer, Family: redactName(a.Family), Case: redactName(a.Case), Boundary: a.Boundary, Session: a.SessionIndex}
	description, exists := evidence.Boundaries[a.Boundary]
	if !exists {
		return caseRecord, fmt.Errorf("%v has the unknown measurement boundary %q", a.Key(), a.Boundary)
	}
	if f.Boundaries == nil {
		f.Boundaries = map[string]string{}
	}
	f.Boundaries[a.Boundary] = description
	for _, stored := range a.Arms {
		exported := exportedArm{Subject: roles[stored.Subject], Name: stored.Name, Status: stored.Status, Times: a.Times(stored.ArmID)}
		if stored.Status == evidence.Pass && exported.Times == nil && !stored.IsBaseline() {
			return caseRecord, fmt.Errorf("%s has no timed rounds; expected at least 1 for a passing arm", a.Key().Title(stored.ArmID))
		}
		exported.addStatistics(a, stored.ArmID, roles)
		caseRecord.Arms = append(caseRecord.Arms, exported)
	}
	return caseRecord, nil
}

func (exported *exportedArm) addStatistics(a *evidence.CaseRun, id evidence.ArmID, roles map[string]string) {
	if exported.Times == nil {
		return
	}
	for _, o := range a.Rounds(id) {
		exported.Frames = append(exported.Frames, o.Frames)
	}
	exported.Median, exported.Range = paired.Median(exported.Times), []float64{slices.Min(exported.Times), slices.Max(exported.Times)}
	if interval, exists := a.MedianInterval(id); exists {
		exported.Interval = []float64{interval.Low, interval.High}
	}
	exported.Verdicts = map[string]string{}
	for _, c := range a.Comparisons {
		if c.ArmID == id && c.IsAgainstBaseline() {
			exported.Verdicts[roles[c.Base.Subject]] = c.Outcome
		}
	}
}
