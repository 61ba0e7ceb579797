package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lazysync/lazysync/internal/clock"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/paired"
)

// A Line has the metrics of one round's benchmark line.
type Line struct {
	Frames int
	ByUnit map[string]float64
}

// exactUnits are counted, not measured.
var exactUnits = []string{"readbacks/op", "readback-B/op", "uploads/op", "upload-B/op"}

// ComputeLines returns a line for each of an arm's rounds.
func ComputeLines(a *evidence.CaseRun, id evidence.ArmID) (lines []Line) {
	eagerRatios := a.Ratios(id, id.Eager())
	for round, o := range a.Rounds(id) {
		metrics := map[string]float64{"ns/op": o.Nanoseconds}
		for i, count := range []float64{o.Readbacks(), o.Counts[evidence.ReadbackBytes], o.Counts[evidence.Uploads], o.Counts[evidence.UploadBytes]} {
			metrics[exactUnits[i]] = count
		}
		if a.TimesPrograms() {
			metrics = map[string]float64{"ns/op": o.Nanoseconds, "cpu-ns/op": o.Counts[evidence.CPUTime]}
		}
		if round < len(eagerRatios) {
			metrics["x-eager"] = eagerRatios[round]
		}
		for name, samples := range o.Samples {
			if name != evidence.FrameSample && name != evidence.ReadbackSample {
				// A mean, because a span may be shorter than a tick of the browser's clock.
				metrics[strings.Join(strings.Fields(name), "-")+"-ns"] = paired.Mean(samples)
			}
		}
		lines = append(lines, Line{o.Frames, metrics})
	}
	return lines
}

// A Column is a statistic of an arm over all its rounds.
type Column struct {
	Name  string
	Value float64
	// IsTime is true if Value is in nanoseconds.
	IsTime bool
}

// String formats Value as a duration or a number.
func (c Column) String() string {
	if c.IsTime {
		return clock.FormatDuration(c.Value)
	}
	return fmt.Sprintf("%.7g", c.Value)
}

// ComputeColumns returns an arm's statistics over all its rounds. Counts are per frame.
func ComputeColumns(a *evidence.CaseRun, id evidence.ArmID) []Column {
	if a.TimesPrograms() {
		return computeProgramColumns(a, id)
	}
	rounds := a.Rounds(id)
	samples, counts := map[string][]float64{}, map[string]float64{}
	var frames, readbacks float64
	for _, o := range rounds {
		frames += float64(o.Frames)
		readbacks += o.Readbacks() / float64(len(rounds))
		for name, values := range o.Samples {
			samples[name] = append(samples[name], values...)
		}
		for name, count := range o.Counts {
			counts[name] += count / float64(len(rounds))
		}
	}
	columns := []Column{{Name: "frames", Value: frames}, {Name: "readbacks", Value: readbacks}}
	for _, name := range []string{
		evidence.LockReadbacks, evidence.TouchReadbacks, evidence.ThreadReadbacks, evidence.PresentReadbacks, evidence.LifetimeReadbacks,
		evidence.ReadbackBytes, evidence.DuplicateFences, evidence.Uploads, evidence.UploadBytes, evidence.ThreadCreations,
	} {
		columns = append(columns, Column{Name: name, Value: counts[name]})
	}
	if arm := a.Arm(id); a.MinTransfers != nil && arm != nil && arm.ExactTransfers != nil { // these two are for the whole checking run
		columns = append(columns, Column{Name: "excess-readbacks", Value: float64(arm.ExactTransfers.Readbacks - a.MinTransfers.Readbacks)},
			Column{Name: "excess-uploads", Value: float64(arm.ExactTransfers.Uploads - a.MinTransfers.Uploads)})
	}
	armed, touched := max(0, a.FreshLocks-counts[evidence.LockReadbacks]), counts[evidence.TouchReadbacks]
	columns = append(columns, Column{Name: "armed", Value: armed}, Column{Name: "touched", Value: min(armed, touched)}, Column{Name: "untouched", Value: max(0, armed-touched)})
	for _, name := range slices.Sorted(maps.Keys(samples)) {
		slices.Sort(samples[name])
		columns = append(columns, Column{Name: name + "-n", Value: float64(len(samples[name]))})
		for _, p := range []int{50, 95, 99} {
			if value, supported := evidence.ComputePercentile(samples[name], p); supported {
				columns = append(columns, Column{fmt.Sprint(name, "-p", p), value, true})
			}
		}
	}
	return append(columns, computeAmortisedCost(a, samples)...)
}

// computeAmortisedCost returns the median transition time minus the median steady frame time, divided by a.FramesPerTransition.
func computeAmortisedCost(a *evidence.CaseRun, samples map[string][]float64) []Column {
	steady := samples["steady"]
	if steady == nil {
		steady = samples["after"]
	}
	if samples["transition"] == nil || steady == nil || a.FramesPerTransition == 0 {
		return nil
	}
	return []Column{{"transition-amortised", (paired.Median(samples["transition"]) - paired.Median(steady)) / a.FramesPerTransition, true}}
}

// FormatDetails returns an arm's columns as one line of text.
func FormatDetails(a *evidence.CaseRun, id evidence.ArmID) string {
	text := a.Key().Title(id) + ":"
	for _, column := range ComputeColumns(a, id) {
		text += " " + column.Name + "=" + column.String()
	}
	return text
}
