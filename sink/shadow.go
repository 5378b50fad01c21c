package sink

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/ClickHouse/ch-go"
	"github.com/google/uuid"
	"github.com/jackc/pglogrepl"

	"github.com/waltide/waltide/internal/fault"
	"github.com/waltide/waltide/schema"
)

// Nobody reads a shadow, so a large one merges many parts at a time. Merging them as they come would write each row
// several times over while the load runs.
const largeLoad = 64 << 20

// CreateShadow makes an empty table for a load, and notes it there. objects may be a moment old.
func (s *Store) CreateShadow(ctx context.Context, load *Load, objects Objects) error {
	table := load.Table
	if _, exists := objects[Shadow(table)]; exists {
		if err := s.DropShadow(ctx, table); err != nil {
			return err
		}
	}
	load.UUID, load.MergesSeldom = uuid.NewString(), load.Total > largeLoad
	statements := []string{s.createVersions(table, Quote(Shadow(table))+" UUID "+Literal(load.UUID))}
	if load.MergesSeldom {
		statements = append(statements, "ALTER TABLE "+Quote(Shadow(table))+" MODIFY SETTING min_parts_to_merge_at_once = 32")
	}
	return s.Exec(ctx, statements...)
}

// DropShadow removes an unfinished load, or the old copy after a swap.
func (s *Store) DropShadow(ctx context.Context, table *schema.Table) error {
	return s.Exec(ctx, "DROP TABLE IF EXISTS "+Quote(Shadow(table)))
}

// FillShadow stores a block of a load.
func (s *Store) FillShadow(ctx context.Context, table *schema.Table, block *schema.Block) error {
	if err := s.insertRejects(ctx, table, block.Rejects); err != nil {
		return err
	}
	return s.insert(ctx, Shadow(table), "", block)
}

// ForgetKeys removes from the shadow the rows of some keys that were read before the snapshot at lsn.
// keys holds, for each key column, the text of its values.
func (s *Store) ForgetKeys(ctx context.Context, table *schema.Table, hashKey string, keys [][]string, lsn pglogrepl.LSN) error {
	converters, vectors := table.Converters(hashKey), schema.NewBlock(table.Columns).Columns
	for i, column := range table.Key {
		for _, text := range keys[i] {
			converters[column].AppendText(&vectors[column], []byte(text))
		}
	}
	names, shadow := Names(table.Pick(table.SortKey)), Quote(Shadow(table))
	tombstone := schema.Version{LSN: lsn - 1, Ordinal: math.MaxUint64}
	return s.do(ctx, ch.Query{
		Body: fmt.Sprintf("INSERT INTO %s (%s, %s) SELECT %s, %s, 1, 'DELETE', now64(6) FROM %s WHERE (%s) IN _cdc_wanted AND _cdc_version < %s",
			shadow, names, metaNames, names, tombstone.SQL(), shadow, Names(table.Pick(table.Key)), tombstone.SQL()),
		ExternalTable: "_cdc_wanted", ExternalData: external(vectors, table.Key),
	})
}

// CarryFrozen copies the rows behind the horizon from the old copy into the shadow. A column that is new to them
// is NULL or zero, and so is a value that its new type cannot hold.
func (s *Store) CarryFrozen(ctx context.Context, mirror Mirror) error {
	old, load := mirror.Table, mirror.Load
	exact := func(c schema.Column) bool {
		return old.ColumnByID(c.ID) != nil && c.Type.Holds(old.ColumnByID(c.ID).Type)
	}
	if slices.ContainsFunc(load.Table.Pick(load.Table.Key), func(c schema.Column) bool { return !exact(c) }) {
		// Rows that are past their ttl may as well go now.
		rows, err := s.CountBehind(ctx, old, load.Horizon)
		if err != nil || rows == 0 || !mirror.Expired.Before(load.Horizon) {
			return err
		}
		return fault.New("the key of %s, or its hashing, has changed, and its %d frozen rows have no value for the new one", old.Source.Name, rows).
			WithFix("undo the change; or give the frozen rows up by removing freeze_after, restarting, and running `waltide resync --yes '%s'`", old.Source.Name)
	}
	kept := slices.DeleteFunc(slices.Clone(load.Table.Columns), func(c schema.Column) bool {
		before := old.ColumnByID(c.ID)
		return before == nil || !exact(c) && (c.Type.Array || before.Type.Array)
	})
	values := list(kept, func(c schema.Column) string {
		before := old.ColumnByID(c.ID)
		if exact(c) {
			return Quote(before.Name)
		}
		plain := c.Type.Wire()
		plain.Nullable = false
		return fmt.Sprintf("accurateCastOrNull(%s, %s)", Quote(before.Name), Literal(plain.String()))
	})
	return s.Exec(ctx, fmt.Sprintf("INSERT INTO %s (%s, %s) SELECT %s, %s, 0, _cdc_op, _cdc_committed_at FROM %s FINAL WHERE %s",
		Quote(Shadow(load.Table)), Names(kept), metaNames, values, schema.Version{LSN: load.Start}.SQL(), Quote(Versions(old)), behind(old, load.Horizon)))
}

// Swap puts a complete load in the place of the old copy. It can be repeated after a crash at any step: an
// EXCHANGE that is repeated would swap back, so it goes by the tables' UUIDs. It reports false if the load is gone.
func (s *Store) Swap(ctx context.Context, mirror Mirror, objects Objects, description string) (bool, error) {
	load, old := mirror.Load, mirror.Table
	table := load.Table
	versions, shadow := Versions(table), Shadow(table)
	var statements []string
	_, replaces := objects[versions]
	switch {
	case objects[versions].UUID == load.UUID:
	case objects[shadow].UUID != load.UUID:
		return false, nil
	case replaces:
		statements = append(statements, "EXCHANGE TABLES "+Quote(shadow)+" AND "+Quote(versions))
	default:
		statements = append(statements, "RENAME TABLE "+Quote(shadow)+" TO "+Quote(versions))
	}
	statements = append(statements, s.CreateView(table, description))
	if load.MergesSeldom {
		statements = append(statements, "ALTER TABLE "+Quote(versions)+" RESET SETTING min_parts_to_merge_at_once")
	}
	if replaces {
		statements = append(statements, "DROP TABLE IF EXISTS "+Quote(shadow))
	}
	if _, exists := objects[journal(table)]; exists {
		statements = append(statements, "DROP TABLE "+Quote(journal(table)))
	}
	if old != nil && old.Name != table.Name {
		for _, name := range []string{old.Name, Versions(old), journal(old)} {
			statements = append(statements, "DROP TABLE IF EXISTS "+Quote(name))
		}
		if _, kept := objects[History(old)]; kept {
			statements = append(statements, "RENAME TABLE "+Quote(History(old))+" TO "+Quote(History(table)))
		}
	}
	if err := s.Exec(ctx, statements...); err != nil {
		return true, err
	}
	if old == nil && !table.History {
		return true, s.forgetRejects(ctx, table, schema.Version{LSN: load.Start})
	}
	if err := s.settleHistory(ctx, table, schema.Version{LSN: load.Start}); err != nil || old == nil || !mirror.Gap && old.History {
		return true, err
	}
	return true, s.MarkGap(ctx, table, schema.Version{LSN: load.Complete})
}
