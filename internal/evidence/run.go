// Package evidence defines the results of a run, and reads and writes run directories. It stores
// observations and verdicts, and does not depend on the code that measures them.
//
// docs/evidence.md describes the storage format, which every later release must be able to open.
package evidence

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"
)

// Candidate is the label of the artifact under test.
const Candidate = "candidate"

// A Run holds all results for a set of artifacts under one set of parameters.
type Run struct {
	// Complete is true if every session ran all of its cases without a harness error.
	Complete   bool              `json:"complete"`
	Parameters map[string]string `json:"parameters"`
	// Subjects lists the artifact under test, then its baselines.
	Subjects []Subject `json:"subjects"`
	// RequiredArms lists the arms that were selected by name. The run fails if one is UNSUPPORTED in every case.
	RequiredArms []string `json:"required_arms,omitempty"`
	// Harness has the SHA-256 of each part of the harness that is not Go.
	Harness  map[string]string `json:"harness"`
	Sessions []*Session        `json:"sittings"`
	// Files maps the relative path of each stored file to its SHA-256.
	Files    map[string]string `json:"files"`
	CaseRuns []*CaseRun        `json:"attempts"`
	// Promoted marks a baseline that [Promote] wrote, and may replace.
	Promoted bool `json:"promoted,omitempty"`

	// roots maps each key of Files to the run directory that contains the file.
	roots map[string]string
	// attachedProofs has the proofs of other runs that hold for this one. They are never stored with it.
	attachedProofs []*Proof
}

// A Subject identifies an artifact or program under test, or a baseline.
type Subject struct {
	Label  string `json:"label"`
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
	// Files maps the name of each of the artifact's files in Directory to its SHA-256.
	Files     map[string]string `json:"files,omitempty"`
	Directory string            `json:"directory,omitempty"`
}

// A Session is the part of a run that one process executed. That is the entire run,
// a shard, or the remaining cases of a resumed run.
type Session struct {
	Shard   int     `json:"shard"`
	Shards  int     `json:"shards"`
	Note    string  `json:"environment_note"`
	Machine Machine `json:"machine"`
	Layers  []Layer `json:"layers"`
	// Skipped is the reason why a layer was skipped.
	Skipped string     `json:"skipped,omitempty"`
	Before  LoadSample `json:"before"`
	// After is nil if the process was killed, or is still running.
	After *LoadSample `json:"after"`
}

// A Machine identifies the hardware, operating system and lazysync build of a session.
type Machine struct {
	Lazysync string `json:"lazysync"`
	Package  string `json:"package"`
	Go       string `json:"go"`
	OS       string `json:"os"`
	Arch     string `json:"arch"`
	CPU      string `json:"cpu"`
	CPUs     int    `json:"cpus"`
	Procs    int    `json:"gomaxprocs"`
}

// A LoadSample is a timestamp, and the 1, 5 and 15 minute load averages if available.
type LoadSample struct {
	Time time.Time `json:"time"`
	Load []float64 `json:"load"`
}

// A Layer identifies the engine and renderer of an engine host.
type Layer struct {
	Name   string `json:"name"`
	Engine string `json:"engine"`
	// GL is "none", "software" or "hardware". Measurements with different values are never compared.
	GL       string `json:"gl"`
	Renderer string `json:"renderer,omitempty"`
	Readback string `json:"readback,omitempty"`
}

// Layer returns the layer with the given name, and whether the session started that layer.
func (s *Session) Layer(name string) (Layer, bool) {
	if i := slices.IndexFunc(s.Layers, func(l Layer) bool { return l.Name == name }); i >= 0 {
		return s.Layers[i], true
	}
	return Layer{}, false
}

// GL returns the Layer.GL of layer, which is equal in all sessions, or "" if no session started the layer.
func (r *Run) GL(layer string) string {
	for _, s := range r.Sessions {
		if l, started := s.Layer(layer); started {
			return l.GL
		}
	}
	return ""
}

// Path returns the file system path of name, a key of r.Files.
func (r *Run) Path(name string) string { return filepath.Join(r.roots[name], filepath.FromSlash(name)) }

// MissingShards returns the numbers of the shards that have no session in r.
func (r *Run) MissingShards() (missing []int) {
	present := map[int]bool{}
	for _, s := range r.Sessions {
		present[s.Shard] = true
	}
	for shard := 1; shard <= r.Sessions[0].Shards; shard++ {
		if !present[shard] {
			missing = append(missing, shard)
		}
	}
	return missing
}

// IncompleteReason returns the reason why r is incomplete, or "" if r is complete.
func (r *Run) IncompleteReason() string {
	if missing := r.MissingShards(); missing != nil && r.Complete {
		return fmt.Sprintf("the run lacks shards %v of %d", missing, r.Sessions[0].Shards)
	}
	if r.hasUnresolvedError() {
		return "some cases could not be run"
	}
	if !r.Complete {
		return "the process stopped early, or is still running"
	}
	return ""
}
