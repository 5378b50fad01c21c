package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/waltide/waltide/checks/preflight"
	"github.com/waltide/waltide/internal/pipeline"
)

func doctorCommand(g *globals) *cobra.Command {
	var asSQL, asJSON bool
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Check both servers, the privileges and every table; change nothing",
		Long:    "Each finding comes with its fix. Exits 1 if `run` would refuse to start or leave a table out, and 2 if a server does not let waltide in.",
		Example: "  waltide doctor\n  waltide doctor --sql > for_the_dba.sql",
		Args:    cobra.NoArgs,
		RunE: g.withPipeline(func(cmd *cobra.Command, p *pipeline.Pipeline, _ []string) (err error) {
			report, out := p.Preflight(cmd.Context()), cmd.OutOrStdout()
			switch {
			case asJSON:
				err = printJSON(out, append([]preflight.Finding{}, report.Findings...))
			case asSQL:
				printScript(out, report)
			default:
				printFindings(out, report.Findings)
				fmt.Fprintf(out, "%d of %d tables can be mirrored.\n", len(report.Tables), len(report.Shapes))
			}
			if i := slices.IndexFunc(report.Findings, func(f preflight.Finding) bool { return f.Outage }); i >= 0 {
				return fmt.Errorf("not everything could be checked: %s", report.Findings[i].Cause)
			}
			if err == nil && slices.ContainsFunc(report.Findings, func(f preflight.Finding) bool { return f.Level != preflight.Advice }) {
				return errFinding
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&asSQL, "sql", false, "print the fixes as a script for a DBA to run with psql")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the findings as JSON")
	cmd.MarkFlagsMutuallyExclusive("sql", "json")
	return cmd
}

func printFindings(out io.Writer, findings []preflight.Finding) {
	for _, finding := range findings {
		fmt.Fprintf(out, "%s: %s\n\n", finding.Level, printable(finding.Error.Error()))
	}
}

// printScript comments out all but the statements, and the statements that need a person's choice too.
func printScript(out io.Writer, report *preflight.Report) {
	comment := strings.NewReplacer("\n", "\n-- ", "\r", " ")
	if len(report.Findings) == 0 {
		fmt.Fprintln(out, "-- Nothing needs doing.")
	}
	printed := map[string]bool{"": true}
	for _, finding := range report.Findings {
		fmt.Fprintln(out, comment.Replace(fmt.Sprintf("-- %s: %s\n%s", finding.Level, finding.Cause, finding.Fix)))
		if statement := finding.SQL; !printed[statement] {
			if printed[statement] = true; strings.HasPrefix(statement, "--") {
				statement = comment.Replace(statement)
			}
			fmt.Fprintln(out, statement)
		}
		fmt.Fprintln(out)
	}
}
