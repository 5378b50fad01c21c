// Package fault holds errors that a person has to mend. Each names its cause and the next step.
package fault

import (
	"errors"
	"fmt"
)

// Error is a lasting fault: trying again unchanged would fail again.
type Error struct {
	Cause string `json:"cause"`
	// Fix is the next step in words.
	Fix string `json:"fix,omitempty"`
	// SQL carries out the fix on PostgreSQL, where a statement can.
	SQL string `json:"sql,omitempty"`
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

// As returns the lasting fault inside err, or nil if err may pass by itself.
func As(err error) *Error {
	lasting, _ := errors.AsType[*Error](err)
	return lasting
}
