package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/lazysync/lazysync/internal/clock"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/paired"
)

// WriteTable writes rows to out in aligned columns. Line breaks and tabs in a cell become spaces.
func WriteTable(out io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = collapseWhitespace(cell)
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) // Flush returns the error
	}
	return table.Flush()
}

func collapseWhitespace(text string) string { return strings.Join(strings.Fields(text), " ") }

// BuildTable returns a header row, and a row for each arm of the artifact under test in each timed case.
func BuildTable(r *evidence.Run, results []*evidence.CaseRun) [][]string {
	if slices.ContainsFunc(results, (*evidence.CaseRun).TimesPrograms) {
		return buildProgramTable(results)
	}
	rows := [][]string{{"layer", "case", "arm", "status", "time/frame", "readbacks", "x floor", "against eager"}}
	for _, baseline := range r.Subjects[1:] {
		rows[0] = append(rows[0], "worst frame", "p99", "against "+baseline.Label)
	}
	for _, result := range results {
		for _, arm := range result.Arms {
			if !arm.IsBaseline() && result.Boundary != "" {
				rows = append(rows, formatRow(result, arm))
			}
		}
	}
	return rows
}

func formatStatus(arm *evidence.Arm) string {
	switch {
	case arm.NeverDeferred:
		return string(arm.Status) + ", never deferred"
	case arm.FellBack:
		return string(arm.Status) + ", fell back"
	case arm.KnownReason != "" && arm.Status == evidence.Invalid:
		return string(arm.Status) + ", known"
	}
	return string(arm.Status)
}

// formatCount formats count with three significant digits, or more to avoid an exponent.
func formatCount(count float64) string {
	if count >= 100 {
		return fmt.Sprintf("%.0f", count)
	}
	return fmt.Sprintf("%.3g", count)
}

func formatRow(a *evidence.CaseRun, arm *evidence.Arm) []string {
	time, readbacks := "-", "-"
	if rounds := a.Rounds(arm.ArmID); rounds != nil {
		var counts []float64
		for _, o := range rounds {
			counts = append(counts, o.Readbacks())
		}
		time, readbacks = clock.FormatDuration(paired.Median(a.Times(arm.ArmID))), formatCount(paired.Median(counts))
	}
	cells := []string{a.Layer, a.Case, arm.Name, formatStatus(arm), time, readbacks, formatFloorRatio(a, arm.ArmID), formatEagerRatio(a, arm.ArmID)}
	for _, c := range a.Comparisons {
		if c.ArmID == arm.ArmID && c.IsAgainstBaseline() {
			cells = append(cells, evidence.FormatTail(c.WorstNs), evidence.FormatTail(c.P99Ns), c.Outcome)
		}
	}
	return cells
}

// formatFloorRatio formats the median ratio of the time of id to that of the lower-bound arm.
func formatFloorRatio(a *evidence.CaseRun, id evidence.ArmID) string {
	if ratios := a.Ratios(id, evidence.Floor); ratios != nil && id != evidence.Floor {
		return fmt.Sprintf("%.2fx", paired.Median(ratios))
	}
	return "-"
}

func formatEagerRatio(a *evidence.CaseRun, id evidence.ArmID) string {
	for _, c := range a.Comparisons {
		if c.ArmID == id && !c.IsAgainstBaseline() && c.Kind != "" {
			return fmt.Sprintf("%.3fx %s", 1+c.Pct/100, c.Headline)
		}
	}
	if id == id.Eager() {
		return "-"
	}
	return formatRatioInterval(a.Ratios(id, id.Eager()))
}

// ComputeMedianInterval returns the exact 95% interval of a median, if there are enough values for one.
func ComputeMedianInterval(values []float64) (paired.Interval, bool) {
	interval := paired.Exact(values, 0.05)
	return interval, !math.IsInf(interval.High, 0)
}

func formatRatioInterval(ratios []float64) string {
	if ratios == nil {
		return "-"
	}
	text := fmt.Sprintf("%.3fx", paired.Median(ratios))
	if interval, exists := ComputeMedianInterval(ratios); exists {
		text += fmt.Sprintf(" (%.3f to %.3f)", interval.Low, interval.High)
	}
	return text
}
