package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// WALTIDE_TEST_ROLLUP_SEEDS sets the number of seeds. To repeat one, pass its name to -run.
func TestRandomRollupsEqualGroupByThroughCrashes(t *testing.T) {
	seeds, err := strconv.Atoi(cmp.Or(os.Getenv("WALTIDE_TEST_ROLLUP_SEEDS"), "3"))
	if err != nil {
		t.Fatal(err)
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r, d := newRig(t), rollupDraw{rand.New(rand.NewPCG(uint64(seed), 4))}
			r.sql(`CREATE TABLE events (id bigint PRIMARY KEY, at timestamptz, shop int NOT NULL, kind text, flagged bool,
				amount bigint, price numeric(12, 3), weight float8);
				ALTER TABLE events REPLICA IDENTITY ` + d.pick("DEFAULT", "FULL") + ";" + d.insert(300))
			table := "tables: [{name: events, time: at" + d.pick("", ", order_by: [shop, at]", ", order_by: [kind]") + "}]\n"
			r.configure(table + d.rollup())
			r.start()
			for range 3 {
				for range 6 {
					r.sql(d.change() + ";" + d.change())
					if time.Sleep(time.Duration(d.IntN(250)) * time.Millisecond); d.IntN(2) == 0 {
						if r.kill(); d.IntN(6) == 0 {
							r.configure(table + d.rollup())
						}
						r.start()
					}
				}
				r.sameRollups()
			}
			r.expect(0, []string{"verify"})
		})
	}
}

type rollupDraw struct{ *rand.Rand }

func (d rollupDraw) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d rollupDraw) condition() string {
	return d.pick("flagged", "NOT flagged", "amount > 0", "kind = 'a' OR shop = 2", "kind IS NULL", "price BETWEEN 1 AND 5", "shop IN (1, 3)")
}

func (d rollupDraw) rollup() string {
	dimensions := slices.DeleteFunc([]string{"shop", "kind", "flagged"}, func(string) bool { return d.IntN(2) == 0 })
	yaml := fmt.Sprintf("rollups:\n  - name: r\n    table: events\n    timezone: %s\n    dimensions: [%s]\n    where: %s\n    measures:\n",
		d.pick("UTC", "America/New_York", "Asia/Kathmandu", "Pacific/Kiritimati"), strings.Join(dimensions, ", "), d.pick("", "", d.condition()))
	measures := 2 + d.IntN(6)
	for i := range measures {
		agg, level := d.pick("count", "sum", "min", "max", "avg", "distinct", "quantile"), 0.0
		if agg == "quantile" {
			level = float64(1+d.IntN(100)) / 100
		}
		yaml += fmt.Sprintf("      - {name: m%d, agg: %s, of: %q, where: %q, level: %v}\n",
			i, agg, d.pick("amount", "price", "weight", "shop", "price * shop", "price * price - amount"), d.pick("", d.condition()), level)
	}
	return yaml + fmt.Sprintf("      - {name: share, agg: ratio, of: m%d, per: m%d}\n", d.IntN(measures), d.IntN(measures))
}

// value is the SQL for a value of a column. It draws from few, so that groups and sets overlap.
func (d rollupDraw) value(column string) string {
	n := fmt.Sprintf("abs(hashint8(id + %d)::bigint)", d.IntN(1e6))
	return strings.ReplaceAll(map[string]string{
		"at": "CASE # % 9 WHEN 0 THEN NULL WHEN 1 THEN now() - # % 500 * interval '1 day' WHEN 2 THEN now() - # % 300 * interval '1 s' " +
			"ELSE now() - # % 150 * interval '20 minutes' END",
		"shop": "# % 4", "kind": "(ARRAY['a', 'b', '', NULL])[1 + # % 4]", "flagged": "nullif(# % 3, 2) = 1",
		"amount": "CASE # % 20 WHEN 0 THEN NULL WHEN 1 THEN 9223372036854775807 ELSE # % 30 - 9 END",
		"price":  "nullif(# % 60, 7) / 8.0", "weight": "nullif(# % 50, 3) / 4.0",
	}[column], "#", n)
}

const eventColumns = "at shop kind flagged amount price weight"

func (d rollupDraw) insert(rows int) string {
	var values []string
	for column := range strings.FieldsSeq(eventColumns) {
		values = append(values, d.value(column))
	}
	return fmt.Sprintf("INSERT INTO events SELECT id, %s FROM generate_series(%d, %[2]d + %d) id ON CONFLICT DO NOTHING", strings.Join(values, ", "), d.IntN(1000), rows)
}

func (d rollupDraw) change() string {
	some := fmt.Sprintf(" WHERE id %% %d = %d", 5+d.IntN(40), d.IntN(5))
	switch n := d.IntN(40); {
	case n == 0:
		return "TRUNCATE events;" + d.insert(100)
	case n < 8:
		return d.insert(30)
	case n < 14:
		return "DELETE FROM events" + some
	case n < 17:
		return "UPDATE events SET id = id + (SELECT max(id) + 1 FROM events)" + some
	}
	column := d.pick(strings.Fields(eventColumns)...)
	return "UPDATE events SET " + column + " = " + d.value(column) + some
}
