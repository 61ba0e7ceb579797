package plan

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/settings"
	"github.com/lazysync/lazysync/internal/textfile"
	"github.com/lazysync/lazysync/script"
)

// A knownEntry is one line of the known-invalid file. Exactly one of selector and scriptPath is set.
type knownEntry struct{ selector, scriptPath, arm, reason string }

func (p *Plan) loadKnownInvalid() error {
	if p.KnownInvalid == "" {
		return nil
	}
	text, err := textfile.Read(p.KnownInvalid)
	if err != nil {
		return fmt.Errorf("known-invalid: %w", err)
	}
	for line, words := range textfile.Lines(text) {
		if err := p.addKnownEntry(words); err != nil {
			return fmt.Errorf("%s:%d: %w", p.KnownInvalid, line, err)
		}
	}
	return nil
}

func (p *Plan) addKnownEntry(words []string) error {
	if isVersion, err := textfile.CheckVersion(words, 1); isVersion {
		return err
	}
	if len(words) < 3 {
		return fmt.Errorf("expected a case, an arm and a reason, separated by spaces; got %q", strings.Join(words, " "))
	}
	entry := knownEntry{arm: words[1], reason: strings.Join(words[2:], " ")}
	switch {
	case !IsScriptFile(words[0]) || p.Catalog != "":
		entry.selector = words[0]
		if err := p.resolveSelector(&entry.selector); err != nil {
			return err
		}
	case filepath.IsAbs(words[0]):
		entry.scriptPath = words[0]
	default:
		entry.scriptPath = filepath.Join(filepath.Dir(p.KnownInvalid), words[0])
	}
	err := settings.ResolveName("arm", &entry.arm, p.listCheckableArms())
	p.knownInvalid = append(p.knownInvalid, entry)
	return err
}

func (e knownEntry) matches(w *Workload) bool {
	if e.scriptPath != "" {
		return w.Family == scriptFamily && w.Name == getScriptName(e.scriptPath)
	}
	return evidence.MatchesCase(e.selector, w.Family, w.Variant.String())
}

// GetKnownReason returns the reason that known-invalid gives for an arm of w, or "".
func (p *Plan) GetKnownReason(w *Workload, arm string) string {
	for _, entry := range p.knownInvalid {
		if entry.arm == arm && entry.matches(w) {
			return entry.reason
		}
	}
	return ""
}

// LoadKnownWorkloads returns the variants and scripts that known-invalid lists for policy.
func (p *Plan) LoadKnownWorkloads(policy script.Policy) (known []*Workload, err error) {
	workloads := p.listUnsharded()
	for _, entry := range p.knownInvalid {
		if entry.scriptPath == "" {
			continue
		}
		loaded, err := LoadScripts(entry.scriptPath)
		if err != nil {
			return nil, fmt.Errorf("known-invalid: %w", err)
		}
		workloads = append(workloads, loaded...)
	}
	for _, w := range workloads {
		if p.GetKnownReason(w, policy.String()) != "" && !w.IsExhaustive() {
			known = append(known, w)
		}
	}
	return known, nil
}
