package evidence

import (
	"fmt"
	"image"
	"slices"
)

// A Status is the result of checking an arm. Only arms with Pass have timings.
type Status string

// Values of Status.
const (
	Pass        Status = "PASS"
	Invalid     Status = "INVALID"
	Rejected    Status = "REJECTED"
	Unsupported Status = "UNSUPPORTED"
)

// Measurement boundaries.
const (
	CPUFrame = "cpu-frame"
	GLFrame  = "gl-frame"
	Process  = "process"
	Workflow = "workflow"
)

// Boundaries maps each measurement boundary to a description of what it includes.
var Boundaries = map[string]string{
	CPUFrame: "A frame under wazero, with a renderer on the CPU: CPU cost and counts, never GPU cost.",
	GLFrame:  "A frame in a browser, with its uploads, readbacks and a share of a final wait for the GPU. No display is waited for.",
	Process:  "One process, from just before its creation until its exit. Its output is written to a file.",
	Workflow: "A workflow's command and steps, with their waits for readiness. Set-up and the final checks are not timed.",
}

// TimesPrograms reports whether the case run's operations are program executions rather than frames.
func (a *CaseRun) TimesPrograms() bool { return a.Boundary == Process || a.Boundary == Workflow }

// A CaseRun records one execution of a case in a layer.
type CaseRun struct {
	Layer  string `json:"layer"`
	Family string `json:"family"`
	Case   string `json:"case"`
	// Boundary is a key of Boundaries, or empty if the case was only checked.
	Boundary string `json:"boundary,omitempty"`
	// SessionIndex is the index of the session in Run.Sessions.
	SessionIndex int `json:"sitting"`
	// Finished is false if the process exited before the case ended.
	Finished bool `json:"finished"`
	// Error is a failure of the harness or the browser, never of an artifact.
	Error string `json:"error,omitempty"`

	// FreshLocks is the number of Lock calls per frame that follow a GPU write.
	FreshLocks          float64 `json:"fresh_locks,omitempty"`
	FramesPerTransition float64 `json:"frames_per_transition,omitempty"`
	// MinTransfers has the fewest readbacks and uploads that the checking run of a timed case needs, and no bytes.
	MinTransfers *Transfers `json:"min_transfers,omitempty"`

	Arms        []*Arm        `json:"arms"`
	Comparisons []*Comparison `json:"comparisons,omitempty"`
	// SelfComparison is an A/A test, which runs stored by the first version may have.
	SelfComparison *Comparison `json:"control,omitempty"`
	Trials         []*Trial    `json:"trials,omitempty"`
}

// A Key identifies a case in a layer.
type Key struct{ Layer, Family, Case string }

// Key returns the case run's layer, family and case.
func (a *CaseRun) Key() Key { return Key{a.Layer, a.Family, a.Case} }

func (k Key) String() string { return fmt.Sprintf("%s, layer %s", k.Case, k.Layer) }

// An ArmID identifies an arm within a CaseRun.
type ArmID struct {
	Subject string `json:"subject"`
	Name    string `json:"arm"`
}

// Title returns the display name of the arm id: its case, name, layer and baseline label.
func (k Key) Title(id ArmID) string {
	title := fmt.Sprintf("%s, arm %s, layer %s", k.Case, id.Name, k.Layer)
	if id.IsBaseline() {
		title += ", " + id.Subject
	}
	return title
}

// An Arm is one artifact or program under one policy.
type Arm struct {
	ArmID
	Status Status   `json:"status"`
	Reason []string `json:"reason,omitempty"`
	// Result is the SHA-256 of the output of a passing arm's correctness check.
	Result string `json:"result,omitempty"`
	// ExactTransfers is for the checking run of a passing arm. A case with threads has none, since its counts may vary.
	ExactTransfers *Transfers `json:"transfers,omitempty"`
	// Enumeration is set for the exhaustive case.
	Enumeration *Enumeration `json:"enumeration,omitempty"`
	// Fails is true if Status makes the run fail.
	Fails bool `json:"fails,omitempty"`
	// KnownReason is the reason given in known-invalid, if the arm is listed there.
	KnownReason string   `json:"known_invalid,omitempty"`
	FellBack    bool     `json:"fell_back,omitempty"`
	Stubs       []string `json:"stubs_called,omitempty"`
	// NeverDeferred is true for a Pass whose policy deferred no readback, so that no barrier was tested.
	NeverDeferred bool `json:"never_deferred,omitempty"`
	// Capability is the key of the capability that disabled an UNSUPPORTED arm.
	Capability string `json:"capability,omitempty"`
	// MissingStubs lists the imports that an INVALID arm called and that have no stub result.
	MissingStubs []string `json:"stubs_missing,omitempty"`
	// ReproduceCommand is the command that reproduces an INVALID status.
	ReproduceCommand string `json:"again,omitempty"`
	// ImageDirectory is the directory of the arm's images, relative to the run directory.
	ImageDirectory string `json:"pictures,omitempty"`

	// InTimedTrial marks a failure that the checking run did not have.
	InTimedTrial bool `json:"-"`
	// Images maps names to the images that [Writer.End] stores in ImageDirectory.
	Images map[string]image.Image `json:"-"`
}

// Arm returns the arm with the given id, or nil.
func (a *CaseRun) Arm(id ArmID) *Arm {
	if i := slices.IndexFunc(a.Arms, func(arm *Arm) bool { return arm.ArmID == id }); i >= 0 {
		return a.Arms[i]
	}
	return nil
}

// Passed reports whether the arm id exists and has the status Pass.
func (a *CaseRun) Passed(id ArmID) bool {
	arm := a.Arm(id)
	return arm != nil && arm.Status == Pass
}

// A Purpose is the reason for running a trial.
type Purpose string

// Values of Purpose.
const (
	WarmUp  Purpose = "warm-up"
	Horizon Purpose = "horizon"
	Round   Purpose = "round" // the source of benchmark lines, charts and verdicts
)

// A Trial is one interleaved measurement of newly instantiated participants.
type Trial struct {
	Purpose Purpose `json:"purpose"`
	// Round is the number of the round that the trial is a part of, or 0 if the trial is a whole round.
	Round        int            `json:"round,omitempty"`
	Observations []*Observation `json:"observations,omitempty"`
	// FailedArm is the arm that failed. If FailedArm is set, Observations is empty.
	FailedArm *Arm `json:"wrong,omitempty"`
}

// An Observation is one participant's measurement in one trial. Times and counts are per frame.
type Observation struct {
	ArmID
	// Padding and Copy identify changes to the artifact's bytes that do not affect its behaviour.
	Padding int `json:"padding,omitempty"`
	Copy    int `json:"copy,omitempty"`

	Frames      int                `json:"frames"`
	Nanoseconds float64            `json:"ns,omitempty"`
	Blocks      []float64          `json:"blocks_ns,omitempty"`
	Counts      map[string]float64 `json:"counts,omitempty"`
	// Samples maps names to the times of an instrumented pass, in nanoseconds.
	Samples map[string][]float64 `json:"samples_ns,omitempty"`
}

// clearFailedTimes clears Nanoseconds, Blocks and Samples in the observations of arms whose Status is not Pass.
func (a *CaseRun) clearFailedTimes() {
	for _, trial := range a.Trials {
		for _, o := range trial.Observations {
			if arm := a.Arm(o.ArmID); arm != nil && arm.Status != Pass {
				o.Nanoseconds, o.Blocks, o.Samples = 0, nil, nil
			}
		}
	}
}
