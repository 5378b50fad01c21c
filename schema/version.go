package schema

import (
	"fmt"
	"time"

	"github.com/jackc/pglogrepl"
)

// Version orders the changes to a table. It comes from the log alone, so a replay writes identical rows.
// In ClickHouse it is a UInt128 whose high half is the LSN.
type Version struct {
	// LSN is where the transaction's commit record starts.
	LSN pglogrepl.LSN `json:"lsn"`
	// Ordinal counts within the transaction and table, from 1. Each change takes two: the tombstone of a
	// moved row, then the new row. (L, 0) is a snapshot at L, and sorts after every commit before L.
	Ordinal uint64 `json:"ordinal,omitempty"`
}

// Less reports whether v comes before other.
func (v Version) Less(other Version) bool {
	return v.LSN < other.LSN || v.LSN == other.LSN && v.Ordinal < other.Ordinal
}

// Max returns the later version.
func (v Version) Max(other Version) Version {
	if v.Less(other) {
		return other
	}
	return v
}

// SQL is the version as a ClickHouse constant.
func (v Version) SQL() string {
	return fmt.Sprintf("(bitShiftLeft(toUInt128(%d), 64) + %d)", uint64(v.LSN), v.Ordinal)
}

// Commit identifies a transaction by the start of its commit record and its time.
type Commit struct {
	LSN pglogrepl.LSN `json:"lsn"`
	At  time.Time     `json:"at"`
}
