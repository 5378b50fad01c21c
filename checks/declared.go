package checks

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/rollup"
	"github.com/waltide/waltide/schema"
	"github.com/waltide/waltide/sink"
)

// A subject is what a rule is about: a table's current rows, or a rollup's days.
type subject struct {
	from          string
	keys, columns []string
	zone          *time.Location
}

func tableSubject(table *schema.Table, from string) subject {
	s := subject{from: from, zone: time.UTC}
	for _, column := range table.Columns {
		s.columns = append(s.columns, column.Name)
	}
	for _, i := range table.Key {
		s.keys = append(s.keys, s.columns[i])
	}
	return s
}

func rollupSubject(r config.Rollup, from string) subject {
	keys := append([]string{"bucket"}, r.Dimensions...)
	return subject{from: from, keys: keys, columns: slices.Concat(keys, r.MeasureNames()), zone: r.Location()}
}

func declared(cfg *config.Config, k config.Check) check {
	c := check{name: k.Name, blocking: k.Blocking}
	for _, r := range cfg.Rollups {
		if r.Name == k.Rollup || r.Table == k.Table || k.Rollup == "" && k.Table == (config.TableName{}) {
			c.rollups = append(c.rollups, r.Name)
		}
	}
	c.run = func(ctx context.Context, r *round) (finding, error) {
		s, err := r.subject(ctx, k)
		if err != nil {
			return finding{}, err
		}
		sql, what, err := s.rule(k)
		if err != nil {
			return finding{}, err
		}
		return r.offenders(ctx, sql, s.zone, what)
	}
	return c
}

func (r *round) subject(ctx context.Context, k config.Check) (subject, error) {
	switch table := r.state.Mirrors[k.Table].Table; {
	case k.Rollup != "":
		c, _ := r.cfg.Rollup(k.Rollup)
		relations, err := r.reader.Relations(ctx, c.Name)
		return rollupSubject(c, "("+relations.Days+")"), err
	case table != nil:
		return tableSubject(table, sink.Quote(table.Name)), nil
	case k.Table != config.TableName{} || len(r.state.Mirrors) == 0:
		return subject{}, errNotLoaded
	}
	// Free SQL may read anything, so all has to be there.
	for _, mirror := range r.state.Mirrors {
		if mirror.Table == nil && mirror.State == sink.Loading {
			return subject{}, errNotLoaded
		}
	}
	progress, err := rollup.ReadProgress(ctx, r.store, r.cfg)
	if slices.ContainsFunc(progress, func(p rollup.Progress) bool { return !p.Built && p.Problem == nil }) {
		err = rollup.ErrNotBuilt
	}
	return subject{zone: time.UTC}, err
}

// rule gives the query for the rows that break a check, and the words for them.
func (s subject) rule(k config.Check) (sql, what string, err error) {
	key, names := "columns", k.Columns
	var wrong func(column string) string
	switch {
	case k.SQL != "":
		return strings.TrimRight(k.SQL, "; \n"), "found by its query", nil
	case k.Holds != "":
		words := regexp.MustCompile(`[\pL\pN_]+`).FindAllString(k.Holds, -1)
		shown := slices.DeleteFunc(slices.Clone(s.columns), func(name string) bool { return !slices.Contains(words, name) })
		return selectWrong(slices.Concat(s.keys, shown), s.from, "NOT ("+k.Holds+"\n)"), "against " + k.Holds, nil
	case len(k.NotNull) > 0:
		key, names, what = "not_null", k.NotNull, "NULL"
		wrong = func(column string) string { return "isNull(" + column + ")" }
	case len(k.Accepted) > 0:
		what = "a value that is not accepted"
		wrong = func(column string) string {
			return fmt.Sprintf("isNotNull(%[1]s) AND %[1]s NOT IN (%s)", column, join(k.Accepted, ", ", sink.Literal))
		}
	default:
		what = "a value outside [" + k.Min + ", " + k.Max + "]"
		wrong = func(column string) string {
			return "NOT (" + bound(column+" >= ", k.Min) + " AND " + bound(column+" <= ", k.Max) + ")"
		}
	}
	var columns []string
	for _, name := range names {
		i, mistake := config.Choose("column", name, s.columns)
		if mistake != nil {
			return "", "", k.At.Errorf(key, "%s", mistake.Cause).WithFix("%s", mistake.Fix)
		}
		columns = append(columns, s.columns[i])
	}
	condition := join(columns, " OR ", func(name string) string { return wrong(sink.Quote(name)) })
	return selectWrong(slices.Concat(s.keys, columns), s.from, condition), "with " + what + " in " + strings.Join(columns, " or "), nil
}

// bound compares with a limit. ClickHouse reads quoted text as the column's own type, so a decimal stays exact.
func bound(comparison, limit string) string {
	switch {
	case limit == "":
		return "1"
	case regexp.MustCompile(`^-?\d{1,18}$`).MatchString(limit):
		return comparison + limit
	}
	return comparison + sink.Literal(limit)
}

func selectWrong(columns []string, from, condition string) string {
	var shown []string
	for _, name := range columns {
		if !slices.Contains(shown, name) {
			shown = append(shown, name)
		}
	}
	return "SELECT " + join(shown, ", ", sink.Quote) + " FROM " + from + " WHERE " + condition
}

func join(items []string, separator string, convert func(string) string) string {
	converted := make([]string, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return strings.Join(converted, separator)
}

// Validate has ClickHouse check the declared rules against the shapes that the tables will have. It creates nothing.
// Of free SQL it can check only the syntax.
func Validate(ctx context.Context, store *sink.Store, cfg *config.Config, tables map[config.TableName]*schema.Table) error {
	var errs []error
	for _, k := range cfg.Checks {
		var s subject
		switch r, _ := cfg.Rollup(k.Rollup); {
		case k.SQL != "":
		case tables[k.Table] != nil:
			s = tableSubject(tables[k.Table], rollup.EmptyTable(tables[k.Table]))
		case tables[r.Table] != nil:
			days, err := rollup.EmptyDays(ctx, store, r, tables[r.Table])
			if err != nil { // the rollup's own validation reports it
				continue
			}
			s = rollupSubject(r, days)
		default:
			continue
		}
		if len(k.Columns) > 0 { // a limit of the wrong type shows only against a row
			s.from = "(SELECT " + join(s.columns, ", ", func(name string) string { return "assumeNotNull(any(" + sink.Quote(name) + ")) AS " + sink.Quote(name) }) + " FROM " + s.from + ")"
		}
		sql, _, err := s.rule(k)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		probe := "SELECT count() FROM (" + sql + ")"
		if k.SQL != "" {
			probe = "SELECT length(formatQuery(" + sink.Literal("SELECT * FROM ("+sql+"\n)") + "))"
		}
		if err := store.Ask(ctx, probe, new(uint64)); rollup.Refusal(err) != "" {
			errs = append(errs, k.At.Errorf("", "the check %s: %s", k.Name, rollup.Refusal(err)).WithFix("mend its rule, which is ClickHouse SQL"))
		} else if err != nil {
			return err
		}
	}
	return errors.Join(errs...)
}
