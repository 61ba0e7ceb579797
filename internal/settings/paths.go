package settings

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var errEmptyPath = errors.New("the path is empty; leave the setting out to get its default")

func newPathSetter(path *string) func(string) error {
	return func(text string) error {
		if *path = text; strings.TrimSpace(text) == "" {
			return errEmptyPath
		}
		return nil
	}
}

// A Baseline is an artifact to measure interleaved with the one under test.
type Baseline struct{ Label, Path string }

const defaultLabel = "baseline"

func (s *Settings) addBaselines(text string) error {
	if !s.appended[&s.baselineTexts] {
		s.Baselines = nil
	}
	s.appendTo(&s.baselineTexts, text)
	if strings.Trim(text, ", \t") == "" {
		return errEmptyPath
	}
	return nil
}

// parseBaseline reads "file" or "label=file", and reports whether that file exists.
func parseBaseline(entry string, resolve func(string) string) (Baseline, bool) {
	exists := func(b Baseline) bool {
		_, err := os.Stat(b.Path)
		return err == nil
	}
	plain := Baseline{defaultLabel, resolve(strings.TrimSpace(entry))}
	label, path, found := strings.Cut(entry, "=")
	if !found || strings.ContainsAny(label, `/\`) || exists(plain) {
		return plain, exists(plain)
	}
	labelled := Baseline{strings.TrimSpace(label), resolve(strings.TrimSpace(path))}
	return labelled, exists(labelled)
}

// splitBaselines splits text at its commas, except at those that are in the path of an existing file.
func splitBaselines(text string, resolve func(string) string) (baselines []Baseline) {
	for parts := strings.Split(text, ","); len(parts) > 0; {
		count := len(parts)
		baseline, exists := parseBaseline(strings.Join(parts, ","), resolve)
		for count > 1 && !exists {
			count--
			baseline, exists = parseBaseline(strings.Join(parts[:count], ","), resolve)
		}
		if baseline != (Baseline{Label: defaultLabel}) {
			baselines = append(baselines, baseline)
		}
		parts = parts[count:]
	}
	return baselines
}

func (s *Settings) checkBaselines() error {
	if i := slices.IndexFunc(s.Baselines, func(b Baseline) bool { return b.Path == "" }); i >= 0 {
		return fmt.Errorf("baseline %s: %w", s.Baselines[i].Label, errEmptyPath)
	}
	return nil
}

// Resolve makes relative paths relative to directory. With "" they stay as they are.
func (s *Settings) Resolve(directory string) {
	resolve := func(path string) string {
		if directory == "" || path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(directory, path)
	}
	for _, path := range []*string{&s.Wasm, &s.BaselineOut, &s.KnownInvalid, &s.Out, &s.Catalog} {
		*path = resolve(*path)
	}
	for _, text := range s.baselineTexts {
		s.Baselines = append(s.Baselines, splitBaselines(text, resolve)...)
	}
	s.baselineTexts = nil
	if filepath.Base(s.Browser) != s.Browser { // a bare name is looked up in PATH
		s.Browser = resolve(s.Browser)
	}
	for _, program := range []*string{&s.Bin, &s.BaselineBin} {
		if info, _ := os.Stat(resolve(*program)); filepath.Base(*program) != *program || info != nil && !info.IsDir() {
			*program = resolve(*program)
		}
	}
}
