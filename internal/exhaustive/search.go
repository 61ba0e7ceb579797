package exhaustive

import (
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/fuzz"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/program"
	"github.com/lazysync/lazysync/oracle"
	"github.com/lazysync/lazysync/script"
)

const (
	// batchSize scripts run in one instance, and waveSize batches run concurrently before their failures are examined.
	batchSize, waveSize = 124, 8
	// maxLeakCount limits the scripts of one instance that cannot release their surfaces.
	maxLeakCount = 4
)

// A candidate is a sequence whose script is valid, and supported by the artifact.
type candidate struct {
	sequence
	*oracle.Prediction
	// leaks is true if the artifact lacks the calls that end the script.
	leaks bool
}

func (c candidate) getOps() []script.Op { return c.Trace.Stages[0].Ops }

type batch struct {
	*program.Batch
	candidates []candidate
}

type search struct {
	bound   Bound
	checker *check.Checker
	subject *check.Subject
	fuzzer  *fuzz.Fuzzer
	arms    []*armSearch
	// failures has the shrunk failures of all arms.
	failures []*fuzz.Failure
}

// Check checks the sequences of bound under each of p's policies. showProgress receives the number of sequences so far.
func Check(checker *check.Checker, p *plan.Plan, subject *check.Subject, bound Bound, showProgress func(int)) (map[script.Policy]*evidence.Arm, error) {
	s := &search{bound: bound, checker: checker, subject: subject}
	results, err := s.start(p)
	var wave []sequence
	sequenceCount := 0
	for q := range bound.listSequences(s.isUsable) {
		if err != nil || !slices.ContainsFunc(s.arms, (*armSearch).isRunning) {
			break
		}
		if wave = append(wave, q); len(wave) == batchSize*waveSize {
			err, sequenceCount, wave = s.checkWave(wave), sequenceCount+len(wave), nil
			showProgress(sequenceCount)
		}
	}
	if err == nil {
		err = s.checkWave(wave)
	}
	for _, a := range s.arms {
		results[a.policy] = a.conclude()
	}
	return results, err
}

// start adds a search for each policy under which a script with no operation passes. It returns the arms of the others.
func (s *search) start(p *plan.Plan) (map[script.Policy]*evidence.Arm, error) {
	results := map[script.Policy]*evidence.Arm{}
	empty, err := check.Compile(plan.NewScriptWorkload("exhaustive", nil))
	if err != nil {
		return results, err
	}
	for _, policy := range p.Policies {
		arm, err := s.checker.Check(empty, s.subject, policy)
		if err != nil {
			return results, err
		}
		if results[policy] = arm.Arm; arm.Status == evidence.Pass {
			s.arms = append(s.arms, &armSearch{search: s, policy: policy, usedSymbols: make([]bool, len(alphabet))})
		}
	}
	if s.arms != nil {
		s.fuzzer, err = fuzz.New(s.checker, p, s.subject)
	}
	return results, err
}

func (s *search) isUsable(q sequence) bool { return s.newCandidate(q).Prediction != nil }

// newCandidate returns a candidate with no prediction if the script of q is invalid or unsupported.
func (s *search) newCandidate(q sequence) candidate {
	b, _ := q.build(s.bound.Depth)
	c, teardownIndex := candidate{sequence: q}, b.finish()
	trace, err := (&script.Script{Setup: b.ops}).Unroll()
	if err != nil {
		return c
	}
	allowedCount := fuzz.Scope{Artifact: s.subject.Artifact}.CountAllowed(trace.Steps)
	if allowedCount < teardownIndex {
		return c
	}
	if c.leaks = allowedCount < len(b.ops); c.leaks {
		trace, _ = (&script.Script{Setup: b.ops[:teardownIndex]}).Unroll() // no surface is locked there
	}
	c.Prediction, _ = s.subject.Dialect.Predict(trace) // nil if a float operand is not finite
	return c
}

func (s *search) compileBatch(sequences []sequence) (b batch, err error) {
	var predictions []*oracle.Prediction
	for _, q := range sequences {
		if c := s.newCandidate(q); c.Prediction != nil {
			b.candidates, predictions = append(b.candidates, c), append(predictions, c.Prediction)
		}
	}
	if predictions != nil {
		b.Batch, err = program.CompileBatch(predictions, s.subject.Dialect, 0)
	}
	return b, err
}

// checkWave runs batches concurrently, and then examines their results in order, so that the outcome is the same on any machine.
func (s *search) checkWave(sequences []sequence) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	jobs := make([][]*job, waveSize)
	for i, chunk := range slices.Collect(slices.Chunk(sequences, batchSize)) {
		group.Go(func() error {
			b, err := s.compileBatch(chunk)
			for _, a := range s.arms {
				jobs[i] = append(jobs[i], a.listJobs(b)...)
			}
			for _, j := range jobs[i] {
				if err == nil && !j.arm.hasHung.Load() {
					err = j.run()
				}
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, j := range slices.Concat(jobs...) {
		if err := j.examine(); err != nil {
			return fmt.Errorf("exhaustive, arm %v: %w", j.arm.policy, err)
		}
	}
	return nil
}
