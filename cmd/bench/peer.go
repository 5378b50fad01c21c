//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
)

const (
	peerPollPause = 20 * time.Millisecond
	// peerGrace is how long a copy that has the last row may go on differing before it counts as wrong.
	peerGrace = 5 * time.Second

	unknownTable = 60 // ClickHouse's error code.
)

// peer is a database of ClickHouse's MaterializedPostgreSQL engine, with the engine's default settings.
type peer struct {
	lab *lab
	destination
	data    dataset
	created bool
}

func (p *peer) kind() string             { return peerName }
func (p *peer) clickHouse() *destination { return &p.destination }
func (p *peer) stop() error              { return nil }

func (p *peer) read() (reading, error) { return p.lab.read(&p.destination, nil) }

func (p *peer) start(ctx context.Context) error {
	if p.created {
		return nil // It resumed with its server, a moment before the clock started.
	}
	p.created = true
	_, err := p.db.ExecContext(ctx, fmt.Sprintf(`
		CREATE DATABASE %s ENGINE = MaterializedPostgreSQL('%s', 'postgres', 'postgres', '')
		SETTINGS materialized_postgresql_schema = '%s', materialized_postgresql_tables_list = '%s',
		         materialized_postgresql_use_unique_replication_consumer_identifier = 1`,
		copyDatabase, p.lab.sourceAddr, p.data.schema, strings.Join(p.data.tables, ",")))
	return err
}

// catchUp watches for the last row with a cheap look-up, since the engine has no way to wait. The clock stops before
// the comparison that then finds the copy complete.
func (p *peer) catchUp(ctx context.Context, e expectation) (reading, error) {
	lookUp := fmt.Sprintf("SELECT count() FROM %s.%s WHERE %s", copyDatabase, p.data.tables[len(p.data.tables)-1], e.lastRow)
	var finish reading
	var firstSeen time.Time
	err := poll(ctx, peerPollPause, func() (done bool, err error) {
		found, err := p.count(ctx, lookUp)
		if found == 0 {
			return false, unlessUnknownTable(err)
		}
		if finish, err = p.read(); err != nil {
			return false, err
		}
		if firstSeen.IsZero() {
			firstSeen = finish.at
		}
		err = p.compare(ctx, e)
		if errors.Is(err, errDiffers) && finish.at.Sub(firstSeen) < peerGrace {
			return false, nil
		}
		return err == nil, unlessUnknownTable(err)
	})
	return finish, err
}

// unlessUnknownTable drops the error that the engine gives for a table that it has not loaded yet.
func unlessUnknownTable(err error) error {
	if exception, ok := errors.AsType[*clickhouse.Exception](err); ok && exception.Code == unknownTable {
		return nil
	}
	return err
}
