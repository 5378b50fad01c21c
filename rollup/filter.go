package rollup

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/internal/fault"
	"github.com/waltide/waltide/sink"
)

const maxFilterValues = 10_000

var decimalNumber = regexp.MustCompile(`^[+-]?\d{1,56}(\.\d{1,20})?$`)

// A selection is what a query's filters and range allow.
type selection struct {
	span
	condition string
	// parameters holds the text that condition refers to.
	parameters sink.Parameters
	// pinned gives the one value of each dimension that is allowed no other.
	pinned map[string]string
}

// selection reads a query's filters and range. The function names a dimension's column.
func (l *layout) selection(c config.Rollup, q Query, column func(dimension) string) (selection, error) {
	zone := l.location()
	s := selection{span: span{minutes.floor(q.From).In(zone), minutes.floor(q.To).In(zone)}, pinned: map[string]string{}}
	if !s.to.IsZero() && s.to.Before(s.from) {
		return s, fault.New("the range ends before it starts").WithFix("swap its two ends")
	}
	var conditions []string
	for _, f := range q.Filters {
		d, err := l.pickDimension(c, f.Dimension)
		if err != nil {
			return s, err
		}
		condition, err := f.condition(d, column(d), zone, &s.parameters)
		if err != nil {
			return s, err
		}
		if conditions = append(conditions, condition); len(f.Values) == 1 && !f.Null && !f.Exclude {
			s.pinned[d.Name] = f.Values[0]
		}
	}
	s.condition = and(conditions...)
	return s, nil
}

func (f Filter) condition(d dimension, column string, zone *time.Location, parameters *sink.Parameters) (string, error) {
	if len(f.Values) > maxFilterValues {
		return "", fault.New("the filter on %s has more than %d values", d.Name, maxFilterValues).WithFix("group by it instead")
	}
	var constants, allowed []string
	for _, text := range f.Values {
		value, ok := constant(text, d.Type, zone, parameters)
		if !ok {
			return "", fault.New("%.80q cannot be a value of %s, whose type is %s", text, d.Name, d.Type.plain()).WithFix("correct the filter")
		}
		constants = append(constants, value)
	}
	if len(constants) > 0 {
		allowed = append(allowed, column+" IN ("+commas(constants)+")")
	}
	if f.Null {
		allowed = append(allowed, "isNull("+column+")")
	}
	condition := "(" + cmp.Or(strings.Join(allowed, " OR "), "0") + ")"
	if f.Exclude {
		return "NOT ifNull(" + condition + ", 0)", nil
	}
	return condition, nil
}

// constant turns a person's text into a constant of a type. Text itself is a parameter, spaces and all.
func constant(text string, t columnType, zone *time.Location, parameters *sink.Parameters) (string, bool) {
	trimmed := strings.TrimSpace(text)
	switch t.kind() {
	case Integer:
		n, err := strconv.ParseInt(trimmed, 10, 64)
		return strconv.FormatInt(n, 10), err == nil
	case Decimal:
		return "toDecimal256(" + sink.Literal(trimmed) + ", 20)", decimalNumber.MatchString(trimmed)
	case Float:
		f, err := strconv.ParseFloat(trimmed, 64)
		return cast(sink.Literal(strconv.FormatFloat(f, 'g', -1, 64)), t.plain()), err == nil
	case Bool:
		b, err := strconv.ParseBool(strings.ToLower(trimmed))
		return strconv.FormatBool(b), err == nil
	case Date:
		day, err := time.Parse(time.DateOnly, trimmed)
		return days.constant(day), err == nil
	case Time:
		at, err := ParseTime(trimmed, zone, time.Now())
		return fmt.Sprintf("fromUnixTimestamp64Micro(toInt64(%d), 'UTC')", at.UnixMicro()), err == nil
	}
	if t.is("UUID") {
		id, err := uuid.Parse(trimmed)
		return sink.Literal(id.String()), err == nil
	}
	return parameters.Add(text), true
}
