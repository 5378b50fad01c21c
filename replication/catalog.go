package replication

import (
	"context"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/schema"
)

// Reading is the catalog at one moment, placed in the log. It shows every commit before From and none after To.
type Reading struct {
	Shapes   schema.Shapes
	From, To pglogrepl.LSN
}

// Read describes the tables that the names match.
func (p Publication) Read(ctx context.Context, conn *pgx.Conn, names []config.TableName) (reading Reading, err error) {
	const position = "SELECT pg_current_wal_insert_lsn()::text"
	if err := conn.QueryRow(ctx, position).Scan(&reading.From); err != nil {
		return reading, err
	}
	err = pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		if err := tx.QueryRow(ctx, position).Scan(&reading.To); err != nil {
			return err
		}
		reading.Shapes, err = schema.ReadShapes(ctx, tx, p.Name, names)
		return err
	})
	return reading, err
}

// MarkEmptyLeaves sets BornEmpty on the partitions that are new since before and have never held a row.
func MarkEmptyLeaves(ctx context.Context, conn *pgx.Conn, before, after *schema.Shape) error {
	for i, leaf := range after.Leaves {
		if !after.Partitioned || leaf.BornEmpty || leaf.FileNode != leaf.OID || before.Leaf(leaf.OID) != nil {
			continue
		}
		var batch pgx.Batch
		batch.Queue("SELECT set_config('lock_timeout', '500', true)")
		batch.Queue("SELECT coalesce(pg_relation_size($1::oid) = 0, false)", leaf.OID).
			QueryRow(func(row pgx.Row) error { return row.Scan(&after.Leaves[i].BornEmpty) })
		if err := conn.SendBatch(ctx, &batch).Close(); err != nil && Code(err) != "55P03" {
			return err
		}
	}
	return nil
}
