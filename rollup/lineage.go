package rollup

import (
	"context"
	"fmt"
	"strings"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/sink"
)

// Lineage says where one measure comes from.
type Lineage struct {
	Rollup      string   `json:"rollup"`
	Measure     string   `json:"measure"`
	Description string   `json:"description,omitempty"`
	Owner       string   `json:"owner,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	Expression  string   `json:"expression"`
	// Source is the table in PostgreSQL, and Columns are those of its columns that the measure reads.
	Source  string   `json:"source"`
	Columns []string `json:"columns"`
	// Objects lists the ClickHouse tables that the figure passes through, in order, and then the views that show it.
	Objects []string `json:"objects"`
}

// String is the lineage as the comments on the views give it.
func (l Lineage) String() string {
	about := describe(config.About{Description: l.Description, Owner: l.Owner, Tags: l.Tags})
	return strings.TrimSpace(fmt.Sprintf("%s = %s, from %s (%s). %s", l.Measure, l.Expression, l.Source, commas(l.Columns), about))
}

func describe(about config.About) string {
	text := about.Description
	if about.Owner != "" {
		text += " [owner: " + about.Owner + "]"
	}
	if len(about.Tags) > 0 {
		text += " [tags: " + commas(about.Tags) + "]"
	}
	return strings.TrimSpace(text)
}

// Lineage describes each measure of a rollup.
func (r *Reader) Lineage(ctx context.Context, rollup string) ([]Lineage, error) {
	d, l, err := r.bound(ctx, rollup)
	if err != nil {
		return nil, err
	}
	return d.lineage(l), nil
}

func (d *definition) lineage(l *layout) []Lineage {
	objects := append(append(list(sink.Versions(d.table)), l.tableNames()[:days+1]...), Views(d.Rollup)...)
	lineage := make([]Lineage, len(d.Measures))
	for i, m := range d.Measures {
		lineage[i] = Lineage{
			Rollup: d.Name, Measure: m.Name, Description: m.Description, Owner: m.Owner, Tags: m.Tags,
			Expression: d.spell(m), Source: d.Table.String(), Columns: columnNames(d.columnsOf(i)), Objects: objects,
		}
		if m.Owner == "" {
			lineage[i].Owner = d.Owner
		}
	}
	return lineage
}

// spell writes a measure for a person to read.
func (d *definition) spell(m config.Measure) string {
	text := m.Agg + "(" + m.Of + ")"
	switch m.Agg {
	case config.Ratio:
		return m.Of + " / " + m.Per
	case config.Distinct:
		text = "count(distinct " + m.Of + ")"
	case config.Quantile:
		text = fmt.Sprintf("quantile(%s, %v)", m.Of, m.Level)
	}
	switch {
	case m.Where != "" && d.Where != "":
		return text + " where (" + m.Where + ") and (" + d.Where + ")"
	case m.Where+d.Where != "":
		return text + " where " + m.Where + d.Where
	}
	return text
}
