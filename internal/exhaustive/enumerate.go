// Package exhaustive checks every sequence of operations up to a depth, on small surfaces in each relative placement.
package exhaustive

import (
	"fmt"
	"iter"
	"slices"
)

// MaxDepth is the greatest depth for which each position has its own pixels.
const MaxDepth = 4

// A Bound selects the sequences to check.
type Bound struct {
	// Depth is the maximum number of operations in a sequence.
	Depth int
	// IsQuick extends only one of the sequences that reach each model state, and omits the longest idle operation.
	// Otherwise sequences are merged only if they also have the same writes and the same last operation.
	IsQuick bool
	// Only every PartCount-th sequence is checked, starting with the one at PartIndex. A PartCount of 0 means 1.
	PartIndex, PartCount int
}

// A sequence is the indexes of some symbols of the alphabet, in a placement.
type sequence struct {
	placement int
	symbols   []int
}

// A prefixKey is equal for sequences of which only one is extended.
type prefixKey struct {
	modelState
	modes   [2]accessMode
	symbols [MaxDepth]int // 1 plus the index of each that is not merged, in order
}

// build returns the builder after the last operation of q.
func (q sequence) build(depth int) (*builder, prefixKey) {
	b, key, keptCount := newBuilder(placements[q.placement], depth), prefixKey{}, 0
	for _, index := range q.symbols {
		writeCount := b.writeCount
		alphabet[index].apply(b, alphabet[index].surface)
		if b.position++; b.writeCount > writeCount || b.position == len(q.symbols) {
			key.symbols[keptCount] = 1 + index
			keptCount++
		}
	}
	key.modelState, key.modes = b.modelState, b.modes
	return b, key
}

// contains reports whether q has the symbols of other, in order.
func (q sequence) contains(other []int) bool {
	for _, index := range q.symbols {
		if len(other) > 0 && other[0] == index {
			other = other[1:]
		}
	}
	return len(other) == 0
}

func (q sequence) String() string {
	var names []string
	for _, index := range q.symbols {
		names = append(names, alphabet[index].name)
	}
	return fmt.Sprintf("%q, %s", names, placements[q.placement].name)
}

// listSequences returns the sequences of bound, shortest first. It extends only those for which isUsable is true.
func (bound Bound) listSequences(isUsable func(sequence) bool) iter.Seq[sequence] {
	symbolCount := len(alphabet)
	if bound.IsQuick {
		symbolCount--
	}
	return func(yield func(sequence) bool) {
		var prefixes []sequence
		seenKeys := make([]map[prefixKey]bool, len(placements))
		isNew := func(q sequence) bool {
			_, key := q.build(bound.Depth)
			if bound.IsQuick {
				key = prefixKey{modelState: key.modelState}
			}
			if seenKeys[q.placement][key] || !isUsable(q) {
				return false
			}
			seenKeys[q.placement][key] = true
			return true
		}
		for placement := range placements {
			if seenKeys[placement] = map[prefixKey]bool{}; isNew(sequence{placement: placement}) {
				prefixes = append(prefixes, sequence{placement: placement})
			}
		}
		for length, count := 1, 0; length <= bound.Depth; length++ {
			var extended []sequence
			for _, prefix := range prefixes {
				for index := range symbolCount {
					q := sequence{prefix.placement, append(slices.Clip(prefix.symbols), index)}
					if length < bound.Depth && isNew(q) {
						extended = append(extended, q)
					}
					if count++; (count-1)%max(bound.PartCount, 1) == bound.PartIndex && !yield(q) {
						return
					}
				}
			}
			prefixes = extended
		}
	}
}
