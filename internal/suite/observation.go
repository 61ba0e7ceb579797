package suite

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/lazysync/lazysync/internal/abi"
	"github.com/lazysync/lazysync/internal/check"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/host"
	"github.com/lazysync/lazysync/internal/program"
)

// An observation adds the totals of the timed slots, with no weighting.
type observation struct {
	*evidence.Observation
	elapsedNs float64
	transfers *evidence.Transfers
}

var counterNames = map[int]string{
	abi.CauseOther:           evidence.OtherReadbacks,
	abi.CauseLock:            evidence.LockReadbacks,
	abi.CauseTouch:           evidence.TouchReadbacks,
	abi.CauseThread:          evidence.ThreadReadbacks,
	abi.CausePresent:         evidence.PresentReadbacks,
	abi.CauseLifetime:        evidence.LifetimeReadbacks,
	abi.CounterReadbackBytes: evidence.ReadbackBytes,
	abi.CounterDuplicates:    evidence.DuplicateFences,
	abi.CounterUploads:       evidence.Uploads,
	abi.CounterUploadBytes:   evidence.UploadBytes,
	abi.CounterSpawns:        evidence.ThreadCreations,
}

// roundSignificant keeps seven significant digits, which is more than any clock resolves and halves the stored size.
func roundSignificant(value float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 7, 64), 64) // FormatFloat's output parses
	return rounded
}

// readObservation checks and sums the results of one instance's slots.
func (s *schedule) readObservation(instance int, results []host.Result) (observation, *check.Finding) {
	p := s.participants[instance]
	arm, timing := p.arm.Arm, p.arm.timing
	o := observation{Observation: &evidence.Observation{
		ArmID: arm.ArmID, Padding: p.build.Padding, Copy: p.build.Copy, Counts: map[string]float64{}, Samples: map[string][]float64{},
	}}
	var slotCosts []cost
	var tierMiss *check.Finding
	var counts program.Counts
	for i, result := range results {
		slot, report := s.slots[i], program.Report(result.Report)
		if slot.Instance != instance {
			continue
		}
		if finding := arm.ExplainReport(timing, report, nil); finding != nil {
			return o, finding
		}
		switch log, kind := readLog(arm, timing, slot, result), s.kinds[i]; kind {
		case firstCheckpointSlot, lastCheckpointSlot:
			if difference := timing.Compare(int(kind-firstCheckpointSlot), result.Memory, result.Screenshots, nil); difference != nil {
				return o, check.NewMismatch(difference)
			}
		case leadSlot:
			log.addLeadSamples(o.Samples)
		case instrumentedSlot:
			log.addSamples(o.Samples)
		case timedSlot:
			tierMiss = cmp.Or(tierMiss, check.ExplainTierMiss(timing, report))
			slotCosts = append(slotCosts, log.computeCost(report))
			o.elapsedNs += report.Nanoseconds()
			if counts.Add(report.Counts(), 1); s.spec.purpose == evidence.Horizon {
				log.addFrameSamples(o.Samples)
			}
		}
	}
	o.transfers = check.SumTransfers(counts)
	total := o.addBlocks(p, slotCosts)
	if getFrameMultiple(s.trace) > 1 || tierMiss != nil {
		return o, tierMiss
	}
	return o, arm.EvaluateReadbacks(getCycle(timing.Trace)[0].Readbacks, check.CountAccessReadbacks(total.counts)/total.frames)
}

// addBlocks sets the times and counts of o from the costs of p's timed slots, two for each block, and returns their sum.
func (o *observation) addBlocks(p participant, slotCosts []cost) (total cost) {
	// A block may be shorter than a tick of the clock, and still took some time.
	getNsPerFrame := func(c cost) float64 { return roundSignificant(max(c.nanoseconds, 1) / c.frames) }
	for block := range slices.Chunk(slotCosts, 2) {
		sum := block[0].add(block[1])
		o.Blocks, o.Frames, total = append(o.Blocks, getNsPerFrame(sum)), o.Frames+p.frames, total.add(sum)
	}
	o.Nanoseconds = getNsPerFrame(total)
	for counter, name := range counterNames {
		if count := total.counts[counter]; count != 0 {
			o.Counts[name] = count / total.frames
		}
	}
	for _, samples := range o.Samples {
		for i, sample := range samples {
			samples[i] = roundSignificant(sample)
		}
	}
	return total
}
