package evidence

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/lazysync/lazysync/internal/digest"
	"github.com/lazysync/lazysync/internal/textfile"
)

// Version is the newest version of the storage format.
const Version = 1

// ResultsFile holds a run, except the entries that are still in its last session's journal.
const ResultsFile = "results.json"

// MaxBytes is the size of the largest results file or journal that is read.
const MaxBytes = 2 << 30

// EncodeEnvelope returns a one-line JSON envelope with the version, a checksum, and value under key.
func EncodeEnvelope(key string, value any) ([]byte, error) {
	body, err := json.Marshal(value)
	return fmt.Appendf(nil, "{\"version\":%d,\"sha256\":%q,%q:%s}\n", Version, digest.Hash(body), key, body), err
}

// decodeEnvelope verifies the output of EncodeEnvelope and decodes its key into value. The checksum excludes
// white space, so an editor or git may reformat the file.
func decodeEnvelope(text []byte, key string, value any) error {
	var envelope map[string]json.RawMessage
	if err := json.Unmarshal(text, &envelope); err != nil {
		return fmt.Errorf("invalid JSON (truncated or corrupt): %w", err)
	}
	var version int
	if json.Unmarshal(envelope["version"], &version) != nil || version < 1 {
		return errors.New(`"version" is missing or not a positive integer, so this is not a lazysync file`)
	}
	if version > Version {
		return fmt.Errorf("the file is of version %d, and this lazysync reads up to version %d", version, Version)
	}
	var body bytes.Buffer
	if json.Compact(&body, envelope[key]) != nil {
		return fmt.Errorf("required field %q is missing", key)
	}
	if stored, computed := string(envelope["sha256"]), strconv.Quote(digest.Hash(body.Bytes())); stored != computed {
		return fmt.Errorf("sha256 mismatch: stored %s, computed %s", stored, computed)
	}
	return json.Unmarshal(body.Bytes(), value)
}

// An entry is one line of a journal. Exactly one field is set.
type entry struct {
	Layer *Layer            `json:"layer,omitempty"`
	Files map[string]string `json:"files,omitempty"`
	// Begin starts a CaseRun, Trial appends a trial, and End completes the CaseRun.
	Begin *CaseRun `json:"begin,omitempty"`
	Trial *Trial   `json:"trial,omitempty"`
	End   *CaseRun `json:"end,omitempty"`
}

func (r *Run) getJournalName() string { return fmt.Sprintf("journal-%d.jsonl", len(r.Sessions)) }

func isJournal(name string) bool {
	return strings.HasPrefix(name, "journal-") && strings.HasSuffix(name, ".jsonl")
}

// IsResultsFileName reports whether name is that of a results file or a journal.
func IsResultsFileName(name string) bool {
	return strings.EqualFold(name, ResultsFile) || isJournal(name)
}

func (r *Run) lastSession() *Session { return r.Sessions[len(r.Sessions)-1] }

// findOpenCaseRun returns the case run that the last session has begun and not ended, or nil.
func (r *Run) findOpenCaseRun() *CaseRun {
	if n := len(r.CaseRuns); n > 0 && !r.CaseRuns[n-1].Finished && r.CaseRuns[n-1].SessionIndex == len(r.Sessions)-1 {
		return r.CaseRuns[n-1]
	}
	return nil
}

func (r *Run) applyEntry(e entry) {
	maps.Copy(r.Files, e.Files)
	switch openCaseRun := r.findOpenCaseRun(); {
	case e.Layer != nil:
		r.lastSession().Layers = append(r.lastSession().Layers, *e.Layer)
	case e.Begin != nil:
		r.CaseRuns = append(r.CaseRuns, e.Begin)
	case e.Trial != nil && openCaseRun != nil:
		openCaseRun.Trials = append(openCaseRun.Trials, e.Trial)
	case e.End != nil:
		if openCaseRun != nil && openCaseRun.Key() == e.End.Key() {
			e.End.Trials, r.CaseRuns = openCaseRun.Trials, r.CaseRuns[:len(r.CaseRuns)-1]
		}
		e.End.clearFailedTimes()
		r.CaseRuns = append(r.CaseRuns, e.End)
	}
}

func (r *Run) replayJournal(path string) error {
	text, err := textfile.ReadUpTo(path, MaxBytes)
	if errors.Is(err, fs.ErrNotExist) { // the session wrote no entry
		return nil
	}
	lineNumber := 0
	for line := range strings.Lines(text) {
		if lineNumber++; !strings.HasSuffix(line, "\n") {
			break // a partial write, from a kill or a full disk
		}
		var e entry
		if err := decodeEnvelope([]byte(line), "entry", &e); err != nil {
			return fmt.Errorf("%s:%d: %w", path, lineNumber, err)
		}
		r.applyEntry(e)
	}
	return err
}

// readRun returns the run in directory, after verifying the hash of every stored file.
func readRun(directory string) (*Run, error) {
	path := filepath.Join(directory, ResultsFile)
	text, err := textfile.ReadUpTo(path, MaxBytes)
	if err != nil {
		return nil, err
	}
	r := &Run{Files: map[string]string{}, roots: map[string]string{ResultsFile: directory}}
	if err = decodeEnvelope([]byte(text), "run", r); err == nil {
		err = r.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if r.lastSession().After == nil {
		if err := r.replayJournal(filepath.Join(directory, r.getJournalName())); err != nil {
			return nil, err
		}
	}
	for name, hash := range r.Files {
		if r.roots[name] = directory; !filepath.IsLocal(name) {
			return nil, fmt.Errorf("%s: the stored file %q is outside the run directory", path, name)
		}
		content, err := os.ReadFile(r.Path(name))
		if err != nil {
			return nil, fmt.Errorf("a stored file is missing: %w", err)
		}
		if computed := digest.Hash(content); computed != hash {
			return nil, fmt.Errorf("%s: sha256 mismatch: %s has %s, computed %s", r.Path(name), ResultsFile, hash, computed)
		}
	}
	return r, nil
}
