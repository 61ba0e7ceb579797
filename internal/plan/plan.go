// Package plan decides, from the settings, which workloads, arms and comparisons a run has. It runs nothing.
package plan

import (
	"errors"
	"slices"
	"time"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/settings"
	"github.com/lazysync/lazysync/paired"
	"github.com/lazysync/lazysync/script"
)

// CommandFamily is the family name of a command catalog's tests, and CommandArm is the name of their only arm.
const (
	CommandFamily = "Commands"
	CommandArm    = "run"
)

// A Plan is the validated settings of one run, and what they select. It does not change after [New].
type Plan struct {
	*settings.Settings
	// Policies has the selected arms that are policies.
	Policies []script.Policy
	// RequiredArms has the arms that were selected by name.
	RequiredArms []string

	families     []script.Family
	knownInvalid []knownEntry
	inOtherShard map[string]bool // by case name
}

// New validates s against families. With a command catalog, families has only that catalog's tests.
func New(s *settings.Settings, families []script.Family) (*Plan, error) {
	if s.Catalog == "" {
		families = append(slices.Clip(families), Exhaustive)
	}
	p := &Plan{Settings: s, families: families}
	for _, step := range []func() error{s.Validate, p.resolveCases, p.resolveArms, p.loadKnownInvalid} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	p.assignShards()
	return p, nil
}

// listCheckableArms returns the names of all the arms that an artifact or a program can have.
func (p *Plan) listCheckableArms() (names []string) {
	if p.Catalog != "" {
		return []string{CommandArm}
	}
	for _, policy := range script.Policies {
		names = append(names, policy.String())
	}
	return names
}

// ListCheckedArms returns the selected arms, without the floor.
func (p *Plan) ListCheckedArms() []string {
	return slices.DeleteFunc(p.listCheckableArms(), func(name string) bool { return !slices.Contains(p.Arms, name) })
}

// ListPolicies returns the policies that arms names.
func ListPolicies(arms []string) []script.Policy {
	return slices.DeleteFunc(slices.Clone(script.Policies), func(p script.Policy) bool { return !slices.Contains(arms, p.String()) })
}

func (p *Plan) resolveArms() error {
	names := p.listCheckableArms()
	if p.Catalog == "" {
		names = append(names, evidence.Floor.Name)
	}
	for i := range p.Arms {
		if err := settings.ResolveName("arm", &p.Arms[i], names); err != nil {
			return err
		}
	}
	isExplicit := p.Arms != nil
	p.Arms = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return isExplicit && !slices.Contains(p.Arms, name) })
	if p.Policies = ListPolicies(p.Arms); len(p.ListCheckedArms()) == 0 {
		return errors.New("arms must name at least one policy")
	}
	if isExplicit {
		p.RequiredArms = p.ListCheckedArms()
	}
	return nil
}

// MeasureOptions say how long to measure. Settings that the user gave override them.
type MeasureOptions struct {
	Rounds int
	// Time, or else Frames, is spent on each arm in each round. With neither, the protocol decides.
	Time   time.Duration
	Frames int
	// CaseCount is the number of timed cases in all layers of the run. They share the significance level equally.
	CaseCount int
}

// CountTimedCases returns the number of variants that all shards of a run time in one layer.
func (p *Plan) CountTimedCases() int {
	timed, _ := p.SplitTimed(p.listUnsharded())
	return len(timed)
}

// GatesTransfers reports whether more transfers than a baseline's fail the gate.
func (p *Plan) GatesTransfers() bool { return p.MaxNegativeDeltaPct != nil && !p.AllowMoreTransfers }

// IsGated reports whether the gate applies to the comparison of candidate with base.
func (p *Plan) IsGated(candidate, base evidence.ArmID) bool {
	return p.MaxNegativeDeltaPct != nil && base.Subject != candidate.Subject
}

// NewRule returns the decision rule for the comparison of candidate with base.
func (p *Plan) NewRule(candidate, base evidence.ArmID, comparisonCount int) paired.Rule {
	rule := paired.Rule{Claims: comparisonCount}
	if p.IsGated(candidate, base) {
		rule.MaxSlowdownPct = p.MaxNegativeDeltaPct
	}
	return rule
}
