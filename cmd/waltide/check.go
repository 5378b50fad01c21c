package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/waltide/waltide/checks"
	"github.com/waltide/waltide/internal/fault"
	"github.com/waltide/waltide/internal/pipeline"
)

func checkCommand(g *globals) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "check",
		Short:   "Run the built-in and the declared data checks",
		Long:    "Reads ClickHouse alone, and is right under live writes. Exits 1 if a check fails, and 2 if one has nothing to check yet.",
		Example: "  waltide wait && waltide check",
		Args:    cobra.NoArgs,
		RunE: g.withPipeline(func(cmd *cobra.Command, p *pipeline.Pipeline, _ []string) error {
			if err := p.Store.Check(cmd.Context()); err != nil {
				return err
			}
			results, err := checks.Run(cmd.Context(), p.Store, p.Config)
			if err != nil {
				return err
			}
			if asJSON {
				err = printJSON(cmd.OutOrStdout(), results)
			} else {
				printChecks(cmd.OutOrStdout(), results)
			}
			switch {
			case err != nil:
				return err
			case slices.ContainsFunc(results, checks.Result.Failed):
				return errFinding
			case slices.ContainsFunc(results, func(r checks.Result) bool { return r.Skipped }):
				return fault.New("some checks had nothing to check yet").WithFix("with `waltide run` up, run: waltide wait && waltide check")
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the results as JSON")
	return cmd
}

func printChecks(out io.Writer, results []checks.Result) {
	for _, r := range results {
		switch {
		case r.Passed:
			fmt.Fprintf(out, "ok       %s\n", r.Name)
		case r.Skipped:
			fmt.Fprintf(out, "skipped  %s: %s\n", r.Name, r.Detail)
		case r.Blocking:
			fmt.Fprintf(out, "FAILED   %s (blocking): %s\n", r.Name, printable(r.Detail))
		default:
			fmt.Fprintf(out, "FAILED   %s: %s\n", r.Name, printable(r.Detail))
		}
		for _, row := range r.Rows {
			fmt.Fprintf(out, "           %s\n", printable(row))
		}
	}
}
