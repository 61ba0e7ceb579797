package lazysync

import (
	"math"
	"path/filepath"
	"sync"
	"testing"

	"github.com/lazysync/lazysync/internal/fuzz"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/runner"
)

// Replay checks each script whose file matches a glob, in each layer and arm, such as those that
// lazysync fuzz saves. Its subtests are named as those of [Correctness] are. Matching no file is an error.
func Replay(t *testing.T, pattern string) {
	s := getUnfilteredSession(t)
	files, err := filepath.Glob(pattern)
	if s.failOnError(t, err); len(files) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	workloads, err := plan.LoadScripts(files...)
	s.failOnError(t, err)
	s.failOnError(t, s.startOnce())
	for _, layer := range s.setup.Layers {
		t.Run("layer="+layer.Name(), func(t *testing.T) {
			for _, w := range workloads {
				s.checkWorkload(t, layer, w)
			}
		})
	}
}

// Fuzz is a fuzz target that runs random scripts on the artifact, in the first layer. Each input
// seeds a batch of scripts. Without -fuzz it runs a few fixed seeds, as a quick test.
// Each distinct failure is reported once, unless known-invalid has it.
func Fuzz(f *testing.F) {
	s := getUnfilteredSession(f)
	for seed := range uint64(4) {
		f.Add(seed)
	}
	const batchSize = 64
	layer := s.setup.WasmLayers[0]
	getFuzzer := sync.OnceValues(func() (*fuzz.Fuzzer, error) { return fuzz.New(layer.Checker, s.plan, layer.Subjects[0]) })
	f.Fuzz(func(t *testing.T, seed uint64) {
		fuzzer, err := getFuzzer()
		s.failOnError(t, err)
		_, err = fuzzer.Explore(math.MaxInt64, seed*batchSize, batchSize, func(failure *fuzz.Failure) error {
			if failure.Arm.KnownReason == "" {
				t.Errorf("\n%s\n%s", runner.DescribeUnrecordedArm(failure.Arm, "save the script below, and give it to lazysync replay or lazysync.Replay"), failure.FormatScript())
			}
			return nil
		})
		s.failOnError(t, err)
	})
}

// getUnfilteredSession skips a test that is not one of the cases, if the settings select among those.
func getUnfilteredSession(tb testing.TB) *session {
	s := getSession(tb)
	if p := s.plan; p.Cases != nil || p.Filter != nil || p.Catalog != "" || p.Shard.Index > 1 {
		tb.Skip("cases, filter or catalog is set, or this is not the first shard")
	}
	return s
}
