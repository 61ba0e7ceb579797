package plan

import (
	"fmt"
	"image"
	"slices"
	"strings"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/settings"
	"github.com/lazysync/lazysync/script"
)

// A Workload is a variant of a case, at one size.
type Workload struct {
	Family string
	script.Variant
	Size          image.Point
	HasSizeInName bool
	// Depth is set only by [Plan.NewVerification].
	Depth int
}

func (w *Workload) String() string {
	if w.HasSizeInName {
		return fmt.Sprintf("%v/size=%dx%d", w.Variant, w.Size.X, w.Size.Y)
	}
	return w.Variant.String()
}

// Key identifies the workload in a layer.
func (w *Workload) Key(layer string) evidence.Key {
	return evidence.Key{Layer: layer, Family: w.Family, Case: w.String()}
}

// NewCaseRun returns a case run of the workload in a layer, with no arms.
func (w *Workload) NewCaseRun(layer string) *evidence.CaseRun {
	return &evidence.CaseRun{Layer: layer, Family: w.Family, Case: w.String()}
}

// resolveSelector checks each part of selector against the families, and corrects its letter case.
func (p *Plan) resolveSelector(selector *string) error {
	var names []string
	axisValues := map[string][]string{}
	for _, family := range p.families {
		names = append(names, family.Name)
		for _, c := range family.Cases {
			names = append(names, c.Name)
			for _, v := range c.Variants() {
				axisValues[c.Name] = append(axisValues[c.Name], strings.Split(v.String(), "/")[1:]...)
			}
		}
	}
	if slices.Contains(names, *selector) { // a command catalog's test may have a slash in its name
		return nil
	}
	parts := strings.Split(*selector, "/")
	err := settings.ResolveName("case", &parts[0], names)
	for i := 1; i < len(parts) && err == nil; i++ {
		err = settings.ResolveName("variant of "+parts[0], &parts[i], append(axisValues[parts[0]], parts[0]))
	}
	*selector = strings.Join(parts, "/")
	return err
}

func (p *Plan) resolveCases() error {
	for i := range p.Cases {
		if err := p.resolveSelector(&p.Cases[i]); err != nil {
			return err
		}
	}
	return nil
}

// ListWorkloads returns this shard's selected workloads of families or, with none, of all families.
func (p *Plan) ListWorkloads(families ...script.Family) (workloads []*Workload) {
	if families == nil {
		families = p.families
	}
	for _, family := range families {
		workloads = append(workloads, p.selectWorkloads(family)...)
	}
	return slices.DeleteFunc(workloads, func(w *Workload) bool { return p.inOtherShard[w.Name] })
}

func (p *Plan) listUnsharded() (workloads []*Workload) {
	for _, family := range p.families {
		workloads = append(workloads, p.selectWorkloads(family)...)
	}
	return workloads
}

// assignShards assigns the selected cases round-robin, so that each family is spread evenly.
func (p *Plan) assignShards() {
	p.inOtherShard = map[string]bool{}
	for _, w := range p.listUnsharded() {
		if _, isAssigned := p.inOtherShard[w.Name]; !isAssigned {
			shardIndex := 1 + len(p.inOtherShard)%p.Shard.Count
			p.inOtherShard[w.Name] = shardIndex != p.Shard.Index
		}
	}
}

var fullProtocolSize = image.Pt(1024, 768)

// selectWorkloads returns the variants of family that the settings select, at each size of the protocol.
func (p *Plan) selectWorkloads(family script.Family) (workloads []*Workload) {
	sizes := []image.Point{{p.Width, p.Height}}
	switch {
	case p.Catalog != "" && family.Name != CommandFamily:
		return nil
	case p.Catalog != "":
		family = p.families[0]
	case p.IsFullProtocol() && sizes[0] != fullProtocolSize && family.Name != Exhaustive.Name:
		sizes = append(sizes, fullProtocolSize)
	}
	for _, c := range family.Cases {
		for _, v := range c.Variants() {
			isNamed := len(p.Cases) == 0 || slices.ContainsFunc(p.Cases, func(selector string) bool { return evidence.MatchesCase(selector, family.Name, v.String()) })
			if !isNamed || p.Filter != nil && !p.Filter.MatchString(v.String()) {
				continue
			}
			for i, size := range sizes {
				workloads = append(workloads, &Workload{Family: family.Name, Variant: v, Size: size, HasSizeInName: i > 0})
			}
		}
	}
	return workloads
}

// SplitTimed splits workloads into those that the protocol times and those that it only checks.
// The quick protocol times a case's first variant, unless workloads has only some of its variants.
func (p *Plan) SplitTimed(workloads []*Workload) (timed, untimed []*Workload) {
	for len(workloads) > 0 {
		variantCount := 1
		for variantCount < len(workloads) && workloads[variantCount].Name == workloads[0].Name {
			variantCount++
		}
		timedCount := variantCount
		if workloads[0].IsExhaustive() {
			timedCount = 0
		} else if variantCount == len(workloads[0].Variants()) && !p.IsFullProtocol() {
			timedCount = 1
		}
		timed, untimed = append(timed, workloads[:timedCount]...), append(untimed, workloads[timedCount:variantCount]...)
		workloads = workloads[variantCount:]
	}
	return timed, untimed
}
