package report

import (
	"cmp"
	"strings"

	"github.com/lazysync/lazysync/internal/evidence"
)

// A heading is a table column that shows the values in names, from [ComputeColumns], separated by slashes.
type heading struct {
	text  string
	names []string
}

func selectHeadings(a *evidence.CaseRun) []heading {
	if a.TimesPrograms() {
		return programHeadings
	}
	return frameHeadings
}

var frameHeadings = []heading{
	{"frames", []string{"frames"}},
	{"frame p50 / p95 / p99", []string{"frame-p50", "frame-p95", "frame-p99"}},
	{"readbacks", []string{"readbacks"}},
	{"bytes read back", []string{evidence.ReadbackBytes}},
	{"uploads", []string{evidence.Uploads}},
	{"access p50", []string{"access-p50"}},
	{"first access p50 / p99", []string{"first-access-p50", "first-access-p99"}},
	{"transition p50 / p99", []string{"transition-p50", "transition-p99"}},
	{"threads created", []string{evidence.ThreadCreations}},
	{"armed / touched / untouched", []string{"armed", "touched", "untouched"}},
}

func formatCells(headings []heading, a *evidence.CaseRun, id evidence.ArmID) (cells []string) {
	valuesByName := map[string]string{}
	if a.Rounds(id) != nil {
		for _, column := range ComputeColumns(a, id) {
			valuesByName[column.Name] = column.String()
		}
	}
	for _, column := range headings {
		var parts []string
		for _, name := range column.names {
			parts = append(parts, cmp.Or(valuesByName[name], "-"))
		}
		if valuesByName[column.names[0]] == "" {
			parts = parts[:1]
		}
		cells = append(cells, strings.Join(parts, " / "))
	}
	return cells
}
