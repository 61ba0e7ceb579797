package settings

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
)

// The layers.
const (
	Wat     = "wat"
	Browser = "browser"
	Command = "command"
)

// Cases need some room for their HUD and tiles.
const minSide, maxSide, maxFrames = 64, 4096, 1_000_000_000

// Validate checks the values that do not depend on the cases, and corrects the letter case of names.
func (s *Settings) Validate() error {
	s.Resolve("")
	if s.Budget == 0 && s.Catalog != "" { // a run of a program is far longer than a slot
		s.Budget = 15 * time.Second
	}
	s.Budget = cmp.Or(s.Budget, 5*time.Second)
	errs := []error{
		ResolveName("protocol", &s.Protocol, []string{"quick", "full"}),
		ResolveName("readback", &s.Readback, []string{"auto", "rgba"}),
		s.checkBaselines(),
		checkRange("width", s.Width, minSide, maxSide),
		checkRange("height", s.Height, minSide, maxSide),
		checkRange("frames", s.Frames, 0, maxFrames),
		checkRange("warmup", s.Warmup, 0, maxFrames),
		checkRange("rounds", s.Rounds, 0, 1_000_000),
		checkRange("schedules", s.Schedules, 0, 1_000_000),
		checkRange("budget", s.Budget, time.Millisecond, 24*time.Hour),
		checkRange("timeout", s.Timeout, 100*time.Millisecond, 24*time.Hour),
	}
	for i := range s.Layers {
		errs = append(errs, ResolveName("layer", &s.Layers[i], []string{Wat, Browser, Command}))
	}
	if len(s.Baselines) == 0 && s.BaselineBin == "" && (s.MaxNegativeDeltaPct != nil || s.BaselineOut != "") {
		errs = append(errs, errors.New("max-negative-delta-pct and baseline-out need a baseline"))
	}
	return errors.Join(append(errs, s.checkCatalog())...)
}

func (s *Settings) checkCatalog() error {
	switch {
	case s.Catalog == "" && (s.Bin != "" || s.BaselineBin != "" || slices.Contains(s.Layers, Command)):
		return errors.New("bin, baseline-bin and the command layer need a catalog")
	case s.Catalog != "" && (s.Wasm != "" || len(s.Baselines) > 0 || slices.Contains(s.Layers, Wat) || slices.Contains(s.Layers, Browser)):
		return errors.New("catalog runs only in the command layer, with bin and baseline-bin: wasm, baseline and other layers cannot be combined with it")
	}
	return nil
}

func checkRange[T cmp.Ordered](name string, value, minValue, maxValue T) error {
	if value < minValue || value > maxValue {
		return fmt.Errorf("%s is %v; expected a value from %v to %v", name, value, minValue, maxValue)
	}
	return nil
}

func findNearest(name string, known []string) string {
	distance := func(candidate string) int {
		return levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
	}
	return slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
}

// ResolveName replaces *name with the element of known that equals it in any letter case. Otherwise
// it returns an error that has kind and the nearest element.
func ResolveName(kind string, name *string, known []string) error {
	nearest := findNearest(*name, known)
	if !strings.EqualFold(*name, nearest) {
		return fmt.Errorf("unknown %s %q; the nearest is %q", kind, *name, nearest)
	}
	*name = nearest
	return nil
}
