// Package command runs a user's real program: it loads a command catalog, and executes one test at a time.
// Package suite decides the order of executions, computes verdicts and records results, as in the other layers.
package command

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lazysync/lazysync/internal/settings"
	"github.com/lazysync/lazysync/internal/textfile"
)

// Version is the newest version of the catalog format.
const Version = 2

const (
	defaultRuns = 10
	maxRuns     = 1_000_000
)

// A Catalog is a file of tests.
type Catalog struct {
	Tests     []*Test
	directory string
}

// A Test is one command, or a workflow. docs/commands.md describes each field.
type Test struct {
	Name, Category string
	Runs, Warmup   int
	Command        []string
	Meta           jsontext.Value
	// WorkingDirectory is an absolute path after Load, or empty for the execution's own directory.
	WorkingDirectory string `json:"working_directory"`

	Exit           int
	IgnoreOutput   bool     `json:"ignore_output"`
	CompareMembers []string `json:"compare_members"`

	Setup, Steps []Step
	Expect       []Condition
}

// A Step has one action.
type Step struct {
	Run, Start         []string
	Serve, Write, Open string
	Reload             bool
	Wait               *Condition
	// Port is valid only with Serve, and Text only with Write.
	Port, Text string
}

// A Condition sets File and Text, or else exactly one of Title, Text (of the page) and Port.
type Condition struct {
	File, Port  string
	Title, Text *string
}

var knownKeys = strings.Fields(`version tests working_directory name category runs warmup command meta exit ignore_output compare_members setup steps expect
	run start serve write open reload wait port text file title`)

var caseInsensitive = json.MatchCaseInsensitiveNames(true)

func decodeStrict(text []byte, value any) error {
	err := json.Unmarshal(text, value, caseInsensitive, json.RejectUnknownMembers(true))
	semanticErr, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	if key := semanticErr.JSONPointer.LastToken(); errors.Is(err, json.ErrUnknownName) {
		return cmp.Or(settings.ResolveName("key", &key, knownKeys), fmt.Errorf("key %q is not valid in this object", key))
	}
	pointer := cmp.Or(strings.TrimPrefix(string(semanticErr.JSONPointer), "/"), "the value")
	kind := strings.NewReplacer("{", "object", "[", "array").Replace(semanticErr.JSONKind.String())
	return fmt.Errorf("%s cannot be %s; see docs/commands.md", pointer, cmp.Or(string(semanticErr.JSONValue), "a JSON "+kind))
}

// Load reads and validates the catalog at path. It starts no process.
func Load(path string) (*Catalog, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("catalog: %w", err)
	}
	var header struct{ Version int }
	if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](json.Unmarshal([]byte(text), &header, caseInsensitive)); ok {
		return nil, fmt.Errorf("%s:%d: %w", path, 1+strings.Count(text[:syntaxErr.ByteOffset], "\n"), syntaxErr.Err)
	}
	if header.Version > Version {
		return nil, fmt.Errorf("%s is of version %d, and this lazysync reads up to version %d", path, header.Version, Version)
	}
	c := &Catalog{}
	if c.directory, err = filepath.Abs(filepath.Dir(path)); err == nil {
		err = c.parse([]byte(text))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %s", path, escapeControls(err.Error()))
	}
	return c, nil
}

func (c *Catalog) parse(text []byte) error {
	var file struct {
		Version          int
		WorkingDirectory string `json:"working_directory"`
		Tests            []jsontext.Value
	}
	if err := decodeStrict(text, &file); err != nil {
		return err
	}
	names := nameIndex{}
	for i, entry := range file.Tests {
		t := &Test{Runs: defaultRuns, WorkingDirectory: file.WorkingDirectory}
		err := cmp.Or(decodeStrict(entry, t), t.validate())
		t.Name, t.Category = escapeControls(t.Name), escapeControls(t.Category)
		if err := cmp.Or(err, names.add(t, i+1), t.resolveWorkingDirectory(c.directory)); err != nil {
			return fmt.Errorf("test %d, %q: %w", i+1, t.Name, err)
		}
		c.Tests = append(c.Tests, t)
	}
	if c.Tests == nil {
		return errors.New("required key \"tests\" is missing or empty")
	}
	return nil
}

// resolveWorkingDirectory makes t.WorkingDirectory absolute, and checks that it is a directory.
func (t *Test) resolveWorkingDirectory(catalogDirectory string) error {
	if t.WorkingDirectory == "" || strings.EqualFold(t.WorkingDirectory, "{dir}") {
		t.WorkingDirectory = ""
		return nil
	}
	path := strings.ReplaceAll(t.WorkingDirectory, "{catalog}", catalogDirectory)
	if !filepath.IsAbs(path) {
		path = filepath.Join(catalogDirectory, path)
	}
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("working_directory %q: %w", t.WorkingDirectory, err)
	}
	if !info.IsDir() {
		return fmt.Errorf("working_directory %q: %s is not a directory", t.WorkingDirectory, path)
	}
	t.WorkingDirectory = filepath.Clean(path)
	return nil
}

// FormatDescription returns one printable line that describes t.
func (t *Test) FormatDescription() string {
	return cmp.Or(escapeControls(strings.Join(t.Command, " ")), "a workflow")
}

// IsWorkflow reports whether t has timed steps other than Command.
func (t *Test) IsWorkflow() bool { return len(t.Steps) > 0 }

// timedSteps returns Command as a run step, followed by Steps.
func (t *Test) timedSteps() []Step {
	if len(t.Command) == 0 {
		return t.Steps
	}
	return slices.Concat([]Step{{Run: t.Command}}, t.Steps)
}

func (t *Test) allSteps() []Step { return slices.Concat(t.Setup, t.timedSteps()) }

func (s Step) usesProgram() bool {
	return slices.ContainsFunc(slices.Concat(s.Run, s.Start), binPlaceholder.MatchString)
}

func (t *Test) opensPage() bool {
	return slices.ContainsFunc(t.allSteps(), func(s Step) bool { return s.Open != "" })
}
