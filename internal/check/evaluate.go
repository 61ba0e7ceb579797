package check

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/host"
	"github.com/lazysync/lazysync/internal/program"
	"github.com/lazysync/lazysync/oracle"
)

// ErrLogOverflow means that counts from a slot's event log would be too low.
var ErrLogOverflow = fmt.Errorf("the artifact made over %d transfers in one slot, so the event log overflowed and its counts would be too low", abi.MaxLogRecords)

// HasOverflowedLog reports whether result.Log lacks some of the slot's events.
func HasOverflowedLog(result host.Result) bool {
	_, isComplete := program.Report(result.Report).LogBytes()
	return !isComplete
}

func hashResult(checkpoint host.Result) string {
	hash := sha256.New()
	hash.Write(checkpoint.Memory)
	for _, screen := range checkpoint.Screenshots {
		hash.Write(screen.Pixels)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// evaluateResults compares the slots of a checking run, of which the last is the checkpoint, with the oracle.
func (a *Arm) evaluateResults(results []host.Result) *Finding {
	p, frames, checkpoint := a.Program, results[:len(results)-1], results[len(results)-1]
	transfers, readbacksByStage := &oracle.Transfers{}, make([]int, len(p.Trace.Stages))
	for _, result := range results {
		for _, record := range program.DecodeRecords(result.Log) {
			a.RecordStub(record)
			if record.Kind == abi.LogUpload {
				transfers.Uploads = append(transfers.Uploads, record.Step)
			}
			if record.Kind != abi.LogReadback {
				continue
			}
			transfers.Readbacks = append(transfers.Readbacks, record.Step)
			if isAccessCause(record.Cause) && record.Step < len(p.Trace.Steps) {
				readbacksByStage[p.Trace.StageOf(record.Step)]++
			}
		}
	}
	slices.Sort(transfers.Readbacks)
	a.Counts = program.Report(frames[len(frames)-1].Report).Counts()
	a.recordTransfers(frames)
	a.NeverDeferred = a.NeverDeferred || isNeverDeferred(p.Trace, a.Policy, transfers.Readbacks)

	var valueMismatch, tierMiss *Finding
	excess := a.evaluateExpectations(transfers)
	presented := frames[0].Screenshots
	for i, result := range frames {
		valueMismatch = cmp.Or(valueMismatch, a.explainMismatch(p, result.Report, transfers))
		tierMiss = cmp.Or(tierMiss, ExplainTierMiss(p, result.Report))
		if i > 0 {
			presented = append(presented, result.Screenshots...)
		}
	}
	difference := p.ComparePresents(presented, transfers)
	if difference == nil {
		if program.Report(checkpoint.Report).Counts().Readbacks() > 0 { // the harness's Locks are at no step of the script
			transfers = nil
		}
		difference = p.Compare(0, checkpoint.Memory, checkpoint.Screenshots, transfers)
	}
	if valueMismatch != nil && difference != nil {
		difference.Lines = append(valueMismatch.Lines, difference.Lines...)
	}
	return cmp.Or(a.explainMissingStubs(checkpoint.Report), NewMismatch(difference), valueMismatch, tierMiss, a.evaluateStageReadbacks(readbacksByStage), excess)
}

// SumTransfers returns the transfers in counts.
func SumTransfers(counts program.Counts) *evidence.Transfers {
	return &evidence.Transfers{
		Readbacks: int64(counts.Readbacks()), ReadbackBytes: int64(counts[abi.CounterReadbackBytes]),
		Uploads: int64(counts[abi.CounterUploads]), UploadBytes: int64(counts[abi.CounterUploadBytes]),
	}
}

// recordTransfers sets a.Transfers from the first schedule's slots, and clears it if a later schedule differs.
func (a *Arm) recordTransfers(slots []host.Result) {
	var counts program.Counts
	for _, result := range slots {
		counts.Add(program.Report(result.Report).Counts(), 1)
	}
	if transfers := SumTransfers(counts); !a.hasCountedTransfers {
		a.Transfers, a.hasCountedTransfers = transfers, true
	} else if a.Transfers != nil && *a.Transfers != *transfers {
		a.Transfers = nil
	}
}
