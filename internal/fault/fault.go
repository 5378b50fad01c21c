// Package fault holds errors that a person has to mend. Each names its cause and the next step.
package fault

import (
	"errors"
	"fmt"
)

// Error is a fault whose cause is known.
type Error struct {
	Cause string `json:"cause"`
	// Fix is the next step in words.
	Fix string `json:"fix,omitempty"`
	// SQL carries out the fix on PostgreSQL, where a statement can.
	SQL string `json:"sql,omitempty"`
	// Outage is true if a server did not let us in. That may pass by itself; any other fault lasts.
	Outage bool `json:"-"`
}

// New describes what went wrong. Follow it with WithFix.
func New(format string, args ...any) *Error {
	return &Error{Cause: fmt.Sprintf(format, args...)}
}

// WithFix adds the next step.
func (e *Error) WithFix(format string, args ...any) *Error {
	e.Fix = fmt.Sprintf(format, args...)
	return e
}

// WithSQL adds the statement that carries out the next step.
func (e *Error) WithSQL(format string, args ...any) *Error {
	e.SQL = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string {
	text := e.Cause
	if e.Fix != "" {
		text += "\n  fix: " + e.Fix
	}
	if e.SQL != "" {
		text += "\n       " + e.SQL
	}
	return text
}

// As returns the fault inside err, or nil.
func As(err error) *Error {
	known, _ := errors.AsType[*Error](err)
	return known
}

// Of returns the fault inside err, or else makes one of its message.
func Of(err error) *Error {
	if known := As(err); known != nil {
		return known
	}
	return New("%s", err)
}
