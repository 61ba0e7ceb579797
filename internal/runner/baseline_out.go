package runner

import (
	"fmt"
	"io"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/outfile"
)

// checkBaselineOut returns an error if path, the baseline-out setting, names a file that must not be replaced.
func checkBaselineOut(path string) error {
	if path == "" {
		return nil
	}
	if err := outfile.BenchmarkLines.Check(path); err != nil {
		return fmt.Errorf("baseline-out: %w", err)
	}
	return nil
}

// openBaselineOut opens and truncates baseline-out, if it is set and not yet open. Start does not
// call it, so a run that times nothing leaves the file unchanged.
func (r *Runner) openBaselineOut() (err error) {
	if r.setup.Plan.BaselineOut == "" || r.baselines != nil {
		return nil
	}
	if r.baselines, err = outfile.BenchmarkLines.Create(r.setup.Plan.BaselineOut); err != nil {
		return fmt.Errorf("baseline-out: %w: %w", evidence.ErrNotSaved, err)
	}
	return nil
}

// A baselineWriter opens baseline-out on its first write. A resumed run writes the lines of its
// stored cases before it measures any case.
type baselineWriter struct{ runner *Runner }

func (w baselineWriter) Write(lines []byte) (int, error) {
	if err := w.runner.openBaselineOut(); err != nil {
		return 0, err
	}
	if w.runner.baselines == nil {
		return io.Discard.Write(lines)
	}
	return w.runner.baselines.Write(lines)
}
