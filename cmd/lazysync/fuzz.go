package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lazysync/lazysync/internal/digest"
	"github.com/lazysync/lazysync/internal/evidence"
	"github.com/lazysync/lazysync/internal/fuzz"
	"github.com/lazysync/lazysync/internal/runner"
	"github.com/lazysync/lazysync/internal/settings"
	"github.com/lazysync/lazysync/internal/suite"
	"github.com/lazysync/lazysync/script"
)

// A fuzzRun is the state that the layers of one lazysync fuzz share.
type fuzzRun struct {
	*app
	setup       *runner.Setup
	scriptCount int64
	omitted     []string
	excluded    []*fuzz.Failure

	groups     []*fuzz.Group // of the failures that are not known
	knownCount int
	// isBlocked is true after a failure that no script can avoid.
	isBlocked bool
}

func (a *app) newFuzzCommand() *cobra.Command {
	run := &fuzzRun{app: a}
	command := &cobra.Command{
		Use:   "fuzz",
		Short: "Look for faults with random scripts",
		Long: "fuzz runs random scripts in every arm, for --budget in each layer. It shrinks each distinct failure, prints it,\n" +
			"saves it in the current directory for lazysync replay, and goes on. It exits 1 if one is not in --known-invalid.",
		Example: "  lazysync fuzz --wasm runtime.wasm --layers wat --budget 1m\n" +
			"  lazysync fuzz --wasm runtime.wasm --omit threads,host-copy",
	}
	command.Flags().Int64Var(&run.scriptCount, "scripts", math.MaxInt64/2, "stop after this many scripts, if the budget lasts")
	command.Flags().Lookup("scripts").DefValue = "0"
	command.Flags().StringSliceVar(&run.omitted, "omit", nil, "a `list` of operations and traits that no script has")
	return withSetup(command, []string{"arms", "budget", "known-invalid"}, func(setup *runner.Setup, _ []string) error {
		for i := range run.omitted {
			run.omitted[i] = strings.TrimSpace(run.omitted[i])
			if err := settings.ResolveName("operation or trait", &run.omitted[i], fuzz.ListOmittable()); err != nil {
				return fmt.Errorf("omit: %w", err)
			}
		}
		run.setup = setup
		a.printSkippedLayer(setup)
		for _, layer := range setup.WasmLayers {
			if err := run.fuzzLayer(layer); err != nil || run.isBlocked {
				return err
			}
		}
		if run.excluded != nil {
			a.printf("distinct failures: %d new, %d known%s\n", len(run.groups), run.knownCount, run.describeBlockedArms())
		}
		return nil
	})
}

func (r *fuzzRun) describeBlockedArms() (text string) {
	for _, failure := range r.excluded {
		if failure.BlocksSearch() {
			text += fmt.Sprintf("; arms %v could not be searched with GPU writes", failure.Policies)
		}
	}
	return text
}

func (r *fuzzRun) fuzzLayer(layer *suite.Layer) error {
	f, err := fuzz.New(layer.Checker, r.setup.Plan, layer.Subjects[0])
	if err != nil {
		return err
	}
	f.Omitted, f.Excluded = r.omitted, r.excluded
	showProgress := func() { r.showProgress("fuzzing in the %s layer for up to %v", layer.Name(), r.setup.Plan.Budget) }
	showProgress()
	elapsed, err := f.Explore(r.setup.Plan.Budget, r.setup.Plan.Seed<<32, r.scriptCount, func(failure *fuzz.Failure) error {
		r.showProgress("")
		defer showProgress()
		return r.reportFailure(failure)
	})
	r.excluded = f.Excluded
	r.showProgress("")
	r.printf("layer %s, arms %v: %d scripts passed and %d were declined in %v, %.0f a second\n", layer.Name(), f.Policies,
		f.PassedCount.Load(), f.UnsupportedCount.Load(), elapsed.Round(time.Millisecond), float64(f.PassedCount.Load())/elapsed.Seconds())
	if err == nil && f.PassedCount.Load() == 0 {
		r.printf("nothing passed\n")
		r.exitCode = evidence.ExitFailed
	}
	return err
}

func (r *fuzzRun) reportFailure(failure *fuzz.Failure) error {
	consequence := fmt.Sprintf("in arms %v, later scripts do not have %v", failure.Policies, failure.Traits)
	if failure.BlocksSearch() {
		consequence += ", so nothing more can be found there"
	}
	if r.isBlocked = len(failure.Traits) == 0; r.isBlocked {
		consequence = "the search ends, since no script can avoid this failure"
	}
	if failure.Arm.KnownReason != "" {
		r.knownCount++
		if r.isBlocked {
			r.exitCode = evidence.ExitFailed
		}
		r.printf("known failure: %s\n%s\n\n", failure.Arm.KnownReason, consequence)
		return nil
	}
	r.exitCode = evidence.ExitFailed
	text := failure.FormatScript()
	name := fmt.Sprintf("fuzz-%.8s.lzs", digest.Hash([]byte(text)))
	if index := slices.IndexFunc(r.groups, func(g *fuzz.Group) bool { return g.Add(failure) }); index >= 0 {
		r.printf("%s is probably another form of failure %d: %s\n%s\n\n", name, index+1, failure.Arm.Reason[0], consequence)
	} else {
		arm := failure.Arm
		reproduceCommand := runner.Failure{Setup: r.setup, Layer: arm.Layer, Workload: arm.Workload.Workload, Arm: arm.Arm}.FormatCommand("replay", name)
		r.groups = append(r.groups, fuzz.NewGroup(failure))
		r.printf("failure %d, saved as %s:\n%s\n%s\n%s\n\n", len(r.groups), name, script.Format(failure.Ops),
			runner.DescribeUnrecordedArm(arm, reproduceCommand), consequence)
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, os.ErrExist) { // an earlier run saved the same failure
		return nil
	}
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
