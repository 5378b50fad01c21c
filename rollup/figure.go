package rollup

import (
	"fmt"

	"github.com/waltide/waltide/internal/config"
)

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
	switch m.Agg {
	case config.Avg:
		figure = "toFloat64(" + figure + ") / nullIf(" + count + ", 0)"
	case config.Distinct:
		figure = fmt.Sprintf([...]string{oneRow: "length(%s)", bothLayers: "sum(length(%s))", manyGroups: "uniqExactArray(%s)"}[how], set)
	case config.Quantile:
		figure = "if(" + count + " = 0, NULL, " + m.quantileOf(set, v, how) + ")"
	}
	if nans, counted := read[m.column("x")]; counted {
		reached := map[string]string{
			config.Min: "isNull(" + figure + ")", config.Quantile: "ceil(" + m.level() + " * " + count + ") > " + count + " - " + nans,
		}[m.Agg]
		figure = "if(" + and(nans+" > 0", reached) + ", " + cast("nan", m.Type) + ", " + figure + ")"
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

// maxScale leaves 26 of a decimal's 76 digits before the point. ClickHouse would overflow without an error.
const maxScale = 50

// validate checks that the aggregate can take values of the measure's type.
func (l *layout) validate(m measure) error {
	if _, scale := m.Type.decimalBounds(); scale > maxScale {
		return m.At.Errorf("of", "%s has %d decimal places, which leaves too few digits for a total", m.Of, scale).
			WithFix("give its columns a smaller scale with types, such as Decimal(38, 8)")
	}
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
