package report

import (
	"slices"

	"github.com/lazysync/lazysync/internal/clock"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/paired"
)

const rssNote = "RSS is sampled in untimed runs, and summed over the process tree, so shared pages are counted more than once"

// computeProgramColumns implements [ComputeColumns] for program executions.
func computeProgramColumns(a *evidence.CaseRun, id evidence.ArmID) []Column {
	var cpu []float64
	runCount := 0
	for _, o := range a.Rounds(id) {
		cpu, runCount = append(cpu, o.Counts[evidence.CPUTime]), runCount+o.Frames
	}
	columns := []Column{{Name: "runs", Value: float64(runCount)}, {Name: "cpu", Value: paired.Median(cpu), IsTime: true}}
	peak := 0.0
	for _, trial := range a.Trials {
		for _, o := range trial.Observations {
			if o.ArmID == id {
				peak = max(peak, o.Counts[evidence.PeakRSS])
			}
		}
	}
	if peak > 0 { // a program may end before it is first sampled
		columns = append(columns, Column{Name: "peak-rss-KiB", Value: peak / 1024})
	}
	return columns
}

var programHeadings = []heading{{"runs", []string{"runs"}}, {"CPU time", []string{"cpu"}}, {"peak RSS, KiB", []string{"peak-rss-KiB"}}}

func buildProgramTable(results []*evidence.CaseRun) [][]string {
	rows := [][]string{{"case", "program", "status", "time"}}
	for _, h := range programHeadings {
		rows[0] = append(rows[0], h.text)
	}
	rows[0] = append(rows[0], "against baseline")
	for _, a := range results {
		for _, arm := range a.Arms {
			time, verdict := "-", "-"
			if times := a.Times(arm.ArmID); times != nil {
				time = clock.FormatDuration(paired.Median(times))
			}
			if len(a.Comparisons) > 0 && !arm.IsBaseline() {
				verdict = a.Comparisons[0].FormatWithTails()
			}
			rows = append(rows, slices.Concat([]string{a.Case, arm.Subject, formatStatus(arm), time}, formatCells(programHeadings, a, arm.ArmID), []string{verdict}))
		}
	}
	return rows
}
