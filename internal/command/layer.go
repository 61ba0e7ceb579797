package command

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/lazysync/lazysync/internal/digest"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/settings"
	"github.com/lazysync/lazysync/script"
)

// ToFamily returns a case for each test of the catalog.
func (c *Catalog) ToFamily() script.Family {
	family := script.Family{Name: plan.CommandFamily}
	for _, test := range c.Tests {
		converted := script.Case{Name: test.Name, Doc: test.FormatDescription()}
		if test.Category != "" {
			converted.Axes = []script.Axis{{Key: "category", Values: []string{test.Category}}}
		}
		family.Cases = append(family.Cases, converted)
	}
	return family
}

// A Program is the executable of bin or baseline-bin.
type Program struct {
	evidence.Subject
	Path string
}

// findProgram searches PATH only if name is not an existing file.
func findProgram(label, name string) (Program, error) {
	path := name
	if info, _ := os.Stat(name); info != nil && !info.IsDir() {
		path, _ = filepath.Abs(name) // LookPath does not search the current directory
	}
	path, err := exec.LookPath(path)
	if err != nil {
		return Program{}, errors.Unwrap(err)
	}
	content, err := os.ReadFile(path)
	return Program{evidence.Subject{Label: label, Name: name, SHA256: digest.Hash(content)}, path}, err
}

// A Layer checks and times the tests of a catalog.
type Layer struct {
	// Programs has the program under test, then its baseline if there is one.
	Programs []Program

	plan      *plan.Plan
	tests     map[string]*Test // by name
	random    *rand.Rand
	startOnce func() error
	runner    *Runner
}

// NewLayer finds the programs that p names. It starts none of the catalog's fixtures.
func NewLayer(p *plan.Plan, catalog *Catalog) (*Layer, error) {
	if p.Bin == "" {
		return nil, errors.New("catalog needs bin, the program to run")
	}
	l := &Layer{plan: p, tests: map[string]*Test{}, random: rand.New(rand.NewPCG(p.Seed, 0))}
	for _, given := range []struct{ setting, label, name string }{{"bin", evidence.Candidate, p.Bin}, {"baseline-bin", "baseline", p.BaselineBin}} {
		if given.name == "" {
			continue
		}
		program, err := findProgram(given.label, given.name)
		if err != nil {
			return nil, fmt.Errorf("%s: the program %s cannot be run: %w", given.setting, given.name, err)
		}
		l.Programs = append(l.Programs, program)
	}
	for _, test := range catalog.Tests {
		l.tests[test.Name] = test
	}
	l.startOnce = sync.OnceValue(func() error {
		var selected []*Test
		for _, w := range p.ListWorkloads() {
			selected = append(selected, l.tests[w.Name])
		}
		runner, err := catalog.Open(selected, p.Browser, p.Headful)
		if err != nil {
			return fmt.Errorf("the %s layer cannot run: %w", l.Name(), err)
		}
		l.runner = runner
		return nil
	})
	return l, nil
}

// Name returns the layer's name.
func (l *Layer) Name() string { return settings.Command }

// Start opens the catalog unless that has been tried, and returns the layer's identity.
func (l *Layer) Start() (evidence.Layer, error) {
	if err := l.startOnce(); err != nil {
		return evidence.Layer{}, err
	}
	return evidence.Layer{Name: l.Name(), Engine: l.runner.Engine(), GL: "none"}, nil
}

// Close stops what Start started.
func (l *Layer) Close() error {
	if l.runner == nil {
		return nil
	}
	return l.runner.Close()
}

// GetBoundary returns the key in [evidence.Boundaries] for the times of w.
func (l *Layer) GetBoundary(w *plan.Workload) string {
	if l.tests[w.Name].IsWorkflow() {
		return evidence.Workflow
	}
	return evidence.Process
}

// Check executes each program once.
func (l *Layer) Check(w *plan.Workload, _ []string) (*evidence.CaseRun, error) {
	m, err := l.checkPrograms(w, func(*evidence.Trial) error { return nil })
	return m.caseRun, err
}

// Measure checks the programs and times those that pass, interleaved. It calls record after each trial.
func (l *Layer) Measure(w *plan.Workload, _ []string, options plan.MeasureOptions, record func(*evidence.Trial) error) (*evidence.CaseRun, error) {
	m, err := l.checkPrograms(w, record)
	if err == nil {
		err = m.timePrograms(max(options.Rounds, cmp.Or(l.plan.Rounds, m.test.Runs)), options.CaseCount)
	}
	return m.caseRun, err
}
