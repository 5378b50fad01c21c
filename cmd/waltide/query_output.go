package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/waltide/waltide/internal/fault"
	"github.com/waltide/waltide/rollup"
)

func (f queryFlags) writer() (func(*rollup.Result, io.Writer) error, error) {
	switch format := strings.ToLower(strings.TrimSpace(f.format)); {
	case f.showSQL:
		return func(r *rollup.Result, out io.Writer) error { _, err := fmt.Fprintln(out, r.SQL); return err }, nil
	case f.json || format == "json":
		return writeObjects, nil
	case f.csv || format == "csv":
		return (*rollup.Result).WriteCSV, nil
	case format == "table":
		return writeTable, nil
	}
	return nil, fault.New("%.40q is not a format", f.format).WithFix("write table, json or csv")
}

func isNumber(c rollup.Column) bool {
	return c.Kind == rollup.Integer || c.Kind == rollup.Decimal || c.Kind == rollup.Float
}

// writeObjects writes an array with an object for each row. Numbers keep all their digits.
func writeObjects(result *rollup.Result, out io.Writer) error {
	rows := make([]json.RawMessage, len(result.Rows))
	for i, row := range result.Rows {
		fields := make([]string, len(row))
		for j, c := range result.Columns {
			name, _ := json.Marshal(c.Name)
			value, _ := json.Marshal(row[j])
			if (isNumber(c) || c.Kind == rollup.Bool) && json.Valid([]byte(row[j].Text)) { // nan and inf stay text
				value = []byte(row[j].Text)
			}
			fields[j] = string(name) + ":" + string(value)
		}
		rows[i] = json.RawMessage("{" + strings.Join(fields, ",") + "}")
	}
	return printJSON(out, rows)
}

func writeTable(result *rollup.Result, out io.Writer) error {
	var header []any
	var alignments []table.ColumnConfig
	for i, c := range result.Columns {
		if header = append(header, printable(c.Name)); isNumber(c) {
			alignments = append(alignments, table.ColumnConfig{Number: i + 1, Align: text.AlignRight, AlignHeader: text.AlignRight})
		}
	}
	t := newTable(out, header...)
	t.SetColumnConfigs(alignments)
	for _, row := range result.Rows {
		cells := make(table.Row, len(row))
		for i, value := range row {
			if cells[i] = printable(value.Text); value.Null {
				cells[i] = "NULL"
			}
		}
		t.AppendRow(cells)
	}
	t.Render()
	return nil
}
