package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/report"
)

func (a *app) newPromoteCommand() *cobra.Command {
	var destination string
	command := &cobra.Command{
		Use:   "promote DIR...",
		Short: "Make a run the committed baseline",
		Long: "promote replaces the baseline with a run, or with its shards as one. The run must be complete, and must pass\n" +
			"with no INVALID arm but those in known-invalid. It replaces only a baseline that promote made, atomically.",
		Example: "  lazysync promote runs/first --to lazysync-baseline",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, directories []string) error {
			run, err := a.openPublishableRun(directories...)
			if err == nil {
				err = evidence.Promote(run, destination, report.RenderViews)
			}
			if err == nil {
				a.printf("%s now holds %q, sha256 %s\n", destination, run.Subjects[0].Name, run.Subjects[0].SHA256)
			}
			return err
		},
	}
	command.Flags().StringVar(&destination, "to", "lazysync-baseline", "the baseline's `directory`: new, empty, or a baseline that promote made")
	return command
}

// openPublishableRun opens a run. If it is partial or did not pass, a.exitCode is set to ExitFailed.
func (a *app) openPublishableRun(directories ...string) (*evidence.Run, error) {
	run, err := evidence.Open(directories...)
	if err != nil {
		return nil, err
	}
	if err := run.CheckPublishable(); err != nil {
		a.exitCode = evidence.ExitFailed
		return nil, fmt.Errorf("%s: %w", strings.Join(directories, ", "), err)
	}
	return run, nil
}
