package schema

import (
	"strings"

	"github.com/waltide/waltide/internal/fault"
)

// KeyText names a row by the shown values of its key columns.
func (t *Table) KeyText(show func(column int) string) string {
	parts := make([]string, len(t.Key))
	for i, column := range t.Key {
		parts[i] = show(column)
	}
	return strings.Join(parts, ", ")
}

// KeyMisfit is the fault for a key value that did not fit, and so might have become another row's key.
func (t *Table) KeyMisfit(column Column, value string) *fault.Error {
	return fault.New("the key column %s of %s holds %.80q, which %s cannot hold exactly", column.Name, t.Source.Name, value, column.Type).
		WithFix("add %s to the table in the config, and restart", ExactTypesLine(column.Name))
}

// ExactTypesLine is the config line under which the given columns hold any value.
func ExactTypesLine(columns ...string) string {
	return "types: {" + strings.Join(columns, ": String, ") + ": String}"
}
