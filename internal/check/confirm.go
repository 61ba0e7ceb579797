package check

import (
	"fmt"
	"strings"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/host"
)

// interpreterSlowdown scales the timeout of a job that the interpreter repeats.
const interpreterSlowdown = 100

// confirmFinding returns an error if an INVALID finding is caused by the host's renderer or compiler.
// wazero's compiler can generate wrong code, so job is repeated in its interpreter, and evaluate
// is given that outcome. A race need not recur, so a script with threads stays INVALID, with a remark.
func (c *Checker) confirmFinding(arm *Arm, finding *Finding, job host.Job, evaluate func(host.Outcome) *Finding) error {
	if finding.Status != evidence.Invalid {
		return nil
	}
	if err := c.host.Verify(); err != nil || finding.missingStubs != nil || !c.identity.HasInterpreter {
		return err
	}
	job.Interpreted, job.Checking = true, true
	if !finding.isHang { // a real hang would last for all of the longer timeout
		job.Timeout = interpreterSlowdown * c.settings.Timeout
	}
	outcome, err := c.RunJob(job)
	if err != nil {
		return err
	}
	if repeatedFinding := evaluate(outcome); repeatedFinding != nil && !repeatedFinding.IsTierMiss {
		return nil
	}
	if arm.Workload.IsThreaded() {
		finding.Lines = append(finding.Lines, "wazero's interpreter did not reproduce the failure, which suggests a race")
		return nil
	}
	return fmt.Errorf("engine error: the result is wrong under wazero's compiler and correct under its interpreter, "+
		"so the artifact is not INVALID; check it in the browser layer. The compiler gave: %s", strings.Join(finding.Lines, "; "))
}

// InvalidateArm stores a finding from the timed job in an arm that passed its check. The arm becomes
// INVALID, unless finding.IsTierMiss is set. If evaluate is not nil, the finding is first confirmed.
func (c *Checker) InvalidateArm(arm *Arm, finding *Finding, job host.Job, evaluate func(host.Outcome) *Finding) error {
	if !finding.IsTierMiss {
		finding.Status = evidence.Invalid
	}
	if evaluate != nil {
		if err := c.confirmFinding(arm, finding, job, evaluate); err != nil {
			return fmt.Errorf("%s: %w", arm.Title(), err)
		}
	}
	finding.Lines = append(finding.Lines, "in a timed trial, after the checking run had passed")
	arm.storeFinding(finding)
	arm.InTimedTrial = true
	return nil
}
