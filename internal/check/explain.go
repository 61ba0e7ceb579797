package check

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/host"
	"github.com/lazysync/lazysync/internal/program"
	"github.com/lazysync/lazysync/oracle"
	"github.com/lazysync/lazysync/script"
)

// ExplainFailure describes why an instance of p stopped. timeout is the setting that a hang exceeded.
func (a *Arm) ExplainFailure(p *program.Program, failure *host.Failure, timeout time.Duration) *Finding {
	report := program.Report(failure.Report)
	fault := report.Fault()
	var runningSteps []string
	for _, step := range report.RunningSteps() {
		runningSteps = append(runningSteps, p.Describe(step))
	}
	location := "start-up"
	if runningSteps != nil {
		location = strings.Join(runningSteps, " and ")
	}
	switch stubFinding := a.explainMissingStubs(report); {
	case stubFinding != nil:
		return stubFinding
	case fault.Code == abi.FaultUnsupported:
		return newFinding(evidence.Unsupported, "the artifact reported %q: %#x\nin %s", strings.TrimRight(failure.Text, "\x00"), fault.Values[2], location)
	case fault.Code == abi.FaultResult:
		return a.explainResult(p, program.Mismatch{Instruction: fault.Values[0], Got: fault.Values[1], Expected: fault.Values[2]}, nil)
	case fault.Code > abi.FaultTrap && fault.Step >= 0:
		return newFinding(evidence.Invalid, "%s, in %s", describeFault(fault, failure.Text), p.Describe(fault.Step))
	case fault.Code > abi.FaultTrap:
		return newFinding(evidence.Invalid, "%s, in %s", describeFault(fault, failure.Text), location)
	case failure.Hung:
		finding := newFinding(evidence.Invalid, "hung: no progress for %v, in %s", timeout, location)
		finding.isHang = true
		return finding
	}
	const maxLines = 5
	lines := strings.Split(failure.Text, "\n")
	return newFinding(evidence.Invalid, "trapped in %s\n%s", location, strings.Join(lines[:min(len(lines), maxLines)], "\n"))
}

func describeFault(fault program.Fault, message string) string {
	switch v := fault.Values; fault.Code {
	case abi.FaultEvent:
		return fmt.Sprintf("event %d does not exist; at most %d can be created", v[0], abi.MaxEvents)
	case abi.FaultScratch:
		return fmt.Sprintf("scratch index %d is not below %d", v[0], abi.ScratchWords)
	case abi.FaultTarget:
		return fmt.Sprintf("a GPU command names target %d, which does not exist or is its own texture", v[0])
	case abi.FaultRect:
		return fmt.Sprintf("a GPU command has a rectangle of %dx%d that is empty or does not fit", int32(v[0]), int32(v[1]))
	case abi.FaultAddress:
		return fmt.Sprintf("%d bytes at %#x are outside the artifact's memory", v[1], v[0])
	case abi.FaultPitch:
		return fmt.Sprintf("a GPU command has rows of %d pixels at %#x with pitch %d: the rows overlap, or are not aligned", v[2], v[0], v[1])
	case abi.FaultTicket:
		return fmt.Sprintf("the artifact waited for ticket %d, which no upload returned", v[0])
	case abi.FaultTargets:
		return fmt.Sprintf("the artifact has more than %d GPU targets at once", abi.MaxTargets-1)
	case abi.FaultRenderer:
		return fmt.Sprintf("the artifact's renderer threw %q", message)
	case abi.FaultSpawn:
		return "the artifact started a thread outside the case's declared scope"
	}
	return fmt.Sprintf("the artifact failed with %q: %#x", strings.TrimRight(message, "\x00"), fault.Values[2])
}

// explainResult classifies and describes an export's result that differs from the oracle's.
func (a *Arm) explainResult(p *program.Program, mismatch program.Mismatch, transfers *oracle.Transfers) *Finding {
	call := p.CallAt(mismatch.Instruction)
	location := p.Describe(call.Step)
	isStatus := call.Expect >= abi.ExpectStatus
	switch {
	case call.Export == "ls_version":
		return newFinding(evidence.Invalid, "the artifact implements version %d of the interface; expected %d", mismatch.Got, abi.Version)
	case call.Export == "ls_init" && mismatch.Got == abi.ErrNotImplemented:
		a.Artifact.declinedPolicies.Store(a.Policy, true)
		return explainDeclinedPolicy(a.Policy)
	case isStatus && mismatch.Got == abi.ErrNotImplemented:
		return newFinding(evidence.Unsupported, "%s does not implement %s", call.Export, location)
	case isStatus && int32(mismatch.Got) < 0 && p.MayRefuse(call.Step):
		return newFinding(evidence.Rejected, "the artifact refused %s with 0x%08X, as the case allows", location, mismatch.Got)
	case call.Expect == abi.ExpectSuccess:
		return newFinding(evidence.Invalid, "%s failed with 0x%08X in %s", call.Export, mismatch.Got, location)
	case isStatus || p.Trace.Steps[call.Step].Kind == script.History:
		return newFinding(evidence.Invalid, "%s returned 0x%08X in %s; expected 0x%08X", call.Export, mismatch.Got, location, mismatch.Expected)
	}
	finding := newFinding(evidence.Invalid, "the guest read 0x%08X in %s; expected 0x%08X", mismatch.Got, location, mismatch.Expected)
	finding.Lines = append(finding.Lines, p.ExplainRead(call.Step, mismatch.Got, transfers)...)
	return finding
}

// ExplainReport returns nil unless report has a call to a missing stub, or a result that differs from the oracle's.
// transfers is nil if they are unknown.
func (a *Arm) ExplainReport(p *program.Program, report program.Report, transfers *oracle.Transfers) *Finding {
	return cmp.Or(a.explainMissingStubs(report), a.explainMismatch(p, report, transfers))
}

func (a *Arm) explainMismatch(p *program.Program, report program.Report, transfers *oracle.Transfers) *Finding {
	if mismatch, found := report.FirstMismatch(); found {
		return a.explainResult(p, mismatch, transfers)
	}
	return nil
}

func explainDeclinedPolicy(policy script.Policy) *Finding {
	return newFinding(evidence.Unsupported, "the artifact lacks the %v policy", policy)
}

// explainMissingStubs returns nil unless the artifact called imports that have no result. Each
// returned 0, so nothing else that the run found can be trusted.
func (a *Arm) explainMissingStubs(report program.Report) *Finding {
	var names []string
	for _, index := range report.MissingStubs() {
		names = append(names, a.Artifact.StubName(index))
	}
	if names == nil {
		return nil
	}
	finding := newFinding(evidence.Invalid, "the artifact called imports that have no result in stub-imports: %s", strings.Join(names, ", "))
	finding.missingStubs = names
	return finding
}

// ExplainTierMiss returns nil if each x86 loop in report ran in the tier that the script selected.
func ExplainTierMiss(p *program.Program, report program.Report) *Finding {
	instruction, isTierMiss := report.TierMiss()
	if !isTierMiss {
		return nil
	}
	step := p.CallAt(instruction).Step
	finding := newFinding(evidence.Unsupported, "ls_x86_retired shows that the %v tier did not run the loop\nin %s", p.Trace.Steps[step].Path, p.Describe(step))
	finding.IsTierMiss = true
	return finding
}
