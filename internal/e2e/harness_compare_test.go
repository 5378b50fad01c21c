package e2e

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/schema"
	"github.com/waltide/waltide/sink"
)

// sameRows requires two queries to give the same rows, in any order.
func (r *rig) sameRows(onSource, onCopy string) {
	r.t.Helper()
	want, got := r.pgRows(onSource), r.chRows(onCopy)
	slices.SortFunc(want, slices.Compare)
	slices.SortFunc(got, slices.Compare)
	for i := range max(len(want), len(got)) {
		if i >= len(want) || i >= len(got) || !slices.Equal(want[i], got[i]) {
			r.t.Fatalf("the source has %d rows and the copy %d; they first differ at\nsource: %.900s\ncopy:   %.900s\n%s\n%s", len(want), len(got),
				fmt.Sprintf("%q", want[min(i, len(want)):min(i+2, len(want))]), fmt.Sprintf("%q", got[min(i, len(got)):min(i+2, len(got))]), onSource, onCopy)
		}
	}
}

// sameTable requires a view to equal a source table: the same columns in the same order, less those left out, and
// the same rows. PostgreSQL works out what each value should be in the view's type, by the documented rules.
func (r *rig) sameTable(source, view string, leftOut ...string) {
	r.t.Helper()
	attributes := slices.DeleteFunc(r.pgRows(`WITH RECURSIVE base(name, number, type) AS (
			SELECT attname, attnum, atttypid FROM pg_attribute WHERE attrelid = `+pgLiteral(source)+`::regclass AND attnum > 0 AND NOT attisdropped
			UNION ALL SELECT name, number, typbasetype FROM base JOIN pg_type t ON t.oid = type WHERE typbasetype <> 0)
		SELECT name, type::regtype FROM base JOIN pg_type t ON t.oid = type WHERE typbasetype = 0 ORDER BY number`),
		func(a []string) bool { return slices.Contains(leftOut, a[0]) })
	columns := r.chRows("SELECT name, type FROM system.columns WHERE database = currentDatabase() AND table = " + sink.Literal(view) + " ORDER BY position")
	if !slices.EqualFunc(attributes, columns, func(a, c []string) bool { return a[0] == c[0] }) {
		r.t.Fatalf("%s has the columns %v, and its view %v", source, attributes, columns)
	}
	var onSource, onCopy []string
	for i, column := range columns {
		t, ok := schema.ParseType(column[1])
		if !ok {
			r.t.Fatalf("%s has the unknown type %s", column[0], column[1])
		}
		pg, ch := pgx.Identifier{column[0]}.Sanitize(), sink.Quote(column[0])
		if t.Array {
			want, got := canonical(t, strings.TrimSuffix(attributes[i][1], "[]"), "e", "e")
			pg = fmt.Sprintf(`coalesce((SELECT string_agg(coalesce(%s, '\N'), '|' ORDER BY n) || '|' FROM (SELECT unnest(%[2]s) e, generate_subscripts(%[2]s, 1) n) u
				WHERE array_ndims(%[2]s) = 1 AND array_lower(%[2]s, 1) = 1), '')`, want, pg)
			ch = fmt.Sprintf(`arrayStringConcat(arrayMap(e -> ifNull(toString(%s), '\\N') || '|', %s))`, got, ch)
		} else {
			pg, ch = canonical(t, attributes[i][1], pg, ch)
		}
		onSource, onCopy = append(onSource, pg), append(onCopy, fmt.Sprintf("%s AS _%d", ch, i))
	}
	r.sameRows("SELECT "+strings.Join(onSource, ", ")+" FROM "+source, "SELECT "+strings.Join(onCopy, ", ")+" FROM "+sink.Quote(view))
}

// canonical gives an expression for each server, whose texts are equal if the value was mirrored rightly.
func canonical(t schema.Type, sourceType, pg, ch string) (string, string) {
	want := "concat(" + pg + ")"
	switch {
	case t.Kind == schema.Bool:
		want = pg + "::text"
	case t.Kind == schema.Timestamp:
		want = "(extract(epoch FROM least(greatest(" + pg + ", '0001-01-01'), '9999-12-31 23:59:59.999999')) * 1000000)::int8::text"
		ch = "toUnixTimestamp64Micro(" + ch + ")"
	case t.Kind == schema.Date:
		want, ch = "(least(greatest("+pg+", '1900-01-01'), '2299-12-31') - '1970-01-01')::text", "toInt32("+ch+")"
	case t.Kind == schema.Decimal:
		rounded := fmt.Sprintf("round(%s::numeric, %d)", pg, t.Scale)
		want = fmt.Sprintf("CASE WHEN abs(%s) < 1e%d THEN trim_scale(%[1]s)::text END", rounded, t.Precision-t.Scale)
	case t.Kind == schema.Float32, t.Kind == schema.Float64:
		want = fmt.Sprintf("CASE WHEN %[1]s::float8 = 'NaN' THEN 'nan' ELSE encode(float8send(%[1]s::float8), 'hex') END", pg)
		ch = fmt.Sprintf("if(isNaN(%[1]s), 'nan', lower(hex(reverse(reinterpretAsFixedString(toFloat64(%[1]s))))))", ch)
	case sourceType == "bytea":
		want, ch = "upper(encode("+pg+", 'hex'))", "hex("+ch+")"
	}
	return "CASE WHEN num_nulls(" + pg + ") = 0 THEN " + want + " END", ch
}

func pgLiteral(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// same waits, then requires every streaming table with no exclusions or horizon to equal its source.
// It returns how many tables it compared, which is never none.
func (r *rig) same() (compared int) {
	r.t.Helper()
	r.wait()
	cfg, err := config.Read(r.configPath)
	r.must(err)
	state, err := r.store.State(r.t.Context())
	r.must(err)
	for name, mirror := range state.Mirrors {
		if settings, _ := cfg.Table(name); mirror.State == sink.Streaming && len(settings.Hash) == 0 && mirror.Horizon.IsZero() && len(settings.Exclude)+len(settings.Columns) == 0 {
			r.sameTable(name.SQL(), mirror.Table.Name)
			compared++
		}
	}
	if compared == 0 {
		r.t.Fatal("no table could be compared")
	}
	return compared
}

// loads counts the loads that the rig's runs have finished.
func (r *rig) loads() int { return strings.Count(r.log.String(), "table copied") }
