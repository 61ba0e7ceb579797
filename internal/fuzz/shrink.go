package fuzz

import (
	"slices"

	"github.com/lazysync/lazysync/script"
)

// Shrink returns a shorter and simpler script for which reproducesFailure returns true. reproducesFailure is called
// only with valid scripts in scope.
func Shrink(ops []script.Op, scope Scope, reproducesFailure func([]script.Op) bool) []script.Op {
	tryCandidate := func(editedOps []script.Op) {
		if candidate := repairScript(editedOps, scope); candidate != nil && measureComplexity(candidate) < measureComplexity(ops) && reproducesFailure(candidate) {
			ops = candidate
		}
	}
	for previousComplexity := -1; measureComplexity(ops) != previousComplexity; {
		previousComplexity = measureComplexity(ops)
		for _, simplify := range simplifications {
			editedOps := slices.Clone(ops)
			for i := range editedOps {
				simplify(&editedOps[i])
			}
			tryCandidate(editedOps)
		}
		for size := max(len(ops)/2, 2); size > 0; size /= 2 {
			for end := len(ops); end >= size; end = min(end-max(size/2, 1), len(ops)) {
				tryCandidate(slices.Delete(slices.Clone(ops), end-size, end))
			}
		}
		for i := 0; i < len(ops); i++ {
			for _, simplify := range simplifications {
				if editedOps := slices.Clone(ops); i < len(editedOps) {
					simplify(&editedOps[i])
					tryCandidate(editedOps)
				}
			}
		}
	}
	return ops
}

var simplifications = []func(*script.Op){
	func(op *script.Op) { op.Thread = 0 },
	func(op *script.Op) { op.Path = script.PathDirect },
	func(op *script.Op) { op.Contended = false },
	func(op *script.Op) { op.Failing = false },
	func(op *script.Op) { op.Flags = script.LockPlain },
	func(op *script.Op) {
		if op.Kind == script.Present {
			op.Count = 0
		} else if op.Kind != script.Alloc {
			op.Count = min(op.Count, 1)
		}
	},
	func(op *script.Op) {
		if op.Kind == script.Draw {
			op.Source = ""
		}
	},
	// These three turn a specific operation into a general one, so that one cause tends to give one set of traits.
	func(op *script.Op) {
		if op.OnGPU() && op.Kind != script.Draw {
			*op = script.Op{Kind: script.Draw, Thread: op.Thread, Name: op.Name, Rect: op.Rect}
		}
	},
	func(op *script.Op) {
		if isTransfer(op.Kind) {
			*op = script.Op{Kind: script.Read, Thread: op.Thread, From: toScalar(op.From), Count: op.Count, Path: op.Path}
		}
	},
	func(op *script.Op) {
		if isTransfer(op.Kind) || op.Kind == script.Fill || op.Kind == script.Store {
			*op = script.Op{Kind: script.Write, Thread: op.Thread, To: toScalar(op.To), Count: op.Count, Value: op.Value, Path: op.Path}
		}
	},
}

func isTransfer(kind script.Kind) bool {
	return kind == script.Copy || kind == script.HostCopy || kind == script.Convert
}

// toScalar returns the operand of a Read or Write that touches the start of each element of o.
func toScalar(o script.Operand) script.Operand {
	if o.Size == 0 {
		return o.Packed(1)
	}
	return o.Every(min(o.Size, 4), max(o.Stride, o.Size))
}

// measureComplexity decreases with every deletion and simplification, which guarantees that shrinking terminates.
func measureComplexity(ops []script.Op) (n int) {
	for _, op := range ops {
		n += 10
		for _, simplify := range simplifications {
			simplerOp := op
			simplify(&simplerOp)
			if simplerOp.Kind != op.Kind || simplerOp.Thread != op.Thread || simplerOp.Path != op.Path || simplerOp.Contended != op.Contended || simplerOp.Failing != op.Failing ||
				simplerOp.Flags != op.Flags || simplerOp.Count != op.Count || simplerOp.Source != op.Source {
				n++
			}
		}
	}
	return n
}

// repairScript removes the invalid operations from ops and unlocks the locked surfaces. The result is nil if the
// script is still incomplete.
func repairScript(ops []script.Op, scope Scope) []script.Op {
	r := scope.newRecorder()
	for _, op := range ops {
		_ = r.Add(op) // rejected operations are dropped
	}
	for _, s := range r.Surfaces() {
		if s.Locked {
			_ = r.Add(script.Op{Kind: script.Unlock, Name: s.Name})
		}
	}
	if r.CheckComplete() != nil {
		return nil
	}
	return r.Ops
}
