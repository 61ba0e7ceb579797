package runner

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/lazysync/lazysync/browser"
	"github.com/lazysync/lazysync/internal/artifact"
	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/chrome"
	"github.com/lazysync/lazysync/internal/command"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/host"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/settings"
	"github.com/lazysync/lazysync/internal/suite"
	"github.com/lazysync/lazysync/script"
	"github.com/lazysync/lazysync/wasmhost"
)

// A Layer runs workloads in one environment. Check may be concurrent; Measure must run alone.
// Both return a case run even with an error, and leave to the runner what depends on known-invalid and on statuses.
type Layer interface {
	Name() string
	// Start starts the layer unless that has been tried, and returns its identity.
	Start() (evidence.Layer, error)
	// GetBoundary returns the key in [evidence.Boundaries] for the times of w.
	GetBoundary(w *plan.Workload) string
	// Check checks the named arms of the subject under test, and of each baseline that the gate may need.
	Check(w *plan.Workload, arms []string) (*evidence.CaseRun, error)
	// Measure checks every subject, then times. It calls record after each trial.
	Measure(w *plan.Workload, arms []string, options plan.MeasureOptions, record func(*evidence.Trial) error) (*evidence.CaseRun, error)
	Close() error
}

// A Setup is a plan with its artifacts or programs loaded. None of its layers has started.
type Setup struct {
	Plan   *plan.Plan
	Layers []Layer
	// WasmLayers is the same as Layers, or nil with a command catalog.
	WasmLayers []*suite.Layer
	// SkipReason says why the layer SkippedLayer, which was not selected by name, is left out.
	SkipReason   error
	SkippedLayer string

	artifacts []*check.Subject
	programs  []command.Program
}

// NewPlan returns the plan for families or, if s names a command catalog, for that catalog, which it also returns.
func NewPlan(s *settings.Settings, families []script.Family) (p *plan.Plan, catalog *command.Catalog, err error) {
	if s.Catalog != "" {
		if catalog, err = command.Load(s.Catalog); err != nil {
			return nil, nil, err
		}
		families = []script.Family{catalog.ToFamily()}
	}
	p, err = plan.New(s, families)
	return p, catalog, err
}

// NewSetup validates s and loads what it names. It sets s.Layers to the layers that will run.
func NewSetup(s *settings.Settings, families []script.Family) (*Setup, error) {
	p, catalog, err := NewPlan(s, families)
	if err != nil {
		return nil, err
	}
	setup := &Setup{Plan: p}
	if catalog != nil {
		layer, err := command.NewLayer(p, catalog)
		if err != nil {
			return nil, err
		}
		setup.Layers, setup.programs = []Layer{layer}, layer.Programs
	} else if err := setup.loadArtifacts(); err != nil {
		return nil, err
	} else if err := setup.addWasmLayers(); err != nil {
		return nil, err
	}
	s.Layers = nil
	for _, layer := range setup.Layers {
		s.Layers = append(s.Layers, layer.Name())
	}
	return setup, nil
}

var labelPattern = regexp.MustCompile(`^[\pL\pN._-]+$`)

func (s *Setup) loadArtifacts() error {
	rules, err := artifact.ParseStubRules(s.Plan.StubImports)
	if err != nil {
		return fmt.Errorf("stub-imports: %w", err)
	}
	for _, entry := range slices.Concat([]settings.Baseline{{Label: evidence.Candidate, Path: s.Plan.Wasm}}, s.Plan.Baselines) {
		isTaken := entry.Label == evidence.Floor.Subject || slices.ContainsFunc(s.artifacts, func(other *check.Subject) bool { return other.Label == entry.Label })
		if isTaken || !labelPattern.MatchString(entry.Label) {
			return fmt.Errorf("baseline %q needs a unique label of letters, digits, dots, dashes and underscores: label=file", entry.Path)
		}
		a, err := artifact.Load(entry.Path, rules)
		if err != nil {
			return err
		}
		s.artifacts = append(s.artifacts, check.NewSubject(entry.Label, a))
	}
	return nil
}

// addWasmLayers skips one layer that cannot run, unless the layers were selected by name.
func (s *Setup) addWasmLayers() error {
	p := s.Plan
	for _, name := range []string{settings.Wat, settings.Browser} {
		if len(p.Layers) > 0 && !slices.Contains(p.Layers, name) {
			continue
		}
		openHost, err := s.findHost(name)
		switch isSkippable := name == settings.Wat || errors.Is(err, chrome.ErrNotInstalled); {
		case err == nil:
			layer := suite.NewLayer(p, check.NewChecker(name, p.Settings, openHost), s.artifacts)
			s.Layers, s.WasmLayers = append(s.Layers, layer), append(s.WasmLayers, layer)
		case isSkippable && len(p.Layers) == 0 && s.SkipReason == nil:
			s.SkippedLayer, s.SkipReason = name, fmt.Errorf("the %s layer was skipped: %w", name, err)
		default:
			return errors.Join(s.SkipReason, fmt.Errorf("the %s layer cannot run: %w", name, err))
		}
	}
	return nil
}

func (s *Setup) findHost(layer string) (openHost func() (host.Host, error), err error) {
	if layer == settings.Wat {
		for _, subject := range s.artifacts {
			if features := subject.Features(); features != nil {
				err = cmp.Or(err, fmt.Errorf("artifact %s uses %s, which wazero lacks; the browser layer can run it", subject.Name, english.WordSeries(features, "and")))
			}
		}
		return func() (host.Host, error) { return wasmhost.New(), nil }, err
	}
	options := browser.Options{Browser: s.Plan.Browser, Headful: s.Plan.Headful, AllowSoftwareGL: s.Plan.AllowsSoftwareGL()}
	if options.Browser != browser.Manual {
		options.Browser, err = chrome.Find(options.Browser)
	}
	return func() (host.Host, error) { return browser.Open(options) }, err
}

// Close ends the layers that were started.
func (s *Setup) Close() error {
	var errs []error
	for _, layer := range s.Layers {
		errs = append(errs, layer.Close())
	}
	return errors.Join(errs...)
}
