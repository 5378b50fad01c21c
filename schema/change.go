package schema

import (
	"encoding/binary"
	"errors"
)

// Change is one insert, update or delete, with its rows still as the stream sent them.
type Change struct {
	Stamp
	// Old is nil for an insert, and for an update that logged no old values. New is nil for a delete.
	Old, New Tuple
	// OldIsWhole is true if Old claims to hold every column. Otherwise its NULLs mean nothing.
	OldIsWhole bool
	// HasUnchanged is true if New leaves out a large value that the update did not touch.
	HasUnchanged bool
}

// Tuple is pgoutput's TupleData.
type Tuple []byte

// The kinds of a Field.
const (
	Null      = 'n'
	Unchanged = 'u'
	Text      = 't'
)

// Field is one value of a tuple. Its text points into the tuple.
type Field struct {
	Kind byte
	Text []byte
}

// ErrMalformed reports a message that does not follow its format.
var ErrMalformed = errors.New("malformed message")

// Split appends the fields of the tuple at the start of t, and returns what follows it.
func (t Tuple) Split(fields []Field) ([]Field, []byte, error) {
	if len(t) < 2 {
		return fields, nil, ErrMalformed
	}
	rest := t[2:]
	for range binary.BigEndian.Uint16(t) {
		switch {
		case len(rest) >= 5 && rest[0] == Text:
			end := 5 + int(binary.BigEndian.Uint32(rest[1:]))
			if end > len(rest) {
				return fields, nil, ErrMalformed
			}
			fields, rest = append(fields, Field{Text, rest[5:end]}), rest[end:]
		case len(rest) > 0 && (rest[0] == Null || rest[0] == Unchanged):
			fields, rest = append(fields, Field{Kind: rest[0]}), rest[1:]
		default:
			return fields, nil, ErrMalformed
		}
	}
	return fields, rest, nil
}

// Splitter lays out the fields of changes by the table's columns. It serves one goroutine.
type Splitter struct {
	// Old and New hold the last change's fields, one for each column. An absent value has Kind 0.
	Old, New []Field

	table *Table
	// place gives each column's position in a tuple of width fields.
	place []int
	width int
	raw   []Field
}

// NewSplitter returns a splitter for tuples of the table's source shape.
func NewSplitter(table *Table) *Splitter {
	sent := table.Source.Sent()
	s := &Splitter{table: table, width: len(sent), Old: make([]Field, len(table.Columns)), New: make([]Field, len(table.Columns))}
	for position, a := range sent {
		if table.ColumnOf(a.Number) != nil {
			s.place = append(s.place, position)
		}
	}
	return s
}

// Split fills Old and New. Old gets every value of the earlier row that the change proves, and the key always.
// A value that is left Unchanged in New has to come from the earlier row.
func (s *Splitter) Split(change *Change) error {
	if err := s.layOut(change.New, s.New); err != nil {
		return err
	}
	if change.Op == OpInsert {
		return nil
	}
	if err := s.layOut(change.Old, s.Old); err != nil {
		return err
	}
	if change.Old == nil {
		for _, i := range s.table.Key {
			s.Old[i] = s.New[i]
		}
	} else {
		// Through a partitioned table, the claim to be whole is the root's and the content is the leaf's.
		trustNulls := change.OldIsWhole && !s.table.Source.Partitioned
		for i, old := range s.Old {
			if old.Kind == Unchanged || old.Kind == Null && !trustNulls {
				s.Old[i].Kind = 0
			} else if old.Kind == Text && s.New[i].Kind == Unchanged {
				s.New[i] = old
			}
		}
	}
	for _, i := range s.table.Key {
		if s.Old[i].Kind != Text {
			return ErrNoKey
		}
	}
	return nil
}

// ErrNoKey reports a change that does not name its row.
var ErrNoKey = errors.New("a change came without its key")

func (s *Splitter) layOut(tuple Tuple, fields []Field) (err error) {
	if tuple == nil {
		clear(fields)
		return nil
	}
	if s.raw, _, err = tuple.Split(s.raw[:0]); err != nil || len(s.raw) != s.width {
		return ErrMalformed
	}
	for i, position := range s.place {
		fields[i] = s.raw[position]
	}
	return nil
}
