package suite

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/internal/artifact"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/program"
	"github.com/lazysync/lazysync/internal/settings"
	"github.com/lazysync/lazysync/paired"
	"github.com/lazysync/lazysync/script"
)

// newTimer returns a timer that calls record after each trial.
func (l *Layer) newTimer(record func(*evidence.Trial) error) *timer {
	return &timer{layer: l, record: record, preparedBuilds: map[artifact.Build]bool{}}
}

// A timer sizes and runs the trials of one workload. All participants run the same number of frames
// in a slot, so that a slot's fixed overhead has the same weight in each.
type timer struct {
	layer    *Layer
	record   func(*evidence.Trial) error
	programs [program.DirectDraw + 1]*program.Program // timed, by dialect
	trace    *script.Trace                            // the frames that every element of programs runs
	// nsPerFrame is the mean over the arms other than the floor.
	nsPerFrame float64
	// setupTime is the wall time of an arm in a trial, other than its timed frames.
	setupTime time.Duration
	// preparedBuilds has the builds that need no compilation or tier-up.
	preparedBuilds map[artifact.Build]bool
}

// A trialSpec says what each arm runs in a trial.
type trialSpec struct {
	purpose evidence.Purpose
	// index selects the code placement, and round is the number of the benchmark line.
	index, round            int
	blockCount, blockFrames int
	// warmupFrames come before the timed ones, and instrumentedFrames after them.
	warmupFrames, instrumentedFrames int
}

// A trialResult has no observations if every arm but the floor has failed.
type trialResult struct {
	byArm    map[*timedArm]*observation
	wallTime time.Duration
}

// runArms runs a trial of the passing arms. If one fails, the trial is repeated without it.
func (t *timer) runArms(spec trialSpec, arms []*timedArm) (trialResult, error) {
	for {
		if arms = filterPassing(arms); len(arms) == 0 || arms[0].isFloor() {
			return trialResult{}, nil
		}
		var participants []participant
		for _, arm := range arms {
			p := participant{arm, t.layer.getVariation(arm.Artifact, spec.index), spec.blockFrames}
			if arm.isFloor() && arm.nsPerFrame > 0 { // a floor that is far faster would have slots too short for the clock
				p.frames = t.limitFrames(p.frames * max(1, int(t.nsPerFrame/arm.nsPerFrame/4)))
			}
			participants = append(participants, p)
		}
		err := t.prepareBuilds(spec, participants)
		var trial trialResult
		if err == nil {
			trial, err = t.runRecordedTrial(spec, participants)
		}
		if !errors.Is(err, errInvalid) {
			return trial, err
		}
	}
}

// prepareBuilds compiles the participants' new builds, outside any budget. A browser optimises only code
// that has run, so there each build has a discarded trial of each workload.
func (t *timer) prepareBuilds(spec trialSpec, participants []participant) (err error) {
	if !slices.ContainsFunc(participants, func(p participant) bool { return !t.preparedBuilds[p.build] }) {
		return nil
	}
	if t.layer.Name() == settings.Browser {
		_, err = t.runRecordedTrial(trialSpec{purpose: evidence.WarmUp, blockCount: min(spec.blockCount, 4)}, participants)
	} else {
		job := t.newJob(participants)
		job.CompilesOnly = true
		_, err = t.layer.Checker.RunJob(job)
	}
	for _, p := range participants {
		t.preparedBuilds[p.build] = err == nil
	}
	return err
}

// runRecordedTrial runs a trial, and records its observations or the arm that failed in it.
func (t *timer) runRecordedTrial(spec trialSpec, participants []participant) (trialResult, error) {
	start := time.Now()
	observations, err := t.runTrial(spec, participants)
	trial, result := &evidence.Trial{Purpose: spec.purpose, Round: spec.round}, trialResult{map[*timedArm]*observation{}, time.Since(start)}
	for i, o := range observations {
		trial.Observations, result.byArm[participants[i].arm] = append(trial.Observations, o.Observation), &o
	}
	if i := slices.IndexFunc(participants, func(p participant) bool { return p.arm.Status != evidence.Pass }); i >= 0 {
		trial.FailedArm = participants[i].arm.Arm.Arm
	} else if err != nil {
		return result, err
	}
	if recordErr := t.record(trial); recordErr != nil && !errors.Is(err, ErrUninterruptible) {
		return result, recordErr
	}
	return result, err
}

// getMinBlockFrames returns the fewest frames of an arm's two slots in a block that the clock resolves.
func (t *timer) getMinBlockFrames() int {
	identity, _ := t.layer.Checker.Start() // the checks have started the host
	return t.limitFrames(t.countFramesIn(2 * paired.GetMinSlotTime(identity.Tick)))
}

// countFramesIn returns the number of frames that fill d, rounded as by roundUpFrames.
func (t *timer) countFramesIn(d time.Duration) int {
	return t.roundUpFrames(int(float64(d) / t.nsPerFrame))
}

// roundUpFrames returns a multiple of the trace's frame multiple, and at least two of them.
func (t *timer) roundUpFrames(frames int) int {
	multiple := getFrameMultiple(t.trace)
	return max((frames+multiple-1)/multiple, 2) * multiple
}

// getMaxTracedFrames returns the most frames of a traced slot that leave the log room for several records a step.
func (t *timer) getMaxTracedFrames() int {
	const recordsPerStep = 4
	stepCount := len(t.trace.Steps) - getCycle(t.trace)[0].Start + t.trace.Period
	return max(1, abi.MaxLogRecords/(recordsPerStep*stepCount)) * t.trace.Period
}

// limitFrames keeps a block's frames within the log if they are weighted, since their slots are then traced.
func (t *timer) limitFrames(frames int) int {
	if hasWeightedFrames(getCycle(t.trace)) {
		return min(frames, 2*t.getMaxTracedFrames())
	}
	return frames
}

// runWarmupTrials estimates the times of a frame and of the set-up, and gets past the engine's tier-up.
func (t *timer) runWarmupTrials(arms []*timedArm) error {
	const maxTrialCount, maxBlockCount = 6, 5
	spec := trialSpec{purpose: evidence.WarmUp, blockCount: 1, blockFrames: t.roundUpFrames(0)}
	t.setupTime = math.MaxInt64
	for index := range maxTrialCount {
		trial, err := t.runArms(spec, arms)
		if err != nil || trial.byArm == nil {
			t.nsPerFrame = 0
			return err
		}
		t.updateEstimates(trial)
		targetFrames := t.getMinBlockFrames()
		if index > 0 && targetFrames < 2*spec.blockFrames {
			break
		}
		spec.blockFrames = min(targetFrames, 100*spec.blockFrames)
		spec.blockCount = max(1, min(maxBlockCount, t.countFramesIn(quickTime/4)/spec.blockFrames))
	}
	return nil
}

func (t *timer) updateEstimates(trial trialResult) {
	var frameTimes []float64
	setupTime := trial.wallTime
	for arm, o := range trial.byArm {
		medianShare := paired.Median(o.Blocks) / max(o.Nanoseconds, 1) // discounts outlier blocks
		arm.nsPerFrame, setupTime = max(o.elapsedNs*min(medianShare, 1), 1)/float64(o.Frames), setupTime-time.Duration(o.elapsedNs)
		if !arm.isFloor() {
			frameTimes = append(frameTimes, arm.nsPerFrame)
		}
	}
	t.nsPerFrame, t.setupTime = paired.Mean(frameTimes), min(t.setupTime, setupTime/time.Duration(len(trial.byArm)))
}
