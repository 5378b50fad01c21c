package rolluptest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/schema"
	"github.com/waltide/waltide/sink"
)

const createEvents = `CREATE TABLE events (
	id bigint PRIMARY KEY, at timestamptz, shop integer NOT NULL DEFAULT 1, kind text, ccy text NOT NULL DEFAULT 'USD',
	amount bigint, price numeric(18, 4), weight float8, card integer, flagged boolean NOT NULL DEFAULT false, due date)`

// eventsTable is the mirror of createEvents, sorted by the named columns and then by its key.
func eventsTable(orderBy []string) *schema.Table {
	table := &schema.Table{Name: "events", Key: []int{0}, Time: 1}
	types := []schema.Type{
		{Kind: schema.Int64}, {Kind: schema.Timestamp, Nullable: true}, {Kind: schema.Int32},
		{Kind: schema.String, Nullable: true, LowCardinality: true}, {Kind: schema.String},
		{Kind: schema.Int64, Nullable: true}, {Kind: schema.Decimal, Precision: 18, Scale: 4, Nullable: true},
		{Kind: schema.Float64, Nullable: true}, {Kind: schema.Int32, Nullable: true}, {Kind: schema.Bool}, {Kind: schema.Date, Nullable: true},
	}
	names := strings.Fields("id at shop kind ccy amount price weight card flagged due")
	for i, name := range names {
		table.Columns = append(table.Columns, schema.Column{ID: i + 1, Attribute: int16(i + 1), Name: name, Type: types[i]})
	}
	for _, name := range slices.Concat(orderBy, []string{"at", "id"}) {
		if i := slices.Index(names, name); !slices.Contains(table.SortKey, i) {
			table.SortKey = append(table.SortKey, i)
		}
	}
	return table
}

// readSource gives each row of the source, by its key, as ClickHouse constants.
func (f *Fixture) readSource() map[string][]string {
	results, err := f.Source.Exec(f.t.Context(),
		"SELECT id, at AT TIME ZONE 'UTC', shop, kind, ccy, amount, price, weight, card, flagged::text, due FROM events").ReadAll()
	f.must(err)
	rows := map[string][]string{}
	for _, texts := range results[0].Rows {
		row := slices.Repeat([]string{"NULL"}, len(texts))
		for i, text := range texts {
			if text != nil {
				row[i] = sink.Literal(string(text))
			}
		}
		rows[row[0]] = row
	}
	return rows
}

// mirror writes what has changed in the source as the stream would: a row that moves leaves a tombstone.
func (f *Fixture) mirror() {
	table, rows := f.Mirror.Table, f.readSource()
	f.Position.Applied = schema.Version{LSN: f.Position.Applied.LSN + 1}
	var values []string
	add := func(row []string, deleted int) {
		f.Position.Applied.Ordinal++
		f.Position.Written = f.Position.Applied
		values = append(values, fmt.Sprintf("(%s, %s, %d)", strings.Join(row, ", "), f.Position.Applied.SQL(), deleted))
	}
	for _, key := range slices.Sorted(maps.Keys(f.mirrored)) {
		if old := f.mirrored[key]; rows[key] == nil || slices.ContainsFunc(table.SortKey, func(i int) bool { return old[i] != rows[key][i] }) {
			add(old, 1)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		if !slices.Equal(f.mirrored[key], rows[key]) {
			add(rows[key], 0)
		}
	}
	if f.mirrored = rows; len(values) > 0 {
		f.must(f.Store.Conn.Exec(f.t.Context(), fmt.Sprintf("INSERT INTO %s (%s, _cdc_version, _cdc_deleted) VALUES %s",
			sink.Versions(table), sink.Names(table.Columns), strings.Join(values, ", "))))
	}
}

// Tables gives the mirror by its source's name.
func (f *Fixture) Tables() map[config.TableName]*schema.Table {
	return map[config.TableName]*schema.Table{{Schema: "public", Table: "events"}: f.Mirror.Table}
}
