package rollup

import (
	"fmt"
	"strconv"

	"github.com/waltide/waltide/internal/config"
)

// A measure is stored as one or more states. They can be merged across groups, and give its figure.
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

// states lists the main state, _m, and the counts that it needs: of values, _n; of NaNs, _x; and of rows for which
// it is unknown, _u. NaNs are counted apart because PostgreSQL sorts them last, and ClickHouse skips them.
func (m measure) states(v level) []state {
	value, included := m.value(), m.included()
	main := state{name: m.column("m"), exact: m.isExact(), of: m}
	count := state{name: m.column("n"), typ: "UInt64", build: "countIf(" + included + ")", combine: "sum", exact: m.isExact()}
	var states []state
	if m.Type.kind() == Float && (m.Agg == config.Min || m.Agg == config.Max || m.Agg == config.Quantile) {
		nans := count
		nans.name, nans.build = m.column("x"), "countIf("+included+" AND isNaN("+value+"))"
		if states = append(states, nans); m.Agg == config.Quantile {
			value = cast("if(isNaN("+value+"), inf, "+value+")", m.Type)
		} else {
			included += " AND NOT isNaN(" + value + ")"
		}
	}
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
