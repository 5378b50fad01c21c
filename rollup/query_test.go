package rollup_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waltide/waltide/internal/fault"
	"github.com/waltide/waltide/internal/rolluptest"
	"github.com/waltide/waltide/rollup"
)

func ask(t *testing.T, f *rolluptest.Fixture, q rollup.Query) string {
	t.Helper()
	q.Rollup = "sales"
	result, err := f.Reader().Query(t.Context(), q)
	if err != nil {
		t.Fatal(err)
	}
	return rolluptest.Format(result)
}

func TestRandomQueriesEqualPostgreSQL(t *testing.T) {
	f, random := newFixture(t), rand.New(rand.NewPCG(4, 4))
	f.Write(scatter)
	f.Start(sales + "    timezone: Asia/Kathmandu\n")
	f.Wait()
	r := f.Config.Rollups[0]
	some := func(names []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(string) bool { return random.IntN(2) == 0 })
	}
	filters := map[string]rollup.Filter{
		"kind = 'a'":                       {Dimension: "kind", Values: []string{"a"}},
		"(kind = '' OR kind IS NULL)":      {Dimension: "KIND", Values: []string{""}, Null: true},
		"kind IS DISTINCT FROM 'b'":        {Dimension: "kind", Values: []string{"b"}, Exclude: true},
		"kind IS NOT NULL":                 {Dimension: "kind", Null: true, Exclude: true},
		"ccy = 'EUR'":                      {Dimension: "ccy", Values: []string{"EUR"}},
		`kind IS DISTINCT FROM ''') {a:?'`: {Dimension: "kind", Values: []string{"') {a:?"}, Exclude: true},
	}
	for range 80 {
		q := rollup.Query{Rollup: "sales", Measures: some(r.MeasureNames()), By: some(r.Dimensions)}
		q.Grain = []rollup.Grain{rollup.Total, rollup.Minute, rollup.Hour, rollup.Day, rollup.Week, rollup.Month}[random.IntN(6)]
		conditions := []string{"true"}
		for _, condition := range some(some(slices.Sorted(maps.Keys(filters)))) {
			q.Filters, conditions = append(q.Filters, filters[condition]), append(conditions, condition)
		}
		step := []time.Duration{time.Minute, time.Hour, 24 * time.Hour}[random.IntN(3)]
		from := time.Date(2026, 6, 12, 0, 0, 0, 0, r.Location()).Add(time.Duration(random.Int64N(int64(72*time.Hour/step))) * step)
		if random.IntN(4) > 0 {
			q.From, conditions = from, append(conditions, fmt.Sprintf("at >= to_timestamp(%d)", from.Unix()))
		}
		if random.IntN(4) > 0 {
			q.To = from.Add(time.Duration(random.IntN([]int{90, 4000}[random.IntN(2)])) * time.Minute)
			conditions = append(conditions, fmt.Sprintf("at < to_timestamp(%d)", q.To.Unix()))
		}
		result, err := f.Reader().Query(t.Context(), q)
		if err == nil {
			err = rolluptest.Oracle{Source: f.Source, Store: f.Store, Rollup: r}.Compare(t.Context(), result, q.Grain, strings.Join(conditions, " AND "))
		}
		if err != nil {
			t.Fatalf("%+v: %v", q, err)
		}
	}
}

func TestQueries(t *testing.T) {
	f := newFixture(t)
	f.Start(strings.Replace(sales, "[kind, ccy]", "[kind, ccy, shop]", 1))
	reader := f.Reader()
	if _, err := reader.Query(t.Context(), rollup.Query{Rollup: "sales"}); !errors.Is(err, rollup.ErrNotBuilt) {
		t.Errorf("before the first build: %v", err)
	}
	f.Write(`INSERT INTO events (id, at, kind, ccy, amount) VALUES
		(1, '2026-06-14 10:00Z', 'Tea', 'USD', 100), (2, '2026-06-15 10:00Z', 'Tea', 'JPY', 7), (3, '2026-06-15 11:00Z', 'steak', 'USD', 20)`)
	f.Wait()
	f.Write("UPDATE events SET amount = 90 WHERE id = 1")
	f.Wait()
	expect := func(t *testing.T, result *rollup.Result, err error, want string) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		if got := rolluptest.Format(result); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	usd := []rollup.Filter{{Dimension: "ccy", Values: []string{"USD"}}}

	t.Run("currencies are never added", func(t *testing.T) {
		result, err := reader.Query(t.Context(), rollup.Query{Rollup: " Sales", Measures: []string{"Ticket"}})
		if expect(t, result, err, "JPY 7; USD 55"); result.Columns[1].CurrencyColumn != "ccy" || !result.Columns[1].MinorUnits {
			t.Errorf("the column is %+v", result.Columns[1])
		}
		result, err = reader.Query(t.Context(), rollup.Query{Rollup: "sales", Measures: []string{"total"}, Filters: usd})
		if expect(t, result, err, "110"); result.Columns[0].Currency != "USD" {
			t.Errorf("the column is %+v", result.Columns[0])
		}
	})
	t.Run("whole days are read from days alone", func(t *testing.T) {
		day := time.Date(2026, 6, 15, 0, 0, 0, 0, time.UTC)
		result, err := reader.Query(t.Context(), rollup.Query{Rollup: "sales", Measures: []string{"n"}, From: day, To: day.AddDate(0, 0, 1)})
		if expect(t, result, err, "2"); strings.Count(result.SQL, "FINAL") != 1 || !strings.Contains(result.SQL, "_days") {
			t.Error(result.SQL)
		}
	})
	t.Run("order and limit", func(t *testing.T) {
		result, err := reader.Query(t.Context(), rollup.Query{Rollup: "sales", Measures: []string{"most"}, Grain: rollup.Hour,
			Order: []rollup.Order{{Column: "most", Descending: true}}, Limit: 2})
		if expect(t, result, err, "2026-06-14T10:00:00Z 90; 2026-06-15T11:00:00Z 20"); !result.Truncated {
			t.Error("the result is not marked as cut short")
		}
	})
	t.Run("restatements", func(t *testing.T) {
		result, err := reader.Restatements(t.Context(), rollup.Query{Rollup: "sales", Measures: []string{"total"}, Filters: usd})
		if err == nil && len(result.Rows) == 1 {
			result.Rows[0] = result.Rows[0][1:]
		}
		expect(t, result, err, "2026-06-14 Tea USD 1 100 90")
	})
	t.Run("values", func(t *testing.T) {
		values, err := reader.Values(t.Context(), "sales", "kind", "TEA", 10)
		expect(t, &rollup.Result{Rows: [][]rollup.Value{values}}, err, "Tea steak")
	})
	t.Run("rows", func(t *testing.T) {
		result, err := reader.Rows(t.Context(), rollup.Query{Rollup: "sales", Filters: usd})
		if err != nil || len(result.Rows) != 2 || result.Rows[0][0].Text != "3" || result.Columns[0].Role != rollup.RoleKey {
			t.Errorf("%+v, %v", result, err)
		}
	})
	t.Run("lineage", func(t *testing.T) {
		lineage, err := reader.Lineage(t.Context(), "sales")
		const want = "ticket = total / n, from public.events (amount, at)."
		if err != nil || lineage[6].String() != want {
			t.Errorf("%v, %v", lineage, err)
		}
		f.Expect("SELECT comment FROM system.columns WHERE database = currentDatabase() AND table = 'sales_1h' AND name = 'ticket'", want)
	})
	t.Run("mistakes", func(t *testing.T) {
		for want, q := range map[string]rollup.Query{
			`did you mean "total"`:      {Measures: []string{"totl"}},
			`did you mean "kind"`:       {By: []string{"kinds"}},
			"cannot be a value of shop": {Filters: []rollup.Filter{{Dimension: "shop", Values: []string{"1 OR 1"}}}},
			"ends before it starts":     {From: time.Now(), To: time.Now().Add(-time.Hour)},
			"is not a grain":            {Grain: "year"},
			"no column in the result":   {Order: []rollup.Order{{Column: "kind"}}},
		} {
			q.Rollup = "sales"
			if _, err := reader.Query(t.Context(), q); fault.As(err) == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	})
}

func TestCSVKeepsTextFromRunningAsAFormula(t *testing.T) {
	result := rollup.Result{
		Columns: []rollup.Column{{Name: "kind", Kind: rollup.Text}, {Name: "total", Kind: rollup.Integer}},
		Rows:    [][]rollup.Value{{{Text: "=1+1"}, {Text: "-5"}}, {{Text: `a,"b"`}, {Null: true}}},
	}
	var out strings.Builder
	if err := result.WriteCSV(&out); err != nil || out.String() != "kind,total\n'=1+1,-5\n\"a,\"\"b\"\"\",\n" {
		t.Errorf("%q, %v", out.String(), err)
	}
}
