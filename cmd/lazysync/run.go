package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/report"
	"github.com/lazysync/lazysync/internal/runner"
)

const defaultRounds = 6

const missingOnlyUsage = "resume the run in --out: do only the cases that it has no result or failure for"

type runOptions struct {
	// depth, if set, replaces the cases with the exhaustive one at that depth.
	depth                           int
	asLines, missingOnly, checkOnly bool
	// onStart, if set, receives the run that the results are added to.
	onStart func(*evidence.Run)
}

func (a *app) newRunCommand() *cobra.Command {
	var options runOptions
	var compileOnly bool
	command := &cobra.Command{
		Use:   "run",
		Short: "Check and time the cases, against a baseline if one is given",
		Long:  "run checks every variant of the cases, and times those that the protocol does, against a baseline if one is given.",
		Example: "  lazysync run --cases untouched-hud --out runs/first\n" +
			"  lazysync run --wasm after.wasm --baseline before.wasm --max-negative-delta-pct 5\n" +
			"  go build -o editor ./examples/commands/editor\n" +
			"  lazysync run --catalog examples/commands/tests.json --bin ./editor",
	}
	command.Flags().BoolVar(&options.asLines, "lines", false, "print benchmark lines for benchstat, with every other figure in comments, instead of a table")
	command.Flags().BoolVar(&options.missingOnly, "missing-only", false, missingOnlyUsage)
	command.Flags().BoolVar(&compileOnly, "compile-only", false, "run nothing, and save the artifact's bytes in --out, which --wasm can then name")
	command.MarkFlagsMutuallyExclusive("missing-only", "compile-only")
	return withSetup(command, nil, func(setup *runner.Setup, _ []string) error {
		if compileOnly && setup.Plan.Out == "" {
			return errors.New("--compile-only needs --out")
		}
		if compileOnly && setup.Plan.Catalog != "" {
			return errors.New("--compile-only saves an artifact, and a catalog has none")
		}
		if !compileOnly {
			return a.runPlan(setup, options)
		}
		subject := setup.WasmLayers[0].Subjects[0]
		if err := evidence.WriteFiles(setup.Plan.Out, subject.Files); err != nil {
			return err
		}
		a.printf("saved %q, sha256 %s, in %s\n", subject.Name, subject.SHA256, setup.Plan.Out)
		return nil
	})
}

func (a *app) runPlan(setup *runner.Setup, options runOptions) error {
	s := setup.Plan
	workloads := s.ListWorkloads()
	if options.depth > 0 {
		workloads = []*plan.Workload{s.NewVerification(options.depth)}
	}
	if workloads == nil {
		return errNoCases
	}
	if options.missingOnly && s.Out == "" {
		return errors.New("--missing-only needs --out")
	}
	subcommand := "run"
	if options.checkOnly {
		subcommand = "check"
	}
	runnerOptions := runner.Options{Lines: io.Discard, Resume: options.missingOnly, FormatReproduceCommand: func(f runner.Failure) string {
		if options.depth > 0 {
			return f.FormatCommand("verify", "--depth", fmt.Sprint(options.depth), "--shard", fmt.Sprintf("%d/%d", s.Shard.Index, s.Shard.Count), "--out", "verify-again")
		}
		return f.FormatCaseCommand(subcommand)
	}, ShowProgress: func(line string) { a.showProgress("%s", line) }}
	if options.asLines {
		runnerOptions.Lines = a.stdout
	}
	if s.Rounds == 0 && s.Catalog == "" {
		runnerOptions.Measure.Rounds = defaultRounds
		if len(s.Baselines) > 0 && !options.asLines && s.BaselineOut == "" && s.Out == "" {
			runnerOptions.Measure.Rounds = 1 // every trial of a verdict is then a part of that round
		}
	}
	// Every layer starts first, so that one that cannot run is refused before any time is spent.
	a.showProgress("starting")
	r, err := runner.Start(setup, runnerOptions, setup.Layers...)
	if a.showProgress(""); err != nil {
		return err
	}
	if options.onStart != nil {
		options.onStart(r.Run())
	}
	timed, untimed := r.ListTasks(workloads, runner.SelectAll)
	if options.checkOnly {
		timed, untimed = nil, append(timed, untimed...)
	}
	err = r.MeasureAll(timed, func(_ runner.Task, caseRun *evidence.CaseRun, err error) error {
		if runner.EndsRun(err) {
			return err
		}
		return errors.Join(err, r.Lines.WriteCaseRun(caseRun, func(id evidence.ArmID) bool { return slices.Contains(s.Arms, id.Name) }))
	})
	if !runner.EndsRun(err) {
		_, checkErr := r.CheckAll(untimed)
		err = errors.Join(err, checkErr)
	}
	if finishErr := r.Finish(err == nil); !errors.Is(err, evidence.ErrNotSaved) {
		err = errors.Join(err, finishErr)
	}
	if reason := r.Run().IncompleteReason(); err == nil && !r.Run().Complete {
		err = errors.New("the run stays partial: " + reason + ", and a recorded failure is never rerun")
	}
	return errors.Join(err, a.printConclusion(r, options.asLines, err != nil))
}

// printConclusion prints what needs attention, then the table and a summary.
func (a *app) printConclusion(r *runner.Runner, asLines, hadError bool) (err error) {
	run, c := r.Run(), r.Conclude(hadError)
	a.exitCode = c.ExitCode
	notes, ending := slices.Concat(c.Statuses, c.Summaries), slices.Concat(c.GateFailures, c.Ending)
	if asLines {
		a.printf("%s", report.FormatComment(strings.Join(slices.Concat(notes, ending), "\n")))
		return nil
	}
	a.printf("%s", report.FormatComment(report.FormatMetadata(run)))
	results := run.Results()
	for _, note := range notes {
		a.printf("\n%s\n", note)
	}
	if table := report.BuildTable(run, results); len(table) > 1 {
		a.printf("\n")
		err = report.WriteTable(a.stdout, table)
	}
	a.printf("\n%s\n", strings.Join(ending, "\n"))
	return err
}
