package paired_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/lazysync/lazysync/paired"
)

func makeRanks(n int) (values []float64) {
	for i := range n {
		values = append(values, float64(n-i))
	}
	return values
}

func TestExactIntervalRanks(t *testing.T) {
	for n, rank := range map[int]float64{10: 2, 20: 6, 30: 10, 50: 18, 100: 40} {
		if actual := paired.Exact(makeRanks(n), 0.05); actual.Low != rank || actual.High != float64(n+1)-rank {
			t.Errorf("n=%d: %v; expected rank %v from each end", n, actual, rank)
		}
	}
	if five, six := paired.Exact(makeRanks(5), 0.05), paired.Exact(makeRanks(6), 0.05); !math.IsInf(five.High, 1) || six != (paired.Interval{Low: 1, High: 6}) {
		t.Errorf("Exact returned %v for 5 values and %v for 6; expected an infinite interval and {1 6}", five, six)
	}
}

func TestSwappingArgumentsInvertsVerdict(t *testing.T) {
	inverse := map[paired.Kind]paired.Kind{paired.Faster: paired.Slower, paired.Slower: paired.Faster, paired.Within: paired.Within, paired.Inconclusive: paired.Inconclusive}
	seen := map[paired.Kind]bool{}
	r := rand.New(rand.NewPCG(2, 2))
	for range 500 {
		var forward, backward []float64
		effect, noise := 0.02*r.NormFloat64(), 0.05*r.Float64()
		for range 1 + r.IntN(60) {
			a, b := []float64{1, 2, 3}, []float64{1, 2, 3}
			for i := range b {
				b[i] *= math.Exp(effect + noise*r.NormFloat64())
			}
			forward, backward = append(forward, paired.LogRatio(a, b)), append(backward, paired.LogRatio(b, a))
		}
		rule := paired.Rule{Claims: 5, MarginPct: 0.3}
		v, w := rule.Judge(forward), rule.Judge(backward)
		seen[v.Kind] = true
		if w.Kind != inverse[v.Kind] || v.Final != w.Final || math.Abs((100+v.Pct)*(100+w.Pct)-1e4) > 1e-6 || math.Abs(v.BoundPct()-w.BoundPct()) > 1e-9 {
			t.Fatalf("the verdict is %v, and %v with swapped arguments; expected inverse verdicts", v, w)
		}
	}
	if len(seen) != len(inverse) {
		t.Errorf("the observed kinds are %v; expected all 4", seen)
	}
}

func makeTrials(pct, spreadPct float64, n int) (trials []float64) {
	for i := range n {
		trials = append(trials, math.Log1p((pct+spreadPct*(2*float64(i)/float64(n)-1))/100))
	}
	return trials
}

func TestRule(t *testing.T) {
	five := 5.0
	for name, c := range map[string]struct {
		rule   paired.Rule
		trials []float64
		kind   paired.Kind
		gate   paired.Gate
		final  bool
	}{
		"gate with no trials":                     {paired.Rule{MaxSlowdownPct: &five}, nil, paired.Inconclusive, paired.Undecided, false},
		"gate with too few trials":                {paired.Rule{MaxSlowdownPct: &five}, makeTrials(0, 0, 4), paired.Inconclusive, paired.Undecided, false},
		"slowdown below the limit":                {paired.Rule{MaxSlowdownPct: &five}, makeTrials(2, 1, 20), paired.Slower, paired.Passed, true},
		"interval contains the limit":             {paired.Rule{MaxSlowdownPct: &five}, makeTrials(5, 2, 20), paired.Slower, paired.Undecided, false},
		"slowdown above the limit":                {paired.Rule{MaxSlowdownPct: &five}, makeTrials(8, 1, 20), paired.Slower, paired.Failed, true},
		"wide interval around zero":               {paired.Rule{}, makeTrials(0, 20, 20), paired.Inconclusive, paired.NoGate, false},
		"narrow interval around zero":             {paired.Rule{}, makeTrials(0, 0.1, 20), paired.Within, paired.NoGate, true},
		"effect below the margin":                 {paired.Rule{MarginPct: 1.5}, makeTrials(1, 0.1, 20), paired.Within, paired.NoGate, true},
		"300 tests of a small effect":             {paired.Rule{Claims: 300}, makeTrials(4, 5, 15), paired.Inconclusive, paired.NoGate, false},
		"1 test of the same effect":               {paired.Rule{}, makeTrials(4, 5, 15), paired.Slower, paired.NoGate, true},
		"300 tests of a 5.5x speed-up":            {paired.Rule{Claims: 300}, makeTrials(-82, 1, 8), paired.Faster, paired.NoGate, true},
		"passed before a speed-up is significant": {paired.Rule{Claims: 300, MaxSlowdownPct: &five}, makeTrials(-4, 5, 15), paired.Inconclusive, paired.Passed, false},
		"excess that reaches the limit":           {paired.Rule{MaxSlowdownPct: &five, ExcessPct: 5}, makeTrials(0, 1, 20), paired.Inconclusive, paired.Undecided, false},
		"fewer trials than passing needs":         {paired.Rule{MaxSlowdownPct: &five, MinPassingTrials: 21}, makeTrials(0, 1, 20), paired.Within, paired.Undecided, false},
		"placements that differ":                  {paired.Rule{Placements: 8}, slices.Repeat(makeTrials(0, 9, 8), 2), paired.Inconclusive, paired.NoGate, true},
	} {
		if v := c.rule.Judge(c.trials); v.Kind != c.kind || v.Gate != c.gate || v.Final != c.final {
			t.Errorf("%s: got %v, gate %q, final %v; expected %s, gate %q, final %v", name, v, v.Gate, v.Final, c.kind, c.gate, c.final)
		}
	}
}

func TestOrderIsPalindromicBlocks(t *testing.T) {
	firstParticipants := map[int]bool{}
	for block := range slices.Chunk(paired.Order(rand.New(rand.NewPCG(3, 3)), 3, 50), 6) {
		firstParticipants[block[0]] = true
		if block[0] != block[5] || block[1] != block[4] || block[2] != block[3] || !slices.Equal(slices.Sorted(slices.Values(block[:3])), []int{0, 1, 2}) {
			t.Fatalf("block is %v; expected a permutation followed by its reverse", block)
		}
	}
	if len(firstParticipants) != 3 {
		t.Errorf("the first participants are %v; expected all 3", firstParticipants)
	}
}

func TestLateCheckFailureIsInvalid(t *testing.T) {
	checkCount := 0
	correct := paired.Func{Name: "correct", Run: func() {}}
	failing := paired.Func{Name: "late", Run: func() {}, Check: func() error {
		if checkCount++; checkCount > 5 {
			return errors.New("stale")
		}
		return nil
	}}
	results, err := paired.Compare(paired.Options{Budget: time.Hour}, correct, failing)
	if err != nil || results[0].Invalid == nil || results[0].Trials != 0 {
		t.Errorf("Compare returned %v, %v; expected an INVALID result with 0 trials", results, err)
	}
	if _, err := paired.Compare(paired.Options{}, failing, correct); err == nil {
		t.Error("Compare returned nil for a base whose Check fails; expected an error")
	}
}
