package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/outfile"
	"github.com/lazysync/lazysync/internal/report"
)

func (a *app) newReportCommand() *cobra.Command {
	var out string
	var attachProofs func(*evidence.Run) error
	command := &cobra.Command{
		Use:   "report DIR...",
		Short: "Make one static HTML page from a run, or from its shards",
		Long: "report writes a page that needs no JavaScript or network, and prints the run's summary in Markdown.\n" +
			"It also opens a run that was killed, or is still running.",
		Example: "  lazysync report runs/first\n\n" +
			"  lazysync run --shard 1/2 --out runs/shard-1\n  lazysync run --shard 2/2 --out runs/shard-2\n" +
			"  lazysync report runs/shard-1 runs/shard-2 --out report.html",
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, directories []string) error {
			if out == "" && len(directories) > 1 {
				return errors.New("with several directories, --out must name the page")
			}
			run, err := evidence.Open(directories...)
			if err == nil {
				err = attachProofs(run)
			}
			if err != nil {
				return err
			}
			page, err := report.RenderPage(run)
			if err != nil {
				return err
			}
			if err := writeOutput(outfile.ReportPage, cmp.Or(out, filepath.Join(directories[0], report.PageFile)), page, run); err != nil {
				return err
			}
			a.printf("%s", report.RenderSummary(run))
			return nil
		},
	}
	attachProofs = a.addProofFlag(command)
	command.Flags().StringVar(&out, "out", "", "the page's `file` (default: index.html in the directory)")
	return command
}

// writeOutput writes content to path. It also fails if path is a journal or a retained file of
// runs, which kind would replace if the file were empty.
func writeOutput(kind outfile.Kind, path string, content []byte, runs ...*evidence.Run) error {
	existing, _ := os.Stat(path) // os.SameFile returns false for nil
	isRunFile := existing != nil && evidence.IsResultsFileName(filepath.Base(path))
	for _, run := range runs {
		for name := range run.Files {
			retained, _ := os.Stat(run.Path(name))
			isRunFile = isRunFile || os.SameFile(retained, existing)
		}
	}
	if isRunFile {
		return fmt.Errorf("--out would overwrite %s, which is part of a stored run", path)
	}
	return kind.Write(path, content)
}
