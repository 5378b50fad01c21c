package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/waltide/waltide/internal/pipeline"
)

func waitCommand(g *globals) *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:     "wait",
		Short:   "Wait until everything committed so far shows in every view and rollup",
		Long:    "Exits 0 once it does, and 1 at the time-out or if a table or rollup has stopped. It may be called before `run` has started.",
		Example: "  psql -f month_end.sql && waltide wait --timeout 5m && ./report",
		Args:    cobra.NoArgs,
		RunE: g.withPipeline(func(cmd *cobra.Command, p *pipeline.Pipeline, _ []string) error {
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			defer cancel()
			return p.Wait(ctx)
		}),
	}
	cmd.Flags().DurationVar(&timeout, "timeout", time.Minute, "how long to wait")
	return cmd
}
