package check

import (
	"slices"

	"github.com/lazysync/lazysync/internal/artifact"
	"github.com/lazysync/lazysync/internal/host"
	"github.com/lazysync/lazysync/internal/program"
	"github.com/lazysync/lazysync/oracle"
	"github.com/lazysync/lazysync/script"
)

// CheckBatch runs scripts that have no frames, under each policy, in one instance of an artifact that
// exports ls_reset. It returns the indexes of those that may have failed, for [Checker.Check] to
// evaluate. If the instance stopped, it returns every index.
func (c *Checker) CheckBatch(predictions []*oracle.Prediction, subject *Subject, policies []script.Policy, schedule int) (suspects []int, err error) {
	batch, err := program.CompileBatch(predictions, subject.Dialect, c.getScheduleSeed(schedule))
	if err != nil {
		return nil, err
	}
	job := host.Job{Checking: true, Label: "a batch of random scripts, layer " + c.Layer, Instances: []host.Instance{
		{Link: subject.getLink(artifact.Build{}), Image: batch.Image, RGBA: c.settings.Readback == "rgba"},
	}}
	for _, p := range batch.Programs {
		for _, policy := range policies {
			job.Slots = append(job.Slots, host.Slot{Stage: batch.Resets[policy], Stages: 1}, host.Slot{Stage: p.Stages[0], Stages: 1}, NewCheckpointSlot(0, p, 0))
		}
	}
	outcome, err := c.RunJob(job)
	for i, p := range batch.Programs {
		if outcome.Results == nil || !isCorrect(p, outcome.Results[3*len(policies)*i:][:3*len(policies)]) {
			suspects = append(suspects, i)
		}
	}
	return suspects, err
}

func isCorrect(p *program.Program, results []host.Result) bool {
	for slots := range slices.Chunk(results, 3) {
		frames, checkpoint := slots[1], slots[2]
		_, hasMismatch := program.Report(frames.Report).FirstMismatch()
		if hasMismatch || program.Report(checkpoint.Report).MissingStubs() != nil || !p.MatchesPresents(frames.Screenshots) || p.Compare(0, checkpoint.Memory, checkpoint.Screenshots, nil) != nil {
			return false
		}
	}
	return true
}

// A SequenceResult is the outcome of [Checker.CheckSequence].
type SequenceResult struct {
	// Suspects has the indexes of the programs with a wrong result.
	Suspects []int
	// Failure is set if the instance stopped. Nothing else is then known.
	Failure *host.Failure
	// Counts is for the programs that have one thread, since the counts of the others may vary.
	Counts program.Counts
}

// CheckSequence runs the programs of batch that have the given indexes in one instance, with no reset and no final check.
// Each script must therefore read its own results.
func (c *Checker) CheckSequence(batch *program.Batch, indexes []int, subject *Subject, policy script.Policy) (result SequenceResult, err error) {
	job := host.Job{
		Checking: true, Label: "a sequence of enumerated scripts, layer " + c.Layer, Slots: []host.Slot{{Stage: batch.Inits[policy], Stages: 1}},
		Instances: []host.Instance{{Link: subject.getLink(artifact.Build{}), Image: batch.Image, RGBA: c.settings.Readback == "rgba"}},
	}
	for _, index := range indexes {
		job.Slots = append(job.Slots, host.Slot{Stage: batch.Programs[index].Stages[0], Stages: 1})
	}
	outcome, err := c.RunJob(job)
	if err != nil || outcome.Failure != nil {
		return SequenceResult{Failure: outcome.Failure}, err
	}
	for i, slot := range outcome.Results[1:] {
		p, report := batch.Programs[indexes[i]], program.Report(slot.Report)
		if _, hasMismatch := report.FirstMismatch(); hasMismatch || report.MissingStubs() != nil || !p.MatchesPresents(slot.Screenshots) {
			result.Suspects = append(result.Suspects, indexes[i])
		}
		if !isThreaded(p.Trace) {
			result.Counts.Add(report.Counts(), 1)
		}
	}
	return result, nil
}
