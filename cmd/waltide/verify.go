package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"golang.org/x/term"

	"github.com/waltide/waltide/checks/verify"
	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/internal/pipeline"
	"github.com/waltide/waltide/rollup"
)

func verifyCommand(g *globals) *cobra.Command {
	var repair, asJSON bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "verify [TABLE...]",
		Short: "Prove that the copy equals the source, and the rollups their rows",
		Long: "Compares every column of every row, under live writes, and names the keys that differ. Exits 1 on a difference.\n" +
			"If no pipeline is running, this command brings the copy up to date first.",
		Example: `  waltide verify
  waltide verify --repair payments.transactions`,
		RunE: g.withPipeline(func(cmd *cobra.Command, p *pipeline.Pipeline, args []string) error {
			ctx, out := cmd.Context(), cmd.OutOrStdout()
			names, err := mirroredTables(p.Config, args)
			if err == nil {
				err = p.Store.Check(ctx)
			}
			if err != nil {
				return err
			}
			v := &verify.Verifier{
				Config: p.Config, Source: p.Source, Store: p.Store, Log: p.Log, Progress: verifyProgress(p.Log),
				CatchUp: func(ctx context.Context) error {
					ctx, cancel := context.WithTimeout(ctx, timeout)
					defer cancel()
					return unlessStopped(ctx, p.CatchUp(ctx))
				},
			}
			report, err := v.Run(ctx, names)
			if err == nil && repair && report.Differs() {
				if asJSON {
					printReport(cmd.ErrOrStderr(), report)
				} else {
					printReport(out, report)
					fmt.Fprintln(out, "Repairing, and verifying again.")
				}
				if err = unlessStopped(ctx, repairAll(ctx, p, report)); err == nil {
					report, err = v.Run(ctx, names)
				}
			}
			switch {
			case err != nil:
			case asJSON:
				err = printJSON(out, report)
			default:
				if printReport(out, report); report.Differs() && !repair {
					fmt.Fprintln(out, "To mend this, run: waltide verify --repair")
				}
			}
			if err == nil && !report.Proven() {
				return errFinding
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&repair, "repair", false, "reload the tables and rebuild the rollups that differ, then verify again")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	cmd.Flags().DurationVar(&timeout, "timeout", 10*time.Minute, "how long to wait each time for the pipeline to catch up")
	return cmd
}

// unlessStopped drops the error that says all has arrived but for a stopped table or rollup. The report names those.
func unlessStopped(ctx context.Context, err error) error {
	if errors.Is(err, pipeline.ErrBehind) && ctx.Err() == nil {
		return nil
	}
	return err
}

func repairAll(ctx context.Context, p *pipeline.Pipeline, report verify.Report) error {
	for _, r := range report.Rollups {
		if r.Wrong.Count > 0 {
			if err := rollup.Rebuild(ctx, p.Store, r.Name); err != nil {
				return err
			}
		}
	}
	var differing []config.TableName
	for _, t := range report.Tables {
		if t.Differs() {
			differing = append(differing, t.Name)
		}
	}
	if len(differing) == 0 {
		return p.CatchUp(ctx)
	}
	return p.Resync(ctx, differing)
}

// verifyProgress shows a bar on a terminal, and a log line every few seconds elsewhere.
func verifyProgress(log *zap.Logger) func(config.TableName, int64, int64) {
	var mu sync.Mutex
	var bar *progressbar.ProgressBar
	logged := time.Now()
	return func(name config.TableName, read, total int64) {
		mu.Lock()
		defer mu.Unlock()
		if term.IsTerminal(int(os.Stderr.Fd())) {
			if bar == nil {
				bar = progressbar.NewOptions64(max(total, 1), progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetPredictTime(true),
					progressbar.OptionClearOnFinish(), progressbar.OptionSetWidth(24), progressbar.OptionSetDescription("reading "+printable(name.String())))
			}
			if _ = bar.Set64(min(read, total)); read >= total {
				bar = nil
			}
		} else if time.Since(logged) > 5*time.Second {
			logged = time.Now()
			log.Info("reading", zap.Stringer("table", name), zap.Int64("percent", 100*read/max(total, 1)))
		}
	}
}

func printReport(out io.Writer, report verify.Report) {
	list := func(what string, d verify.Differences) {
		if d.Count > 0 {
			fmt.Fprintf(out, "           %s %s\n", humanize.Comma(int64(d.Count)), what)
		}
		for _, example := range d.Examples {
			fmt.Fprintf(out, "             %s\n", printable(example))
		}
	}
	for _, t := range report.Tables {
		rows := humanize.Comma(int64(t.Rows)) + " rows"
		if t.InFlight > 0 {
			rows += "; " + humanize.Comma(int64(t.InFlight)) + " keys changed meanwhile, and were left out"
		}
		switch {
		case t.Problem != "":
			fmt.Fprintf(out, "UNKNOWN  %s: %s\n", t.Name, printable(t.Problem))
		case t.Partial:
			fmt.Fprintf(out, "DIFFERS  %s: %s; only some of the differences are counted\n", t.Name, rows)
		case t.Differs():
			fmt.Fprintf(out, "DIFFERS  %s: %s\n", t.Name, rows)
		default:
			fmt.Fprintf(out, "equal    %s: %s\n", t.Name, rows)
		}
		list("missing from the copy:", t.Missing)
		list("extra in the copy:", t.Extra)
		list("with other values:", t.Changed)
	}
	for _, r := range report.Rollups {
		switch {
		case r.Problem != "":
			fmt.Fprintf(out, "UNKNOWN  rollup %s: %s\n", r.Name, printable(r.Problem))
		case r.Wrong.Count > 0:
			fmt.Fprintf(out, "DIFFERS  rollup %s\n", r.Name)
		default:
			fmt.Fprintf(out, "equal    rollup %s\n", r.Name)
		}
		list("wrong:", r.Wrong)
	}
}
