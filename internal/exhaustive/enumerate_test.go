package exhaustive

import (
	"slices"
	"strings"
	"testing"

	"github.com/lazysync/lazysync/oracle"
	"github.com/lazysync/lazysync/script"
)

func acceptAll(sequence) bool { return true }

// Only a few operations are undefined on aliased surfaces.
func TestEveryOperationHasAValidScriptInEveryPlacement(t *testing.T) {
	for q := range (Bound{Depth: 1}).listSequences(acceptAll) {
		b, _ := q.build(1)
		b.finish()
		trace, err := (&script.Script{Setup: b.ops}).Unroll()
		if err == nil {
			_, err = oracle.Predict(trace)
		}
		needsOwnMemory := slices.ContainsFunc([]string{"keyed-blt", "stretch-blt", "discard"}, func(name string) bool { return strings.Contains(q.String(), name) })
		needsOnePitch := strings.Contains(q.String(), "bit-blt ") && strings.Contains(q.String(), "two pitches")
		if isUndefined := needsOnePitch || needsOwnMemory && strings.Contains(q.String(), "aliased"); (err != nil) != isUndefined {
			t.Errorf("%v has the error %v; expected an error: %v", q, err, isUndefined)
		}
	}
}

func TestDepth3HasEveryOperationAfterEveryPairThatStartsWithAProducer(t *testing.T) {
	countByPair := map[[2]int]int{}
	for q := range (Bound{Depth: 3}).listSequences(func(q sequence) bool { return q.placement == 0 }) {
		if len(q.symbols) == 3 {
			countByPair[[2]int(q.symbols)]++
		}
	}
	for producer := range 2 * len(listProducers()) {
		for second := range alphabet {
			if count := countByPair[[2]int{producer, second}]; count != len(alphabet) {
				t.Fatalf("%s then %s has %d continuations; expected %d", alphabet[producer].name, alphabet[second].name, count, len(alphabet))
			}
		}
	}
	if pairCount := len(alphabet) * len(alphabet); len(countByPair) > pairCount*2/3 {
		t.Errorf("%d of %d pairs are extended; expected those with the same state to be merged", len(countByPair), pairCount)
	}
}

func TestPartsHaveEverySequenceOnce(t *testing.T) {
	listNames := func(bound Bound) (names []string) {
		for q := range bound.listSequences(acceptAll) {
			names = append(names, q.String())
		}
		return slices.Sorted(slices.Values(names))
	}
	var parts []string
	for index := range 3 {
		parts = append(parts, listNames(Bound{Depth: 2, IsQuick: true, PartIndex: index, PartCount: 3})...)
	}
	if slices.Sort(parts); !slices.Equal(parts, listNames(Bound{Depth: 2, IsQuick: true})) || len(slices.Compact(slices.Clone(parts))) != len(parts) {
		t.Errorf("the parts have %d sequences; expected each sequence of the whole exactly once", len(parts))
	}
}

// The browser's quick check is the first of four parts.
func TestTheFirstOfFourPartsHasEveryOperation(t *testing.T) {
	isPresent := map[int]bool{}
	for q := range (Bound{Depth: 1, IsQuick: true, PartCount: 4}).listSequences(acceptAll) {
		isPresent[q.symbols[0]] = true
	}
	if len(isPresent) != len(alphabet)-1 {
		t.Errorf("the part has %d operations; expected %d", len(isPresent), len(alphabet)-1)
	}
}
