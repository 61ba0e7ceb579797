// Package check runs a script on an artifact, compares the outcome with the oracle, and explains any mismatch.
package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/lazysync/lazysync/internal/artifact"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/host"
	"github.com/lazysync/lazysync/internal/program"
	"github.com/lazysync/lazysync/internal/settings"
	"github.com/lazysync/lazysync/script"
)

// A Checker owns the host of one layer, which it starts on first use. It is safe for concurrent use.
// An error from its methods is the harness's or the browser's, never the artifact's.
type Checker struct {
	Layer string

	settings  *settings.Settings
	startOnce func() error
	host      host.Host
	identity  host.Identity
}

// NewChecker returns the checker of a layer whose host openHost starts.
func NewChecker(layer string, s *settings.Settings, openHost func() (host.Host, error)) *Checker {
	c := &Checker{Layer: layer, settings: s}
	c.startOnce = sync.OnceValue(func() error {
		opened, err := openHost()
		if err != nil {
			return fmt.Errorf("the %s layer cannot run: %w", layer, err)
		}
		c.host, c.identity = opened, opened.Identity()
		return nil
	})
	return c
}

// Start starts the host unless that has been tried, and returns its identity.
func (c *Checker) Start() (host.Identity, error) {
	err := c.startOnce()
	return c.identity, err
}

// Close ends the host, if it was started.
func (c *Checker) Close() error {
	if c.host == nil {
		return nil
	}
	return c.host.Close()
}

// RunJob runs job on the host. A zero job.Timeout means the timeout setting.
func (c *Checker) RunJob(job host.Job) (host.Outcome, error) {
	if err := c.startOnce(); err != nil {
		return host.Outcome{}, err
	}
	job.Timeout = cmp.Or(job.Timeout, c.settings.Timeout)
	return c.host.Run(job)
}

// NewArm returns an arm that has not run, with the status PASS.
func (c *Checker) NewArm(w *CompiledWorkload, subject *Subject, policy script.Policy) *Arm {
	return &Arm{
		Arm:   &evidence.Arm{Subject: subject.Label, Name: policy.String(), Status: evidence.Pass},
		Layer: c.Layer, Workload: w, Artifact: subject, Policy: policy, ReadsRGBA: c.settings.Readback == "rgba",
	}
}

// Check runs w once with every check enabled, and a threaded w under each seeded schedule too.
func (c *Checker) Check(w *CompiledWorkload, subject *Subject, policy script.Policy) (*Arm, error) {
	schedules := []int{0}
	for i := 1; i <= c.settings.Schedules && w.IsThreaded(); i++ {
		schedules = append(schedules, i)
	}
	return c.CheckSchedules(w, subject, policy, schedules...)
}

// CheckSchedules is Check under the given schedules, until one does not pass. Schedule 0 delays no thread.
func (c *Checker) CheckSchedules(w *CompiledWorkload, subject *Subject, policy script.Policy, schedules ...int) (*Arm, error) {
	return c.checkArm(c.NewArm(w, subject, policy), schedules, true)
}

// CheckUnconfirmed is CheckSchedules with no confirmation of an INVALID, for a search that confirms only its final result.
func (c *Checker) CheckUnconfirmed(w *CompiledWorkload, subject *Subject, policy script.Policy, schedules ...int) (*Arm, error) {
	return c.checkArm(c.NewArm(w, subject, policy), schedules, false)
}

func (c *Checker) checkArm(arm *Arm, schedules []int, confirm bool) (_ *Arm, err error) {
	if finding := arm.findUnsupported(); finding != nil {
		arm.storeFinding(finding)
		return arm, nil
	}
	if arm.Program, err = arm.Workload.getPrograms[arm.Artifact.Dialect](); err != nil {
		return nil, err
	}
	for _, schedule := range schedules {
		finding, err := c.runSchedule(arm, schedule, confirm)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", arm.Title(), err)
		}
		if finding != nil {
			arm.storeFinding(finding)
			break
		}
	}
	if !arm.Workload.IsThreaded() {
		arm.ExactTransfers = arm.Transfers
	}
	return arm, nil
}

// findUnsupported returns nil if the artifact has the policy, the exports and the capabilities that the script needs.
func (a *Arm) findUnsupported() *Finding {
	if _, isDeclined := a.Artifact.declinedPolicies.Load(a.Policy); isDeclined {
		return explainDeclinedPolicy(a.Policy)
	}
	steps := a.Workload.Trace.Steps
	var missing []string
	for i := range steps {
		missing = append(missing, a.Artifact.FindMissing(&steps[i])...)
	}
	if slices.Sort(missing); missing != nil {
		return newFinding(evidence.Unsupported, "the artifact lacks %s", strings.Join(slices.Compact(missing), ", "))
	}
	if key := a.Artifact.Capabilities.FindMissing(steps); key != "" {
		finding := newFinding(evidence.Unsupported, "turned off by the capability %s", key)
		finding.capability = key
		return finding
	}
	return nil
}

// getScheduleSeed returns 0, which delays no thread, for schedule 0.
func (c *Checker) getScheduleSeed(schedule int) uint32 {
	if schedule == 0 {
		return 0
	}
	return uint32((c.settings.Seed<<20+uint64(schedule))*0x9E3779B97F4A7C15>>32) | 1
}

// NewCheckpointSlot returns the slot that captures one checkpoint of p, in the given instance of a job.
func NewCheckpointSlot(instance int, p *program.Program, checkpoint int) host.Slot {
	slot := host.Slot{Instance: instance, Stage: p.Checks[checkpoint], Stages: 1}
	lengths, _ := p.GetBufferLengths(checkpoint)
	for _, length := range lengths {
		slot.CaptureBytes += length
	}
	return slot
}

func (c *Checker) runSchedule(arm *Arm, schedule int, confirm bool) (*Finding, error) {
	p, trace := arm.Program, arm.Program.Trace
	slots := []host.Slot{{Stage: p.Stages[0], Stages: trace.SteadyStage(), Traced: true}}
	if trace.Period > 0 {
		slots = append(slots, host.Slot{Stage: p.Stages[trace.SteadyStage()], Stages: trace.Period, Traced: true})
	}
	job := host.Job{
		Instances: []host.Instance{arm.NewInstance(artifact.Build{}, p, c.getScheduleSeed(schedule))},
		Slots:     append(slots, NewCheckpointSlot(0, p, 0)),
		Checking:  true, Label: arm.Title(),
	}
	outcome, err := c.RunJob(job)
	if err != nil {
		return nil, err
	}
	if c.settings.Out != "" && schedule == 0 && outcome.Failure == nil {
		arm.Result = hashResult(outcome.Results[len(slots)])
	}
	evaluate := func(outcome host.Outcome) *Finding {
		if f := outcome.Failure; f != nil {
			finding := cmp.Or(arm.ExplainReport(p, f.Report, nil), arm.ExplainFailure(p, f, c.settings.Timeout))
			finding.stopped = true
			return finding
		}
		return arm.evaluateResults(outcome.Results)
	}
	finding := evaluate(outcome)
	if finding == nil {
		if slices.ContainsFunc(outcome.Results, HasOverflowedLog) {
			return nil, ErrLogOverflow
		}
		return nil, nil
	}
	if confirm {
		err = c.confirmFinding(arm, finding, job, evaluate)
	}
	if schedule > 0 {
		finding.Lines = append(finding.Lines, fmt.Sprintf("under thread schedule %d of seed %d", schedule, c.settings.Seed))
	}
	if step := slices.IndexFunc(trace.Steps, func(s script.Step) bool { return s.RacesLock }); step >= 0 && finding.Status == evidence.Invalid {
		finding.Lines = append(finding.Lines, fmt.Sprintf("step %d races with another thread's Lock, so a correct runtime can fail too: order them with an event", step))
	}
	return finding, err
}
