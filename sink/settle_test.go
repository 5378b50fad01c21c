package sink

import (
	"slices"
	"strings"
	"testing"

	"github.com/waltide/waltide/schema"
)

func TestAlterationsCanBeRepeatedFromAnyStep(t *testing.T) {
	text := schema.Type{Kind: schema.String}
	stored := []storedColumn{
		{Name: "a", Type: "String", Comment: "waltide column 1"},
		{Name: "b", Type: "String", Comment: "waltide column 2"},
		{Name: "gone", Type: "String", Comment: "waltide column 3"},
	}
	// a and b swap names, and a new column takes the name of the dropped one.
	wanted := []schema.Column{{ID: 1, Name: "b", Type: text}, {ID: 2, Name: "a", Type: text}, {ID: 4, Name: "gone", Type: text}}
	for crashAfter := range 8 {
		columns := slices.Clone(stored)
		for _, limit := range []int{crashAfter, 99} {
			early, late := alterations("t", slices.Clone(columns), wanted)
			statements := append(early, late...)
			for _, statement := range statements[:min(limit, len(statements))] {
				columns = applyAlteration(t, columns, statement)
			}
		}
		if !slices.EqualFunc(columns, wanted, func(c storedColumn, w schema.Column) bool { return c.Name == w.Name && c.id() == w.ID }) {
			t.Errorf("after a crash at step %d: %v", crashAfter, columns)
		}
	}
}

func applyAlteration(t *testing.T, columns []storedColumn, statement string) []storedColumn {
	names := strings.Split(statement, "`")
	find := func(name string) int {
		return slices.IndexFunc(columns, func(c storedColumn) bool { return c.Name == name })
	}
	switch at := find(names[3]); {
	case strings.Contains(statement, "RENAME") && at >= 0 && find(names[5]) < 0:
		columns[at].Name = names[5]
		return columns
	case strings.Contains(statement, "DROP") && at >= 0:
		return slices.Delete(columns, at, at+1)
	case strings.Contains(statement, "ADD") && at < 0:
		return append(columns, storedColumn{Name: names[3], Type: "String", Comment: strings.Split(statement, "'")[1]})
	}
	t.Fatalf("%s cannot be applied to %v", statement, columns)
	return nil
}
