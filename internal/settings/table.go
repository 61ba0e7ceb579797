package settings

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A Property is a set of flags that say how a setting is used.
type Property uint

// The properties.
const (
	// ShapesCases and ShapesCommands store a setting with the results of a run of cases, or of a command catalog.
	ShapesCases Property = 1 << iota
	ShapesCommands
	// Publishable lets export copy the stored value.
	Publishable
	// Rerun makes the rerun of compare copy the stored value.
	Rerun
	// ReproducesCheck and ReproducesTrial put a value other than the default in the reproduce
	// command of any failure, or of one in a timed trial.
	ReproducesCheck
	ReproducesTrial
	// RunsArtifact gives a flag to every command that runs an artifact.
	RunsArtifact

	// isPath refuses an empty value, which would silently check or store less, and resolves a relative one.
	isPath

	shapesAll = ShapesCases | ShapesCommands
	workload  = ShapesCases | Publishable | Rerun
)

type definition struct {
	name       string
	field      any // a pointer into Settings
	properties Property
	usage      string
}

func (s *Settings) listDefinitions() []definition {
	return []definition{
		{"wasm", &s.Wasm, isPath | ReproducesCheck | RunsArtifact, "the artifact to run, a wasm `file` or a directory (default: the reference runtime)"},
		{"baseline", &s.Baselines, isPath, "artifacts to measure interleaved with it: a `file`, or label=file,..."},
		{"baseline-out", &s.BaselineOut, isPath, "the `file` that takes the baselines' benchmark lines"},
		{"stub-imports", &s.StubImports, ShapesCases | Rerun | ReproducesCheck | RunsArtifact, "results for imports that the harness does not serve: `pattern=value`,..."},

		{"catalog", &s.Catalog, isPath | ReproducesCheck, "a JSON `file` of commands and workflows, to run in place of the cases"},
		{"bin", &s.Bin, isPath | ReproducesCheck, "the `program` that the catalog runs"},
		{"baseline-bin", &s.BaselineBin, isPath | ReproducesCheck, "a `program` to measure interleaved with it, whose output it must match"},

		{"layers", &s.Layers, shapesAll | Rerun | RunsArtifact, "the `list` of layers: wat, browser (default: both, skipping a browser that is not installed; command with a catalog)"},
		{"cases", &s.Cases, shapesAll | Rerun, "a `list` of families, cases, or variants such as x87-heap/bytes=4 (default: all)"},
		{"arms", &s.Arms, ShapesCases | Rerun, "a `list` of policies, and floor (default: all)"},
		{"filter", &s.Filter, shapesAll | Rerun, "a `regexp` that the name of a case's variant must match"},

		{"width", &s.Width, workload | ReproducesCheck, "the render targets' width"},
		{"height", &s.Height, workload | ReproducesCheck, "the render targets' height"},
		{"frames", &s.Frames, workload | ReproducesTrial, "timed frames for each arm in a trial (default: as many as the protocol's time allows)"},
		{"warmup", &s.Warmup, workload | ReproducesTrial, "more untimed frames for each arm at the start of a trial"},
		{"rounds", &s.Rounds, shapesAll | Publishable | ReproducesTrial, "benchmark lines of each arm (default: go test's -count, or 6 for the command, or 1 for its table of verdicts; never under 6 for full)"},
		{"protocol", &s.Protocol, workload | ReproducesCheck, "quick, or full: every variant, 1024x768 too, and ten seconds an arm in each round"},
		{"readback", &s.Readback, workload | ReproducesCheck | RunsArtifact, "auto, or rgba: read whole surfaces as RGBA8 and convert on the CPU"},
		{"schedules", &s.Schedules, workload | ReproducesCheck, "seeded thread schedules under which each threaded case is also checked"},
		{"seed", &s.Seed, workload | ShapesCommands | ReproducesCheck | RunsArtifact, "seeds the order of slots, and thread schedules"},
		{"budget", &s.Budget, shapesAll | Publishable, "the time that one comparison may spend on a verdict, or that fuzz searches (default: 5s, or 15s with a catalog)"},
		{"timeout", &s.Timeout, shapesAll | ReproducesCheck | RunsArtifact, "the time with no progress after which a case counts as hung"},

		{"require-correct", &s.RequireCorrect, shapesAll, "fail if any arm of the artifact is INVALID; false audits it"},
		{"known-invalid", &s.KnownInvalid, isPath, "a `file` of case, arm and reason, for INVALID arms that fail nothing"},
		{"max-negative-delta-pct", &s.MaxNegativeDeltaPct, shapesAll, "fail unless every slowdown against the baseline is shown to be under this `percent`"},
		{"allow-more-transfers", &s.AllowMoreTransfers, ShapesCases, "let the gate pass more readbacks, uploads or bytes than the baseline has"},

		{"out", &s.Out, isPath, "a new `directory` that keeps the run: its results, report and artifacts"},
		{"environment-note", &s.EnvironmentNote, 0, "free `text` about the machine, kept with the run"},
		{"shard", &s.Shard, 0, "run only share `I/N` of the cases"},

		{"browser", &s.Browser, RunsArtifact, "Chrome's `path`, download, or manual to print an address for any browser (default: $CHROME, or one that is installed)"},
		{"headful", &s.Headful, shapesAll | Rerun | RunsArtifact, "give the browser a window"},
		{"allow-software-gl", &s.AllowSoftwareGL, ShapesCases | Rerun | RunsArtifact, "measure even if WebGL runs in software (default: true for quick, false for full)"},
	}
}

// NewFlagSet returns a flag for each field of s.
func (s *Settings) NewFlagSet() *flag.FlagSet {
	flags := flag.NewFlagSet("lazysync", flag.ContinueOnError)
	for _, d := range s.listDefinitions() {
		switch field := d.field.(type) {
		case *string:
			if d.properties&isPath != 0 {
				flags.Func(d.name, d.usage, newPathSetter(field))
			} else {
				flags.StringVar(field, d.name, *field, d.usage)
			}
		case *int:
			flags.IntVar(field, d.name, *field, d.usage)
		case *uint64:
			flags.Uint64Var(field, d.name, *field, d.usage)
		case *time.Duration:
			flags.DurationVar(field, d.name, *field, d.usage)
		case *bool:
			flags.BoolVar(field, d.name, *field, d.usage)
		case **bool:
			flags.BoolFunc(d.name, d.usage, func(text string) (err error) {
				*field = new(bool)
				**field, err = strconv.ParseBool(text)
				return err
			})
		case *[]string:
			flags.Func(d.name, d.usage, s.newListSetter(field))
		case *[]Baseline:
			flags.Func(d.name, d.usage, s.addBaselines)
		case *Shard:
			flags.Func(d.name, d.usage, field.parse)
		case **regexp.Regexp:
			flags.Func(d.name, d.usage, func(text string) (err error) {
				*field, err = regexp.Compile(text)
				return err
			})
		case **float64:
			flags.Func(d.name, d.usage, func(text string) error {
				percent, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
				if *field = &percent; err != nil || !(percent >= 0) || math.IsInf(percent, 0) {
					return errors.New("expected a finite number >= 0")
				}
				return nil
			})
		}
	}
	return flags
}

// formatValue returns a setting as the user would type it, and false if it is optional and unset.
func (s *Settings) formatValue(d definition) (text string, isSet bool) {
	switch field := d.field.(type) {
	case *[]string:
		return strings.Join(*field, ","), true
	case **bool:
		return fmt.Sprint(s.AllowsSoftwareGL()), true
	}
	value := reflect.Indirect(reflect.ValueOf(d.field).Elem())
	if !value.IsValid() {
		return "", false
	}
	if pattern, isPattern := d.field.(**regexp.Regexp); isPattern {
		return (*pattern).String(), true
	}
	return fmt.Sprint(value), true
}

// ListNames returns the names of the settings that have any of properties.
func ListNames(properties Property) (names []string) {
	for _, d := range New().listDefinitions() {
		if d.properties&properties != 0 {
			names = append(names, d.name)
		}
	}
	return names
}

// FormatParameters returns the settings that shape results, by name.
func (s *Settings) FormatParameters() map[string]string {
	property, parameters := ShapesCases, map[string]string{}
	if s.Catalog != "" {
		property = ShapesCommands
	}
	for _, d := range s.listDefinitions() {
		if text, isSet := s.formatValue(d); isSet && d.properties&property != 0 {
			parameters[d.name] = text
		}
	}
	return parameters
}

// An Assignment is a setting's name and its value as the user would type it.
type Assignment struct{ Name, Value string }

// ListNonDefault returns the settings that have any of properties and differ from their defaults.
func (s *Settings) ListNonDefault(properties Property) (assignments []Assignment) {
	defaults := New()
	for i, d := range s.listDefinitions() {
		text, _ := s.formatValue(d)
		if defaultText, _ := defaults.formatValue(defaults.listDefinitions()[i]); text != defaultText && d.properties&properties != 0 {
			assignments = append(assignments, Assignment{d.name, text})
		}
	}
	return assignments
}
