package rollup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/sink"
)

// Query gives measures for any filters, grouping, range and grain.
//
// A query with a distinct count or a quantile reads all its measures as of the last sweep, so that they agree
// with each other. One without is cheaper, and up to a few seconds fresher.
func (r *Reader) Query(ctx context.Context, q Query) (*Result, error) {
	grain, err := ParseGrain(string(q.Grain))
	if err != nil {
		return nil, err
	}
	return r.read(ctx, q.Rollup, func(c config.Rollup, l *layout) (*Result, error) {
		measures, err := l.pickMeasures(c, q.Measures)
		if err != nil {
			return nil, err
		}
		s, err := l.selection(c, q, dimension.column)
		if err != nil {
			return nil, err
		}
		by, err := l.grouping(c, q.By, measures, s)
		if err != nil {
			return nil, err
		}
		var out output
		source, form := l.source(r.store, grain, by, measures, s)
		if grain != Total {
			out.add(Column{Name: "bucket", Role: RoleBucket}, "_at", l.bucketType(grain.coarsest()))
		}
		for _, d := range by {
			out.add(Column{Name: d.Name, Role: RoleDimension}, d.column(), d.Type)
		}
		keys := slices.Clone(out.values)
		for _, m := range measures {
			out.add(l.describe(m, m.Name, s), l.figure(m, form, manyGroups), m.figureType())
		}
		sql := "SELECT " + out.list() + "\nFROM (" + source + ")"
		if len(keys) > 0 {
			sql += "\nGROUP BY " + commas(keys)
		}
		order, err := out.order(q.Order, keys...)
		if err != nil {
			return nil, err
		}
		return r.fetch(ctx, sql+order, s.parameters, out.columns, out.types, l.location(), q.Limit)
	})
}

// grouping adds the dimensions that keep currencies apart.
func (l *layout) grouping(c config.Rollup, names []string, measures []measure, s selection) ([]dimension, error) {
	var by []dimension
	add := func(d dimension) {
		if !slices.Contains(by, d) {
			by = append(by, d)
		}
	}
	for _, name := range names {
		d, err := l.pickDimension(c, name)
		if err != nil {
			return nil, err
		}
		add(d)
	}
	for _, m := range measures {
		for _, name := range l.config().CurrencyDimensions(m.Measure) {
			if _, pinned := s.pinned[name]; !pinned {
				d, _ := l.dimension(name)
				add(d)
			}
		}
	}
	return by, nil
}

func (l *layout) describe(m measure, name string, s selection) Column {
	c := Column{Name: name, Role: RoleMeasure, Measure: m.Name, Currency: l.config().Currency(m.Measure)}
	if c.Currency == "" {
		return c
	}
	if m.Agg == config.Ratio {
		m, _ = l.terms(m)
	}
	c.MinorUnits = m.Type.kind() == Integer
	if code, pinned := s.pinned[c.Currency]; pinned {
		c.Currency = code
	} else if _, isDimension := l.dimension(c.Currency); isDimension {
		c.Currency, c.CurrencyColumn = "", c.Currency
	}
	return c
}

// coarsest is the highest level whose buckets fit inside the grain's.
func (g Grain) coarsest() level {
	switch g {
	case Minute:
		return minutes
	case Hour:
		return hours
	}
	return days
}

// of is the SQL for the grain's bucket, in a row of a level.
func (g Grain) of(v level) string {
	day := [...]string{minutes: hours.parent("_bucket"), hours: "_parent", days: "_bucket"}[v]
	switch {
	case g == Week:
		return "subtractDays(" + day + ", toDayOfWeek(" + day + ") - 1)"
	case g == Month:
		return days.parent(day)
	case g == Day:
		return day
	case g == Hour && v == minutes:
		return "_parent"
	}
	return "_bucket"
}

// cover tiles a span with the coarsest buckets that fit, up to a level. It gives each level's pieces.
func cover(s span, top level) (pieces [days + 1][]span) {
	for v := range top {
		inner := s
		if !s.from.IsZero() {
			inner.from = (v + 1).ceil(s.from)
		}
		if !s.to.IsZero() {
			inner.to = (v + 1).floor(s.to)
		}
		if inner.empty() {
			top = v
			break
		}
		for _, edge := range []span{{s.from, inner.from}, {inner.to, s.to}} {
			if edge.from.Before(edge.to) {
				pieces[v] = append(pieces[v], edge)
			}
		}
		s = inner
	}
	pieces[top] = append(pieces[top], s)
	return pieces
}

// source selects the stored rows that a query merges, and returns the level whose form their states have.
func (l *layout) source(store *sink.Store, grain Grain, by []dimension, measures []measure, s selection) (string, level) {
	var states []state
	for _, m := range measures {
		terms := []measure{m}
		if m.Agg == config.Ratio {
			of, per := l.terms(m)
			terms = []measure{of, per}
		}
		for _, term := range terms {
			if !slices.ContainsFunc(states, func(s state) bool { return s.name == term.column("m") }) {
				states = append(states, term.states(minutes)...)
			}
		}
	}
	full := slices.ContainsFunc(states, func(s state) bool { return s.exact })
	var branches []string
	form := minutes
	for v, pieces := range slices.Backward(new(cover(s.span, grain.coarsest()))[:]) {
		if len(pieces) == 0 {
			continue
		}
		v := level(v)
		columns := each(states, func(s state) string { return s.name })
		if form = max(form, v); v == minutes && form != minutes {
			columns = each(states, state.lifted)
		}
		if grain != Total {
			columns = append(columns, grain.of(v)+" AS _at")
		}
		ranges := strings.Join(each(pieces, func(s span) string { return s.selects(v) }), " OR ")
		branches = append(branches, fmt.Sprintf("SELECT %s\n  FROM %s FINAL\n  PREWHERE %s WHERE _rows > 0",
			commas(each(by, dimension.column), columns), store.Qualified(l.name(v.String())), and(l.layer(v, full), "("+ranges+")", s.condition)))
	}
	return strings.Join(branches, "\n  UNION ALL\n  "), form
}

// An output collects the columns of a result.
type output struct {
	columns []Column
	values  []string
	types   []columnType
}

func (o *output) add(c Column, value string, t columnType) {
	o.columns, o.values, o.types = append(o.columns, c), append(o.values, value), append(o.types, t)
}

func (o *output) list() string {
	items := make([]string, len(o.columns))
	for i, c := range o.columns {
		items[i] = o.values[i] + " AS " + sink.Quote(c.Name)
	}
	return strings.Join(items, ",\n  ")
}

// order is the ORDER BY clause. The last terms break ties.
func (o *output) order(wanted []Order, last ...string) (string, error) {
	var terms []string
	for _, order := range wanted {
		i, mistake := config.Choose("column in the result called", order.Column, each(o.columns, func(c Column) string { return c.Name }))
		if mistake != nil {
			return "", mistake
		}
		if terms = append(terms, sink.Quote(o.columns[i].Name)); order.Descending {
			terms[len(terms)-1] += " DESC"
		}
	}
	if len(terms)+len(last) == 0 {
		return "", nil
	}
	return "\nORDER BY " + commas(terms, last), nil
}
