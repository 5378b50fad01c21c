package rollup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/internal/fault"
	"github.com/waltide/waltide/schema"
	"github.com/waltide/waltide/sink"
)

// A definition is a rollup's config bound to one shape of its table.
type definition struct {
	config.Rollup
	table      *schema.Table
	time       schema.Column
	where      expression
	dimensions []schema.Column
	inputs     []input // by measure
}

// An input is what a measure takes from each row.
type input struct {
	of, where expression
	typ       columnType
}

// Validate has ClickHouse check a rollup against its table. It creates nothing.
func Validate(ctx context.Context, store *sink.Store, r config.Rollup, table *schema.Table) error {
	_, err := compile(ctx, store, r, table)
	return err
}

func compile(ctx context.Context, store *sink.Store, r config.Rollup, table *schema.Table) (*definition, error) {
	d, err := bindRollup(r, table)
	if err != nil {
		return nil, err
	}
	if err := d.inferTypes(ctx, store); err != nil {
		return nil, err
	}
	l := d.layout()
	return d, errors.Join(each(l.Measures, l.validate)...)
}

// bindRollup does the part of compile that needs no server.
func bindRollup(r config.Rollup, table *schema.Table) (*definition, error) {
	d := &definition{Rollup: r, table: table, inputs: make([]input, len(r.Measures))}
	var errs []error
	column := func(key, name, wanted string, fits func(schema.Type) bool) schema.Column {
		found := findColumn(table, name)
		if found == nil {
			errs = append(errs, r.At.Errorf(key, "the copy of %s has no column %q", r.Table, name).
				WithFix("did you mean %q? An excluded column cannot be used", config.Nearest(name, columnNames(table.Columns))))
			return schema.Column{}
		}
		if found.Type.Array || !fits(found.Type) {
			errs = append(errs, r.At.Errorf(key, "%s has the type %s", name, found.Type).WithFix("name a column that holds %s", wanted))
		}
		return *found
	}
	parse := func(at config.Place, key, text string) expression {
		if text == "" {
			return expression{}
		}
		bound, err := bind(text, table, key == "of")
		if err != nil {
			errs = append(errs, at.Errorf(key, "%s", err.Cause).WithFix("%s", err.Fix))
		}
		return bound
	}
	d.time = column("time", r.Time, "a timestamp or a date", func(t schema.Type) bool { return t.Kind == schema.Timestamp || t.Kind == schema.Date })
	d.where = parse(r.At, "where", r.Where)
	for _, name := range r.Dimensions {
		d.dimensions = append(d.dimensions, column("dimensions", name, "one value", func(schema.Type) bool { return true }))
	}
	for i, m := range r.Measures {
		if m.Agg != config.Ratio {
			d.inputs[i] = input{of: parse(m.At, "of", m.Of), where: parse(m.At, "where", m.Where)}
		}
		if m.Currency != "" && !slices.Contains(r.Dimensions, m.Currency) && findColumn(table, m.Currency) != nil {
			errs = append(errs, m.At.Errorf("currency", "%s is a column, but not a dimension", findColumn(table, m.Currency).Name).
				WithFix("add it to dimensions, so that amounts in different currencies are never added"))
		}
	}
	return d, errors.Join(errs...)
}

// A probe asks for the type of one expression. A condition has no use for the answer, beyond checking it.
type probe struct {
	at       config.Place
	key, sql string
	into     *columnType
}

func (d *definition) inferTypes(ctx context.Context, store *sink.Store) error {
	probes := []probe{{d.At, "where", d.where.sql, new(columnType)}}
	for i, m := range d.Measures {
		in := &d.inputs[i]
		probes = append(probes, probe{m.At, "of", in.of.sql, &in.typ}, probe{m.At, "where", in.where.sql, new(columnType)})
	}
	probes = slices.DeleteFunc(probes, func(p probe) bool { return p.sql == "" })
	ask := func(probes ...probe) error {
		var types []string
		names := each(probes, func(p probe) string { return "toTypeName(any(" + p.sql + "))" })
		err := store.Ask(ctx, "SELECT ["+commas(names, list("''"))+"] FROM "+EmptyTable(d.table)+" HAVING count() = 0", &types)
		for i := 0; err == nil && i < len(probes); i++ {
			*probes[i].into = columnType(types[i]).plain()
		}
		return err
	}
	together := ask(probes...)
	if together != nil && Refusal(together) == "" {
		return together
	}
	var errs []error
	for _, p := range probes {
		var err error
		if together != nil {
			err = ask(p)
		}
		switch {
		case Refusal(err) != "":
			errs = append(errs, p.at.Errorf(p.key, "%s", Refusal(err)).
				WithFix("write a ClickHouse expression over one row of %s, with text in single quotes", d.Table))
		case err != nil:
			return err
		case p.key == "where" && !p.into.is("UInt8", "Bool"):
			errs = append(errs, p.at.Errorf(p.key, "%s is of type %s, and not a condition", p.sql, *p.into).WithFix("compare it with something"))
		}
	}
	if len(errs) == 0 && together != nil {
		return fault.New("the expressions of the rollup %s clash: %s", d.Name, Refusal(together)).WithFix("remove any AS from them")
	}
	return errors.Join(errs...)
}

// layout describes the tables that the definition needs.
func (d *definition) layout() *layout {
	l := &layout{Rollup: d.Name, Table: d.Table, Zone: d.Timezone}
	for i, column := range d.dimensions {
		l.Dimensions = append(l.Dimensions, dimension{Name: d.Dimensions[i], Index: i, Type: columnType(column.Type.String()), HashedBy: d.hashedBy(column)})
	}
	rule := func(m config.Measure) []any { return []any{d.Time, d.Where, m.Agg, m.Of, m.Where, m.Level} }
	for i, m := range d.Measures {
		m.About = config.About{}
		stored := measure{Measure: m, Index: i, Type: d.inputs[i].typ, Rule: digest(rule(m)), HashedBy: d.hashedBy(d.inputs[i].of.columns...)}
		if m.Agg == config.Ratio {
			of, per := d.Terms(m)
			stored.Rule = digest(rule(of), rule(per))
		}
		l.Measures = append(l.Measures, stored)
	}
	// A column that is dropped and added again has the same name and type, and other values.
	used := slices.Clone(d.dimensions)
	for i := range d.Measures {
		used = append(used, d.columnsOf(i)...)
	}
	l.Definition = digest(l, each(used, func(c schema.Column) string { return fmt.Sprint(c.ID, c.Type) }))
	return l
}

func (d *definition) hashedBy(columns ...schema.Column) string {
	if slices.ContainsFunc(columns, func(c schema.Column) bool { return c.Hashed }) {
		return d.table.HashPrint
	}
	return ""
}

// columnsOf lists the columns that a measure reads.
func (d *definition) columnsOf(measure int) []schema.Column {
	in := d.inputs[measure]
	columns := slices.Concat(in.of.columns, in.where.columns, d.where.columns, []schema.Column{d.time})
	if m := d.Measures[measure]; m.Agg == config.Ratio {
		names := d.MeasureNames()
		columns = slices.Concat(d.columnsOf(slices.Index(names, m.Of)), d.columnsOf(slices.Index(names, m.Per)))
	}
	slices.SortFunc(columns, func(a, b schema.Column) int { return strings.Compare(a.Name, b.Name) })
	return slices.Compact(columns)
}
