package preflight

import (
	"context"

	"github.com/waltide/waltide/checks"
	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/rollup"
)

// checkMeasures has ClickHouse check the rollups. One that fitted the table as it was last mirrored was broken by
// a schema change, not by the config, and does not keep the mirror from going on.
func (r *Report) checkMeasures(ctx context.Context) {
	for _, definition := range r.cfg.Rollups {
		table := r.Tables[definition.Table]
		if table == nil {
			continue
		}
		err := rollup.Validate(ctx, r.store, definition, table)
		if previous := r.previous(definition.Table); err != nil && previous != nil && r.isBuilt(definition) {
			r.add(Skipped, err)
		} else {
			r.add(Fatal, err)
		}
	}
	if r.Err() == nil {
		r.add(map[bool]Level{true: Skipped, false: Fatal}[r.HasRun], checks.Validate(ctx, r.store, r.cfg, r.Tables))
	}
}

func (r *Report) isBuilt(definition config.Rollup) bool {
	_, exists := r.objects[rollup.Views(definition)[0]]
	return exists
}

func claimRollups(cfg *config.Config, taken map[string]string) {
	for _, definition := range cfg.Rollups {
		for _, view := range rollup.Views(definition) {
			taken[view] = "the rollup " + definition.Name
		}
	}
}
