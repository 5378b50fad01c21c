package schema

import (
	"bytes"
	"encoding/binary"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
)

func converterOf(source SourceType) (*Converter, *Vector) {
	t := naturalType(source)
	t.Nullable = !t.Array
	converter, vector := newConverter(Column{Type: t}, source, ""), NewVector(t)
	return &converter, &vector
}

func scalarOIDs() []uint32 {
	return []uint32{
		pgtype.BoolOID, pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID, pgtype.Float4OID, pgtype.Float8OID,
		pgtype.UUIDOID, pgtype.DateOID, pgtype.TimestampOID, pgtype.TimestamptzOID, pgtype.ByteaOID,
	}
}

// FuzzValues gives any text to every parser, and requires one row and no panic. Where pgx reads the text too,
// the two must agree.
func FuzzValues(f *testing.F) {
	for _, seed := range []string{
		"t", "-32768", "4294967295", "1.5e-7", "NaN", "-Infinity", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", `\x00ff`, "2024-02-29", "infinity",
		"0044-03-15 BC", "1969-12-31 23:59:59.5+00", "20000-01-01 00:00:00", "99999.995", "-0.000000000000000000005", "-$1,234.50",
		`{a,NULL,"NULL","b\"c",""}`, "{}", "{{1},{2}}", "[0:1]={1,2}",
	} {
		f.Add(seed, uint8(7), uint8(2))
	}
	types := pgtype.NewMap()
	f.Fuzz(func(t *testing.T, text string, precision, scale uint8) {
		for _, oid := range append(scalarOIDs(), pgtype.NumericOID, moneyOID, pgtype.TextOID) {
			for _, array := range []bool{false, true} {
				converter, vector := converterOf(SourceType{Base: oid, Mod: -1, Array: array, Delimiter: ','})
				if converter.AppendText(vector, []byte(text)); vector.Rows() != 1 || len(vector.data) != vector.start(vector.count) {
					t.Fatalf("type %d made %d rows of %q", oid, vector.Rows(), text)
				}
			}
		}
		for _, oid := range scalarOIDs() {
			agreeOnScalar(t, types, oid, text)
		}
		p := int(precision)%maxPrecision + 1
		agreeOnDecimal(t, text, Type{Kind: Decimal, Precision: p, Scale: int(scale) % (p + 1)})
		agreeOnArray(t, types, text)
	})
}

// agreeOnScalar has pgx turn the text into the binary form, which must be stored as the text is. The parsers need
// read only what PostgreSQL writes, so they may refuse a spelling that pgx would not write itself.
func agreeOnScalar(t *testing.T, types *pgtype.Map, oid uint32, text string) {
	codec, _ := types.TypeForOID(oid)
	value, err := codec.Codec.DecodeValue(types, oid, pgtype.TextFormatCode, []byte(text))
	if err != nil || value == nil {
		return
	}
	field, err := types.Encode(oid, pgtype.BinaryFormatCode, value, []byte{})
	if err != nil {
		return
	}
	converter, fromText := converterOf(SourceType{Base: oid})
	_, fromBinary := converterOf(SourceType{Base: oid})
	textMisfit, binaryMisfit := converter.AppendText(fromText, []byte(text)), converter.AppendCopied(fromBinary, field)
	isServerForm := converter.ShowCopied(field) == text
	if (isServerForm || textMisfit == Fits && binaryMisfit == Fits) && (textMisfit != binaryMisfit || !bytes.Equal(fromText.data, fromBinary.data)) {
		t.Fatalf("%s %q: %x (%v) from text, %x (%v) from pgx", codec.Name, text, fromText.data, textMisfit, fromBinary.data, binaryMisfit)
	}
}

var plainNumber = regexp.MustCompile(`^-?\d{1,200}(\.\d{1,200})?$`)

func agreeOnDecimal(t *testing.T, text string, decimal Type) {
	var number pgtype.Numeric
	if !plainNumber.MatchString(text) || number.Scan(text) != nil {
		return
	}
	ten := func(power int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(power)), nil) }
	shift := int(number.Exp) + decimal.Scale
	exact := new(big.Rat).SetFrac(new(big.Int).Mul(number.Int, ten(max(shift, 0))), ten(max(-shift, 0)))
	want, _ := new(big.Int).SetString(exact.FloatString(0), 10) // rounds half away from zero
	wantMisfit := Fits
	if want.CmpAbs(ten(decimal.Precision)) >= 0 {
		wantMisfit = Unfit
	} else if !exact.IsInt() {
		wantMisfit = Rounded
	}
	raw, misfit := parseDecimal(nil, []byte(text), decimal)
	slices.Reverse(raw)
	got := new(big.Int).SetBytes(raw)
	if len(raw) > 0 && raw[0] >= 0x80 {
		got.Sub(got, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	if misfit != wantMisfit || misfit != Unfit && got.Cmp(want) != 0 {
		t.Fatalf("%s as %s: %s (%v), want %s (%v)", text, decimal, got, misfit, want, wantMisfit)
	}
}

// agreeOnArray has pgx write an array of pieces of the text, which must be read back as those pieces.
func agreeOnArray(t *testing.T, types *pgtype.Map, text string) {
	var want []*string
	for piece := range strings.SplitSeq(text, "1") {
		if want = append(want, &piece); piece == "0" {
			want[len(want)-1] = nil
		}
	}
	written, err := types.Encode(pgtype.TextArrayOID, pgtype.TextFormatCode, want, nil)
	if err != nil {
		t.Fatal(err)
	}
	converter, vector := converterOf(SourceType{Base: pgtype.TextOID, Array: true, Delimiter: ','})
	if misfit := converter.AppendText(vector, written); misfit != Fits || vector.count != len(want) {
		t.Fatalf("%q: %d elements (%v), want %d", written, vector.count, misfit, len(want))
	}
	for i, piece := range want {
		_, prefix := binary.Uvarint(vector.value(i))
		if (piece == nil) != (vector.nulls[i] == 1) || piece != nil && *piece != string(vector.value(i)[prefix:]) {
			t.Fatalf("%q: element %d is %q", written, i, vector.value(i))
		}
	}
}

func TestConvertingAllocatesNothing(t *testing.T) {
	for oid, text := range map[uint32]string{
		pgtype.Int8OID: "-12", pgtype.TimestamptzOID: "2027-01-02 03:04:05.678+00", pgtype.NumericOID: "12.5", pgtype.Float8OID: "1.5",
		pgtype.UUIDOID: "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", pgtype.TextOID: "text", pgtype.ByteaOID: `\x00`,
	} {
		converter, vector := converterOf(SourceType{Base: oid, Mod: -1})
		value := []byte(text)
		if n := testing.AllocsPerRun(100, func() {
			if vector.Reset(); converter.AppendText(vector, value) != Fits {
				t.Fatalf("%q does not fit", text)
			}
		}); n > 0 {
			t.Errorf("%v allocations for %q", n, text)
		}
	}
}

func TestMoneyKeepsTheSourcesMinorUnits(t *testing.T) {
	// ¥1,000 is written as $10.00 under the pinned locale.
	converter, vector := converterOf(SourceType{Base: moneyOID, MoneyScale: 0})
	converter.AppendText(vector, []byte("$10.00"))
	if got := binary.LittleEndian.Uint64(vector.data); got != 1000 || converter.Type.Scale != 0 {
		t.Fatalf("%d at scale %d", got, converter.Type.Scale)
	}
}
