package main

import (
	"flag"

	"github.com/spf13/cobra"

	"github.com/lazysync/lazysync/cases"
	"github.com/lazysync/lazysync/internal/report"
	"github.com/lazysync/lazysync/internal/runner"
	"github.com/lazysync/lazysync/internal/settings"
)

func (a *app) newListCommand() *cobra.Command {
	var variants bool
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the cases",
		Example: "  lazysync list\n  lazysync list --cases x87-heap --variants",
	}
	command.Flags().BoolVar(&variants, "variants", false, "list every variant's name, and nothing else")
	return withSettings(command, []string{"catalog", "cases", "filter", "shard"}, func(s *settings.Settings, _ *flag.FlagSet, _ []string) error {
		p, _, err := runner.NewPlan(s, cases.Families())
		if err != nil {
			return err
		}
		var rows [][]string
		for _, w := range p.ListWorkloads() {
			if variants {
				rows = append(rows, []string{w.String()})
			} else if rows == nil || rows[len(rows)-1][0] != w.Name {
				rows = append(rows, []string{w.Name, w.Family, w.Doc})
			}
		}
		if rows == nil {
			return errNoCases
		}
		return report.WriteTable(a.stdout, rows)
	})
}
