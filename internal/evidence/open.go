package evidence

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Open reads a run, or merges its shards. For a directory without results.json, Open reads
// each subdirectory that has that file, which is how CI systems deliver shards.
func Open(directories ...string) (*Run, error) {
	var merged *Run
	for _, directory := range directories {
		runDirectories, err := findRunDirectories(directory)
		if err != nil {
			return nil, err
		}
		for _, directory := range runDirectories {
			shard, err := readRun(directory)
			if err != nil {
				return nil, err
			}
			if merged == nil {
				merged = shard
			} else if err := merged.mergeShard(shard); err != nil {
				return nil, fmt.Errorf("%s is not another shard of the same run: %w", directory, err)
			}
		}
	}
	return merged, nil
}

func hasResultsFile(directory string) bool {
	_, err := os.Stat(filepath.Join(directory, ResultsFile))
	return err == nil
}

func findRunDirectories(directory string) (runDirectories []string, err error) {
	if hasResultsFile(directory) {
		return []string{directory}, nil
	}
	entries, err := os.ReadDir(directory)
	for _, entry := range entries {
		if path := filepath.Join(directory, entry.Name()); hasResultsFile(path) {
			runDirectories = append(runDirectories, path)
		}
	}
	if err == nil && runDirectories == nil {
		err = fmt.Errorf("%s is missing, so the path is not a run directory", filepath.Join(directory, ResultsFile))
	}
	return runDirectories, err
}

// checkSameInputs returns an error unless r and other have the same artifacts, harness and parameters.
func (r *Run) checkSameInputs(other *Run) error {
	getHashes := func(r *Run) map[string]string {
		byLabel := map[string]string{}
		for _, s := range r.Subjects {
			byLabel[s.Label] = s.SHA256
		}
		return byLabel
	}
	for _, group := range []struct {
		kind          string
		before, after map[string]string
	}{{"artifact", getHashes(r), getHashes(other)}, {"parameter", r.Parameters, other.Parameters}, {"harness part", r.Harness, other.Harness}} {
		for _, name := range slices.Concat(slices.Sorted(maps.Keys(group.before)), slices.Sorted(maps.Keys(group.after))) {
			if group.before[name] != group.after[name] {
				return fmt.Errorf("the %s %s was %q, and is now %q", group.kind, name, group.before[name], group.after[name])
			}
		}
	}
	return nil
}

func (r *Run) checkLayerGL(l Layer) error {
	if gl := r.GL(l.Name); gl != "" && gl != l.GL {
		return fmt.Errorf("the %s layer had %s GL, and now has %s", l.Name, gl, l.GL)
	}
	return nil
}

// CheckSameGL returns an error if a layer's kind of GL differs between r and other.
func (r *Run) CheckSameGL(other *Run) error {
	for _, s := range other.Sessions {
		for _, l := range s.Layers {
			if err := r.checkLayerGL(l); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Run) mergeShard(shard *Run) error {
	if err := r.checkSameInputs(shard); err != nil {
		return err
	}
	if err := r.CheckSameGL(shard); err != nil {
		return err
	}
	missing := r.MissingShards()
	for _, s := range shard.Sessions {
		if s.Shards != r.Sessions[0].Shards || !slices.Contains(missing, s.Shard) {
			return fmt.Errorf("the directory has shard %d/%d, expected one of the missing shards %v of %d", s.Shard, s.Shards, missing, r.Sessions[0].Shards)
		}
	}
	for _, caseRun := range shard.CaseRuns {
		caseRun.SessionIndex += len(r.Sessions)
	}
	r.Complete = r.Complete && shard.Complete
	r.Sessions, r.CaseRuns = append(r.Sessions, shard.Sessions...), append(r.CaseRuns, shard.CaseRuns...)
	maps.Copy(r.Files, shard.Files)
	maps.Copy(r.roots, shard.roots)
	return nil
}
