package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

type randomType struct {
	name   string
	values []string
	// wider is a type that it can become.
	wider string
}

// randomTypes gives SQL for some values of each type, the awkward ones among them.
func randomTypes() []randomType {
	return []randomType{
		{"boolean", []string{"true", "false"}, ""},
		{"smallint", []string{"-32768", "0", "7"}, "bigint"},
		{"bigint", []string{"9223372036854775807", "-1", "n"}, "numeric"},
		{"float8", []string{"'NaN'", "'-0'", "n / 7.0", "'Infinity'"}, ""},
		{"numeric(9,2)", []string{"'NaN'", "-9999999.99", "n / 3.0"}, "numeric(30,2)"},
		{"numeric", []string{"1e70", "1 / 3.0 / 1e9", "-n"}, "text"},
		{"uuid", []string{"md5(n::text)::uuid"}, "text"},
		{"date", []string{"'infinity'", "'1899-12-31'", "'2024-01-01'::date + n * 9"}, ""},
		{"timestamp", []string{"'-infinity'", "'0001-01-01'", "'2026-01-01'::timestamp + n * interval '9 days 1 microsecond'"}, ""},
		{"varchar(20)", []string{"''", `E'a\\b\'c\n😀'`, "'v' || n % 3"}, "text"},
		{"text", []string{"repeat(md5(n::text), 90)", "repeat('x', 2500 + n)", "'short'"}, ""},
		{"text", []string{"repeat(md5(n::text), 90)", "repeat('y', 2500 + n)"}, ""},
		{"bytea", []string{`'\x00ff'`, "decode(repeat(md5(n::text), 200), 'hex')"}, ""},
		{"jsonb", []string{`'{"a": [1, null]}'`, "to_jsonb(repeat(md5(n::text), 90))"}, ""},
		{"mood", []string{"enum_first(NULL::mood)", "enum_last(NULL::mood)"}, "text"},
		{"int[]", []string{"'{}'", "'{{1},{2}}'", "ARRAY[n, NULL]"}, "bigint[]"},
		{"text[]", []string{`'{NULL,"NULL","a,\"b"}'`, "ARRAY[repeat(md5(n::text), 90), '']"}, ""},
		{"inet", []string{"'10.0.0.1'", "'::1/64'"}, ""},
	}
}

type randomColumn struct {
	name string
	randomType
	notNull bool
}

// randomTable writes statements for the table t. Each row has a number n, from which its key and values derive.
type randomTable struct {
	*rand.Rand
	columns              []randomColumn
	key                  string
	sortedBy             string
	partitioned, history bool
	names, rows, labels  int
}

func newRandomTable(random *rand.Rand) *randomTable {
	t := &randomTable{Rand: random, partitioned: random.IntN(5) == 0, history: random.IntN(3) == 0}
	t.key = t.oneOf("n", "k", "k, n")
	for range 1 + random.IntN(6) {
		t.columns = append(t.columns, t.newColumn())
	}
	return t
}

func (t *randomTable) oneOf(choices ...string) string { return choices[t.IntN(len(choices))] }

func (t *randomTable) newColumn() randomColumn {
	types := randomTypes()
	t.names++
	return randomColumn{name: fmt.Sprint("c", t.names), randomType: types[t.IntN(len(types))], notNull: t.IntN(4) == 0}
}

func (c randomColumn) definition() string {
	return c.name + " " + c.randomType.name + map[bool]string{true: " NOT NULL"}[c.notNull]
}

func (t *randomTable) value(c randomColumn) string {
	if !c.notNull && t.IntN(6) == 0 {
		return "NULL::" + c.randomType.name
	}
	return "(" + t.oneOf(c.values...) + ")::" + c.randomType.name
}

func (t *randomTable) time() string {
	return t.oneOf("'2026-06-15'::timestamptz + n * interval '1 day'", "'2026-01-31 23:59:59.999999'::timestamptz", "'2025-03-01'::timestamptz", "NULL::timestamptz")
}

func (t *randomTable) create() string {
	var definitions []string
	for _, c := range t.columns {
		definitions = append(definitions, c.definition())
	}
	text := fmt.Sprintf("CREATE TYPE mood AS ENUM ('l0', 'z'); CREATE TABLE t (n int NOT NULL, k text NOT NULL, at timestamptz, %s, PRIMARY KEY (%s))",
		strings.Join(definitions, ", "), t.key)
	if t.partitioned {
		text += " PARTITION BY HASH (" + t.key + "); CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);" +
			"CREATE TABLE t1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1)"
	}
	// Values over 2 kB then leave the row, and an update that does not touch them does not send them.
	for _, c := range t.columns {
		if slices.Contains([]string{"text", "bytea", "jsonb", "text[]"}, c.randomType.name) {
			text += "; ALTER TABLE t ALTER " + c.name + " SET STORAGE EXTERNAL"
		}
	}
	return text + "; " + t.identity() + "; " + t.insert(t.IntN(300))
}

func (t *randomTable) identity() string {
	table := "t"
	if t.partitioned {
		table = t.oneOf("t", "t0", "t1")
	}
	return "ALTER TABLE " + table + " REPLICA IDENTITY " + t.oneOf("DEFAULT", "DEFAULT", "FULL")
}

func (t *randomTable) config() string {
	settings := fmt.Sprintf("name: t, history: %v%s", t.history, t.oneOf("", ", time: at"))
	if t.IntN(2) == 0 {
		t.sortedBy = t.columns[0].name
		settings += ", order_by: " + t.sortedBy
	}
	return fmt.Sprintf("batch: {max_bytes: %s, interval: %s}\nsnapshot: {workers: %d, range_bytes: %s}\ntables: [{%s}]",
		t.oneOf("2KB", "30KB", "16MiB"), t.oneOf("1ms", "60ms"), 1+t.IntN(3), t.oneOf("16KB", "200KB", "24MiB"), settings)
}

func (t *randomTable) insert(rows int) string {
	values := []string{"n", "'k' || n", t.time()}
	for _, c := range t.columns {
		values = append(values, t.value(c))
	}
	// Low numbers again, at times: a key that was deleted or moved is reused.
	first := t.rows + 1
	if t.rows += rows; t.IntN(3) == 0 {
		first = 1
	}
	return fmt.Sprintf("INSERT INTO t SELECT %s FROM generate_series(%d, %d) n ON CONFLICT DO NOTHING", strings.Join(values, ", "), first, first+rows)
}

func (t *randomTable) step() string {
	var statements []string
	for range 1 + t.IntN(4) {
		if t.IntN(9) == 0 {
			statements = append(statements, t.alter())
		} else {
			statements = append(statements, t.change())
		}
	}
	return strings.Join(statements, ";\n")
}

func (t *randomTable) change() string {
	some := fmt.Sprintf(" WHERE n %% 23 = %d", t.IntN(4))
	column := t.columns[t.IntN(len(t.columns))]
	switch t.IntN(12) {
	case 0, 1, 2:
		return t.insert(t.IntN(12))
	case 3, 4, 5:
		return "UPDATE t SET " + column.name + " = " + t.value(column) + some
	case 6, 7:
		return "UPDATE t SET at = " + t.time() + some
	case 8, 9:
		t.rows++
		return fmt.Sprintf("UPDATE t SET n = %[1]d, k = 'k%[1]d' WHERE k = (SELECT min(k) FROM t) AND NOT EXISTS (SELECT FROM t WHERE n = %[1]d)", t.rows)
	case 10:
		return "BEGIN; SAVEPOINT s; DELETE FROM t; ROLLBACK TO s; COMMIT"
	}
	return "DELETE FROM t" + some
}

func (t *randomTable) alter() string {
	i := t.IntN(len(t.columns))
	c := &t.columns[i]
	sorts := c.name == t.sortedBy
	switch choice := t.IntN(12); {
	case choice < 3:
		added := t.newColumn()
		if t.columns = append(t.columns, added); !added.notNull && t.IntN(2) == 0 {
			return "ALTER TABLE t ADD " + added.definition()
		}
		constant := strings.NewReplacer("(n:", "(5:", "n /", "5 /", "-n", "-5", "+ n", "+ 5", "|| n", "|| 5", "[n,", "[5,", "(n)", "(5)").Replace(t.value(added))
		if t.IntN(4) == 0 {
			constant = "CASE WHEN random() < 2 THEN " + constant + " END"
		}
		return "ALTER TABLE t ADD " + added.definition() + " DEFAULT " + constant
	case choice == 3 && len(t.columns) > 1 && !sorts:
		name := c.name
		t.columns = slices.Delete(t.columns, i, i+1)
		return "ALTER TABLE t DROP " + name
	case choice == 4 && !sorts:
		dropped := *c
		dropped.notNull = false
		t.columns = append(slices.Delete(t.columns, i, i+1), dropped)
		return "ALTER TABLE t DROP " + dropped.name + "; ALTER TABLE t ADD " + dropped.definition()
	case choice == 5 && !sorts:
		c.name += "r"
		return "ALTER TABLE t RENAME " + strings.TrimSuffix(c.name, "r") + " TO " + c.name
	case choice == 6 && c.wider != "":
		for j, value := range c.values {
			c.values[j] = "(" + value + ")::" + c.randomType.name
		}
		c.randomType.name, c.wider = c.wider, ""
		return fmt.Sprintf("ALTER TABLE t ALTER %[1]s DROP DEFAULT, ALTER %[1]s TYPE %[2]s", c.name, c.randomType.name)
	case choice == 7:
		if c.notNull = !c.notNull; c.notNull {
			return fmt.Sprintf("UPDATE t SET %[1]s = %[2]s WHERE %[1]s IS NULL; ALTER TABLE t ALTER %[1]s SET NOT NULL", c.name, t.value(*c))
		}
		return "ALTER TABLE t ALTER " + c.name + " DROP NOT NULL"
	case choice == 8:
		t.labels++
		return fmt.Sprintf("ALTER TYPE mood RENAME VALUE 'l%d' TO 'l%d'", t.labels-1, t.labels)
	case choice == 9 && t.partitioned:
		return "TRUNCATE " + t.oneOf("t", "t0")
	case choice == 9:
		return "TRUNCATE t"
	case choice == 10:
		return fmt.Sprintf("ALTER TABLE t ALTER %s TYPE %s USING %s", c.name, c.randomType.name, t.value(*c))
	}
	return t.identity()
}
