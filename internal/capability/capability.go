// Package capability parses an artifact's capability declaration, and determines which scripts the artifact supports.
package capability

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strings"

	"github.com/lazysync/lazysync/internal/textfile"
	"github.com/lazysync/lazysync/script"
)

// File is the name of the declaration, both in an artifact directory and as a custom section.
const File = "lazysync.json"

// Version is the newest version of File.
const Version = 1

// A Set is the capabilities of one artifact. docs/your-runtime.md describes each.
type Set struct {
	Version           int      `json:"version"`
	KeptPointers      bool     `json:"kept_pointers"`
	APIErrors         bool     `json:"api_errors"`
	Overlap           string   `json:"overlap"`
	MaxTargets        int      `json:"max_targets"`
	MaxSide           int      `json:"max_side"`
	Resize            bool     `json:"resize"`
	FlipAnyPair       bool     `json:"flip_any_pair"`
	FlipAcrossPitches bool     `json:"flip_across_pitches"`
	Clipping          bool     `json:"clipping"`
	MaxReadbackPixels int      `json:"max_readback_pixels"`
	StubImports       []string `json:"stub_imports"`
}

var overlaps = map[string]script.Overlap{"none": script.OverlapNone, "exact": script.OverlapExact, "any": script.OverlapPartial}

// Default returns the capabilities of an artifact that declares none.
func Default() Set {
	return Set{
		KeptPointers: true, APIErrors: true, Overlap: "any", MaxTargets: script.MaxSurfaces, MaxSide: script.MaxSide,
		Resize: true, FlipAnyPair: true, MaxReadbackPixels: script.MaxSide * script.MaxSide,
	}
}

// Apply overrides s with the members of declaration. The declaration's stub rules are prepended to s.StubImports.
func (s *Set) Apply(declaration []byte) error {
	text, err := textfile.Decode(declaration)
	if err != nil {
		return err
	}
	var header struct{ Version int }
	caseInsensitive := json.MatchCaseInsensitiveNames(true)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](json.Unmarshal([]byte(text), &header, caseInsensitive)); ok {
		return fmt.Errorf("line %d: %w", 1+strings.Count(text[:syntax.ByteOffset], "\n"), syntax.Err)
	}
	if header.Version > Version {
		return fmt.Errorf("version is %d; expected at most %d", header.Version, Version)
	}
	var members map[string]any
	_ = json.Unmarshal([]byte(text), &members) // the decoding below reports any error
	for key, value := range members {
		if value == nil { // null would decode as false or 0
			return fmt.Errorf("%s is null; omit the key to use the default", key)
		}
	}
	earlierRules := s.StubImports
	s.Version, s.StubImports = 0, nil
	if err := json.Unmarshal([]byte(text), s, caseInsensitive, json.RejectUnknownMembers(true)); err != nil {
		return describeJSONError(err)
	}
	s.Overlap, s.StubImports = strings.ToLower(s.Overlap), append(s.StubImports, earlierRules...)
	return s.validate()
}

func describeJSONError(err error) error {
	semanticError, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return err
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf("unknown key %q; docs/your-runtime.md lists the capabilities", semanticError.JSONPointer.LastToken())
	}
	return fmt.Errorf("%s must be of type %v", cmp.Or(strings.TrimPrefix(string(semanticError.JSONPointer), "/"), "the top level"),
		strings.Replace(semanticError.GoType.String(), "capability.Set", "object", 1))
}

func (s *Set) validate() error {
	switch _, knownOverlap := overlaps[s.Overlap]; {
	case s.Version < 1:
		return fmt.Errorf(`required key "version" is missing or below 1; write "version": %d`, Version)
	case !knownOverlap:
		return fmt.Errorf(`overlap must be "any", "exact" or "none", got %q`, s.Overlap)
	case s.MaxTargets < 1 || s.MaxSide < 1:
		return fmt.Errorf("max_targets and max_side must be at least 1, got %d and %d", s.MaxTargets, s.MaxSide)
	case s.MaxReadbackPixels < script.MaxSide:
		return fmt.Errorf("max_readback_pixels must be at least %d, got %d", script.MaxSide, s.MaxReadbackPixels)
	}
	return nil
}

// CountBands returns the maximum number of bands into which the artifact may split the readback of a surface in steps.
func (s *Set) CountBands(steps []script.Step) int {
	bands := 1
	for _, step := range steps {
		if step.OnGPU() {
			rows := s.MaxReadbackPixels / step.Target.Width
			bands = max(bands, (step.Target.Height+rows-1)/rows)
		}
	}
	return bands
}
