package program_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"testing"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/internal/program"
)

// encodeWords returns size bytes that contain the 32-bit words at their offsets, and zeros elsewhere.
func encodeWords(size int, words map[int]uint32) []byte {
	data := make([]byte, size)
	for offset, word := range words {
		binary.LittleEndian.PutUint32(data[offset:], word)
	}
	return data
}

func newReport(words map[int]uint32) program.Report { return encodeWords(abi.ReportBytes, words) }

func TestEmptyReportHasNoFailures(t *testing.T) {
	report := newReport(nil)
	assertEqual(t, "the mismatch", fmt.Sprint(report.FirstMismatch()), "{0 0 0} false")
	assertEqual(t, "TierMiss", fmt.Sprint(report.TierMiss()), "0 false")
	assertEqual(t, "Fault", report.Fault(), program.Fault{})
	assertEqual(t, "MissingStubs", report.MissingStubs(), nil)
	assertEqual(t, "the running steps", report.RunningSteps(), nil)
}

func TestReportDecoding(t *testing.T) {
	report := newReport(map[int]uint32{
		abi.ReportElapsed + 4: 0x40590000, // the high word of 100.0
		abi.ReportMismatch:    640, abi.ReportMismatchValues: 5, abi.ReportMismatchValues + 4: 6, abi.ReportTierMiss: 704,
		abi.ReportFault: abi.FaultPitch, abi.ReportFaultStep: math.MaxUint32,
		abi.ReportFaultValues: 7, abi.ReportFaultValues + 4: 8, abi.ReportFaultValues + 8: 9,
		abi.ReportMissingCount: 2, abi.ReportMissing: 300<<16 | 4,
	})
	assertEqual(t, "Nanoseconds", report.Nanoseconds(), 100)
	assertEqual(t, "the mismatch", fmt.Sprint(report.FirstMismatch()), "{640 5 6} true")
	assertEqual(t, "TierMiss", fmt.Sprint(report.TierMiss()), "704 true")
	assertEqual(t, "Fault", report.Fault(), program.Fault{Code: abi.FaultPitch, Step: -1, Values: [3]uint32{7, 8, 9}})
	assertEqual(t, "MissingStubs", report.MissingStubs(), []int{4, 300})
}

func TestReportClampsCounts(t *testing.T) {
	for count, expected := range map[uint32]string{3: "96 true", abi.MaxLogRecords: "4194304 true", abi.MaxLogRecords + 1: "4194304 false"} {
		assertEqual(t, fmt.Sprint("LogBytes of ", count, " records"), fmt.Sprint(newReport(map[int]uint32{abi.ReportLogCount: count}).LogBytes()), expected)
	}
	assertEqual(t, "the stub count", len(newReport(map[int]uint32{abi.ReportMissingCount: 1000}).MissingStubs()), abi.MaxMissing)
}

func TestReadbacksSumOnlyCauseCounters(t *testing.T) {
	counts := newReport(map[int]uint32{
		abi.ReportCounters + 8*abi.CauseOther: 1, abi.ReportCounters + 8*abi.CauseLifetime: 3,
		abi.ReportCounters + 8*abi.CounterReadbackBytes + 4: 1,
	}).Counts()
	assertEqual(t, "Readbacks", counts.Readbacks(), 4)
	assertEqual(t, "the readback bytes", counts[abi.CounterReadbackBytes], 1<<32)
	counts.Add(counts, 0.5)
	assertEqual(t, "Readbacks after Add", counts.Readbacks(), 6)
}

func TestRunningStepsExcludeIdleAndExitedThreads(t *testing.T) {
	words := map[int]uint32{}
	for thread, current := range map[int]struct{ opcode, step uint32 }{
		0: {abi.OpStore, 0}, 1: {abi.OpExit, 4}, 2: {abi.OpEnd, math.MaxUint32}, 7: {abi.OpCall, 12},
	} {
		offset := abi.ReportThreads + thread*abi.ThreadBytes + abi.ThreadCurrent
		words[offset+abi.InstructionOpcode], words[offset+abi.InstructionStep] = current.opcode, current.step
	}
	assertEqual(t, "the running steps", newReport(words).RunningSteps(), []int{0, 12})
}

func TestLogDecoding(t *testing.T) {
	log := encodeWords(2*abi.RecordBytes, map[int]uint32{
		abi.RecordKind: abi.LogReadback | abi.CauseTouch<<8, abi.RecordStep: 11, abi.RecordValue: 512,
		abi.RecordOwner:     abi.ReportThreads + 3*abi.ThreadBytes,
		abi.RecordStart + 4: 0x3FF00000, abi.RecordEnd + 4: 0x40040000, // the high words of 1.0 and 2.5
		abi.RecordBytes + abi.RecordStep: math.MaxUint32, abi.RecordBytes + abi.RecordOwner: abi.ReportThreads,
	})
	assertEqual(t, "the log", program.DecodeRecords(log), []program.Record{
		{Kind: abi.LogReadback, Cause: abi.CauseTouch, Step: 11, Value: 512, Thread: 3, Start: 1, End: 2.5},
		{Kind: abi.LogFrame, Step: -1},
	})
}
