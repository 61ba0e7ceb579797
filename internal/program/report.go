package program

import (
	"encoding/binary"
	"math"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/script"
)

// A Report is a copy of the start of the control memory after a slot.
type Report []byte

func (r Report) readWord(offset int) uint32 { return binary.LittleEndian.Uint32(r[offset:]) }

func (r Report) readFloat(offset int) float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64(r[offset:]))
}

// Nanoseconds returns the duration of the slot.
func (r Report) Nanoseconds() float64 { return r.readFloat(abi.ReportElapsed) }

// LogBytes returns the length of the slot's log in bytes. complete is false if the log was truncated.
func (r Report) LogBytes() (n uint32, complete bool) {
	count := r.readWord(abi.ReportLogCount)
	return min(count, abi.MaxLogRecords) * abi.RecordBytes, count <= abi.MaxLogRecords
}

// Counts contains the queue's counters, indexed by the constants of package abi.
type Counts [abi.Counters]float64

// Counts returns the slot's counters.
func (r Report) Counts() (c Counts) {
	for i := range c {
		c[i] = float64(binary.LittleEndian.Uint64(r[abi.ReportCounters+8*i:]))
	}
	return c
}

// Add adds weight * other to c.
func (c *Counts) Add(other Counts, weight float64) {
	for i := range c {
		c[i] += weight * other[i]
	}
}

// Readbacks returns the readbacks of all causes.
func (c Counts) Readbacks() (n float64) {
	for _, count := range c[:abi.CounterReadbackBytes] {
		n += count
	}
	return n
}

// A Mismatch is a difference between an instruction's result and the oracle's value.
type Mismatch struct{ Instruction, Got, Expected uint32 }

// FirstMismatch returns the first non-fatal mismatch, and whether one occurred.
func (r Report) FirstMismatch() (Mismatch, bool) {
	w := Mismatch{r.readWord(abi.ReportMismatch), r.readWord(abi.ReportMismatchValues), r.readWord(abi.ReportMismatchValues + 4)}
	return w, w.Instruction != 0
}

// TierMiss returns the address of the first failed check of a loop's x86 tier.
func (r Report) TierMiss() (instruction uint32, found bool) {
	return r.readWord(abi.ReportTierMiss), r.readWord(abi.ReportTierMiss) != 0
}

// MissingStubs returns the indexes of the called imports that have no stub rule.
func (r Report) MissingStubs() (indexes []int) {
	for i := range min(r.readWord(abi.ReportMissingCount), abi.MaxMissing) {
		indexes = append(indexes, int(binary.LittleEndian.Uint16(r[abi.ReportMissing+2*i:])))
	}
	return indexes
}

// A Fault describes the error that stopped an instance. Code is zero if no fault occurred.
type Fault struct {
	Code   uint32
	Step   int
	Values [3]uint32
}

// Fault returns the instance's first fault.
func (r Report) Fault() Fault {
	f := Fault{Code: r.readWord(abi.ReportFault), Step: int(int32(r.readWord(abi.ReportFaultStep)))}
	for i := range f.Values {
		f.Values[i] = r.readWord(abi.ReportFaultValues + 4*i)
	}
	return f
}

// RunningSteps returns the current step of each thread that was executing a step.
func (r Report) RunningSteps() (steps []int) {
	for thread := range script.MaxThreads {
		current := r[abi.ReportThreads+thread*abi.ThreadBytes+abi.ThreadCurrent:]
		if step := decodeStep(current); step >= 0 && binary.LittleEndian.Uint64(current) != 0 && current[abi.InstructionOpcode] != abi.OpExit {
			steps = append(steps, step)
		}
	}
	return steps
}

// A Record is one entry of a slot's log.
type Record struct {
	Kind, Value  uint32
	Cause        int
	Step, Thread int
	Start, End   float64 // nanoseconds
}

// DecodeRecords decodes a log.
func DecodeRecords(log []byte) []Record {
	records := make([]Record, len(log)/abi.RecordBytes)
	for i := range records {
		r := Report(log[i*abi.RecordBytes:])
		records[i] = Record{
			Kind: uint32(r[abi.RecordKind]), Cause: int(r[abi.RecordCause]), Value: r.readWord(abi.RecordValue),
			Step: int(int32(r.readWord(abi.RecordStep))), Thread: int(r.readWord(abi.RecordOwner)-abi.ReportThreads) / abi.ThreadBytes,
			Start: r.readFloat(abi.RecordStart), End: r.readFloat(abi.RecordEnd),
		}
	}
	return records
}
