package rollup

import (
	"encoding/csv"
	"io"
	"strings"
)

// WriteCSV writes a header and the rows. NULL is an empty field. Text that a spreadsheet would run as a formula
// gets a leading apostrophe.
func (r *Result) WriteCSV(w io.Writer) error {
	records := [][]string{each(r.Columns, func(c Column) string { return inert(c.Name) })}
	for _, row := range r.Rows {
		record := each(row, func(v Value) string { return v.Text })
		for i, c := range r.Columns {
			if c.Kind == Text {
				record[i] = inert(record[i])
			}
		}
		records = append(records, record)
	}
	return csv.NewWriter(w).WriteAll(records)
}

func inert(text string) string {
	if strings.IndexAny(strings.TrimLeft(text, " "), "=+-@\t\r\n") == 0 {
		return "'" + text
	}
	return text
}
