package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/report"
	"github.com/lazysync/lazysync/internal/runner"
	"github.com/lazysync/lazysync/internal/suite"
	"github.com/lazysync/lazysync/paired"
)

func (a *app) newCalibrateCommand() *cobra.Command {
	var effect suite.Effect
	var limitPct float64
	var repeat int
	var sequential bool
	command := &cobra.Command{
		Use:   "calibrate",
		Short: "Measure how often this machine finds a change of known size",
		Long: "calibrate compares the lazy arm of a padded copy of the artifact, which does extra work in its frames, with the original.\n" +
			"It makes --repeat whole comparisons for each case and layer, and counts those that flag the change.\n" +
			"With --effect-pct 0, every one that is flagged is a false alarm.",
		Example: "  lazysync calibrate --cases x87-heap --layers wat --effect-pct 1 --budget 1s --repeat 20",
	}
	command.Flags().Float64Var(&effect.Pct, "effect-pct", 0, "the extra work, in `percent` of a frame's time; below zero is less")
	command.Flags().IntVar(&effect.StallPeriod, "stall-period", 0, "put all the extra work into every `N`th frame")
	command.Flags().Float64Var(&limitPct, "max-negative-delta-pct", 0, "make each comparison a gate with this `percent` as its limit")
	command.Flags().IntVar(&repeat, "repeat", 20, "comparisons for each case and layer")
	command.Flags().BoolVar(&sequential, "sequential", false, "use the usual method instead: ten runs of each side in turn, and benchstat's test")
	command.MarkFlagsMutuallyExclusive("sequential", "max-negative-delta-pct")
	names := []string{"cases", "filter", "width", "height", "budget"}
	return withSetup(command, names, func(setup *runner.Setup, _ []string) error {
		if repeat < 1 {
			return errors.New("repeat must be 1 or more")
		}
		if effect.StallPeriod < 0 || !(limitPct >= 0) {
			return fmt.Errorf("stall-period is %d and max-negative-delta-pct is %v; expected values >= 0", effect.StallPeriod, limitPct)
		}
		if command.Flags().Changed("max-negative-delta-pct") {
			effect.LimitPct = &limitPct
		}
		if setup.Plan.Cases == nil && setup.Plan.Filter == nil {
			return errors.New("name the cases to calibrate, as in --cases x87-heap")
		}
		workloads, _ := setup.Plan.SplitTimed(setup.Plan.ListWorkloads())
		if workloads == nil {
			return errNoCases
		}
		a.printSkippedLayer(setup)
		flaggedCount := 0
		for _, layer := range setup.WasmLayers {
			identity, err := layer.Start()
			if err != nil {
				return err
			}
			a.printf("%s", report.FormatComment(report.FormatLayer(identity)))
			layer = layer.NewCalibrationLayer()
			for _, w := range workloads {
				count, err := a.calibrateWorkload(layer, w, effect, repeat, sequential)
				if err != nil {
					return err
				}
				flaggedCount += count
			}
		}
		a.printf("flagged %d of %d\n", flaggedCount, repeat*len(workloads)*len(setup.Layers))
		return nil
	})
}

// calibrateWorkload returns the number of comparisons that found a change. Unless effect.Pct is 0, it must have that sign.
func (a *app) calibrateWorkload(layer *suite.Layer, w *plan.Workload, effect suite.Effect, repeat int, sequential bool) (flaggedCount int, err error) {
	calibration, err := layer.NewCalibration(w, effect)
	if err != nil {
		return 0, err
	}
	compare := calibration.RunPaired
	if sequential {
		compare = calibration.RunSequential
	}
	var estimates []float64
	gates := map[paired.Gate]int{}
	for i := range repeat {
		start := time.Now()
		result, err := compare()
		if err != nil {
			return 0, err
		}
		if result.Kind == paired.Slower && effect.Pct >= 0 || result.Kind == paired.Faster && effect.Pct <= 0 {
			flaggedCount++
		}
		estimates = append(estimates, result.Pct)
		gates[result.Gate]++
		a.printf("%v, layer %s, %d: %s in %v\n", w, layer.Name(), i+1, result.Outcome, time.Since(start).Round(time.Millisecond))
	}
	a.printf("%v, layer %s: %d of %d flagged, median estimate %+.2f%%", w, layer.Name(), flaggedCount, repeat, paired.Median(estimates))
	if effect.LimitPct != nil {
		a.printf("; gate: %d passed, %d failed, %d undecided", gates[paired.Passed], gates[paired.Failed], gates[paired.Undecided])
	}
	a.printf("\n")
	return flaggedCount, nil
}
