package evidence

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// An Enumeration describes the scripts that one arm of the exhaustive case checked.
type Enumeration struct {
	Depth int `json:"depth"`
	// IsQuick marks the subset that every correctness run checks, which is no proof.
	IsQuick bool `json:"quick,omitempty"`
	// Part is from 1 to PartCount. Each shard of verify has one.
	Part      int `json:"part"`
	PartCount int `json:"parts"`
	// DeclinedCount is the number of scripts that the artifact refused, as it may.
	PassedCount   int `json:"scripts"`
	DeclinedCount int `json:"declined,omitempty"`
	// Operations has the elements of the alphabet that a passing script had, and MissingOperations has the others.
	Operations        []string `json:"operations,omitempty"`
	MissingOperations []string `json:"missing_operations,omitempty"`
}

// ProofVersion is the version of the JSON form of a [Proof].
const ProofVersion = 1

// A Proof records that every script up to a depth passed in one arm and layer.
type Proof struct {
	Version  int               `json:"version"`
	Artifact string            `json:"artifact"`
	Harness  map[string]string `json:"harness"`
	Lazysync string            `json:"lazysync"`
	Layer    string            `json:"layer"`
	Arm      string            `json:"arm"`

	Depth             int      `json:"depth"`
	PassedCount       int      `json:"scripts"`
	DeclinedCount     int      `json:"declined"`
	Operations        []string `json:"operations"`
	MissingOperations []string `json:"missing_operations"`
	Limits            string   `json:"limits"`
}

// ProofLimits says what a [Proof] does and does not prove.
const ProofLimits = "Every valid sequence of up to that many operations gave the oracle's bytes in one run, on two 16x8 RGB565 surfaces in ten placements. " +
	"Sequences that differ only in operations that wrote nothing, before their last two, were run once. " +
	"This proves nothing of longer sequences, missing operations, other sizes or values, concurrent threads, the tier in which an x86 loop ran, speed, or any other build."

// ListProofs returns a proof for each arm in which every part of a full enumeration passed.
func (r *Run) ListProofs() (proofs []*Proof) {
	type proofKey struct {
		layer, arm       string
		depth, partCount int
	}
	var keys []proofKey
	parts := map[proofKey][]*Enumeration{}
	for _, result := range r.Results() {
		for _, arm := range result.Arms {
			if e := arm.Enumeration; e != nil && !e.IsQuick && arm.Status == Pass && arm.Subject == Candidate {
				key := proofKey{result.Layer, arm.Name, e.Depth, e.PartCount}
				if parts[key] = append(parts[key], e); len(parts[key]) == e.PartCount {
					keys = append(keys, key)
				}
			}
		}
	}
	for _, key := range keys {
		p := &Proof{
			Version: ProofVersion, Artifact: r.Subjects[0].SHA256, Harness: r.Harness, Lazysync: r.Sessions[0].Machine.Lazysync,
			Layer: key.layer, Arm: key.arm, Depth: key.depth, Limits: ProofLimits,
		}
		for _, e := range parts[key] {
			p.PassedCount, p.DeclinedCount = p.PassedCount+e.PassedCount, p.DeclinedCount+e.DeclinedCount
			p.Operations, p.MissingOperations = append(p.Operations, e.Operations...), append(p.MissingOperations, e.MissingOperations...)
		}
		p.Operations = slices.Compact(slices.Sorted(slices.Values(p.Operations)))
		p.MissingOperations = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(p.MissingOperations))), func(name string) bool { return slices.Contains(p.Operations, name) })
		proofs = append(proofs, p)
	}
	return append(proofs, r.attachedProofs...)
}

// AttachProofs adds the proofs of source, a run of verify, to those of r. It returns an error that names
// the difference, and adds none, unless both have the same artifact, harness and stub results.
func (r *Run) AttachProofs(source *Run) error {
	if artifact, proven := r.Subjects[0].SHA256, source.Subjects[0].SHA256; artifact != proven {
		return fmt.Errorf("it is for the artifact %.12s, and the run has %.12s", proven, artifact)
	}
	for _, part := range slices.Sorted(maps.Keys(source.Harness)) {
		// Only a run in the browser layer has scripts.
		if hash, exists := r.Harness[part]; hash != source.Harness[part] && (exists || part != "scripts") {
			return fmt.Errorf("its harness has the %s %.12s, and the run's has %.12s", part, source.Harness[part], hash)
		}
	}
	if rules, proven := r.Parameters["stub-imports"], source.Parameters["stub-imports"]; rules != proven {
		return fmt.Errorf("its stub-imports is %q, and the run's is %q", proven, rules)
	}
	r.attachedProofs = append(r.attachedProofs, source.ListProofs()...)
	return nil
}

func (p *Proof) String() string {
	text := fmt.Sprintf("arm %s, layer %s, artifact %.12s: all %s scripts of depth %d passed, over %d operations",
		p.Arm, p.Layer, p.Artifact, humanize.Comma(int64(p.PassedCount)), p.Depth, len(p.Operations))
	if p.DeclinedCount > 0 {
		text += fmt.Sprintf("; the artifact declined %s more", humanize.Comma(int64(p.DeclinedCount)))
	}
	if len(p.MissingOperations) > 0 {
		text += "; it lacks " + strings.Join(p.MissingOperations, ", ")
	}
	return text
}
