// Package status describes a pipeline's health from the two databases alone, so that it works with or without `run`.
package status

import (
	"time"

	"github.com/waltide/waltide/internal/fault"
	"github.com/waltide/waltide/sink"
)

// The phases of a pipeline.
const (
	New       = "new"
	Snapshot  = "snapshot"
	Streaming = "streaming"
	Stopped   = "stopped"
)

// Status is what `status --json` and GET /api/status give.
type Status struct {
	Name    string `json:"name"`
	Phase   string `json:"phase"`
	Healthy bool   `json:"healthy"`
	// LagSeconds is the age of the oldest commit not yet visible. It is null when the pipeline is stopped.
	LagSeconds *float64 `json:"lag_seconds"`
	// Problems say why the pipeline is not healthy.
	Problems      []*fault.Error      `json:"problems"`
	Slot          Slot                `json:"slot"`
	Tables        []Table             `json:"tables"`
	Rollups       []Rollup            `json:"rollups"`
	Checks        []Check             `json:"checks"`
	SchemaChanges []sink.SchemaChange `json:"schema_changes"`
	// Unreachable is true if a server did not answer, so that some of the above is unknown.
	Unreachable bool `json:"unreachable"`
}

// Slot is the replication slot as the source reports it.
type Slot struct {
	Name          string `json:"name"`
	Active        bool   `json:"active"`
	LagBytes      int64  `json:"lag_bytes"`
	RetainedBytes int64  `json:"retained_bytes"`
	// WALStatus is PostgreSQL's own, or "missing".
	WALStatus string `json:"wal_status"`
	// GrowthRate is in bytes a second.
	GrowthRate float64 `json:"growth_bytes_per_second"`
	// SafeBytes is the WAL that may still be written before the slot is lost, and SecondsLeft the time
	// that this takes at GrowthRate. Each is null if there is no such limit.
	SafeBytes   *int64   `json:"safe_bytes"`
	SecondsLeft *float64 `json:"seconds_left"`
}

// Table is one mirror.
type Table struct {
	Name string `json:"name"`
	// View is the mirror's name in ClickHouse.
	View    string       `json:"view,omitempty"`
	State   string       `json:"state"`
	Reason  string       `json:"reason,omitempty"`
	Problem *fault.Error `json:"problem,omitempty"`
	Rejects uint64       `json:"rejects"`
	// RejectsFix is the config line that would keep the rejected values exactly.
	RejectsFix  string    `json:"rejects_fix,omitempty"`
	LateChanges uint64    `json:"late_changes"`
	Horizon     time.Time `json:"horizon,omitzero"`
	Progress    *Progress `json:"snapshot,omitempty"`
}

// Progress is how far a load has come.
type Progress struct {
	Rows        int64   `json:"rows"`
	Fraction    float64 `json:"fraction"`
	SecondsLeft float64 `json:"seconds_left"`
}

// Rollup is one rollup.
type Rollup struct {
	Name       string   `json:"name"`
	LagSeconds *float64 `json:"lag_seconds"`
	// SealedThrough is the last sealed day, or null.
	SealedThrough *string      `json:"sealed_through"`
	Problem       *fault.Error `json:"problem,omitempty"`
}

// Check is the last result of one data check.
type Check struct {
	Name     string `json:"name"`
	Passed   bool   `json:"passed"`
	Blocking bool   `json:"blocking"`
	Detail   string `json:"detail,omitempty"`
	// Rollups names those whose figures a failure puts in doubt.
	Rollups []string  `json:"rollups,omitempty"`
	At      time.Time `json:"at"`
}
