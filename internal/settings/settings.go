// Package settings defines each setting once. Each is a go test flag, an environment variable
// and a flag of the command.
package settings

import (
	"regexp"
	"time"
)

// Settings are the user's choices. [Settings.listDefinitions] describes each.
type Settings struct {
	Wasm, BaselineOut, KnownInvalid  string
	Catalog, Bin, BaselineBin        string
	Baselines                        []Baseline
	Layers, Cases, Arms, StubImports []string
	Filter                           *regexp.Regexp

	Width, Height, Frames, Warmup, Rounds, Schedules int
	Seed                                             uint64
	Protocol, Readback                               string
	Budget, Timeout                                  time.Duration

	RequireCorrect, AllowMoreTransfers bool
	MaxNegativeDeltaPct                *float64

	Out, EnvironmentNote string
	Shard                Shard

	Browser         string
	Headful         bool
	AllowSoftwareGL *bool

	// baselineTexts has the values of baseline that are not yet split, which requires their directory.
	baselineTexts []string
	// appended has the lists to which the current source has added. A source's first value replaces a list.
	appended map[*[]string]bool
}

// New returns the default settings.
func New() *Settings {
	return &Settings{
		Width: 640, Height: 480, Schedules: 2, Seed: 1, Protocol: "quick", Readback: "auto", Timeout: 10 * time.Second,
		RequireCorrect: true, Shard: Shard{1, 1}, appended: map[*[]string]bool{},
	}
}

// IsFullProtocol reports whether Protocol is the publishable one.
func (s *Settings) IsFullProtocol() bool { return s.Protocol == "full" }

// AllowsSoftwareGL returns AllowSoftwareGL, or the protocol's default for it.
func (s *Settings) AllowsSoftwareGL() bool {
	if s.AllowSoftwareGL == nil {
		return !s.IsFullProtocol()
	}
	return *s.AllowSoftwareGL
}
