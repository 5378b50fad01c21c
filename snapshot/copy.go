package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/waltide/waltide/schema"
)

// Job is the copy of one table. A row may be written twice, but always the same.
type Job struct {
	// Table must have been mapped from the catalog as the snapshot shows it.
	Table   *schema.Table
	HashKey string
	Stamp   schema.Stamp
	// Horizon, if set, leaves out the rows whose time is before it.
	Horizon time.Time
	// Write stores a block. It is called from several goroutines, and must not keep the block.
	Write func(context.Context, *schema.Block) error
}

// Copy reads the pages that are not done, in parallel. It calls finished once a range's rows have been written.
func (r *Reader) Copy(ctx context.Context, job *Job, layout Layout, done []Range, finished func(pages Range, rows int64)) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cap(r.parsers))
	for _, pages := range layout.split(done, int64(r.limits.RangeBytes)) {
		group.Go(func() error {
			started := time.Now()
			rows, err := r.copyWhere(ctx, job, fmt.Sprintf("ctid >= '(%d,0)' AND ctid < '(%d,0)'", pages[0], pages[1]))
			if err != nil {
				return err
			}
			finished(pages, rows)
			return r.pace(ctx, started, layout.Bytes(pages))
		})
	}
	err := group.Wait()
	if err == nil && layout.Total() == 0 { // it may only look empty, having been truncated since the snapshot
		_, err = r.copyWhere(context.WithoutCancel(ctx), job, "false")
	}
	return err
}

// CopyKeys reads the rows with the given keys: for each key column, the text of its values.
func (r *Reader) CopyKeys(ctx context.Context, job *Job, keys [][]string) error {
	var names, casts, arrays, aliases []string
	for i, column := range job.Table.Pick(job.Table.Key) {
		quoted := make([]string, len(keys[i]))
		for row, text := range keys[i] {
			quoted[row] = "'" + strings.ReplaceAll(text, "'", "''") + "'"
		}
		names, aliases = append(names, pgx.Identifier{column.Name}.Sanitize()), append(aliases, fmt.Sprint("k", i))
		casts = append(casts, fmt.Sprintf("k%d::%s", i, job.Table.Source.Attribute(column.Attribute).TypeName))
		arrays = append(arrays, "ARRAY["+strings.Join(quoted, ",")+"]::text[]")
	}
	_, err := r.copyWhere(ctx, job, fmt.Sprintf("(%s) IN (SELECT %s FROM unnest(%s) u(%s))",
		strings.Join(names, ", "), strings.Join(casts, ", "), strings.Join(arrays, ", "), strings.Join(aliases, ", ")))
	return err
}

func (r *Reader) copyWhere(ctx context.Context, job *Job, condition string) (rows int64, err error) {
	var parser *copyParser
	select {
	case parser = <-r.parsers:
		defer func() { r.parsers <- parser }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	if parser == nil || parser.table != job.Table || parser.stamp != job.Stamp {
		parser = newCopyParser(job.Table, job.HashKey, job.Stamp)
	}
	for err = errYielded; errors.Is(err, errYielded); {
		parser.reset()
		err = r.InSnapshot(ctx, func(tx pgx.Tx) error { return r.copyInTransaction(ctx, tx, job, parser, condition) })
	}
	// Class 42 is a table, column or operator that is no longer there. A lost privilege is not a change of shape.
	if server, ok := errors.AsType[*pgconn.PgError](err); ok && server.Code != "42501" && (strings.HasPrefix(server.Code, "42") || server.Code == "3F000") {
		return 0, fmt.Errorf("%w: %s", ErrChanged, server.Message)
	}
	if err == nil && parser.block.Rows() > 0 {
		err = job.Write(ctx, parser.block)
	}
	return parser.rows, err
}

func (r *Reader) copyInTransaction(ctx context.Context, tx pgx.Tx, job *Job, parser *copyParser, condition string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	conn := tx.Conn().PgConn()
	go r.yieldToWaiters(ctx, conn.PID(), cancel)
	// A range's rows usually fit in memory, and are then written after the lock has been released.
	parser.limit = max(int(r.limits.RangeBytes)*3/2, 1<<20)
	parser.flush = func() error { return job.Write(ctx, parser.block) }
	err := lockAndCheck(ctx, conn, job.Table)
	if err == nil {
		_, err = conn.CopyTo(ctx, parser, copyStatement(job, parser.converters, condition))
	}
	if err != nil && errors.Is(context.Cause(ctx), errYielded) {
		return errYielded
	}
	return err
}

func from(shape *schema.Shape) string {
	if shape.Partitioned {
		return shape.Name.SQL()
	}
	return "ONLY " + shape.Name.SQL()
}

func joinOIDs(oids []uint32) string {
	return strings.Trim(strings.ReplaceAll(fmt.Sprint(oids), " ", ","), "[]")
}

func copyStatement(job *Job, converters []schema.Converter, condition string) string {
	table := job.Table
	values := make([]string, len(converters))
	for i := range converters {
		values[i] = converters[i].Select(pgx.Identifier{converters[i].Name}.Sanitize())
	}
	if table.Source.Partitioned { // a partition attached since the snapshot is not part of it
		condition += " AND tableoid = ANY('{" + joinOIDs(table.Source.LeafOIDs()) + "}')"
	}
	if !job.Horizon.IsZero() {
		condition += fmt.Sprintf(" AND (%s < '%s') IS NOT TRUE", pgx.Identifier{table.Columns[table.Time].Name}.Sanitize(), job.Horizon.Format(time.DateOnly))
	}
	return fmt.Sprintf("COPY (SELECT %s FROM %s WHERE %s) TO STDOUT (FORMAT binary)", strings.Join(values, ", "), from(table.Source), condition)
}

// lockAndCheck compares the table as it is now with the snapshot's. A query of the catalog would show the
// snapshot again, so it asks through a result's description and through functions, which see the present.
func lockAndCheck(ctx context.Context, conn *pgconn.PgConn, table *schema.Table) error {
	shape := table.Source
	names := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		names[i] = pgx.Identifier{column.Name}.Sanitize()
	}
	leaves := fmt.Sprintf("(SELECT %d::oid) t(relid)", shape.OID)
	if shape.Partitioned {
		leaves = fmt.Sprintf("pg_partition_tree(%d) WHERE isleaf", shape.OID)
	}
	results, err := conn.Exec(ctx, fmt.Sprintf(`SET LOCAL enable_seqscan = off; SET LOCAL max_parallel_workers_per_gather = 0;
		LOCK TABLE %[1]s IN ACCESS SHARE MODE; SELECT %[2]s FROM (SELECT) one LEFT JOIN %[1]s ON false;
		SELECT relid::oid || ':' || pg_relation_filenode(relid) FROM %[3]s`, from(shape), strings.Join(names, ", "), leaves)).ReadAll()
	if err != nil {
		return err
	}
	sameColumns := slices.EqualFunc(results[3].FieldDescriptions, table.Columns, func(f pgconn.FieldDescription, c schema.Column) bool {
		return f.TableOID == shape.OID && int16(f.TableAttributeNumber) == c.Attribute
	})
	files := map[string]bool{}
	for _, row := range results[4].Rows {
		files[string(row[0])] = true
	}
	if !sameColumns || slices.ContainsFunc(shape.Leaves, func(l schema.Leaf) bool { return !files[fmt.Sprintf("%d:%d", l.OID, l.FileNode)] }) {
		return ErrChanged
	}
	return nil
}
