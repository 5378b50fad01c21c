//go:build linux

package main

import (
	"context"
	"database/sql"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/waltide/waltide/internal/testdb"
)

// copyDatabase holds the copy on every destination.
const copyDatabase = "mirror"

// destination is a ClickHouse server for one contender alone, so that none inherits another's merges or caches.
// Stopping the server is also the only way to pause the peer.
type destination struct {
	server *testdb.ClickHouse
	db     *sql.DB
}

// open starts the server: the first time on an empty folder, and after that on its data.
func (d *destination) open(ctx context.Context, l *lab) (err error) {
	if d.server != nil {
		return d.server.Start()
	}
	if d.server, err = testdb.StartClickHouse(ctx, testdb.ClickHouseOptions{}); err != nil {
		return err
	}
	d.db = clickhouse.OpenDB(&clickhouse.Options{
		Addr:        []string{d.server.Addr()},
		ReadTimeout: patience,
		Settings:    clickhouse.Settings{"allow_experimental_database_materialized_postgresql": 1, "max_query_size": 1 << 24},
	})
	l.onClose(d.close)
	return nil
}

func (d *destination) close() {
	_ = d.db.Close()
	d.server.Close()
}

// count returns the one number that a query yields, or 0 for NULL.
func (d *destination) count(ctx context.Context, query string) (n int64, err error) {
	err = d.db.QueryRowContext(ctx, "SELECT toInt64(ifNull(("+query+"), 0))").Scan(&n)
	return n, err
}

// settle waits out the merges, so that a load's aftermath is not charged to what follows.
func (d *destination) settle(ctx context.Context) error {
	return poll(ctx, 100*time.Millisecond, func() (bool, error) {
		merges, err := d.count(ctx, "SELECT count() FROM system.merges")
		return merges == 0, err
	})
}
