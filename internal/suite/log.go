package suite

import (
	"slices"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/host"
	"github.com/lazysync/lazysync/internal/program"
	"github.com/lazysync/lazysync/script"
)

// A slotLog is what one slot recorded.
type slotLog struct {
	trace   *script.Trace
	slot    host.Slot
	records []program.Record
	frames  []loggedFrame
}

type loggedFrame struct {
	stage       int
	nanoseconds float64
}

func readLog(arm *check.Arm, p *program.Program, slot host.Slot, result host.Result) slotLog {
	log := slotLog{trace: p.Trace, slot: slot, records: program.DecodeRecords(result.Log)}
	stage, _ := slices.BinarySearch(p.Stages, slot.Stage)
	var previous *program.Record
	for i, record := range log.records {
		arm.RecordStub(record)
		if record.Kind != abi.LogFrame {
			continue
		}
		if previous != nil {
			log.frames = append(log.frames, loggedFrame{stage, record.Start - previous.Start})
			stage = p.Trace.NextStage(stage)
		}
		previous = &log.records[i]
	}
	return log
}

// A cost is the time and counts of some frames.
type cost struct {
	frames, nanoseconds float64
	counts              program.Counts
}

func (c cost) add(other cost) cost {
	c.frames += other.frames
	c.nanoseconds += other.nanoseconds
	c.counts.Add(other.counts, 1)
	return c
}

// computeCost returns a timed slot's cost, with each frame multiplied by its weight.
func (l slotLog) computeCost(report program.Report) cost {
	c := cost{float64(l.slot.Stages), report.Nanoseconds(), report.Counts()}
	for _, frame := range l.frames {
		repeats := float64(l.trace.Stages[frame.stage].Repeats)
		c.frames += repeats
		c.nanoseconds += repeats * frame.nanoseconds
	}
	for _, record := range l.records {
		var counts program.Counts
		switch record.Kind {
		case abi.LogReadback:
			counts[record.Cause], counts[abi.CounterReadbackBytes] = 1, float64(record.Value)
		case abi.LogUpload:
			counts[abi.CounterUploads], counts[abi.CounterUploadBytes] = 1, float64(record.Value)
		case abi.LogSpawn:
			counts[abi.CounterSpawns] = 1
		default:
			continue
		}
		c.counts.Add(counts, float64(l.trace.Stages[l.trace.StageOf(record.Step)].Repeats))
	}
	return c
}

// addLeadSamples adds the times of the phases that occur only once.
func (l slotLog) addLeadSamples(samples map[string][]float64) {
	for _, frame := range l.frames {
		if phase := l.trace.Stages[frame.stage].Phase; phase != "" && frame.stage < l.trace.SteadyStage()-l.trace.Period {
			samples[phase] = append(samples[phase], frame.nanoseconds)
		}
	}
}

func (l slotLog) addFrameSamples(samples map[string][]float64) {
	for _, frame := range l.frames {
		samples[evidence.FrameSample] = append(samples[evidence.FrameSample], frame.nanoseconds)
	}
}

// addSamples adds the time of each frame, readback and span.
func (l slotLog) addSamples(samples map[string][]float64) {
	if !hasWeightedFrames(getCycle(l.trace)) { // otherwise rare frames would be over-represented
		l.addFrameSamples(samples)
	}
	for _, frame := range l.frames {
		if phase := l.trace.Stages[frame.stage].Phase; phase != "" {
			samples[phase] = append(samples[phase], frame.nanoseconds)
		}
	}
	type openSpan struct{ start, waitedNs float64 }
	var open [script.MaxThreads][]openSpan
	for _, record := range l.records {
		spans := &open[record.Thread]
		switch {
		case record.Kind == abi.LogReadback || record.Kind == abi.LogSpawn:
			for i := range *spans {
				(*spans)[i].waitedNs += record.End - record.Start
			}
			if record.Kind == abi.LogReadback {
				samples[evidence.ReadbackSample] = append(samples[evidence.ReadbackSample], record.End-record.Start)
			}
		case record.Kind != abi.LogSpan:
		case l.trace.Steps[record.Step].Kind == script.Begin:
			*spans = append(*spans, openSpan{start: record.End})
		default:
			step, span := l.trace.Steps[record.Step], (*spans)[len(*spans)-1]
			*spans = (*spans)[:len(*spans)-1]
			elapsed := record.Start - span.start
			if step.Count > 0 { // the runtime's own cost, without its waits for the host
				elapsed = (elapsed - span.waitedNs) / float64(step.Count)
			}
			samples[step.Name] = append(samples[step.Name], elapsed)
		}
	}
}
