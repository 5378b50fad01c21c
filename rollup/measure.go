package rollup

import (
	"fmt"
	"strconv"

	"github.com/waltide/waltide/internal/config"
)

// A measure is stored as one or more states. This file alone knows them, and how they give the measure's figure.
type measure struct {
	config.Measure
	Index int `json:"index"`
	// Type is that of the values that are aggregated.
	Type columnType `json:"type,omitempty"`
	// Rule changes when the measure means something else.
	Rule string `json:"rule"`
	// HashedBy is as for a dimension.
	HashedBy string `json:"hashed_by,omitempty"`
	// Partial is true if some rows had expired before the measure was added.
	Partial bool `json:"partial,omitempty"`
}

// A state is one stored column.
type state struct {
	name string
	typ  columnType
	// build aggregates the inputs of rows. combine names the function that merges the state, unless it is a set.
	build, combine string
	// exact is true if only the full layer holds the state.
	exact bool
	of    measure
}

func rowCount() state {
	return state{name: "_rows", typ: "UInt64", build: "countIf(_cdc_live)", combine: "sum"}
}

func (m measure) isExact() bool { return m.Agg == config.Distinct || m.Agg == config.Quantile }

func (m measure) column(letter string) string { return fmt.Sprintf("_%s%d", letter, m.Index) }

// value and included name the measure's inputs: a value that is never NULL, and whether the row counts.
func (m measure) value() string    { return m.column("cdc_v") }
func (m measure) included() string { return m.column("cdc_w") }

// quantile names the function that agrees with percentile_disc, with the given combinators.
func (m measure) quantile(combinators string) string {
	return "quantileExactWeighted" + combinators + "(" + m.level() + ")"
}

func (m measure) level() string { return strconv.FormatFloat(m.Level, 'f', -1, 64) }

// weighted gives each value of an array the weight 1.
func weighted(array string) string {
	return array + ", arrayWithConstant(length(" + array + "), toUInt8(1))"
}

// states lists the main state, _m; a count that goes with it, _n; and the count of rows for which it is unknown, _u.
func (m measure) states(v level) []state {
	value, included := m.value(), m.included()
	main := state{name: m.column("m"), exact: m.isExact(), of: m}
	count := state{name: m.column("n"), typ: "UInt64", build: "countIf(" + included + ")", combine: "sum", exact: m.isExact()}
	var states []state
	switch m.Agg {
	case config.Ratio:
		return nil
	case config.Count:
		main.typ, main.build, main.combine = count.typ, count.build, "sum"
	case config.Sum, config.Avg:
		main.typ, main.combine = m.Type.sum(), "sum"
		main.build = "sumIf(" + cast(value, main.typ) + ", " + included + ")"
		if m.Agg == config.Avg {
			states = append(states, count)
		}
	case config.Min, config.Max:
		if m.Type.kind() == Float { // PostgreSQL sorts NaN last
			count.build = "countIf(" + included + " AND isNaN(" + value + "))"
			included += " AND NOT isNaN(" + value + ")"
			states = append(states, count)
		}
		main.typ, main.build, main.combine = m.Type.nullable(), m.Agg+"OrNullIf("+value+", "+included+")", m.Agg
	case config.Distinct:
		main.typ, main.build = "Array("+m.Type+")", "arrayDistinct(groupArrayIf("+value+", "+included+"))"
	case config.Quantile:
		// A minute's few values are cheapest as they are. Above that, each value is kept once, with its count.
		if main.typ, main.build = "Array("+m.Type+")", "groupArrayIf("+value+", "+included+")"; v != minutes {
			main.typ = columnType("AggregateFunction(" + m.quantile("") + ", " + string(m.Type) + ", UInt8)")
		}
		states = append(states, count)
	}
	if m.Partial {
		states = append(states, state{name: m.column("u"), typ: "UInt64", build: "toUInt64(0)", combine: "sum"})
	}
	return append(states, main)
}

// merge aggregates a column that holds the state as level from does, into the state of level to.
func (s state) merge(column string, from, to level) string {
	switch {
	case s.combine != "":
		return s.combine + "(" + column + ")"
	case s.of.Agg == config.Distinct:
		return "arrayDistinct(groupArrayArray(" + column + "))"
	case to == minutes:
		return "groupArrayArray(" + column + ")"
	case from == minutes:
		return s.of.quantile("StateArray") + "(" + weighted(column) + ")"
	}
	return s.of.quantile("MergeState") + "(" + column + ")"
}

// lifted is one minute's state in the form that hours and days have.
func (s state) lifted() string {
	if s.combine == "" && s.of.Agg == config.Quantile {
		return "arrayReduce('" + s.of.quantile("State") + "', " + weighted(s.name) + ")"
	}
	return s.name
}

// A reading says which stored rows make one row of a result.
type reading int

const (
	oneRow reading = iota
	bothLayers
	manyGroups
)

func (s state) read(how reading) string {
	switch {
	case how == oneRow:
		return s.name
	case how == bothLayers && !s.exact:
		return s.combine + "If(" + s.name + ", _full = 0)"
	}
	return s.combine + "(" + s.name + ")"
}

// figure is the SQL for a measure's value, from the states of a level.
func (l *layout) figure(m measure, v level, how reading) string {
	if m.Agg == config.Ratio {
		of, per := l.terms(m)
		return "toFloat64(" + l.figure(of, v, how) + ") / nullIf(toFloat64(" + l.figure(per, v, how) + "), 0)"
	}
	read := map[string]string{}
	for _, s := range m.states(v) {
		read[s.name] = s.read(how)
	}
	set, figure, count := m.column("m"), read[m.column("m")], read[m.column("n")]
	switch {
	case m.Agg == config.Avg:
		figure = "toFloat64(" + figure + ") / nullIf(" + count + ", 0)"
	case m.Agg == config.Distinct:
		figure = fmt.Sprintf([...]string{oneRow: "length(%s)", bothLayers: "sum(length(%s))", manyGroups: "uniqExactArray(%s)"}[how], set)
	case m.Agg == config.Quantile:
		figure = "if(" + count + " = 0, NULL, " + m.quantileOf(set, v, how) + ")"
	case m.Agg == config.Min && count != "":
		figure = "if(isNull(" + figure + ") AND " + count + " > 0, " + cast("nan", m.Type) + ", " + figure + ")"
	case m.Agg == config.Max && count != "":
		figure = "if(" + count + " > 0, " + cast("nan", m.Type) + ", " + figure + ")"
	}
	if m.Partial {
		return "if(" + read[m.column("u")] + " > 0, NULL, " + figure + ")"
	}
	return figure
}

func (m measure) quantileOf(set string, v level, how reading) string {
	switch {
	case v == minutes && how == oneRow:
		return "arraySort(" + set + ")[toInt64(ceil(" + m.level() + " * length(" + set + ")))]"
	case v == minutes:
		return m.quantile("Array") + "(" + weighted(set) + ")"
	case how == oneRow:
		return "finalizeAggregation(" + set + ")"
	}
	return m.quantile("Merge") + "(" + set + ")"
}

func (l *layout) terms(ratio measure) (of, per measure) {
	of, _ = l.measure(ratio.Of)
	per, _ = l.measure(ratio.Per)
	return of, per
}

// zeroWhenEmpty reports whether the figure over no rows is 0. Otherwise it is NULL.
func (m measure) zeroWhenEmpty() bool {
	return m.Agg == config.Count || m.Agg == config.Sum || m.Agg == config.Distinct
}

func (m measure) figureType() columnType {
	t := m.Type
	switch m.Agg {
	case config.Count, config.Distinct:
		t = "UInt64"
	case config.Sum:
		t = m.Type.sum()
	case config.Avg, config.Ratio:
		t = "Float64"
	}
	if m.Partial || !m.zeroWhenEmpty() {
		return t.nullable()
	}
	return t
}

// validate checks that the aggregate can take values of the measure's type.
func (l *layout) validate(m measure) error {
	fits, wanted := m.Type.isNumber(), "a number"
	switch m.Agg {
	case config.Count:
		return nil
	case config.Ratio:
		if of, per := l.terms(m); !of.figureType().isNumber() || !per.figureType().isNumber() {
			return m.At.Errorf("of", "%s and %s are not both numbers", m.Of, m.Per).WithFix("divide two counts, sums or other numbers")
		}
		return nil
	case config.Min, config.Max:
		fits, wanted = m.Type.isScalar(), "one value"
	case config.Distinct:
		fits, wanted = !m.Type.is("Nothing", "Map"), "a value"
	case config.Quantile:
		fits, wanted = fits && m.Type.kind() != Bool || m.Type.kind() == Time, "a number or a timestamp"
	}
	if fits {
		return nil
	}
	return m.At.Errorf("of", "%s needs %s, and %s is of type %s", m.Agg, wanted, m.Of, m.Type).
		WithFix("name another column, or convert this one, as with toDecimal128OrNull(amount, 2)")
}
