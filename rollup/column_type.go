package rollup

import (
	"fmt"
	"strings"

	"github.com/waltide/waltide/sink"
)

// Kind says how to read the text of a value.
type Kind string

// The kinds of value.
const (
	Text    Kind = "text"
	Integer Kind = "integer"
	Decimal Kind = "decimal"
	Float   Kind = "float"
	Bool    Kind = "bool"
	Date    Kind = "date"
	Time    Kind = "time"
)

// A columnType is a type as ClickHouse spells it.
type columnType string

func (t columnType) unwrap(wrapper string) columnType {
	if inner, ok := strings.CutPrefix(string(t), wrapper+"("); ok {
		return columnType(strings.TrimSuffix(inner, ")"))
	}
	return t
}

// plain is the type without Nullable and LowCardinality.
func (t columnType) plain() columnType { return t.unwrap("LowCardinality").unwrap("Nullable") }

func (t columnType) isNullable() bool { return t.unwrap("LowCardinality") != t.plain() }

func (t columnType) nullable() columnType {
	if t.unwrap("LowCardinality") != t {
		return "LowCardinality(Nullable(" + t.plain() + "))"
	}
	return "Nullable(" + t.plain() + ")"
}

func (t columnType) is(prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(string(t.plain()), prefix) {
			return true
		}
	}
	return false
}

func (t columnType) isScalar() bool { return !t.is("Array", "Tuple", "Map", "Nothing") }

func (t columnType) isNumber() bool {
	kind := t.kind()
	return kind == Integer || kind == Decimal || kind == Float || kind == Bool
}

func (t columnType) kind() Kind {
	switch {
	case t.is("Int", "UInt") && !t.is("Interval"):
		return Integer
	case t.is("Decimal"):
		return Decimal
	case t.is("Float"):
		return Float
	case t.is("Bool"):
		return Bool
	case t.is("DateTime"):
		return Time
	case t.is("Date"):
		return Date
	}
	return Text
}

func (t columnType) decimalBounds() (precision, scale int) {
	_, _ = fmt.Sscanf(string(t.plain()), "Decimal(%d, %d)", &precision, &scale)
	return precision, scale
}

// sum is a type that holds the total of billions of the greatest values. ClickHouse's own choice would wrap silently.
func (t columnType) sum() columnType {
	switch precision, scale := t.decimalBounds(); {
	case t.kind() == Float:
		return "Float64"
	case t.kind() == Decimal && precision <= 26:
		return columnType(fmt.Sprintf("Decimal(38, %d)", scale))
	case t.kind() == Decimal:
		return columnType(fmt.Sprintf("Decimal(76, %d)", scale))
	case t.is("Int128", "UInt128", "Int256", "UInt256"):
		return "Int256"
	case t.is("Int64", "UInt64"):
		return "Int128"
	}
	return "Int64"
}

// holdsValuesOf reports whether figures of an earlier type keep their meaning in this one.
func (t columnType) holdsValuesOf(earlier columnType) bool {
	switch t.kind() {
	case Text:
		return t.plain() == earlier.plain()
	case Decimal:
		return earlier.kind() == Integer || earlier.kind() == Decimal
	case Float:
		return earlier.isNumber()
	}
	return t.kind() == earlier.kind()
}

func (t columnType) zero() string { return "defaultValueOfTypeName(" + sink.Literal(string(t)) + ")" }
