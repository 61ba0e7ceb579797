package report_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/golden"
	"github.com/lazysync/lazysync/internal/report"
	"github.com/lazysync/lazysync/internal/testkit"
)

// createScaledRun stores a copy of the run in runDirectory, with each case repeated factor times.
func createScaledRun(b *testing.B, factor int) (directory string) {
	if *runDirectory == "" {
		b.Skip("-shown must name a run directory")
	}
	directory = b.TempDir()
	testkit.Must(0, os.CopyFS(directory, os.DirFS(*runDirectory)))(b)
	run := testkit.Must(evidence.Open(directory))(b)
	for _, caseRun := range run.CaseRuns {
		for i := 1; i < factor; i++ {
			duplicate := *caseRun
			duplicate.Case = fmt.Sprint(caseRun.Case, "/copy=", i)
			run.CaseRuns = append(run.CaseRuns, &duplicate)
		}
	}
	testkit.Must(0, evidence.WriteFile(directory+"/"+evidence.ResultsFile, testkit.Must(evidence.EncodeEnvelope("run", run))(b)))(b)
	return directory
}

func BenchmarkStoredRun(b *testing.B) {
	for _, factor := range []int{1, 10} {
		directory := createScaledRun(b, factor)
		openRun := func(b *testing.B) *evidence.Run { return testkit.Must(evidence.Open(directory))(b) }
		b.Run(fmt.Sprint("report/size=", factor), func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(float64(len(testkit.Must(report.RenderPage(openRun(b)))(b))), "page-B")
			}
		})
		b.Run(fmt.Sprint("compare/size=", factor), func(b *testing.B) {
			for b.Loop() {
				testkit.Must(golden.Rules{}.Compare(openRun(b), openRun(b)))(b)
			}
		})
	}
}
