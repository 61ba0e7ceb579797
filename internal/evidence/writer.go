package evidence

import (
	"bytes"
	"errors"
	"fmt"
	"image/png"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"sync"

	"github.com/lazysync/lazysync/internal/digest"
)

// A Writer adds a session to a run, and appends each entry to its journal. It is safe for concurrent
// use, but only one case run at a time may have trials.
//
// Once a write has failed, nothing more is saved and every method returns that error.
type Writer struct {
	mutex sync.Mutex
	run   *Run
	views Views
	// If journal is nil, directory is temporary and holds only images.
	directory *directory
	journal   *os.File
	err       error
}

// NewMemoryWriter returns a writer that saves only the images of failures, in a temporary directory.
func NewMemoryWriter(r *Run) *Writer {
	r.Files, r.roots = map[string]string{}, map[string]string{}
	return &Writer{run: r}
}

// Create stores r, which has one session, in path. If resume is true, path may already hold the
// same run, and the session is appended to that run.
func Create(path string, r *Run, resume bool, views Views) (w *Writer, err error) {
	w = NewMemoryWriter(r)
	w.views = views
	w.directory, err = lockDirectory(path, func() (err error) {
		if !resume {
			return fmt.Errorf("%s already contains a run; name a new directory, or resume the run with the --missing-only flag of lazysync run or check", path)
		}
		if w.run, err = readRun(path); err != nil {
			return err
		}
		if err := w.run.resumeWith(r); err != nil {
			return fmt.Errorf("%s cannot be resumed: %w", path, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err = w.directory.commit(w.run, views); err == nil {
		w.journal, err = os.Create(filepath.Join(path, w.run.getJournalName()))
	}
	if err != nil {
		return nil, errors.Join(err, w.directory.lock.Close())
	}
	return w, nil
}

// Run returns the current results, which must not be read while another goroutine writes to w.
func (w *Writer) Run() *Run { return w.run }

// IsSaved reports whether the run has a directory.
func (w *Writer) IsSaved() bool { return w.journal != nil }

func (w *Writer) appendEntry(e entry) error {
	if w.err == nil && w.journal != nil {
		line, err := EncodeEnvelope("entry", e)
		if err == nil {
			_, err = w.journal.Write(line)
		}
		if err == nil && e.End != nil && e.End.Boundary != "" {
			err = w.journal.Sync()
		}
		w.recordError(err)
	}
	w.run.applyEntry(e)
	return w.err
}

// ErrNotSaved wraps a write error. A write error ends the run, because further results would be lost.
var ErrNotSaved = errors.New("results cannot be saved")

func (w *Writer) recordError(err error) {
	if err != nil && w.err == nil {
		w.err = fmt.Errorf("%w: %w", ErrNotSaved, err)
	}
}

func (w *Writer) lockAndAppend(e entry) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.appendEntry(e)
}

// RecordLayer records l in the current session, unless the session already has a layer of that name.
func (w *Writer) RecordLayer(l Layer) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if _, exists := w.run.lastSession().Layer(l.Name); exists {
		return w.err
	}
	return w.appendEntry(entry{Layer: &l})
}

// Begin starts a case run that will have trials.
func (w *Writer) Begin(k Key, boundary string) error {
	return w.lockAndAppend(entry{Begin: &CaseRun{Layer: k.Layer, Family: k.Family, Case: k.Case, Boundary: boundary, SessionIndex: len(w.run.Sessions) - 1}})
}

// AddTrial appends t to the case run that Begin started.
func (w *Writer) AddTrial(t *Trial) error { return w.lockAndAppend(entry{Trial: t}) }

// End records a as finished, with the trials that were added since a matching Begin, if any.
func (w *Writer) End(a *CaseRun) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, arm := range a.Arms {
		if arm.Images != nil && (w.IsSaved() || arm.KnownReason == "") {
			w.recordError(w.saveImages(a.Key(), arm))
		}
		arm.Images = nil
	}
	a.SessionIndex, a.Finished = len(w.run.Sessions)-1, true
	return w.appendEntry(entry{End: a})
}

var unsafeNameCharacters = regexp.MustCompile(`[^A-Za-z0-9_=-]+`)

// ContentDirectory returns the relative path of the content-addressed directory for files.
func ContentDirectory(parent, name string, files map[string][]byte) string {
	return path.Join(parent, fmt.Sprintf("%.100s-%.12s", unsafeNameCharacters.ReplaceAllString(name, "."), digest.HashFiles(files)))
}

// Retain stores files in contentDirectory, a result of [ContentDirectory], if the run is saved.
func (w *Writer) Retain(contentDirectory string, files map[string][]byte) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.IsSaved() {
		w.recordError(w.storeFiles(contentDirectory, files))
	}
	return w.err
}

func (w *Writer) storeFiles(contentDirectory string, files map[string][]byte) error {
	hashes := map[string]string{}
	for name, content := range files {
		name = path.Join(contentDirectory, name)
		if hashes[name] = digest.Hash(content); w.run.Files[name] == hashes[name] {
			continue
		}
		if err := w.directory.write(map[string][]byte{name: content}); err != nil {
			return err
		}
		w.run.roots[name] = w.directory.path
	}
	return w.appendEntry(entry{Files: hashes})
}

func (w *Writer) saveImages(k Key, arm *Arm) error {
	if w.directory == nil {
		path, err := os.MkdirTemp("", "lazysync-")
		if err != nil {
			return err
		}
		w.directory = &directory{path: path}
	}
	files := map[string][]byte{}
	for name, image := range arm.Images {
		var encoded bytes.Buffer
		if err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&encoded, image); err != nil {
			return err
		}
		files[name+".png"] = encoded.Bytes()
	}
	arm.ImageDirectory = ContentDirectory("pictures", fmt.Sprint(k.Case, " ", arm.Name, " ", k.Layer, " ", arm.Subject), files)
	return w.storeFiles(arm.ImageDirectory, files)
}

// GetImagePath returns the path of the directory that has an arm's images, or "".
func (w *Writer) GetImagePath(arm *Arm) string {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if arm.ImageDirectory == "" {
		return ""
	}
	return filepath.Dir(w.run.Path(path.Join(arm.ImageDirectory, "diff.png")))
}

// Close ends the session. complete is true if every selected case was run.
func (w *Writer) Close(complete bool, after LoadSample) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.run.lastSession().After = &after
	w.run.Complete = complete && w.err == nil && !w.run.hasUnresolvedError()
	if w.journal == nil {
		return nil
	}
	w.recordError(w.journal.Close())
	if w.err == nil {
		w.recordError(w.directory.commit(w.run, w.views))
	}
	return errors.Join(w.err, w.directory.lock.Close())
}
