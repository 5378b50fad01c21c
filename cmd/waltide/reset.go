package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/waltide/waltide/internal/demo"
	"github.com/waltide/waltide/internal/fault"
)

func resetCommand(g *globals) *cobra.Command {
	var yes bool
	var modelName string
	cmd := &cobra.Command{
		Use:   "reset --yes",
		Short: "Return a demo's source and copy to their baseline",
		Long:  "Touches only tables that `waltide demo` created. A running demo goes on from the new baseline.",
		Example: `  waltide reset                        # says what it would do
  waltide reset --yes --model trades`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			models := demo.Models()
			if modelName != "" {
				model, err := demo.Find(modelName)
				if err != nil {
					return err
				}
				models = []demo.Model{model}
			}
			var foundAny bool
			for _, model := range models {
				found, err := resetModel(cmd.Context(), cmd.OutOrStdout(), g, model, yes)
				if err != nil {
					return err
				}
				foundAny = foundAny || found
			}
			if !foundAny {
				return fault.New("`waltide demo` did not create this source, so nothing was reset").
					WithFix("check --source and --model; to copy a real table again, use `waltide resync`")
			}
			if !yes {
				fmt.Fprintln(cmd.OutOrStdout(), "Add --yes to do it.")
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "do it")
	cmd.Flags().StringVar(&modelName, "model", "", "reset this model alone (default: each that the source holds)")
	return cmd
}

func resetModel(ctx context.Context, out io.Writer, g *globals, model demo.Model, yes bool) (found bool, err error) {
	s, err := openSample(ctx, g, model)
	if err != nil {
		return false, err
	}
	defer s.close()
	baseline, err := s.installed(ctx)
	switch {
	case errors.Is(err, demo.ErrNotOurs):
		return false, nil
	case err != nil || baseline.At.IsZero():
		return false, err
	case !yes:
		fmt.Fprintf(out, "Would replace every row of %s with the baseline, and build its copy, history and rollups anew.\n", model.Table)
		return true, nil
	}
	if _, err := s.load(ctx, baseline.Options); err != nil {
		return true, err
	}
	p, err := s.openPipeline(ctx)
	if err != nil {
		return true, err
	}
	defer p.Close()
	if err := p.CatchUp(ctx); err != nil {
		return true, err
	}
	fmt.Fprintf(out, "Reset %s and its copy.\n", model.Table)
	return true, nil
}
