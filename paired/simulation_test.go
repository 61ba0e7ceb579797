package paired_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/lazysync/lazysync/paired"
)

// A noiseSource returns the slowdown factor of the next slot.
type noiseSource func() float64

var noiseSources = map[string]func(*rand.Rand) noiseSource{
	"drift": func(r *rand.Rand) noiseSource {
		slot := r.Float64() * 1000
		return func() float64 {
			slot++
			return math.Exp(slot/2000 + 0.3*math.Sin(slot/40) + 0.01*r.NormFloat64())
		}
	},
	"spikes": func(r *rand.Rand) noiseSource {
		return func() float64 { return math.Exp(0.01*r.NormFloat64()) * []float64{1, 6}[r.IntN(40)/39] }
	},
	"heavy tails": func(r *rand.Rand) noiseSource {
		return func() float64 { return 1 + min(0.01*math.Abs(r.NormFloat64()/r.NormFloat64()), 20) }
	},
	"correlated": func(r *rand.Rand) noiseSource {
		level := 0.0
		return func() float64 {
			level = 0.95*level + 0.02*r.NormFloat64()
			return math.Exp(level)
		}
	},
}

const simulatedBlockCount, simulatedStrata, simulatedPlacements = 10, 4, 16

// A simulation models a comparison in which each compiled copy has a bias of 0.5%, and the alignments have
// biases of up to 10% whose geometric mean is the same on both sides.
type simulation struct {
	random   *rand.Rand
	getNoise noiseSource
	biases   [2][simulatedPlacements]float64
	// getCandidateCost returns the candidate's true time in a block. The base's is 1.
	getCandidateCost func(block int) float64
	trials           []paired.Trial
}

func newSimulation(r *rand.Rand, noiseName string, getCandidateCost func(block int) float64) *simulation {
	s := &simulation{random: r, getNoise: noiseSources[noiseName](r), getCandidateCost: getCandidateCost}
	for side := range s.biases {
		for placement := range simulatedPlacements {
			s.biases[side][placement] = math.Exp(0.005*r.NormFloat64() + 0.03*float64((placement+side)%simulatedStrata))
		}
	}
	return s
}

// runRound adds a trial of each stratum, and returns all the trials.
func (s *simulation) runRound() []paired.Trial {
	for range simulatedStrata {
		var times [2][simulatedBlockCount]float64
		for slot, side := range paired.Order(s.random, 2, simulatedBlockCount) {
			cost := [2]float64{1, s.getCandidateCost(slot / 4)}[side]
			times[side][slot/4] += cost * s.biases[side][len(s.trials)%simulatedPlacements] * s.getNoise()
		}
		s.trials = append(s.trials, paired.Trial{Base: times[0][:], Candidate: times[1][:]})
	}
	return s.trials
}

func TestCoverageHoldsUnderOptionalStoppingWithBiasedCopies(t *testing.T) {
	const runCount, alpha, effectPct = 200, 0.05, 3.0
	for name := range noiseSources {
		t.Run(name, func(t *testing.T) {
			r, counts := rand.New(rand.NewPCG(1, 1)), map[string]int{}
			for range runCount {
				s, events := newSimulation(r, name, func(int) float64 { return 1 + effectPct/100 }), map[string]bool{}
				for round := 1; round <= 64; round++ {
					trials := s.runRound()
					if round > 8 && round%8 != 0 {
						continue
					}
					v := paired.Rule{Alpha: alpha, Strata: simulatedStrata, Placements: simulatedPlacements}.Evaluate(trials)
					events["missed"] = events["missed"] || v.LowPct > effectPct || v.HighPct < effectPct
					events["detected"] = events["detected"] || v.Kind == paired.Slower
				}
				naive := paired.Rule{Alpha: alpha, Strata: simulatedStrata}.Evaluate(s.trials)
				events["missed when counting trials"] = naive.LowPct > effectPct || naive.HighPct < effectPct
				for event, occurred := range events {
					if occurred {
						counts[event]++
					}
				}
			}
			t.Logf("of %d runs: %v", runCount, counts)
			if counts["missed"] > alpha*runCount || counts["detected"] < 0.95*runCount || counts["missed when counting trials"] <= counts["missed"] {
				t.Errorf("the counts of %d runs are %v; expected at most 5%% missed, more when counting trials, and 95%% detected", runCount, counts)
			}
		})
	}
}

func TestStallsFailAGateAndNoiseDoesNot(t *testing.T) {
	const runCount = 40
	limitPct, r := 5.0, rand.New(rand.NewPCG(4, 4))
	newRandomStall := func(period int, extra float64) func(int) float64 {
		return func(int) float64 { return 1 + extra*float64(r.IntN(period)/(period-1)) }
	}
	for _, c := range []struct {
		name             string
		getCost          func(block int) float64
		expected, banned paired.Gate
	}{
		{"no change", func(int) float64 { return 1 }, paired.Passed, paired.Failed},
		{"+10% in one block", func(block int) float64 { return []float64{1, 2}[block/9] }, paired.Failed, paired.Passed},
		{"+20% in random slots", newRandomStall(20, 4), paired.Failed, paired.Passed},
		{"9x in an eighth of the slots", newRandomStall(8, 8), paired.Failed, paired.Passed},
	} {
		for _, noiseName := range []string{"drift", "correlated", "heavy tails"} {
			gates := map[paired.Gate]int{}
			for range runCount {
				s := newSimulation(r, noiseName, c.getCost)
				series := paired.Series{Rule: paired.Rule{MaxSlowdownPct: &limitPct, Strata: simulatedStrata, Placements: simulatedPlacements}}
				for series.Trials = s.runRound(); !series.IsFinal() && len(series.Trials) < 200; {
					series.Trials = s.runRound()
				}
				gates[series.GetVerdict().Gate]++
			}
			if gates[c.banned] > 0 || gates[c.expected] < 0.9*runCount {
				t.Errorf("%s with %s: the gates are %v; expected 90%% %s and none %s", c.name, noiseName, gates, c.expected, c.banned)
			}
		}
	}
}

func TestCheckHorizonKeepsOnlyWhatEveryReplicaHas(t *testing.T) {
	const blockCount, shortBlockCount = 200, 10
	r := rand.New(rand.NewPCG(5, 5))
	for name, c := range map[string]struct {
		getCost  func(replica, block int) float64
		expected paired.HorizonCheck
	}{
		"the machine's stall": {func(replica, block int) float64 { return map[bool]float64{true: 50, false: 1}[block == 20+replica] }, paired.HorizonCheck{}},
		"a uniform slowdown":  {func(int, int) float64 { return 1.3 }, paired.HorizonCheck{}},
		"one stall": {
			func(_, block int) float64 { return map[bool]float64{true: 21, false: 1}[block == 99] }, paired.HorizonCheck{Total: math.Log(1.1), Stalls: math.Log(1.1)},
		},
		"a late slowdown": {
			func(_, block int) float64 { return 1 + float64(block/160) }, paired.HorizonCheck{Total: math.Log(1.2), Stalls: math.Log(1.2), End: math.Log(2)},
		},
		"an early slowdown": {func(_, block int) float64 { return min(2, 1+float64(block/40)) }, paired.HorizonCheck{Total: math.Log(1.8), Stalls: math.Log(0.9)}},
	} {
		replicas := make([]paired.Trial, 3)
		for i := range replicas {
			for block := range blockCount {
				replicas[i].Base = append(replicas[i].Base, math.Exp(0.003*r.NormFloat64()))
				replicas[i].Candidate = append(replicas[i].Candidate, c.getCost(i, block)*math.Exp(0.003*r.NormFloat64()))
			}
		}
		actual := paired.CheckHorizon(replicas, shortBlockCount)
		if max(math.Abs(actual.Total-c.expected.Total), math.Abs(actual.Stalls-c.expected.Stalls), math.Abs(actual.End-c.expected.End)) > 0.01 {
			t.Errorf("%s: CheckHorizon returned %+v; expected %+v", name, actual, c.expected)
		}
	}
}
