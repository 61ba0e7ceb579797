package suite

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/host"
	"github.com/lazysync/lazysync/paired"
	"github.com/lazysync/lazysync/script"
)

// A participant is an arm as one trial runs it.
type participant struct {
	arm *timedArm
	variation
	frames int // in each block
}

// A slotKind says what a slot is for.
type slotKind int

const (
	untimedSlot slotKind = iota
	leadSlot
	timedSlot
	instrumentedSlot
	firstCheckpointSlot
	lastCheckpointSlot
)

// A schedule lists the slots of one trial.
type schedule struct {
	trace        *script.Trace
	spec         trialSpec
	participants []participant // by instance
	slots        []host.Slot
	kinds        []slotKind // by slot
	cycleIndexes []int      // of each instance's next frame
}

func (s *schedule) addSlot(instance int, kind slotKind, firstStage, stageCount int) {
	if stageCount > 0 {
		isTraced := kind == leadSlot || kind == instrumentedSlot || kind == timedSlot && (s.spec.purpose == evidence.Horizon || hasWeightedFrames(getCycle(s.trace)))
		s.slots = append(s.slots, host.Slot{Instance: instance, Stage: s.participants[instance].arm.timing.Stages[firstStage], Stages: stageCount, Traced: isTraced})
		s.kinds = append(s.kinds, kind)
	}
}

func (s *schedule) addFrames(instance int, kind slotKind, frames int) {
	s.addSlot(instance, kind, s.trace.SteadyStage()+s.cycleIndexes[instance], frames)
	s.cycleIndexes[instance] = (s.cycleIndexes[instance] + frames) % s.trace.Period
}

// addUntimedFrames uses slots no longer than the timed ones, which are known to be within the timeout.
func (s *schedule) addUntimedFrames(instance, frames int) {
	for maxFrames := s.participants[instance].frames; frames > 0; frames -= maxFrames {
		s.addFrames(instance, untimedSlot, min(frames, maxFrames))
	}
}

// addCheckpoint first runs to the end of the cycle for firstCheckpointSlot, and to the end of its first frame for lastCheckpointSlot.
func (s *schedule) addCheckpoint(instance int, kind slotKind) {
	checkpoint, period := int(kind-firstCheckpointSlot), s.trace.Period
	s.addUntimedFrames(instance, (period+checkpoint-s.cycleIndexes[instance])%period)
	s.slots, s.kinds = append(s.slots, check.NewCheckpointSlot(instance, s.participants[instance].arm.timing, checkpoint)), append(s.kinds, kind)
}

// newSchedule returns the slots of a trial. order has the instance of each timed slot.
func newSchedule(trace *script.Trace, spec trialSpec, participants []participant, order []int) *schedule {
	s := &schedule{trace: trace, spec: spec, participants: participants, cycleIndexes: make([]int, len(participants))}
	for i := range participants {
		s.addSlot(i, untimedSlot, 0, 1)
		s.addSlot(i, leadSlot, 1, trace.SteadyStage()-1)
		s.addUntimedFrames(i, spec.warmupFrames)
		s.addCheckpoint(i, firstCheckpointSlot)
	}
	for i := range participants { // after a checkpoint nothing is pending and the caches are cold, unlike after a frame
		s.addFrames(i, untimedSlot, 1)
	}
	multiple := getFrameMultiple(trace)
	for slot, i := range order {
		multipleCount := participants[i].frames / multiple
		half := slot / len(participants) % 2
		s.addFrames(i, timedSlot, (multipleCount+half)/2*multiple)
	}
	for i := range participants {
		s.addCheckpoint(i, lastCheckpointSlot)
		s.addFrames(i, instrumentedSlot, spec.instrumentedFrames)
	}
	return s
}

// errInvalid ends a trial in which an arm failed. The arm has the reason.
var errInvalid = errors.New("an arm is INVALID")

// ErrUninterruptible means that a guest spins in timed code. The caller must report its results
// and exit, and run nothing more.
var ErrUninterruptible = errors.New("the run ends here: timed code cannot be interrupted, and the artifact's is still spinning")

// newJob returns a job with an instance of each participant, and no slots.
func (t *timer) newJob(participants []participant) host.Job {
	job := host.Job{Label: participants[0].arm.Workload.Key(t.layer.Name()).String()}
	for _, p := range participants {
		instance := p.arm.NewInstance(p.build, p.arm.timing, 0)
		p.work.AddTo(instance.Image)
		job.Instances = append(job.Instances, instance)
	}
	return job
}

// runTrial makes fresh instances of the participants in a random order, and times them interleaved.
func (t *timer) runTrial(spec trialSpec, participants []participant) ([]observation, error) {
	checker, permutation := t.layer.Checker, t.layer.random.Perm(len(participants))
	shuffled := make([]participant, len(participants))
	for i, source := range permutation {
		shuffled[i] = participants[source]
	}
	job := t.newJob(shuffled)
	s := newSchedule(t.trace, spec, shuffled, paired.Order(t.layer.random, len(participants), spec.blockCount))
	job.Slots = s.slots
	outcome, err := checker.RunJob(job)
	for i, result := range outcome.Results {
		if s.kinds[i] == timedSlot && check.HasOverflowedLog(result) {
			err = check.ErrLogOverflow
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", job.Label, err)
	}
	observations := make([]observation, len(participants))
	for i, p := range shuffled {
		if outcome.Failure != nil && outcome.Failure.Instance != i {
			continue
		}
		evaluate := func(outcome host.Outcome) (finding *check.Finding) {
			if outcome.Failure != nil {
				return p.arm.ExplainFailure(p.arm.timing, outcome.Failure, t.layer.plan.Timeout)
			}
			observations[permutation[i]], finding = s.readObservation(i, outcome.Results)
			return finding
		}
		switch finding := evaluate(outcome); {
		case finding == nil:
		case outcome.Failure != nil && outcome.Failure.Uninterruptible:
			return nil, cmp.Or(checker.InvalidateArm(p.arm.Arm, finding, job, nil), ErrUninterruptible)
		default:
			return nil, cmp.Or(checker.InvalidateArm(p.arm.Arm, finding, job, evaluate), errInvalid)
		}
	}
	return observations, nil
}
