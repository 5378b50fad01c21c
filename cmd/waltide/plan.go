package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/waltide/waltide/checks/preflight"
	"github.com/waltide/waltide/internal/pipeline"
)

func planCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:     "plan",
		Short:   "Print what `run` would create, alter or reload; change nothing",
		Example: "  waltide plan --config next.yaml",
		Args:    cobra.NoArgs,
		RunE: g.withPipeline(func(cmd *cobra.Command, p *pipeline.Pipeline, _ []string) error {
			ctx, out := cmd.Context(), cmd.OutOrStdout()
			report := p.Preflight(ctx)
			if err := report.Err(); err != nil {
				return err
			}
			plan, err := p.Plan(ctx, report)
			if err != nil {
				return err
			}
			printFindings(out, slices.DeleteFunc(report.Findings, func(f preflight.Finding) bool { return f.Level == preflight.Advice }))
			for i, steps := range [][]string{plan.Source, plan.ClickHouse} {
				if fmt.Fprintln(out, [...]string{"On PostgreSQL:", "On ClickHouse:"}[i]); len(steps) == 0 {
					steps = []string{"nothing"}
				}
				for _, step := range steps {
					fmt.Fprintln(out, " ", printable(step))
				}
			}
			return nil
		}),
	}
}
