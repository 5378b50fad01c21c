package snapshot

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
	"pgregory.net/rapid"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/schema"
)

func testTable(t testing.TB) *schema.Table {
	shape := &schema.Shape{Key: []int16{1}}
	for i, oid := range []uint32{pgtype.Int8OID, pgtype.TextOID, pgtype.TimestamptzOID, pgtype.DateOID, pgtype.Float4OID, pgtype.UUIDOID, pgtype.NumericOID} {
		shape.Attributes = append(shape.Attributes, schema.Attribute{Number: int16(i + 1), Name: string(rune('a' + i)), Type: schema.SourceType{Base: oid, Mod: -1}})
	}
	table, err := schema.Mapping{Config: config.Table{As: "t"}}.Map(shape)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

// FuzzCopyRow requires no panic on any message, and that a row which pgx wrote is stored as its text would be.
func FuzzCopyRow(f *testing.F) {
	f.Add([]byte(copyHeader+"\x00\x07\x00\x00\x00\x08\x00\x00\x00\x00\x00\x00\x00\x01"+string(bytes.Repeat([]byte{0xff}, 24))), int64(1), int32(2))
	f.Add([]byte("\xff\xff"), int64(math.MaxInt64), int32(math.MinInt32))
	table, types := testTable(f), pgtype.NewMap()
	f.Fuzz(func(t *testing.T, data []byte, big int64, small int32) {
		parser := newCopyParser(table, "", schema.Stamp{})
		parser.limit = math.MaxInt
		if _, err := parser.Write(data); err == nil && slices.ContainsFunc(parser.block.Columns, func(v schema.Vector) bool { return v.Rows() != parser.block.Rows() }) {
			t.Fatal("the columns have different lengths")
		}

		id, _ := types.Encode(pgtype.Int8OID, pgtype.BinaryFormatCode, big, nil)
		row := []byte{0, 7}
		fields := [][]byte{id, append([]byte{}, data...), id, binary.BigEndian.AppendUint32(nil, uint32(small)), nil, slices.Concat(id, id), nil}
		for _, field := range fields {
			if row = append(binary.BigEndian.AppendUint32(row, uint32(len(field))), field...); field == nil {
				copy(row[len(row)-4:], "\xff\xff\xff\xff")
			}
		}
		parser.reset()
		if _, err := parser.Write(row); err != nil || parser.block.Rows() != 1 {
			t.Fatalf("%d rows: %v", parser.block.Rows(), err)
		}
		for i, field := range fields {
			want, converter := schema.NewVector(table.Columns[i].Type), &parser.converters[i]
			if field == nil {
				want.AppendNull()
			} else {
				converter.AppendText(&want, []byte(converter.ShowCopied(field)))
			}
			if got := parser.block.Columns[i].AppendIdentity(nil, 0); !bytes.Equal(got, want.AppendIdentity(nil, 0)) {
				t.Fatalf("column %d: %x is stored as %x, and its text %q otherwise", i, field, got, converter.ShowCopied(field))
			}
		}
	})
}

func TestRangesCoverEachUnfinishedPageOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var layout Layout
		var end uint32
		for _, pages := range rapid.SliceOfN(rapid.Uint32Range(0, 200), 0, 4).Draw(t, "leaves") {
			layout, end = append(layout, leafSize{int64(pages), int64(pages) * rapid.Int64Range(8192, 1e6).Draw(t, "density")}), max(end, pages)
		}
		var done []Range
		covered := make([]int, 300)
		for _, first := range rapid.SliceOfN(rapid.Uint32Range(0, 250), 0, 6).Draw(t, "done") {
			done = Merge(done, Range{first, first + rapid.Uint32Range(1, 40).Draw(t, "length")})
		}
		for _, pages := range slices.Concat(done, layout.split(done, rapid.Int64Range(1, 1e6).Draw(t, "bytes"))) {
			for page := pages[0]; page < pages[1]; page++ {
				covered[page]++
			}
		}
		if i := slices.IndexFunc(covered[:end], func(n int) bool { return n != 1 }); i >= 0 {
			t.Fatalf("page %d is covered %d times", i, covered[i])
		}
	})
}
