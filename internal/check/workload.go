package check

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/program"
	"github.com/lazysync/lazysync/script"
)

// A CompiledWorkload is a workload whose script is valid. Its checking program for each dialect is compiled on first use.
type CompiledWorkload struct {
	*plan.Workload
	Trace *script.Trace

	getPrograms [program.DirectDraw + 1]func() (*program.Program, error)
}

// ErrUndefined marks a script for which the oracle has no result, such as one that loads a NaN.
var ErrUndefined = errors.New("the script's result is undefined")

// Compile builds and validates the script of w.
func Compile(w *plan.Workload) (*CompiledWorkload, error) {
	trace, err := w.Trace(script.Scale{Size: w.Size})
	if err != nil {
		return nil, err
	}
	compiledWorkload := &CompiledWorkload{Workload: w, Trace: trace}
	for i := range compiledWorkload.getPrograms {
		compiledWorkload.getPrograms[i] = sync.OnceValues(func() (*program.Program, error) {
			prediction, err := program.Dialect(i).Predict(trace)
			if err != nil {
				return nil, fmt.Errorf("case %v: %w: %w", w, ErrUndefined, err)
			}
			return program.Compile(prediction, program.Dialect(i), true)
		})
	}
	return compiledWorkload, nil
}

// IsThreaded reports whether the script spawns a thread.
func (w *CompiledWorkload) IsThreaded() bool { return isThreaded(w.Trace) }

func isThreaded(trace *script.Trace) bool {
	return slices.ContainsFunc(trace.Steps, func(s script.Step) bool { return s.Kind == script.Spawn })
}
