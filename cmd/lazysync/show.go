package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lazysync/lazysync/cases"
	"github.com/lazysync/lazysync/internal/plan"
	"github.com/lazysync/lazysync/internal/settings"
	"github.com/lazysync/lazysync/script"
)

func (a *app) newShowCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "show CASE",
		Short: "Print a case's script, with the step numbers that failures cite",
		Long: "show prints the set-up and the frames that a check runs. CASE is a variant, a case for its first variant,\n" +
			"or a script's file. Give the --width and --height of the run, since they can change the steps.",
		Example: "  lazysync show untouched-hud\n  lazysync show hazard-host-io/form=read/start=on-page",
		Args:    cobra.ExactArgs(1),
	}
	return withSettings(command, []string{"width", "height"}, func(s *settings.Settings, _ *flag.FlagSet, arguments []string) error {
		w, err := findWorkload(s, arguments[0])
		if err != nil {
			return err
		}
		if w.IsExhaustive() {
			return errors.New("the case exhaustive has thousands of scripts; each failure prints its own, with step numbers")
		}
		trace, err := w.Trace(script.Scale{Size: w.Size})
		if err == nil {
			a.printf("%s", formatSteps(w, trace))
		}
		return err
	})
}

// findWorkload returns the script in the file name, or else the first variant that name selects.
func findWorkload(s *settings.Settings, name string) (*plan.Workload, error) {
	if info, err := os.Stat(name); err == nil && !info.IsDir() || plan.IsScriptFile(name) {
		workloads, err := plan.LoadScripts(name)
		if err != nil {
			return nil, err
		}
		return workloads[0], nil
	}
	s.Cases = []string{name}
	p, err := plan.New(s, cases.Families())
	if err != nil {
		return nil, err
	}
	selected := p.ListWorkloads()
	if selected == nil {
		return nil, fmt.Errorf("no variant has all the values of %q", name)
	}
	if slices.ContainsFunc(selected, func(w *plan.Workload) bool { return w.Name != selected[0].Name }) {
		return nil, fmt.Errorf("%s is a family; name one of its cases, such as %s", selected[0].Family, selected[0].Name)
	}
	return selected[0], nil
}

func formatSteps(w *plan.Workload, trace *script.Trace) string {
	var text strings.Builder
	fmt.Fprintf(&text, "# %v\n", w)
	if w.Doc != "" {
		fmt.Fprintf(&text, "# %s\n# Expected: %s\n", w.Doc, w.Oracle)
	}
	for i, stage := range trace.Stages {
		switch {
		case i == 0:
			text.WriteString("\n# set-up\n")
		case i == trace.SteadyStage():
			fmt.Fprintf(&text, "\n# frame %d: the cycle starts again\n", i)
		default:
			fmt.Fprintf(&text, "\n# frame %d\n", i)
		}
		for step := stage.Start; step < stage.End; step++ {
			fmt.Fprintf(&text, "%*d  %v\n", len(fmt.Sprint(len(trace.Steps)-1)), step, trace.Steps[step].Op)
		}
	}
	return text.String()
}
