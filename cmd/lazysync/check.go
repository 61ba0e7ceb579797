package main

import (
	"github.com/spf13/cobra"

	"github.com/lazysync/lazysync/internal/runner"
)

func (a *app) newCheckCommand() *cobra.Command {
	options := runOptions{checkOnly: true}
	command := &cobra.Command{
		Use:   "check",
		Short: "Check every variant against the oracle, with no timing",
		Long:  "check runs every variant in each layer and arm, and exits 1 if any arm is INVALID and not in --known-invalid.",
		Example: "  lazysync check --wasm after.wasm\n" +
			"  lazysync check --wasm after.wasm --layers wat --arms eager,lazy",
	}
	command.Flags().BoolVar(&options.missingOnly, "missing-only", false, missingOnlyUsage)
	names := []string{"cases", "filter", "arms", "width", "height", "schedules", "require-correct", "known-invalid", "shard", "out", "environment-note", "catalog", "bin", "baseline-bin"}
	return withSetup(command, names, func(setup *runner.Setup, _ []string) error {
		return a.runPlan(setup, options)
	})
}
