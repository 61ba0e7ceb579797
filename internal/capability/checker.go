package capability

import "github.com/lazysync/lazysync/script"

// A Checker tracks the steps of one script, and detects steps that a Set does not allow.
type Checker struct {
	set         *Set
	surfaces    map[string]surfaceHistory
	targetCount int
}

type surfaceHistory struct {
	isTarget bool
	// usesLifetime is true after an AddRef, Release or SetDesc, which a member of a flip chain cannot have.
	usesLifetime bool
	flipPeer     string
}

// NewChecker returns a checker at the start of a script.
func (s *Set) NewChecker() *Checker { return &Checker{set: s, surfaces: map[string]surfaceHistory{}} }

// FindMissing returns the key of the first capability that steps need and s lacks, or "".
func (s *Set) FindMissing(steps []script.Step) string {
	checker := s.NewChecker()
	for i := range steps {
		if key := checker.Add(&steps[i]); key != "" {
			return key
		}
	}
	return ""
}

// Add records step and returns "". If step requires an unsupported capability, Add returns its key and leaves c unchanged.
func (c *Checker) Add(step *script.Step) string {
	history := c.surfaces[step.Name]
	isLifetime := step.Kind == script.AddRef || step.Kind == script.Release || step.Kind == script.SetDesc
	switch set := c.set; {
	case step.Refusal != 0 && !set.APIErrors:
		return "api_errors"
	case step.KeptPointer && !set.KeptPointers:
		return "kept_pointers"
	case step.Overlap > overlaps[set.Overlap]:
		return "overlap"
	case step.IsClipped && !set.Clipping:
		return "clipping"
	case step.Resized && !set.Resize:
		return "resize"
	case max(step.Target.Width, step.Target.Height) > set.MaxSide:
		return "max_side"
	case step.OnGPU() && !history.isTarget && c.targetCount >= set.MaxTargets:
		return "max_targets"
	case step.Kind == script.Flip && step.Target.Pitch != step.Sampled.Pitch && !set.FlipAcrossPitches:
		return "flip_across_pitches"
	case !set.FlipAnyPair && (isLifetime && history.flipPeer != "" ||
		step.Kind == script.Flip && (!c.canChain(step.Name, step.Source) || !c.canChain(step.Source, step.Name))):
		return "flip_any_pair"
	}
	c.recordStep(step, history, isLifetime)
	return ""
}

func (c *Checker) canChain(name, peer string) bool {
	history := c.surfaces[name]
	return !history.usesLifetime && (history.flipPeer == "" || history.flipPeer == peer)
}

func (c *Checker) recordStep(step *script.Step, history surfaceHistory, isLifetime bool) {
	switch {
	case step.Kind == script.Release && step.Result == 0:
		if history.isTarget {
			c.targetCount--
		}
		history = surfaceHistory{}
	case isLifetime:
		history.usesLifetime = true
	case step.OnGPU() && !history.isTarget:
		history.isTarget = true
		c.targetCount++
	case step.Kind == script.Flip:
		back := c.surfaces[step.Source]
		if history.flipPeer, back.flipPeer = step.Source, step.Name; step.Refusal == 0 {
			history.isTarget, back.isTarget = back.isTarget, history.isTarget // the GPU target is associated with the memory
		}
		c.surfaces[step.Source] = back
	default:
		return
	}
	c.surfaces[step.Name] = history
}
