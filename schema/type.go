package schema

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

// Kind is a ClickHouse scalar type, without its parameters.
type Kind string

// The kinds that a column can have.
const (
	Bool      Kind = "Bool"
	Int16     Kind = "Int16"
	Int32     Kind = "Int32"
	Int64     Kind = "Int64"
	UInt32    Kind = "UInt32"
	Float32   Kind = "Float32"
	Float64   Kind = "Float64"
	UUID      Kind = "UUID"
	Decimal   Kind = "Decimal"
	Date      Kind = "Date32"
	Timestamp Kind = "DateTime64(6, 'UTC')"
	String    Kind = "String"
	// UInt8 and UInt128 serve waltide's own columns.
	UInt8   Kind = "UInt8"
	UInt128 Kind = "UInt128"
)

const (
	maxPrecision = 76
	moneyOID     = 790
)

// Type is a ClickHouse column type. An array's elements are always Nullable, and the array never is.
type Type struct {
	Kind           Kind `json:"kind"`
	Precision      int  `json:"precision,omitempty"`
	Scale          int  `json:"scale,omitempty"`
	Array          bool `json:"array,omitempty"`
	Nullable       bool `json:"nullable,omitempty"`
	LowCardinality bool `json:"low_cardinality,omitempty"`
}

// String spells the type as ClickHouse does.
func (t Type) String() string {
	text := string(t.Kind)
	if t.Kind == Decimal {
		text = fmt.Sprintf("Decimal(%d, %d)", t.Precision, t.Scale)
	}
	if t.Nullable || t.Array {
		text = "Nullable(" + text + ")"
	}
	if t.Array {
		return "Array(" + text + ")"
	}
	if t.LowCardinality {
		return "LowCardinality(" + text + ")"
	}
	return text
}

// Wire is the type without its dictionary, as a Vector holds it.
func (t Type) Wire() Type {
	t.LowCardinality = false
	return t
}

// width is the size of one value in bytes, or 0 for a string.
func (t Type) width() int {
	switch t.Kind {
	case Bool, UInt8:
		return 1
	case Int16:
		return 2
	case Int32, UInt32, Float32, Date:
		return 4
	case Int64, Float64, Timestamp:
		return 8
	case UUID, UInt128:
		return 16
	case Decimal:
		switch {
		case t.Precision <= 9:
			return 4
		case t.Precision <= 18:
			return 8
		case t.Precision <= 38:
			return 16
		}
		return 32
	}
	return 0
}

// naturalType maps a source type, leaving nullability to the caller.
func naturalType(source SourceType) Type {
	t := Type{Kind: String, Array: source.Array}
	switch source.Base {
	case pgtype.BoolOID:
		t.Kind = Bool
	case pgtype.Int2OID:
		t.Kind = Int16
	case pgtype.Int4OID:
		t.Kind = Int32
	case pgtype.Int8OID:
		t.Kind = Int64
	case pgtype.OIDOID:
		t.Kind = UInt32
	case pgtype.Float4OID:
		t.Kind = Float32
	case pgtype.Float8OID:
		t.Kind = Float64
	case pgtype.UUIDOID:
		t.Kind = UUID
	case pgtype.DateOID:
		t.Kind = Date
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		t.Kind = Timestamp
	case moneyOID:
		t.Kind, t.Precision, t.Scale = Decimal, 19, source.MoneyScale
	case pgtype.NumericOID:
		if precision, scale := decimalBounds(source.Mod); precision <= maxPrecision {
			t.Kind, t.Precision, t.Scale = Decimal, precision, scale
		}
	default:
		t.LowCardinality = source.Enum && !source.Array
	}
	return t
}

// decimalBounds reads a numeric's type modifier. Its scale may be negative, or above its precision.
func decimalBounds(mod int32) (precision, scale int) {
	if mod < 0 {
		return maxPrecision, 20
	}
	precision, scale = int(mod-4)>>16, int((mod-4)&0x7ff^1024)-1024
	if scale < 0 {
		return precision - scale, 0
	}
	return max(precision, scale), scale
}

// ParseType reads a ClickHouse type that a column can have, in any letter case.
func ParseType(text string) (t Type, ok bool) {
	text = strings.ToLower(strings.Join(strings.Fields(text), ""))
	unwrap := func(wrapper string) bool {
		inner, found := strings.CutPrefix(text, wrapper+"(")
		if found = found && strings.HasSuffix(inner, ")"); found {
			text = inner[:len(inner)-1]
		}
		return found
	}
	t.Array = unwrap("array")
	t.LowCardinality = unwrap("lowcardinality") && !t.Array
	t.Nullable = unwrap("nullable") && !t.Array
	if bounds := regexp.MustCompile(`^decimal\((\d\d?),(\d\d?)\)$`).FindStringSubmatch(text); bounds != nil {
		t.Kind = Decimal
		t.Precision, _ = strconv.Atoi(bounds[1])
		t.Scale, _ = strconv.Atoi(bounds[2])
		return t, !t.LowCardinality && t.Precision >= max(t.Scale, 1) && t.Precision <= maxPrecision
	}
	if text == "datetime64(6)" {
		text = "datetime64(6,'utc')"
	}
	for _, kind := range []Kind{Bool, Int16, Int32, Int64, UInt32, Float32, Float64, UUID, Date, Timestamp, String} {
		if strings.EqualFold(text, strings.ReplaceAll(string(kind), " ", "")) {
			t.Kind = kind
			return t, !t.LowCardinality || kind == String
		}
	}
	return t, false
}
