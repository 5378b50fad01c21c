package verify

import (
	"slices"

	"github.com/waltide/waltide/internal/config"
)

const maxExamples = 20

// Report is the outcome for each table and rollup.
type Report struct {
	Tables  []Table  `json:"tables"`
	Rollups []Rollup `json:"rollups"`
}

// Table is the outcome for one table.
type Table struct {
	Name config.TableName `json:"name"`
	// Rows counts the source's rows. InFlight counts the keys that changed after the snapshot, and so were left out.
	Rows     uint64 `json:"rows"`
	InFlight uint64 `json:"in_flight"`
	// Missing are in the source alone, Extra are in the copy alone or twice, and Changed have other values.
	Missing Differences `json:"missing"`
	Extra   Differences `json:"extra"`
	Changed Differences `json:"changed"`
	// Partial is true if there were too many differences to count them all.
	Partial bool `json:"partial,omitempty"`
	// Problem says why the table could not be compared.
	Problem string `json:"problem,omitempty"`
}

// Rollup is the outcome for one rollup.
type Rollup struct {
	Name    string           `json:"name"`
	Table   config.TableName `json:"table"`
	Wrong   Differences      `json:"wrong"`
	Problem string           `json:"problem,omitempty"`
}

// Differences counts keys or groups, and names the first few.
type Differences struct {
	Count    int      `json:"count"`
	Examples []string `json:"examples,omitempty"`
}

func (d *Differences) add(name string) {
	if d.Count++; len(d.Examples) < maxExamples {
		d.Examples = append(d.Examples, name)
	}
}

// Differs reports whether a difference was found.
func (t Table) Differs() bool { return t.Missing.Count+t.Extra.Count+t.Changed.Count > 0 }

// Differs reports whether a difference was found in any table or rollup.
func (r Report) Differs() bool {
	return slices.ContainsFunc(r.Tables, Table.Differs) || slices.ContainsFunc(r.Rollups, func(r Rollup) bool { return r.Wrong.Count > 0 })
}

// Proven reports whether everything was compared and found equal.
func (r Report) Proven() bool {
	return !r.Differs() && !slices.ContainsFunc(r.Tables, func(t Table) bool { return t.Problem != "" }) &&
		!slices.ContainsFunc(r.Rollups, func(r Rollup) bool { return r.Problem != "" })
}
