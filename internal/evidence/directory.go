package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
)

// Views returns the files that are derived from a run, by name. A nil value means that the file must not exist.
type Views func(*Run) (map[string][]byte, error)

// A directory is a run directory on which this process holds the write lock.
type directory struct {
	path string
	lock *flock.Flock
}

// lockDirectory creates and locks path, which must be empty or contain results.json. If path
// contains results.json, lockDirectory returns the error of accept.
func lockDirectory(path string, accept func() error) (*directory, error) {
	if err := os.MkdirAll(path, 0o755); err != nil {
		return nil, err
	}
	// Check before locking, so that no lock file is left in an unrelated directory.
	if !hasResultsFile(path) && hasFiles(path) {
		return nil, fmt.Errorf("%s is in use: the directory is not empty, and has no %s", path, ResultsFile)
	}
	d := &directory{path, flock.New(filepath.Join(path, ".lock"))}
	locked, err := d.lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("another lazysync is writing to %s", path)
	}
	if err == nil && hasResultsFile(path) {
		err = accept()
	}
	if err != nil {
		return nil, errors.Join(err, d.lock.Close())
	}
	return d, nil
}

// hasFiles reports whether path has entries other than those of a writer that was killed before its first commit.
func hasFiles(path string) bool {
	entries, _ := os.ReadDir(path) // an unreadable directory fails on the first write
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return e.Name() != ".lock" && e.Name() != getTemporaryPath(ResultsFile)
	})
}

// WriteFile replaces the file at path atomically, and creates missing parent directories.
func WriteFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(getTemporaryPath(path))
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := cmp.Or(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), path)
}

// getTemporaryPath is deterministic, so that the next writer replaces the temporary file of a killed writer.
func getTemporaryPath(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".new")
}

// WriteFiles writes files, keyed by relative path, to path, which must be missing or empty.
func WriteFiles(path string, files map[string][]byte) error {
	if hasFiles(path) {
		return fmt.Errorf("%s is in use: the directory is not empty", path)
	}
	return (&directory{path: path}).write(files)
}

func (d *directory) write(files map[string][]byte) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := WriteFile(filepath.Join(d.path, filepath.FromSlash(name)), files[name]); err != nil {
			return err
		}
	}
	return nil
}

// commit stores r, removes the journals and writes the views. Replacing results.json is the commit point.
func (d *directory) commit(r *Run, views Views) error {
	encoded, err := EncodeEnvelope("run", r)
	if err == nil {
		err = d.write(map[string][]byte{ResultsFile: encoded})
	}
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(d.path)
	for _, entry := range entries {
		if isJournal(entry.Name()) {
			err = errors.Join(err, os.Remove(filepath.Join(d.path, entry.Name())))
		}
	}
	files, viewErr := views(r)
	if viewErr != nil {
		return viewErr
	}
	// In a committed baseline, git must not convert line endings, which would change the hashes, or
	// ignore a stored program because the repository ignores the build output of that name.
	files[".gitattributes"], files[".gitignore"] = []byte("* -text\n"), []byte(".lock\n!/artifacts/**\n")
	for name, content := range files {
		if content == nil { // remove the view of an earlier baseline
			delete(files, name)
			_ = os.Remove(filepath.Join(d.path, name))
		}
	}
	return errors.Join(err, d.write(files))
}
