package rollup

import (
	"context"
	"fmt"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/sink"
)

const (
	// Everything makes Audit cover all time.
	Everything = -1
	// maxSuspects is far above the groups that live writes can have unsettled within one span.
	maxSuspects = 200_000
)

// Audit names the groups that are wrong, each by its view, its bucket and its dimensions.
type Audit struct{ Disagreeing, Duplicated []string }

// A settled rollup is one whose build matches the config and the mirror.
type settled struct {
	record
	definition *definition
	mirror     sink.Mirror
}

func (r *Reader) settled(ctx context.Context, rollup string) (settled, error) {
	c, mistake := r.cfg.Rollup(rollup)
	if mistake != nil {
		return settled{}, mistake
	}
	stored, err := readRecord(ctx, r.store, c.Name)
	if err != nil {
		return settled{}, err
	}
	state, err := r.store.State(ctx)
	if err != nil {
		return settled{}, err
	}
	s := settled{record: stored, mirror: state.Mirrors[c.Table]}
	if !s.serves(c) || s.mirror.Table == nil || s.mirror.Epoch != s.Epoch || s.mirror.Load != nil && s.mirror.Load.Complete != 0 {
		return s, ErrNotBuilt
	}
	s.definition, err = bindRollup(c, s.mirror.Table)
	return s, err
}

// Audit computes every measure again, each level from the one below and the minutes from the rows, and compares
// the views with that. A turn other than Everything covers the newest stretch of days and one other, so that
// successive turns go through all of them at a fixed cost.
//
// It is right under live writes: it first finds the groups that differ, and then leaves out those that have changed
// since the last sweep. That set can only have grown meanwhile.
func (r *Reader) Audit(ctx context.Context, rollup string, turn int) (Audit, error) {
	var audit Audit
	first, err := r.settled(ctx, rollup)
	if err != nil {
		return audit, err
	}
	spans, err := first.Layout.daySpans(ctx, r.store, days)
	if older := len(spans) - 1; turn != Everything && older > 1 {
		spans = []span{spans[turn%older], spans[older]}
	}
	now := first
	for _, s := range spans {
		for _, c := range now.comparisons(s) {
			if err == nil {
				err = c.run(ctx, r.store, now.Layout, &audit)
			}
		}
		var unsettled error
		if now, unsettled = r.settled(ctx, rollup); unsettled != nil {
			return audit, unsettled
		}
		if now.Layout.Build != first.Layout.Build || !now.mirror.Expired.Equal(first.mirror.Expired) {
			return audit, ErrNotBuilt
		}
	}
	return audit, err
}

// A comparison holds two queries that should give the same figures.
type comparison struct {
	name             string
	expected, actual string
	// cell names the part of a group that changes together, and changed lists the cells that are not settled.
	cell    string
	changed string
}

func (s settled) comparisons(within span) []comparison {
	l, d, views := s.Layout, s.definition, Views(config.Rollup{Name: s.Layout.Rollup})
	dimensions := l.dimensionColumns()
	view := func(name string, v level, within span) string {
		columns := each(l.keyColumns(v), func(c viewColumn) string { return sink.Quote(c.name) })
		figures := each(l.Measures, func(m measure) string { return cast(sink.Quote(m.Name), m.figureType().nullable()) })
		return fmt.Sprintf("SELECT %s FROM %s WHERE %s", commas(columns, figures), sink.Quote(name), within.holds("bucket", v))
	}
	var all []comparison
	if kept := within.notBefore(d.floor(s.mirror)); !kept.empty() {
		groups := each(dimensions, func(column string) string { return "_cdc" + column + " AS " + column })
		states := each(l.states(minutes), func(s state) string { return s.build + " AS " + s.name })
		all = append(all, comparison{
			name: views[minutes], actual: view(views[minutes], minutes, kept),
			expected: fmt.Sprintf("SELECT %s FROM (SELECT %s FROM (%s) GROUP BY %s) SETTINGS %s",
				commas(list("_bucket"), dimensions, l.figures(l.Measures, minutes, oneRow)),
				commas(list(l.bucketOf("_cdc_minute")+" AS _bucket"), groups, states), d.selectInputs(l, d.within(kept)),
				commas(list("_cdc_minute"), dimensions), finalByPartition),
			cell: "toString(toUnixTimestamp64Milli(_bucket))",
			changed: fmt.Sprintf("SELECT DISTINCT toString(assumeNotNull(%s) * 60000) FROM %s PREWHERE _cdc_version > %s WHERE %s",
				d.minute(), d.versions(), s.Watermark.SQL(), d.within(kept)),
		})
	}
	for _, v := range []level{hours, days} {
		below := v - 1
		c := comparison{
			name: views[v], actual: view(views[v], v, within), cell: "toString(tuple(" + commas(list("_bucket"), dimensions) + "))",
			expected: fmt.Sprintf("SELECT _time AS _bucket, * EXCEPT _time FROM (SELECT %s FROM %s FINAL PREWHERE %s WHERE _rows > 0 GROUP BY %s)",
				commas(list("_parent AS _time"), dimensions, l.figures(l.Measures, below, manyGroups)), l.table(below),
				and(l.layer(below, true), within.selects(below)), commas(list("_parent"), dimensions)),
			changed: fmt.Sprintf("SELECT DISTINCT toString(tuple(%s)) FROM %s WHERE _gen > %d AND %s",
				commas(list("_parent"), dimensions), l.table(below), s.Folded, within.selects(below)),
		}
		all = append(all, c)
		if l.layered(v) {
			c.name, c.actual = l.name(v.String()), fmt.Sprintf("SELECT %s FROM %s FINAL PREWHERE %s WHERE _rows > 0",
				commas(list("_bucket"), dimensions, l.figures(l.Measures, v, oneRow)), l.table(v), and(l.layer(v, true), within.selects(v)))
			all = append(all, c)
		}
		if v == days {
			c.name, c.actual = views[3], view(views[3], v, within)
			all = append(all, c)
		}
	}
	return all
}

func (c comparison) run(ctx context.Context, store *sink.Store, l *layout, into *Audit) error {
	var suspects []struct {
		Group  string `ch:"_group"`
		Cell   string `ch:"_cell"`
		Copies uint64 `ch:"_after"`
	}
	label := list("toString(_bucket)")
	for _, d := range l.Dimensions {
		label = append(label, sink.Literal(" "+d.Name+"="), "ifNull(toString("+d.column()+"), 'NULL')")
	}
	pairs := compare(l.Measures, l.dimensionColumns(), "_before != _after OR "+differs(l.Measures), c.expected, c.actual)
	err := store.Conn.Select(ctx, &suspects, fmt.Sprintf("SELECT %s AS _group, %s AS _cell, _after FROM (%s) ORDER BY _group LIMIT %d",
		cast("concat('', "+commas(label)+")", "String"), c.cell, pairs, maxSuspects))
	if err != nil || len(suspects) == 0 {
		return err
	}
	var cells []string
	if err := store.Conn.QueryRow(ctx, "SELECT groupArray(*) FROM ("+c.changed+")").Scan(&cells); err != nil {
		return err
	}
	changed := map[string]bool{}
	for _, cell := range cells {
		changed[cell] = true
	}
	for _, s := range suspects {
		if s.Copies > 1 {
			into.Duplicated = append(into.Duplicated, c.name+" "+s.Group)
		} else if !changed[s.Cell] {
			into.Disagreeing = append(into.Disagreeing, c.name+" "+s.Group)
		}
	}
	return nil
}
