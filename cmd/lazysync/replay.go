package main

import (
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/runner"
)

func (a *app) newReplayCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "replay FILE...",
		Short:   "Check scripts in the text form, in each layer and arm",
		Long:    "replay checks each script against the oracle, and exits 1 if any arm is INVALID and not in --known-invalid.",
		Example: "  lazysync replay --wasm runtime.wasm testdata/scripts/kept-pointer.lzs",
		Args:    cobra.MinimumNArgs(1),
	}
	return withSetup(command, []string{"arms", "schedules", "known-invalid"}, func(setup *runner.Setup, files []string) error {
		workloads, err := plan.LoadScripts(files...)
		if err != nil {
			return err
		}
		a.printSkippedLayer(setup)
		r, err := runner.Start(setup, runner.Options{Lines: io.Discard, FormatReproduceCommand: func(f runner.Failure) string {
			return f.FormatCommand("replay", files[slices.Index(workloads, f.Workload)])
		}})
		if err != nil {
			return err
		}
		for _, w := range workloads {
			for _, layer := range setup.Layers {
				caseRun, err := r.Check(runner.Task{Layer: layer, Workload: w, Arms: setup.Plan.Arms})
				if err != nil {
					return err
				}
				for _, arm := range caseRun.Arms {
					a.printf("%s\n", r.DescribeArm(caseRun.Key(), arm))
				}
			}
		}
		code, summary := r.Run().Summarize()
		a.exitCode = code
		a.printf("%s\n", summary)
		return nil
	})
}
