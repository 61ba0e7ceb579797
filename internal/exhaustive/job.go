package exhaustive

import (
	"slices"

	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/script"
)

// A job is some scripts of a batch that run in one instance.
type job struct {
	arm     *armSearch
	batch   batch
	indexes []int
	result  *check.SequenceResult // nil until the job has run
}

// listJobs divides the scripts of b that a does not skip among jobs.
func (a *armSearch) listJobs(b batch) (jobs []*job) {
	// Each script that leaks keeps three targets.
	leakLimit := max(1, min(maxLeakCount, a.subject.Capabilities.MaxTargets/3-1))
	var releasing, leaking []int
	for i, c := range b.candidates {
		switch {
		case !a.isRunning():
		case c.leaks:
			leaking = append(leaking, i)
		default:
			releasing = append(releasing, i)
		}
	}
	for indexes := range slices.Chunk(leaking, leakLimit) {
		jobs = append(jobs, &job{arm: a, batch: b, indexes: indexes})
	}
	if releasing != nil {
		jobs = append(jobs, &job{arm: a, batch: b, indexes: releasing})
	}
	return jobs
}

// run leaves out the scripts that would stop the instance in a way that is already known.
func (j *job) run() error {
	j.indexes = slices.DeleteFunc(slices.Clone(j.indexes), func(i int) bool { return j.arm.skipIfStopping(j.batch.candidates[i]) })
	if len(j.indexes) == 0 {
		j.result = &check.SequenceResult{}
		return nil
	}
	result, err := j.arm.checker.CheckSequence(j.batch.Batch, j.indexes, j.arm.subject, j.arm.policy)
	if j.result = &result; result.Failure != nil && result.Failure.Hung {
		j.arm.hasHung.Store(true) // each further hang would take the whole timeout
	}
	return err
}

// examine records the result of each script. If one failed only after the others, their concatenation is the failing script.
func (j *job) examine() error {
	a := j.arm
	if !a.isRunning() || j.result == nil && a.hasHung.Load() {
		return nil
	}
	causeCount := len(a.causes)
	isExplained, err := j.attributeFailures()
	if a.hasEnded = j.result.Failure != nil && j.result.Failure.Hung; a.hasEnded {
		if len(a.causes) == causeCount {
			a.unreproduced = append(a.unreproduced, j.batch.candidates[j.indexes[0]].sequence)
		}
		return err
	}
	if isExplained || err != nil || j.batch.candidates[j.indexes[0]].leaks { // the artifact's limits on leaked surfaces are unknown
		return err
	}
	var ops []script.Op
	for _, i := range j.indexes {
		ops = append(ops, j.batch.candidates[i].getOps()...)
	}
	arm, err := a.fuzzer.CheckAlone(ops, a.policy)
	if err != nil || arm.Status != evidence.Invalid {
		a.unreproduced = append(a.unreproduced, j.batch.candidates[j.indexes[0]].sequence)
		return err
	}
	return a.addFailure(ops, arm)
}

// attributeFailures reports whether everything that failed in j also fails, or is declined, in a script that runs alone.
func (j *job) attributeFailures() (isExplained bool, err error) {
	if j.result == nil {
		if err := j.run(); err != nil {
			return false, err
		}
	}
	a, candidates := j.arm, j.batch.candidates
	if j.result.Failure == nil {
		a.counts.Add(j.result.Counts, 1)
		isExplained = true
		for _, i := range j.indexes {
			isConfirmed := true
			if slices.Contains(j.result.Suspects, i) {
				isConfirmed, err = a.examineSuspect(candidates[i], false)
			} else {
				a.recordPass(candidates[i])
			}
			if isExplained = isExplained && isConfirmed; err != nil {
				return false, err
			}
		}
		return isExplained, nil
	}
	if len(j.indexes) == 1 || j.result.Failure.Hung {
		for _, i := range j.indexes {
			if isConfirmed, err := a.examineSuspect(candidates[i], true); isConfirmed || err != nil {
				return isConfirmed, err
			}
		}
		return false, nil
	}
	// The instance stopped, so bisection finds the script.
	problemCount := a.countProblems()
	isExplained = true
	for half := range slices.Chunk(j.indexes, (len(j.indexes)+1)/2) {
		isHalfExplained, err := (&job{arm: a, batch: j.batch, indexes: half}).attributeFailures()
		if isExplained = isExplained && isHalfExplained; err != nil || !a.isRunning() || a.hasHung.Load() {
			return true, err
		}
	}
	return isExplained && a.countProblems() > problemCount, nil
}
