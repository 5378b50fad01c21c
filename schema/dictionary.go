package schema

import (
	"encoding/binary"
	"math"

	"github.com/ClickHouse/ch-go/proto"
)

// dictionary sends a column of strings as LowCardinality. That is fewer bytes, and cheaper here than in the server.
type dictionary struct {
	column proto.ColLowCardinalityRaw
	words  Vector
	codes  map[string]uint16
	// recent spares most values the map. It is indexed by a hash of a word's length and ends.
	recent [256]uint16
}

// encode returns the column, or the vector itself if it has too many different values.
func (d *dictionary) encode(v *Vector) proto.ColInput {
	if d.codes == nil {
		// The words are plain strings even if the type is Nullable: NULL is the first code.
		d.codes, d.words.name, d.column.Index = map[string]uint16{}, v.name, &d.words
	}
	clear(d.codes)
	clear(d.recent[:])
	d.words.Reset()
	if v.nullable {
		d.words.appendNullValue()
	}
	empty := uint16(d.words.count)
	d.words.appendNullValue()
	codes := d.column.Keys16[:0]
	for row := range v.count {
		word := v.value(row)
		if len(word) == 1 {
			codes = append(codes, empty)
			if v.nullable && v.nulls[row] == 1 {
				codes[row] = 0
			}
			continue
		}
		slot := &d.recent[(uint32(binary.LittleEndian.Uint16(word))<<8|uint32(word[len(word)-1]))*0x9e3779b1>>24]
		if string(d.words.value(int(*slot))) != string(word) {
			code, known := d.codes[string(word)]
			if !known {
				if d.words.count > math.MaxUint16 {
					return v
				}
				code = uint16(d.words.count)
				d.codes[borrow(word)], d.words.data = code, append(d.words.data, word...)
				d.words.endValue()
			}
			*slot = code
		}
		codes = append(codes, *slot)
	}
	d.column.Key, d.column.Keys16 = proto.KeyUInt16, codes
	return &d.column
}
