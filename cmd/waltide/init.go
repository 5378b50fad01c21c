package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/internal/fault"
	"github.com/waltide/waltide/internal/scaffold"
	"github.com/waltide/waltide/replication"
)

func initCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Write a config for the source's tables",
		Long:  "Lists every table that can be mirrored, or those given with --table, and suggests a rollup for each that has a creation time. Never overwrites a file.",
		Example: `  waltide init --source postgres://cdc@db/app --clickhouse clickhouse://ch:9000/analytics
  waltide init --table 'payments.*' --config payments.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, cfg := cmd.Context(), config.Default()
			path, _ := g.configPath()
			if err := g.apply(cfg); err != nil {
				return err
			}
			p, err := g.openConfig(ctx, cfg)
			if err != nil {
				return err
			}
			defer p.Close()
			conn, err := p.Source.Connect(ctx)
			if err := errors.Join(err, p.Store.Check(ctx)); err != nil {
				return err
			}
			defer replication.Close(conn)
			draft, err := scaffold.Write(ctx, conn, cfg, asWritten(g.source, "WALTIDE_SOURCE"), asWritten(g.clickhouse, "WALTIDE_CLICKHOUSE"))
			if err != nil {
				return err
			}
			if draft.Tables == 0 {
				return fault.New("the source has no table that can be mirrored").WithFix("check the database in the URL; `waltide doctor --table 'public.*'` says why a table is refused")
			}
			if err := createFile(path, draft.YAML); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. Tables: %d. Rollups: %d.\n", path, draft.Tables, draft.Rollups)
			if draft.Refused > 0 {
				fmt.Fprintf(cmd.OutOrStdout(), "Tables that cannot be mirrored as they are: %d. The file says why.\n", draft.Refused)
			}
			fmt.Fprintln(cmd.OutOrStdout(), "Exclude any column that must not leave the source, then start with: waltide run")
			return nil
		},
	}
}

// asWritten keeps a URL that came from the environment out of the file.
func asWritten(flag, variable string) string {
	if flag == "" && os.Getenv(variable) != "" {
		return "${" + variable + "}"
	}
	return flag
}

// createFile makes a file that only its owner can read, since a URL in it may hold a password.
func createFile(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fault.New("%s exists, and init never overwrites a file", path).WithFix("move it away, or name another with --config")
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
