package evidence

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Promote stores r, which must pass [Run.CheckPublishable], as the baseline in path. path must be missing,
// empty, or a baseline that Promote wrote and that r was not read from. Promote sets r.Promoted and
// removes the absolute paths from r.
//
// After an interruption, path holds either the old run or r, complete: stored files are
// content-addressed, so both sets exist until results.json has been replaced.
func Promote(r *Run, path string, views Views) (err error) {
	if err := r.CheckPublishable(); err != nil {
		return err
	}
	var old *Run
	d, err := lockDirectory(path, func() (err error) {
		old, err = readReplaceableBaseline(path, r)
		return err
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.lock.Close()) }()
	r.Promoted = true
	r.stripAbsolutePaths()
	if old == nil { // the placeholder lets a later Promote replace a partly written directory
		old = &Run{Promoted: true, Subjects: r.Subjects, Sessions: r.Sessions, Files: map[string]string{}}
		if err := d.commit(old, views); err != nil {
			return err
		}
	}
	for name := range r.Files {
		content, err := os.ReadFile(r.Path(name))
		if err == nil {
			err = d.write(map[string][]byte{name: content})
		}
		if err != nil {
			return err
		}
	}
	if err := d.commit(r, views); err != nil {
		return err
	}
	return old.removeFilesNotIn(r)
}

// readReplaceableBaseline returns the run in path, or an error if replacement must not overwrite it.
func readReplaceableBaseline(path string, replacement *Run) (*Run, error) {
	destination, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	for _, root := range replacement.roots {
		if input, _ := os.Stat(root); os.SameFile(input, destination) {
			return nil, fmt.Errorf("the destination %s is an input of promote", path)
		}
	}
	old, err := readRun(path)
	if err != nil {
		return nil, fmt.Errorf("%w; to replace the baseline, remove %s first", err, path)
	}
	if !old.Promoted {
		return nil, fmt.Errorf("%s holds a run that is not marked as promoted; name another directory, or remove the directory to discard that run", path)
	}
	return old, nil
}

func (r *Run) removeFilesNotIn(replacement *Run) (err error) {
	for name := range r.Files {
		if _, isNeeded := replacement.Files[name]; !isNeeded {
			err = errors.Join(err, os.Remove(r.Path(name)))
			_ = os.Remove(filepath.Dir(r.Path(name))) // fails until the directory is empty
		}
	}
	return err
}
