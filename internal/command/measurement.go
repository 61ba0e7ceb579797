package command

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lazysync/lazysync/internal/digest"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/paired"
)

// firstExitGracePeriod is the [Request.ExitGracePeriod] of a program's first execution, which is untimed.
const firstExitGracePeriod = 250 * time.Millisecond

// errInvalid ends a trial in which an arm became INVALID. The arm has the reason.
var errInvalid = errors.New("an arm is INVALID")

// A measurement holds the state of all executions of one test.
type measurement struct {
	layer   *Layer
	test    *Test
	caseRun *evidence.CaseRun // with an arm for each program, in the same order
	record  func(*evidence.Trial) error
	// expectedOutput is from the first execution that passed, whose program has expectedOutputLabel.
	expectedOutput      Output
	expectedOutputLabel string
}

// checkPrograms executes each program once, untimed and with memory sampling. The baseline is first.
func (l *Layer) checkPrograms(w *plan.Workload, record func(*evidence.Trial) error) (*measurement, error) {
	m := &measurement{layer: l, test: l.tests[w.Name], record: record, caseRun: w.NewCaseRun(l.Name())}
	if err := l.startOnce(); err != nil {
		return m, err
	}
	for _, program := range l.Programs {
		m.caseRun.Arms = append(m.caseRun.Arms, &evidence.Arm{Subject: program.Label, Name: plan.CommandArm, Status: evidence.Pass})
	}
	for _, arm := range slices.Backward(m.caseRun.Arms) {
		if err := m.runTrial(&evidence.Trial{Purpose: evidence.WarmUp}, []*evidence.Arm{arm}); err != nil && !errors.Is(err, errInvalid) {
			return m, err
		}
	}
	return m, nil
}

// A program may be slow in only some of its runs. One that is slow in an eighth shows it within minGateRunCount
// runs 99 times in 100, and fewer never pass a gate. The budget permitting, there are preferredRunCount.
const minGateRunCount, preferredRunCount = 35, 64

// timePrograms runs roundCount trials. With a baseline, it then adds trials to those rounds until there is a verdict.
func (m *measurement) timePrograms(roundCount, comparisonCount int) error {
	arms := m.caseRun.Arms
	listPassing := func() []*evidence.Arm {
		return slices.DeleteFunc(slices.Clone(arms), func(arm *evidence.Arm) bool { return arm.Status != evidence.Pass })
	}
	series := paired.Series{Rule: m.layer.plan.NewRule(arms[0].ArmID, arms[len(arms)-1].ArmID, comparisonCount)}
	series.MinPassingTrials = minGateRunCount
	var deadline time.Time
	for index := -m.test.Warmup; arms[0].Status == evidence.Pass; {
		start, trial := time.Now(), &evidence.Trial{Purpose: evidence.Round, Round: 1 + index%roundCount}
		if index < 0 {
			trial = &evidence.Trial{Purpose: evidence.WarmUp}
		}
		if err := m.runTrial(trial, listPassing()); errors.Is(err, errInvalid) {
			continue
		} else if err != nil {
			return err
		}
		if o := trial.Observations; index >= 0 && len(o) == 2 {
			series.Trials = append(series.Trials, paired.Trial{Base: o[1].Blocks, Candidate: o[0].Blocks})
		}
		if index++; index == roundCount {
			deadline = time.Now().Add(m.layer.plan.Budget)
		}
		if index >= roundCount && (len(trial.Observations) == 1 || time.Until(deadline) < time.Since(start) || isDecided(&series)) {
			break
		}
	}
	if len(listPassing()) == 2 {
		m.caseRun.Comparisons = []*evidence.Comparison{concludeSeries(&series, arms[0].ArmID, arms[1].ArmID)}
	}
	return nil
}

func isDecided(series *paired.Series) bool {
	return series.IsFinal() && (len(series.Trials) >= preferredRunCount || series.GetVerdict().Gate == paired.Failed || series.MaxSlowdownPct == nil && series.GetVerdict().Changed())
}

func concludeSeries(series *paired.Series, candidate, base evidence.ArmID) *evidence.Comparison {
	verdict, remark := series.GetVerdict(), ""
	if verdict.Gate == paired.Undecided && verdict.Trials < minGateRunCount {
		remark = fmt.Sprintf("; passing needs %d runs of each program, so raise budget", minGateRunCount)
	}
	result := evidence.NewComparison(candidate, base, verdict, verdict.String())
	var baseTimes, candidateTimes []float64
	for _, trial := range series.Trials {
		baseTimes, candidateTimes = append(baseTimes, trial.Base...), append(candidateTimes, trial.Candidate...)
	}
	result.Outcome += remark
	result.SetTails(baseTimes, candidateTimes, true)
	return result
}

// runTrial executes each of arms once, in a random order, and records trial with an observation for each.
func (m *measurement) runTrial(trial *evidence.Trial, arms []*evidence.Arm) error {
	trial.Observations = make([]*evidence.Observation, len(arms))
	for _, i := range m.layer.random.Perm(len(arms)) {
		result, err := m.executeArm(arms[i], trial.Purpose == evidence.WarmUp)
		if errors.Is(err, errInvalid) {
			err = cmp.Or(m.record(&evidence.Trial{Purpose: trial.Purpose, FailedArm: arms[i]}), err)
		}
		if err != nil {
			return err
		}
		nanoseconds := float64(max(result.Wall, 1))
		trial.Observations[i] = &evidence.Observation{
			ArmID: arms[i].ArmID, Frames: 1, Nanoseconds: nanoseconds, Blocks: []float64{nanoseconds}, Counts: map[string]float64{evidence.CPUTime: float64(result.CPU)},
		}
		if result.PeakRSS > 0 {
			trial.Observations[i].Counts[evidence.PeakRSS] = float64(result.PeakRSS)
		}
	}
	return m.record(trial)
}

func (m *measurement) executeArm(arm *evidence.Arm, sampleMemory bool) (Result, error) {
	program := m.layer.Programs[slices.Index(m.caseRun.Arms, arm)]
	request := Request{Test: m.test, Program: program.Path, ProgramSHA256: program.SHA256, Timeout: m.layer.plan.Timeout, SampleMemory: sampleMemory}
	if arm.Result == "" { // the first execution
		request.ExitGracePeriod = firstExitGracePeriod
	}
	result, err := m.layer.runner.Execute(request)
	if err != nil {
		return result, fmt.Errorf("%s: %w", m.caseRun.Key().Title(arm.ArmID), err)
	}
	if result.Failure == nil && m.expectedOutputLabel == "" {
		m.expectedOutput, m.expectedOutputLabel = result.Output, program.Label
	}
	if result.Failure == nil {
		result.Failure = result.Output.Diff(fmt.Sprintf("the %s's first run", m.expectedOutputLabel), m.expectedOutput)
	}
	if result.Failure != nil {
		arm.Status, arm.Reason, arm.InTimedTrial, arm.Result = evidence.Invalid, result.Failure, arm.Result != "", ""
		return result, errInvalid
	}
	arm.Result = cmp.Or(arm.Result, digest.Hash(result.Output))
	return result, nil
}
