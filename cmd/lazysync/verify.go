package main

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/runner"
	"github.com/lazysync/lazysync/internal/suite"
)

func (a *app) newVerifyCommand() *cobra.Command {
	options := runOptions{checkOnly: true}
	command := &cobra.Command{
		Use:   "verify --depth N --out DIR",
		Short: "Check every sequence of operations up to a depth, and write a proof record",
		Long: "verify checks every valid sequence of up to --depth operations, on two small surfaces in ten placements.\n" +
			"For each arm in which all pass, DIR/proof.json records the hashes, the operations and the number of scripts.\n" +
			"Each further level takes about a hundred times as long. --shard divides the sequences among machines.",
		Example: "  lazysync verify --wasm after.wasm --layers wat --depth 2 --out runs/proof",
	}
	command.Flags().IntVar(&options.depth, "depth", 2, "the most operations in a sequence")
	return withSetup(command, []string{"arms", "known-invalid", "shard", "out", "environment-note"}, func(setup *runner.Setup, _ []string) error {
		if options.depth < 1 || options.depth > suite.MaxDepth {
			return fmt.Errorf("depth is %d; expected 1 to %d", options.depth, suite.MaxDepth)
		}
		if setup.Plan.Out == "" {
			return errors.New("verify needs --out, the directory for its record")
		}
		debug.SetGCPercent(400) // the live heap is small, so the default would collect constantly
		return a.runPlan(setup, options)
	})
}

// addProofFlag adds --proof to command, and returns a function that attaches the named proofs to a run if they hold for it.
func (a *app) addProofFlag(command *cobra.Command) func(*evidence.Run) error {
	directories := command.Flags().StringArray("proof", nil, "the `directory` of a run of verify, or of its shards, to show if its hashes match")
	return func(run *evidence.Run) error {
		for _, directory := range *directories {
			source, err := evidence.Open(directory)
			if err != nil {
				return fmt.Errorf("proof: %w", err)
			}
			if source.ListProofs() == nil {
				return fmt.Errorf("proof: %s has no arm in which every part of verify passed", directory)
			}
			if err := run.AttachProofs(source); err != nil {
				_, _ = fmt.Fprintf(a.stderr, "the proof in %s is not shown for %q: %v\n", directory, run.Subjects[0].Name, err)
			}
		}
		return nil
	}
}
