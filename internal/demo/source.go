package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// The demo marks each schema and table that it creates with a comment, and touches nothing unmarked.
// A table's mark goes on with the stamp of its baseline.
const (
	mark        = "Created by waltide demo."
	stampFormat = 1
)

// Baseline says which rows a model's table was filled with.
type Baseline struct {
	Options
	// At is the generator's clock. It is zero for a model that has not been loaded.
	At time.Time `json:"at"`
}

type stamp struct {
	Format int `json:"format"`
	Baseline
}

// ErrNotOurs means that the model's schema or table exists, and the demo did not create it.
var ErrNotOurs = errors.New("not created by waltide demo")

// footprint is what the source holds of a model.
type footprint struct {
	hasSchema, hasTable bool
	baseline            Baseline
}

// Installed returns the baseline that the source was last loaded with, or else the default options.
// It waits for a load that is under way.
func (m Model) Installed(ctx context.Context, source *pgxpool.Pool) (baseline Baseline, err error) {
	err = pgx.BeginFunc(ctx, source, func(tx pgx.Tx) error {
		found, err := m.inspect(ctx, tx)
		baseline = found.baseline
		return err
	})
	return baseline, err
}

// Load makes the model's table hold the baseline and nothing else, creating it if need be, in one transaction.
// If prepare is not nil, it is called first, once the table is known to be the demo's and its traffic is held back.
func (m Model) Load(ctx context.Context, source *pgxpool.Pool, baseline Baseline, prepare func() error) error {
	return pgx.BeginFunc(ctx, source, func(tx pgx.Tx) error {
		found, err := m.inspect(ctx, tx)
		if err == nil && prepare != nil {
			err = prepare()
		}
		if err != nil {
			return err
		}
		stamped, err := json.Marshal(stamp{stampFormat, baseline})
		if err != nil {
			return err
		}

		before := "TRUNCATE ONLY " + m.Table + " RESTART IDENTITY"
		after := fmt.Sprintf("COMMENT ON TABLE %s IS '%s %s'; ANALYZE %[1]s;", m.Table, mark, stamped)
		if !found.hasTable {
			before = fmt.Sprintf("CREATE TABLE %s (%s)", m.Table, m.columns)
			after += m.finish
		}
		if !found.hasSchema {
			before = fmt.Sprintf("CREATE SCHEMA %s; COMMENT ON SCHEMA %[1]s IS '%s'; %s", m.schema(), mark, before)
		}
		if _, err := tx.Exec(ctx, before); err != nil {
			return err
		}
		if err := m.fill(ctx, tx, baseline.Options, baseline.At.Truncate(time.Microsecond)); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, after)
		return err
	})
}

// inspect takes the demo's lock, so that what it finds stays true.
func (m Model) inspect(ctx context.Context, tx pgx.Tx) (footprint, error) {
	if err := lockDemo(ctx, tx); err != nil {
		return footprint{}, err
	}
	found := footprint{baseline: Baseline{Options: m.Defaults}}
	var schemaComment, tableComment string
	err := tx.QueryRow(ctx, `
		SELECT n.oid IS NOT NULL, coalesce(obj_description(n.oid, 'pg_namespace'), ''),
		       c.oid IS NOT NULL, coalesce(obj_description(c.oid, 'pg_class'), '')
		FROM (SELECT) AS always
		LEFT JOIN pg_namespace n ON n.nspname = $1
		LEFT JOIN pg_class c ON c.relnamespace = n.oid AND n.nspname || '.' || c.relname = $2`,
		m.schema(), m.Table).Scan(&found.hasSchema, &schemaComment, &found.hasTable, &tableComment)
	switch {
	case err != nil:
		return footprint{}, err
	case found.hasSchema && schemaComment != mark:
		return footprint{}, fmt.Errorf("the schema %s exists and was %w", m.schema(), ErrNotOurs)
	case !found.hasTable:
		return found, nil
	}

	stamped, marked := strings.CutPrefix(tableComment, mark)
	read := stamp{Baseline: found.baseline}
	if !marked || json.Unmarshal([]byte(stamped), &read) != nil {
		return footprint{}, fmt.Errorf("the table %s exists and was %w", m.Table, ErrNotOurs)
	}
	if read.Format > stampFormat {
		return footprint{}, fmt.Errorf("a newer waltide created %s (format %d); upgrade this one", m.Table, read.Format)
	}
	found.baseline = read.Baseline
	return found, nil
}

// lockDemo keeps loads and live traffic apart until the transaction ends.
func lockDemo(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtext($1))", mark)
	return err
}

// copyRows sends rows, whose values are in the table's column order, through COPY.
func copyRows[Row any](ctx context.Context, tx pgx.Tx, table string, rows iter.Seq[Row], values func(Row) []any) error {
	description, err := tx.Prepare(ctx, "", "TABLE "+table)
	if err != nil {
		return err
	}
	var columns []string
	for _, field := range description.Fields {
		columns = append(columns, field.Name)
	}
	next, stop := iter.Pull(rows)
	defer stop()
	_, err = tx.CopyFrom(ctx, strings.Split(table, "."), columns, pgx.CopyFromFunc(func() ([]any, error) {
		if row, ok := next(); ok {
			return values(row), nil
		}
		return nil, nil
	}))
	return err
}
