package main

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/lazysync/lazysync/internal/clock"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/golden"
	"github.com/lazysync/lazysync/internal/report"
	"github.com/lazysync/lazysync/internal/settings"
)

const defaultLimitPct = 5

type compareOptions struct {
	golden.Rules
	revised, golden []string
	// rerunAll is --rerun. rerunSuspects is false only with --rerun=false.
	rerunAll, rerunSuspects bool
}

func (a *app) newCompareCommand() *cobra.Command {
	var o compareOptions
	command := &cobra.Command{
		Use:   "compare --revised DIR --golden DIR",
		Short: "Compare a stored run with a stored baseline",
		Long: "compare fails on a slowdown, differing results, a PASS that became anything else, an INVALID arm that is not in\n" +
			"known-invalid, a partial or failed run, and unmatched cases. Stored timings are not paired, so an arm that is slower\n" +
			"by more than --max-negative-delta-pct (default 5), but within the drift margin, is measured again: both retained\n" +
			"artifacts or programs run interleaved. If that gives no verdict, compare exits 3.",
		Example: "  lazysync compare --revised runs/first --golden lazysync-baseline\n" +
			"  lazysync compare --revised runs/first --golden lazysync-baseline --rerun --max-negative-delta-pct 5\n" +
			"  lazysync compare --revised runs/first --golden lazysync-baseline --require-matching-metadata go cpu environment-note",
		Args: cobra.ArbitraryArgs,
	}
	f := command.Flags()
	f.StringArrayVar(&o.revised, "revised", nil, "the new run's `directory`, or one that holds its shards; repeat it to name shards")
	f.StringArrayVar(&o.golden, "golden", nil, "the baseline's `directory`, likewise")
	f.Float64Var(&o.DriftPct, "drift-margin-pct", golden.DefaultDriftPct, "a stored slowdown that exceeds the limit by this `percent` fails without a rerun")
	f.BoolVar(&o.FunctionalOnly, "functional-only", false, "compare statuses and results, and no timings")
	f.BoolVar(&o.AllowGoldenExtra, "allow-golden-extra", false, "let the baseline have cases that the revised run lacks")
	f.StringSliceVar(&o.Metadata, "require-matching-metadata", nil, "fail unless the runs agree in the `keys` that follow, or with none, in all")
	f.Lookup("require-matching-metadata").NoOptDefVal = golden.AllMetadata
	f.BoolVar(&o.rerunAll, "rerun", false, "measure every arm interleaved and ignore the stored timings; --rerun=false measures none (default: the arms past the limit)")
	_, _ = command.MarkFlagRequired("revised"), command.MarkFlagRequired("golden") // they fail only for a flag that does not exist
	command.MarkFlagsMutuallyExclusive("rerun", "functional-only")
	names := []string{"max-negative-delta-pct", "allow-more-transfers", "budget", "timeout", "browser", "catalog", "out", "environment-note"}
	return withSettings(command, names, func(selected *settings.Settings, flags *flag.FlagSet, keys []string) error {
		if len(keys) > 0 && o.Metadata == nil {
			return fmt.Errorf("unexpected argument %q; repeat --revised or --golden for each shard", keys[0])
		}
		if len(keys) > 0 {
			o.Metadata = strings.Split(strings.Join(keys, ","), ",")
		}
		if !(o.DriftPct >= 0) || math.IsInf(o.DriftPct, 0) {
			return fmt.Errorf("drift-margin-pct must be a finite number >= 0, got %v", o.DriftPct)
		}
		o.LimitPct = defaultLimitPct
		selected.MaxNegativeDeltaPct = cmp.Or(selected.MaxNegativeDeltaPct, &o.LimitPct)
		o.LimitPct, o.FunctionalOnly = *selected.MaxNegativeDeltaPct, o.FunctionalOnly || o.rerunAll
		o.rerunSuspects, o.AllowMoreTransfers = !f.Changed("rerun"), selected.AllowMoreTransfers
		return a.compareRuns(o, selected, flags)
	})
}

func (a *app) compareRuns(o compareOptions, selected *settings.Settings, flags *flag.FlagSet) error {
	runs := rerun{settings: selected, flags: flags}
	var group errgroup.Group
	group.Go(func() (err error) { runs.revised, err = evidence.Open(o.revised...); return err })
	group.Go(func() (err error) { runs.golden, err = evidence.Open(o.golden...); return err })
	if err := group.Wait(); err != nil {
		return err
	}
	result, err := o.Compare(runs.revised, runs.golden)
	if err != nil {
		return err
	}
	if err := a.printComparison(result, o.Rules); err != nil {
		return err
	}
	if result.Failures != nil || result.Slowdowns != nil {
		a.exitCode = evidence.ExitFailed
		return nil
	}
	if o.rerunAll {
		if _, err := a.executeRerun(runs, nil); err != nil {
			return fmt.Errorf("--rerun: %w", err)
		}
		return nil
	}
	var measured *evidence.Run
	if result.Suspects != nil && o.rerunSuspects {
		if measured, err = a.executeRerun(runs, result.Suspects); err != nil {
			result.Undecided = append(result.Undecided, "the interleaved rerun could not be completed: "+err.Error())
		}
	}
	if a.exitCode == evidence.ExitFailed && (measured == nil || golden.HasRegression(measured)) {
		return err
	}
	for _, suspect := range golden.ListUnresolved(result.Suspects, measured) {
		result.Undecided = append(result.Undecided, fmt.Sprintf("%s is %+.0f%% in the stored timings, and no interleaved verdict is within the limit", suspect.Title(), suspect.Pct()))
	}
	for _, reason := range result.Undecided {
		a.printf("UNDECIDED: %s\n", reason)
		a.exitCode = evidence.ExitUndecided
	}
	return nil
}

func (a *app) printComparison(result *golden.Result, rules golden.Rules) error {
	if changes := slices.Concat(result.Changes, result.Suspects); len(changes) > 0 {
		rows := [][]string{{"arm", "golden", "revised", "change"}}
		for i, c := range changes {
			if slices.Index(changes, c) == i {
				rows = append(rows, []string{c.Title(), clock.FormatDuration(c.Golden), clock.FormatDuration(c.Revised), fmt.Sprintf("%+.0f%%", c.Pct())})
			}
		}
		if err := report.WriteTable(a.stdout, rows); err != nil {
			return err
		}
		a.printf("\n")
	}
	for _, note := range result.Notes {
		a.printf("note: %s\n", note)
	}
	for _, failure := range result.Failures {
		a.printf("FAIL: %s\n", failure)
	}
	for _, c := range result.Slowdowns {
		a.printf("FAIL: %s is slower: %s, where the golden run took %s\n", c.Title(), clock.FormatDuration(c.Revised), clock.FormatDuration(c.Golden))
	}
	a.printf("%s; %s passed in both runs", english.Plural(len(result.Failures)+len(result.Slowdowns), "failure", ""), english.Plural(result.MatchedCount, "arm", ""))
	if !rules.FunctionalOnly {
		a.printf("; of %d stored timings, %d exceed +%v%% within the drift margin of %v%%", result.TimedCount, len(result.Suspects), rules.LimitPct, rules.DriftPct)
	}
	a.printf("\n")
	return nil
}
