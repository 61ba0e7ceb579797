package main

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/outfile"
	"github.com/lazysync/lazysync/internal/publish"
)

func (a *app) newExportCommand() *cobra.Command {
	var out string
	var attachProofs func(*evidence.Run) error
	command := &cobra.Command{
		Use:   "export DIR... --out FILE",
		Short: "Write the publishable results of some runs to one file",
		Long: "export writes every round of each run, with the identity of its artifacts, harness and machine.\n" +
			"It takes only complete runs that pass, and leaves out paths, user and host names, notes and logs.\n" +
			"Each DIR is one run, or a directory of one run's shards.",
		Example: "  lazysync export runs/first --out catalog.json",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, directories []string) error {
			file := publish.File{Version: publish.Version}
			var runs []*evidence.Run
			for _, directory := range directories {
				run, err := a.openPublishableRun(directory)
				if err == nil {
					err = attachProofs(run)
				}
				if err != nil {
					return err
				}
				if err := file.Add(run); err != nil {
					a.exitCode = evidence.ExitFailed
					return fmt.Errorf("%s: %w", directory, err)
				}
				runs = append(runs, run)
			}
			text, err := json.MarshalIndent(file, "", " ")
			if err != nil {
				return err
			}
			return writeOutput(outfile.ExportFile, out, append(text, '\n'), runs...)
		},
	}
	attachProofs = a.addProofFlag(command)
	command.Flags().StringVar(&out, "out", "", "the export `file`")
	_ = command.MarkFlagRequired("out") // it fails only for a flag that does not exist
	return command
}
