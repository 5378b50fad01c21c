package rollup

import (
	"context"
	"fmt"
	"time"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/schema"
	"github.com/waltide/waltide/sink"
)

// Relations are queries for data checks to build on.
type Relations struct {
	// Days has the columns of the _1d view, and the number of rows as _cdc_rows. Unlike in the view, all the
	// figures in one of its rows are of the same moment.
	Days string
	// Future has the minutes that have not begun, allowing for clocks that differ.
	Future string
	// Untimed has the keys of the rows that are in no bucket.
	Untimed string
}

const clockSlack = 5 * time.Minute

// Relations describes a rollup as it is being served.
func (r *Reader) Relations(ctx context.Context, rollup string) (Relations, error) {
	s, err := r.settled(ctx, rollup)
	if err != nil {
		return Relations{}, err
	}
	l, d := s.Layout, s.definition
	future := span{from: time.Now().Add(clockSlack).In(l.location())}
	return Relations{
		Days: fmt.Sprintf("SELECT %s FROM %s FINAL WHERE %s AND _rows > 0", selectList(l.dayColumns()), l.table(days), l.layer(days, true)),
		Future: fmt.Sprintf("SELECT %s FROM %s FINAL WHERE %s AND _rows > 0",
			selectList(l.keyColumns(minutes)), l.table(minutes), and(l.layer(minutes, false), future.selects(minutes))),
		Untimed: fmt.Sprintf("SELECT %s FROM %s FINAL WHERE %s",
			sink.Names(d.table.Pick(d.table.Key)), d.versions(), and("isNull("+sink.Quote(d.time.Name)+")", d.where.sql)),
	}, nil
}

func (l *layout) dayColumns() []viewColumn {
	return append(append(l.keyColumns(days), l.figureColumns(days, oneRow)...), viewColumn{name: "_cdc_rows", sql: "_rows", typ: "UInt64"})
}

// EmptyDays is a subquery with the columns of Relations.Days and no rows. It needs no table to exist.
func EmptyDays(ctx context.Context, store *sink.Store, r config.Rollup, table *schema.Table) (string, error) {
	d, err := compile(ctx, store, r, table)
	if err != nil {
		return "", err
	}
	columns := d.layout().dayColumns()
	return noRows(each(columns, func(c viewColumn) string { return c.name }), each(columns, func(c viewColumn) columnType { return c.typ })), nil
}
