package schema

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/ClickHouse/ch-go/proto"
)

// Vector is a reusable column of any Type, held in ClickHouse's wire format. One representation for every
// type lets rows be copied and compared without knowing what they hold. It is a ch-go proto.Column.
type Vector struct {
	name     proto.ColumnType
	width    int
	nullable bool
	array    bool

	count   int      // scalar values; in an array column, elements
	data    []byte   // the values; a string is led by its length
	ends    []uint32 // where each string ends in data
	nulls   []byte   // 1 for each NULL
	offsets []byte   // for each array, the count at its end, as a UInt64
}

// NewVector returns an empty column.
func NewVector(t Type) Vector {
	return Vector{name: proto.ColumnType(t.Wire().String()), width: t.width(), nullable: t.Nullable || t.Array, array: t.Array}
}

// Type implements proto.Column.
func (v *Vector) Type() proto.ColumnType { return v.name }

// Rows implements proto.Column.
func (v *Vector) Rows() int {
	if v.array {
		return len(v.offsets) / 8
	}
	return v.count
}

// Reset empties the column and keeps its memory.
func (v *Vector) Reset() {
	v.truncate(0)
	v.offsets = v.offsets[:0]
}

// EncodeColumn implements proto.Column.
func (v *Vector) EncodeColumn(b *proto.Buffer) {
	b.Buf = append(append(append(b.Buf, v.offsets...), v.nulls...), v.data...)
}

// WriteColumn implements proto.Column, without a copy.
func (v *Vector) WriteColumn(w *proto.Writer) {
	w.ChainWrite(v.offsets)
	w.ChainWrite(v.nulls)
	w.ChainWrite(v.data)
}

// DecodeColumn implements proto.Column. The column must be empty.
func (v *Vector) DecodeColumn(r *proto.Reader, rows int) (err error) {
	read := func(into *[]byte, n int) {
		if start := len(*into); err == nil {
			*into = slices.Grow(*into, n)[:start+n]
			err = r.ReadFull((*into)[start:])
		}
	}
	if v.count = rows; v.array && rows > 0 {
		if read(&v.offsets, 8*rows); err != nil {
			return err
		}
		_, v.count = v.elements(rows - 1)
	}
	if v.nullable {
		read(&v.nulls, v.count)
	}
	read(&v.data, v.count*v.width)
	for i := 0; v.width == 0 && i < v.count && err == nil; i++ {
		var length int
		length, err = r.StrLen()
		v.data = binary.AppendUvarint(v.data, uint64(length))
		read(&v.data, length)
		v.ends = append(v.ends, uint32(len(v.data)))
	}
	return err
}

// AppendNull adds NULL, an empty array, or zero where the type allows neither.
func (v *Vector) AppendNull() {
	if v.array {
		v.endArray()
	} else {
		v.appendNullValue()
	}
}

// AppendRow adds a row of another column of the same type, which may be v itself.
func (v *Vector) AppendRow(from *Vector, row int) {
	first, end := from.elements(row)
	for i := first; i < end; i++ {
		v.data = append(v.data, from.value(i)...)
		v.endValue()
		if v.nullable {
			v.nulls[v.count-1] = from.nulls[i]
		}
	}
	if v.array {
		v.endArray()
	}
}

// AppendIdentity adds to dst some bytes that are equal for two rows only if their values are.
func (v *Vector) AppendIdentity(dst []byte, row int) []byte {
	first, end := v.elements(row)
	if v.array {
		dst = binary.AppendUvarint(dst, uint64(end-first))
	}
	for i := first; i < end; i++ {
		if v.nullable && v.nulls[i] == 1 {
			dst = append(dst, 1)
		} else {
			dst = append(append(dst, 0), v.value(i)...)
		}
	}
	return dst
}

func (v *Vector) size() int { return len(v.data) + len(v.nulls) + len(v.offsets) + 4*len(v.ends) }

// elements returns the range of scalar values that make up a row.
func (v *Vector) elements(row int) (first, end int) {
	if !v.array {
		return row, row + 1
	}
	if row > 0 {
		first = int(binary.LittleEndian.Uint64(v.offsets[8*row-8:]))
	}
	return first, int(binary.LittleEndian.Uint64(v.offsets[8*row:]))
}

// start returns where the i-th scalar value begins in data.
func (v *Vector) start(i int) int {
	if v.width > 0 || i == 0 {
		return i * v.width
	}
	return int(v.ends[i-1])
}

func (v *Vector) value(i int) []byte { return v.data[v.start(i):v.start(i+1)] }

// endValue accounts for the value just added to data.
func (v *Vector) endValue() {
	v.count++
	if v.width == 0 {
		v.ends = append(v.ends, uint32(len(v.data)))
	}
	if v.nullable {
		v.nulls = append(v.nulls, 0)
	}
}

func (v *Vector) appendNullValue() {
	var zero [32]byte
	v.data = append(v.data, zero[:max(v.width, 1)]...)
	v.endValue()
	if v.nullable {
		v.nulls[v.count-1] = 1
	}
}

func (v *Vector) endArray() { v.offsets = binary.LittleEndian.AppendUint64(v.offsets, uint64(v.count)) }

// truncate keeps the first count scalar values.
func (v *Vector) truncate(count int) {
	v.data, v.count = v.data[:v.start(count)], count
	v.ends, v.nulls = v.ends[:min(count, len(v.ends))], v.nulls[:min(count, len(v.nulls))]
}

// constant spells a row as a ClickHouse expression. It is built from the bytes, so that no text is parsed twice.
func (v *Vector) constant(t Type, row int) string {
	first, end := v.elements(row)
	text := ""
	for i := first; i < end; i++ {
		if i > first {
			text += ", "
		}
		value := v.value(i)
		switch {
		case v.nullable && v.nulls[i] == 1:
			text += "NULL"
		case v.width == 0:
			_, prefix := binary.Uvarint(value)
			text += fmt.Sprintf("unhex('%x')", value[prefix:])
		case t.Kind == Date:
			text += fmt.Sprintf("toDate32('1970-01-01') + %d", int32(binary.LittleEndian.Uint32(value)))
		case t.Kind == Bool:
			text += fmt.Sprint(value[0] == 1)
		default:
			scalar := Type{Kind: t.Kind, Precision: t.Precision, Scale: t.Scale}
			text += fmt.Sprintf("reinterpret(unhex('%x'), $$%s$$)", value, scalar)
		}
	}
	if v.array {
		return "[" + text + "]"
	}
	return text
}
