package lazysync_test

import (
	"testing"

	"github.com/lazysync/lazysync"
	"github.com/lazysync/lazysync/cases"
)

func TestMain(m *testing.M) { lazysync.Main(m) }

func TestUntouchedLocksCorrectness(t *testing.T) { lazysync.Correctness(t, cases.UntouchedLocks) }
func BenchmarkUntouchedLocks(b *testing.B)       { lazysync.Benchmark(b, cases.UntouchedLocks) }

func TestThreadExclusionCorrectness(t *testing.T) { lazysync.Correctness(t, cases.ThreadExclusion) }
func BenchmarkThreadExclusion(b *testing.B)       { lazysync.Benchmark(b, cases.ThreadExclusion) }

func TestSharedOwnershipCorrectness(t *testing.T) { lazysync.Correctness(t, cases.SharedOwnership) }
func BenchmarkSharedOwnership(b *testing.B)       { lazysync.Benchmark(b, cases.SharedOwnership) }

func TestGDICorrectness(t *testing.T) { lazysync.Correctness(t, cases.GDI) }
func BenchmarkGDI(b *testing.B)       { lazysync.Benchmark(b, cases.GDI) }

func TestWideAccessCorrectness(t *testing.T) { lazysync.Correctness(t, cases.WideAccess) }
func BenchmarkWideAccess(b *testing.B)       { lazysync.Benchmark(b, cases.WideAccess) }

func TestLifetimeCorrectness(t *testing.T) { lazysync.Correctness(t, cases.Lifetime) }
func BenchmarkLifetime(b *testing.B)       { lazysync.Benchmark(b, cases.Lifetime) }

func TestThreadHistoryCorrectness(t *testing.T) { lazysync.Correctness(t, cases.ThreadHistory) }
func BenchmarkThreadHistory(b *testing.B)       { lazysync.Benchmark(b, cases.ThreadHistory) }

func TestHazardsCorrectness(t *testing.T) { lazysync.Correctness(t, cases.Hazards) }
func BenchmarkHazards(b *testing.B)       { lazysync.Benchmark(b, cases.Hazards) }

func TestConformanceCorrectness(t *testing.T) { lazysync.Correctness(t, cases.Conformance) }
func BenchmarkConformance(b *testing.B)       { lazysync.Benchmark(b, cases.Conformance) }

func TestExhaustiveCorrectness(t *testing.T) { lazysync.Correctness(t, lazysync.Exhaustive) }
func BenchmarkExhaustive(b *testing.B)       { lazysync.Benchmark(b, lazysync.Exhaustive) }

func TestCommandsCorrectness(t *testing.T) { lazysync.Correctness(t, lazysync.Commands) }
func BenchmarkCommands(b *testing.B)       { lazysync.Benchmark(b, lazysync.Commands) }

func TestRegressionScripts(t *testing.T) { lazysync.Replay(t, "testdata/scripts/*.lzs") }
func FuzzScripts(f *testing.F)           { lazysync.Fuzz(f) }
