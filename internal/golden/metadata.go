package golden

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/settings"
)

// AllMetadata selects every key.
const AllMetadata = "all"

// ignoredParameters select cases or evaluate them, and do not affect their measurements.
var ignoredParameters = []string{"layers", "cases", "arms", "filter", "known-invalid", "require-correct", "max-negative-delta-pct", "go-test"}

// collectMetadata returns each key's distinct values among a run's sessions.
func collectMetadata(r *evidence.Run) map[string][]string {
	values := map[string][]string{"engine": nil, "renderer": nil}
	add := func(key string, value any) {
		values[key] = append(values[key], fmt.Sprint(value))
		values[key] = slices.Compact(slices.Sorted(slices.Values(values[key])))
	}
	for name, value := range r.Parameters {
		if !slices.Contains(ignoredParameters, name) {
			add(name, value)
		}
	}
	add("harness", r.Harness)
	for _, s := range r.Sessions {
		m := s.Machine
		for key, value := range map[string]any{"lazysync": m.Lazysync, "go": m.Go, "os": m.OS, "arch": m.Arch, "cpu": m.CPU, "cpus": m.CPUs, "environment-note": evidence.StripDirectories(s.Note)} {
			add(key, value)
		}
		for _, l := range s.Layers {
			add("engine", l.Engine)
			add("renderer", l.Renderer)
		}
	}
	return values
}

func (r *Result) compareMetadata(keys []string, revised, golden *evidence.Run) error {
	revisedValues, goldenValues := collectMetadata(revised), collectMetadata(golden)
	validKeys := slices.Sorted(maps.Keys(revisedValues))
	if slices.Contains(keys, AllMetadata) {
		keys = validKeys
	}
	for _, key := range keys {
		key = strings.ReplaceAll(strings.TrimSpace(key), "_", "-")
		if err := settings.ResolveName("metadata key", &key, validKeys); err != nil {
			return fmt.Errorf("%w, of %s", err, strings.Join(validKeys, ", "))
		}
		if !slices.Equal(revisedValues[key], goldenValues[key]) {
			r.addFailure("the metadata %s is %q, where the golden run has %q", key, revisedValues[key], goldenValues[key])
		}
	}
	return nil
}
