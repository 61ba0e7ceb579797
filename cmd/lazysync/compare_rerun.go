package main

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/lazysync/lazysync/internal/artifact"
	"github.com/lazysync/lazysync/internal/digest"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/golden"
	"github.com/lazysync/lazysync/internal/runner"
	"github.com/lazysync/lazysync/internal/settings"
	"github.com/lazysync/lazysync/internal/textfile"
	"github.com/lazysync/lazysync/script"
)

// A rerun measures the artifacts or programs that two stored runs retain, interleaved.
type rerun struct {
	revised, golden *evidence.Run
	settings        *settings.Settings
	// flags sets the fields of settings.
	flags *flag.FlagSet
}

// executeRerun measures the arms in suspects, or every arm if suspects is nil. It prints the
// results and sets a.exitCode. The returned run is nil if measuring did not start.
func (a *app) executeRerun(r rerun, suspects []golden.Change) (measured *evidence.Run, err error) {
	programDirectory, err := os.MkdirTemp("", "lazysync-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(programDirectory)) }()
	values, err := r.locateInputs(programDirectory)
	if err != nil {
		return nil, err
	}
	for _, name := range settings.ListNames(settings.Rerun) {
		values[name] = r.revised.Parameters[name]
	}
	if r.revised.RequiredArms == nil && strings.Count(values["arms"], ",") == len(script.Policies) {
		delete(values, "arms") // the stored default, which requires no arm
	}
	if timeout := r.flags.Lookup("timeout"); timeout.Value.String() == timeout.DefValue {
		values["timeout"] = r.revised.Parameters["timeout"]
	}
	if suspects != nil {
		maps.Copy(values, buildSelection(suspects))
	}
	values["require-correct"] = "true"
	for name, value := range values {
		if value == "" {
			continue
		}
		if err := r.flags.Set(name, value); err != nil {
			return nil, fmt.Errorf("%s=%q: %w", name, value, err)
		}
	}
	a.printf("\n")
	err = useSetup(r.settings, func(setup *runner.Setup) error {
		return a.runPlan(setup, runOptions{onStart: func(run *evidence.Run) { measured = run }})
	})
	return measured, err
}

// sizeSuffix is the part of a case's name that the filter setting does not see.
var sizeSuffix = regexp.MustCompile(`/size=\d+x\d+$`)

// buildSelection returns the values of layers, arms and filter that select at least the given arms.
func buildSelection(suspects []golden.Change) map[string]string {
	var layers, arms, patterns []string
	for _, suspect := range suspects {
		layers, arms = append(layers, suspect.Key.Layer), append(arms, suspect.Arm.Name)
		patterns = append(patterns, regexp.QuoteMeta(suspect.Key.Case), regexp.QuoteMeta(sizeSuffix.ReplaceAllString(suspect.Key.Case, "")))
	}
	joinUnique := func(values []string, separator string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(values))), separator)
	}
	return map[string]string{"layers": joinUnique(layers, ","), "arms": joinUnique(arms, ","), "filter": "^(" + joinUnique(patterns, "|") + ")$"}
}

// locateInputs returns the settings that name files. It copies programs into programDirectory.
func (r rerun) locateInputs(programDirectory string) (values map[string]string, err error) {
	values = map[string]string{}
	if name := r.revised.Parameters["known-invalid"]; r.revised.Files[name] != "" {
		values["known-invalid"] = r.revised.Path(name)
	}
	for _, run := range []*evidence.Run{r.revised, r.golden} {
		if subject := run.Subjects[0]; subject.Directory == "" || len(subject.Files) == 0 {
			return nil, fmt.Errorf("the run of %q does not retain its program; repeat that run, or use lazysync run with --bin and --baseline-bin", subject.Name)
		}
	}
	if r.revised.Harness["catalog"] == "" {
		getDirectory := func(run *evidence.Run) string {
			return filepath.Dir(run.Path(path.Join(run.Subjects[0].Directory, artifact.RuntimeFile)))
		}
		values["wasm"], values["baseline"] = getDirectory(r.revised), "golden="+getDirectory(r.golden)
		return values, nil
	}
	if values["catalog"], err = r.locateCatalog(); err != nil {
		return nil, err
	}
	for setting, run := range map[string]*evidence.Run{"bin": r.revised, "baseline-bin": r.golden} {
		if values[setting], err = copyProgram(run, filepath.Join(programDirectory, setting)); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// locateCatalog returns the path of the revised run's command catalog: the catalog setting if it
// is set, or else the retained copy.
func (r rerun) locateCatalog() (string, error) {
	expectedHash := r.revised.Harness["catalog"]
	if given := r.settings.Catalog; given != "" {
		content, err := os.ReadFile(given)
		if err == nil && digest.Hash(content) != expectedHash {
			err = fmt.Errorf("the catalog %s has sha256 %s, expected the revised run's %s", given, digest.Hash(content), expectedHash)
		}
		return given, err
	}
	for name, hash := range r.revised.Files {
		if hash == expectedHash {
			text, err := textfile.Read(r.revised.Path(name))
			if strings.Contains(text, "{catalog}") || strings.Contains(strings.ToLower(text), `"working_directory"`) {
				err = errors.New("the catalog has {catalog} or working_directory, whose files are not retained; name the original with --catalog")
			}
			return r.revised.Path(name), err
		}
	}
	return "", errors.New("the revised run does not retain its catalog; name the original with --catalog")
}

// copyProgram copies the program under test of run into a new directory, and returns the copy's
// path. The copy is executable; retained files are not, and CI artifact stores drop file modes.
func copyProgram(run *evidence.Run, directory string) (string, error) {
	subject, machine := run.Subjects[0], run.Sessions[0].Machine
	if machine.OS != runtime.GOOS || machine.Arch != runtime.GOARCH {
		return "", fmt.Errorf("the program %q ran on %s/%s, and this machine is %s/%s", subject.Name, machine.OS, machine.Arch, runtime.GOOS, runtime.GOARCH)
	}
	name := slices.Min(slices.Collect(maps.Keys(subject.Files)))
	content, err := os.ReadFile(run.Path(path.Join(subject.Directory, name)))
	if err == nil {
		err = os.Mkdir(directory, 0o755)
	}
	if err != nil {
		return "", err
	}
	program := filepath.Join(directory, filepath.Base(name))
	return program, os.WriteFile(program, content, 0o755)
}
