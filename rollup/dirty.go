package rollup

import (
	"context"
	"fmt"
	"time"

	"github.com/waltide/waltide/schema"
	"github.com/waltide/waltide/sink"
)

const (
	// maxCells bounds the list in one statement. Beyond it, whole minutes and then whole days are rebuilt.
	maxCells = 30_000
	// spanRows is about how many rows one statement aggregates when whole days are rebuilt. It bounds the server's memory.
	spanRows = 500_000
)

// refresh rebuilds the minutes of a span that have a version above the watermark, and reports whether there were any.
func (t *tracker) refresh(ctx context.Context, in lane, d *definition, l *layout, s span, watermark schema.Version, gen uint64) (bool, error) {
	scopes, err := d.dirtyScopes(ctx, t.store, s, watermark)
	if err != nil {
		return false, err
	}
	return len(scopes) > 0, t.exec(ctx, in, each(scopes, func(s scope) string { return d.rebuildMinutes(l, s, gen) })...)
}

// dirtyScopes reads versions without FINAL. A merge only ever replaces one by a later one in the same cell.
func (d *definition) dirtyScopes(ctx context.Context, store *sink.Store, s span, watermark schema.Version) ([]scope, error) {
	if s.empty() {
		return nil, nil
	}
	leads := list("''")
	if lead := d.lead(); lead >= 0 {
		leads = list(cast(sink.Quote(d.dimensions[lead].Name), "String"), "''")
	}
	for _, lead := range leads {
		var cells []cell
		err := store.Conn.Select(ctx, &cells, fmt.Sprintf(
			"SELECT DISTINCT assumeNotNull(%s) AS _cdc_minute, %s AS _cdc_lead FROM %s PREWHERE _cdc_version > %s WHERE %s LIMIT %d",
			d.minute(), lead, d.versions(), watermark.SQL(), d.within(s), maxCells+1))
		if err != nil || len(cells) == 0 {
			return nil, err
		}
		if len(cells) <= maxCells {
			return []scope{{span: around(cells, d.Location()), cells: cells, byLead: lead != "''"}}, nil
		}
	}
	spans, err := d.daySpans(ctx, store, s, "max(_cdc_version) > "+watermark.SQL())
	return each(spans, func(s span) scope { return scope{span: s} }), err
}

// around is a span that holds the cells. It lets ClickHouse skip whole parts.
func around(cells []cell, zone *time.Location) span {
	first, last := cells[0].Minute, cells[0].Minute
	for _, c := range cells {
		first, last = min(first, c.Minute), max(last, c.Minute)
	}
	return span{time.Unix(first*60, 0).In(zone), time.Unix(last*60+60, 0).In(zone)}.modern()
}

// modern opens each end that lies where servers and Go may disagree about the calendar.
func (s span) modern() span {
	for _, end := range []*time.Time{&s.from, &s.to} {
		if !isModern(*end) {
			*end = time.Time{}
		}
	}
	return s
}

func isModern(t time.Time) bool { return t.Year() > 1972 && t.Year() < 2299 }

type dayRows struct {
	Day    string `ch:"_cdc_day"`
	Rows   uint64 `ch:"_cdc_rows"`
	Wanted bool   `ch:"_cdc_wanted"`
}

// daySpans cuts a span of the table into runs of whole days, leaving out the runs where no day passes a condition.
func (d *definition) daySpans(ctx context.Context, store *sink.Store, s span, wanted string) ([]span, error) {
	return cutSpan(ctx, store, s, d.Location(), fmt.Sprintf(
		"SELECT toString(toDate32(assumeNotNull(%s), '%s') AS _cdc_date) AS _cdc_day, count() AS _cdc_rows, toBool(%s) AS _cdc_wanted FROM %s WHERE %s GROUP BY _cdc_date ORDER BY _cdc_date",
		d.instant(), d.Timezone, wanted, d.versions(), d.within(s)))
}

// daySpans cuts all time into runs of whole days, by what a level holds.
func (l *layout) daySpans(ctx context.Context, store *sink.Store, v level) ([]span, error) {
	return cutSpan(ctx, store, span{}, l.location(), fmt.Sprintf(
		"SELECT toString(toDate32(_bucket) AS _date) AS _cdc_day, sum(_rows) AS _cdc_rows, true AS _cdc_wanted FROM %s FINAL WHERE _full = 0 GROUP BY _date ORDER BY _date",
		l.table(v)))
}

func cutSpan(ctx context.Context, store *sink.Store, s span, zone *time.Location, query string) ([]span, error) {
	var found []dayRows
	if err := store.Conn.Select(ctx, &found, query); err != nil {
		return nil, err
	}
	var spans []span
	from, rows, wanted := s.from, uint64(0), len(found) == 0
	for _, day := range found {
		if start := parseDay(day.Day, zone); rows >= spanRows && isModern(start) {
			if wanted {
				spans = append(spans, span{from, start})
			}
			from, rows, wanted = start, 0, false
		}
		rows, wanted = rows+day.Rows, wanted || day.Wanted
	}
	if wanted {
		spans = append(spans, span{from, s.to})
	}
	return spans, nil
}
