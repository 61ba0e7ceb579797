package fuzz

import (
	"maps"
	"slices"
	"strings"

	"github.com/lazysync/lazysync/internal/artifact"
	"github.com/lazysync/lazysync/script"
)

// Traits are the sorted operation classes and conditions that occur in a script. The traits of a shrunk script
// identify the failure.
type Traits []string

func (t Traits) String() string { return strings.Join(t, " + ") }

func (t Traits) includes(other Traits) bool {
	return !slices.ContainsFunc(other, func(trait string) bool { return !slices.Contains(t, trait) })
}

const cpuRead, gpuWrite = "cpu-read", "gpu-write"

// generalTraits occur in most failures, so they do not identify a cause.
var generalTraits = Traits{cpuRead, "cpu-write", gpuWrite}

// A Group is a set of failures with a probable common cause. The failures all stop the program or all cause a
// mismatch, and either share a non-general trait or have none.
type Group struct {
	sharedTraits Traits
	stopped      bool
}

// NewGroup returns the group of one failure.
func NewGroup(failure *Failure) *Group {
	isGeneral := func(trait string) bool { return slices.Contains(generalTraits, trait) }
	return &Group{slices.DeleteFunc(slices.Clone(failure.Traits), isGeneral), failure.Arm.Stopped}
}

// Add reports whether failure belongs to g, and if so intersects g.shared with the failure's traits.
func (g *Group) Add(failure *Failure) bool {
	other := NewGroup(failure)
	sharedTraits := slices.DeleteFunc(slices.Clone(g.sharedTraits), func(trait string) bool { return !slices.Contains(other.sharedTraits, trait) })
	if g.stopped != other.stopped || len(sharedTraits) == 0 && len(g.sharedTraits)+len(other.sharedTraits) > 0 {
		return false
	}
	g.sharedTraits = sharedTraits
	return true
}

func matchKinds(kinds ...script.Kind) func(*script.Step) bool {
	return func(step *script.Step) bool { return slices.Contains(kinds, step.Kind) }
}

// traitPredicates reports which steps have each trait. A specific operation also has the trait of the general
// operation, so a failure with a plain write also covers the same failure with a fill.
var traitPredicates = map[string]func(*script.Step) bool{
	cpuRead: matchKinds(script.Read, script.Copy, script.Convert, script.HostCopy, script.ReadFailing, script.GetPixel, script.BitBlt, script.Text),
	"cpu-write": matchKinds(script.Write, script.Store, script.Copy, script.Fill, script.Convert, script.HostCopy,
		script.SetPixel, script.FillRect, script.BitBlt, script.Text),
	gpuWrite:       func(step *script.Step) bool { return step.OnGPU() },
	"blt":          matchKinds(script.Blt),
	"color-fill":   matchKinds(script.ColorFill),
	"keyed-blt":    matchKinds(script.KeyedBlt),
	"stretch-blt":  matchKinds(script.StretchBlt),
	"lock-flags":   func(step *script.Step) bool { return step.Flags != script.LockPlain },
	"flip":         matchKinds(script.Flip),
	"present":      matchKinds(script.Present),
	"bulk":         matchKinds(script.Copy, script.Fill),
	"convert":      matchKinds(script.Convert),
	"host-copy":    matchKinds(script.HostCopy),
	"read-failing": matchKinds(script.ReadFailing),
	"gdi":          matchKinds(script.GetDC, script.Bitmap),
	"lifetime":     matchKinds(script.AddRef, script.Release, script.SetDesc, script.Free),
	"threads":      matchKinds(script.Spawn, script.Event),
	"history":      matchKinds(script.History, script.Tracking),
	"texture":      func(step *script.Step) bool { return step.Kind == script.Draw && step.Source != "" },
	"aliased-source": func(step *script.Step) bool {
		return step.OnGPU() && step.Source != step.Name && step.Sampled.Overlaps(step.Target)
	},
	"idle":         func(step *script.Step) bool { return step.Kind == script.Present && step.Count > 1 },
	"clipped":      func(step *script.Step) bool { return step.IsClipped },
	"failing":      func(step *script.Step) bool { return step.Failing },
	"contended":    func(step *script.Step) bool { return step.Contended },
	"overlap":      func(step *script.Step) bool { return step.Overlap != script.OverlapNone },
	"refused-call": func(step *script.Step) bool { return step.Refusal != 0 },
	"kept-pointer": func(step *script.Step) bool { return step.KeptPointer || step.KeptWrite },
	"x86-tiers":    func(step *script.Step) bool { return step.Path != script.PathDirect },
}

// omittableKinds lists the optional operations that have no dedicated trait.
var omittableKinds = []script.Kind{
	script.Free, script.AddRef, script.Release, script.SetDesc, script.Lock, script.Draw,
	script.Read, script.Write, script.Copy, script.Fill, script.Store,
	script.GetDC, script.Bitmap, script.GetPixel, script.SetPixel, script.FillRect, script.BitBlt, script.Text, script.Tracking,
}

// ListOmittable returns the names that [Scope.Omitted] may have, sorted.
func ListOmittable() []string {
	names := slices.Collect(maps.Keys(traitPredicates))
	for _, kind := range omittableKinds {
		names = append(names, string(kind))
	}
	return slices.Sorted(slices.Values(names))
}

// findTraits returns the traits of ops, which must be a valid script.
func findTraits(ops []script.Op) Traits {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(listStepTraits(ops)...))))
}

// listStepTraits returns the traits of each step of ops that has any. ops must be a valid script.
func listStepTraits(ops []script.Op) (stepTraits []Traits) {
	recorder := script.Recorder{Accept: func(step script.Step) bool {
		var traits Traits
		for trait, hasTrait := range traitPredicates {
			if hasTrait(&step) {
				traits = append(traits, trait)
			}
		}
		if traits != nil {
			stepTraits = append(stepTraits, traits)
		}
		return true
	}}
	for _, op := range ops {
		_ = recorder.Add(op) // ops is valid
	}
	return stepTraits
}

// Explains reports whether steps has the operations of f's shrunk script in the same order, or more specific ones.
// A failure of steps then probably has the same cause.
func (f *Failure) Explains(steps []script.Step) bool {
	remaining := f.stepTraits
	for i := 0; i < len(steps) && len(remaining) > 0; i++ {
		if !slices.ContainsFunc(remaining[0], func(trait string) bool { return !traitPredicates[trait](&steps[i]) }) {
			remaining = remaining[1:]
		}
	}
	return len(remaining) == 0
}

// A Scope limits the operations of random and shrunk scripts. The zero value allows all of them.
type Scope struct {
	// Artifact, if set, must have the exports and the capabilities for each step.
	Artifact *artifact.Artifact
	// Omitted lists the traits and operation kinds to exclude.
	Omitted []string
}

// newRecorder returns an empty script that accepts only steps in the scope.
func (s Scope) newRecorder() script.Recorder {
	isSupported := func(*script.Step) bool { return true }
	if s.Artifact != nil {
		checker := s.Artifact.Capabilities.NewChecker()
		isSupported = func(step *script.Step) bool { return s.Artifact.FindMissing(step) == nil && checker.Add(step) == "" }
	}
	return script.Recorder{Accept: func(step script.Step) bool {
		isOmitted := func(name string) bool {
			hasTrait := traitPredicates[name]
			return name == string(step.Kind) || hasTrait != nil && hasTrait(&step)
		}
		return !step.RacesLock && !step.HasAnyResult && !slices.ContainsFunc(s.Omitted, isOmitted) && isSupported(&step)
	}}
}

// CountAllowed returns the number of steps before the first that s does not accept.
func (s Scope) CountAllowed(steps []script.Step) int {
	isAccepted := s.newRecorder().Accept
	for i, step := range steps {
		if !isAccepted(step) {
			return i
		}
	}
	return len(steps)
}

// allows reports whether s accepts step as the first step of a script.
func (s Scope) allows(step script.Step) bool { return s.newRecorder().Accept(step) }

// BlocksSearch reports whether avoiding f excludes every GPU write, which leaves no readback to defer.
func (f *Failure) BlocksSearch() bool { return Traits{gpuWrite}.includes(f.Traits) }
