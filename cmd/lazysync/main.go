// Command lazysync runs the suite without go test.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/lazysync/lazysync/cases"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/report"
	"github.com/lazysync/lazysync/internal/runner"
	"github.com/lazysync/lazysync/internal/settings"
	"github.com/lazysync/lazysync/internal/watchdog"
)

func main() {
	watchdog.StopOnInterrupt()
	code := executeCommand(os.Args[1:], os.Stdout, os.Stderr)
	watchdog.Stop()
	os.Exit(code)
}

// An app is the state of one invocation of the command.
type app struct {
	stdout, stderr io.Writer
	exitCode       int
}

func executeCommand(arguments []string, stdout, stderr io.Writer) int {
	output := &escapingWriter{to: stdout}
	a := &app{stdout: output, stderr: stderr}
	root := &cobra.Command{
		Use:   "lazysync",
		Short: "Tell whether a change to lazy surface sync is still right, and really faster",
		Long: "lazysync tells whether a change to a WebAssembly runtime's lazy surface sync is still right, and really faster.\n\n" +
			"Each setting can also be given in the environment: --wasm is LAZYSYNC_WASM.\n" +
			"Exit 0: fine. 1: an arm is INVALID, or a gate failed. 2: bad usage or input, or the run could not be made. 3: a gate stayed undecided.",
		Example:      "  lazysync check --wasm after.wasm\n  lazysync run --cases untouched-hud\n  lazysync run --wasm after.wasm --baseline before.wasm --out runs/change",
		Version:      runner.GetVersion(),
		SilenceUsage: true, SilenceErrors: true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(a.newListCommand(), a.newShowCommand(), a.newCheckCommand(), a.newVerifyCommand(), a.newRunCommand(), a.newCompareCommand(), a.newCalibrateCommand(), a.newPromoteCommand(), a.newReportCommand(), a.newExportCommand(), a.newFuzzCommand(), a.newReplayCommand())
	root.SetArgs(arguments)
	root.SetOut(output)
	root.SetErr(stderr)
	if err := cmp.Or(root.Execute(), output.err); err != nil {
		_, _ = fmt.Fprintln(stderr, "lazysync:", report.EscapeControls(err.Error()))
		if a.exitCode != evidence.ExitFailed {
			return evidence.ExitUsage
		}
	}
	return a.exitCode
}

// An escapingWriter keeps control characters from the terminal, and remembers its first error.
type escapingWriter struct {
	to  io.Writer
	err error
}

func (w *escapingWriter) Write(text []byte) (int, error) {
	if w.err == nil {
		_, w.err = io.WriteString(w.to, report.EscapeControls(string(text)))
	}
	return len(text), w.err
}

func (a *app) printf(format string, values ...any) { _, _ = fmt.Fprintf(a.stdout, format, values...) }

// withSettings gives command a flag for each setting in names, or for all if names is nil, and makes it call run with the user's values.
func withSettings(command *cobra.Command, names []string, run func(s *settings.Settings, flags *flag.FlagSet, arguments []string) error) *cobra.Command {
	s := settings.New()
	flags := s.NewFlagSet()
	if names == nil {
		command.Flags().AddGoFlagSet(flags)
	}
	for _, name := range names {
		command.Flags().AddGoFlag(flags.Lookup(name))
	}
	if command.Args == nil {
		command.Args = cobra.NoArgs
	}
	command.RunE = func(_ *cobra.Command, arguments []string) error {
		err := settings.LoadEnvironment(flags, func(name string) bool {
			f := command.Flags().Lookup(name)
			return f != nil && !f.Changed
		})
		if err != nil {
			return err
		}
		return run(s, flags, arguments)
	}
	return command
}

// withSetup is withSettings for a command that runs an artifact. Unless names is nil, it adds the settings that all of those have.
func withSetup(command *cobra.Command, names []string, run func(setup *runner.Setup, arguments []string) error) *cobra.Command {
	if names != nil {
		names = append(names, settings.ListNames(settings.RunsArtifact)...)
	}
	return withSettings(command, names, func(s *settings.Settings, _ *flag.FlagSet, arguments []string) error {
		return useSetup(s, func(setup *runner.Setup) error { return run(setup, arguments) })
	})
}

// useSetup calls use with the setup for s, and then closes it.
func useSetup(s *settings.Settings, use func(*runner.Setup) error) error {
	setup, err := runner.NewSetup(s, cases.Families())
	if err != nil {
		return err
	}
	return errors.Join(use(setup), setup.Close())
}

func (a *app) printSkippedLayer(setup *runner.Setup) {
	if setup.SkipReason != nil {
		a.printf("%s", report.FormatComment(setup.SkipReason.Error()))
	}
}

var errNoCases = errors.New("cases, filter and shard select no case")
