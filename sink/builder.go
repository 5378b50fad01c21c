package sink

import (
	"bytes"
	"hash/maphash"
	"slices"
	"time"

	"github.com/waltide/waltide/schema"
)

// rowKey is a 128-bit hash of a row's key. Its seeds are random, so a collision is as likely as guessing a UUID.
type rowKey [2]uint64

// rowRef is where a key's latest row lies: in the block being built, or in a look-up's result.
// Without columns, the key has no row.
type rowRef struct {
	columns *[]schema.Vector
	row     int
}

// historyRow is a row of the block that belongs in history too.
type historyRow struct {
	row   int
	stamp schema.Stamp
}

// builder turns changes into version rows and tombstones.
type builder struct {
	*schema.Splitter
	table      *schema.Table
	horizon    time.Time
	converters []schema.Converter
	isKey      []bool
	sorts      []bool
	// placeIsKey is true if the key alone says where a row is.
	placeIsKey bool

	block   *schema.Block
	history []historyRow
	late    int
	last    schema.Version
	// tookValues is true if a row of the block got a value from an earlier row.
	tookValues bool

	// latest is kept only while some change needs an earlier row.
	latest   map[rowKey]rowRef
	tracking bool
	seeds    [2]maphash.Seed
	// scratch holds one value of each column, and bytes the identities being compared.
	scratch []schema.Vector
	bytes   []byte
}

func newBuilder(table *schema.Table, hashKey string, horizon time.Time) *builder {
	b := &builder{
		Splitter: schema.NewSplitter(table), table: table, horizon: horizon, converters: table.Converters(hashKey),
		placeIsKey: len(table.SortKey) == len(table.Key), block: schema.NewBlock(table.Columns), latest: map[rowKey]rowRef{},
		seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}, scratch: schema.NewBlock(table.Columns).Columns,
	}
	for i := range table.Columns {
		b.isKey, b.sorts = append(b.isKey, slices.Contains(table.Key, i)), append(b.sorts, slices.Contains(table.SortKey, i))
	}
	return b
}

func (b *builder) reset() {
	b.block.Reset()
	clear(b.latest)
	b.history, b.late, b.last, b.tookValues, b.tracking = b.history[:0], 0, schema.Version{}, false, false
}

// add appends the rows of one change.
func (b *builder) add(change *schema.Change) error {
	if err := b.Split(change); err != nil {
		return err
	}
	var earlier rowRef
	late := false
	if change.Op != schema.OpInsert {
		if b.tracking {
			key := b.keyOf(b.Old)
			earlier, b.latest[key] = b.latest[key], rowRef{}
		}
		late = b.leave(change, earlier)
	}
	if change.Op != schema.OpDelete {
		if b.isBehind(b.New, earlier) {
			late = true
		} else if err := b.addRow(change.Stamp, earlier); err != nil {
			return err
		}
	}
	if late {
		b.late++
	}
	return nil
}

// leave adds a tombstone where the row was, unless the row stays there. It reports whether that place is frozen.
func (b *builder) leave(change *schema.Change, earlier rowRef) (late bool) {
	deleted := change.Op == schema.OpDelete
	if !deleted && change.Old == nil && b.placeIsKey {
		return false
	}
	placed := earlier.columns != nil || !b.lacks(b.table.SortKey)
	if !placed { // it has expired, or this is a replay and a later version has replaced it
		return deleted && !b.horizon.IsZero()
	}
	if !deleted && !b.moved(earlier) {
		return false
	}
	if b.isBehind(b.Old, earlier) {
		return true
	}
	stamp := change.Stamp
	if stamp.Op = schema.OpDelete; !deleted {
		stamp.Version.Ordinal--
	}
	// History shows what a deleted row held. A row that only moved within the table was not deleted.
	inHistory := b.table.History && (deleted || b.keyChanged())
	for i := range b.block.Columns {
		if inHistory || b.sorts[i] {
			b.appendValue(&b.block.Columns[i], i, b.Old[i], earlier)
		} else {
			b.block.Columns[i].AppendNull()
		}
	}
	b.endRow(stamp, inHistory)
	return false
}

func (b *builder) addRow(stamp schema.Stamp, earlier rowRef) error {
	for i, field := range b.New {
		column, converter := &b.block.Columns[i], &b.converters[i]
		switch field.Kind {
		case schema.Text:
			if misfit := converter.AppendText(column, field.Text); misfit != schema.Fits {
				if b.isKey[i] {
					return b.table.KeyMisfit(converter.Column, string(field.Text))
				}
				b.block.Reject(schema.Reject{Column: converter.Column, Key: b.keyText(b.New), Value: string(field.Text), Misfit: misfit, Version: stamp.Version})
			}
		case schema.Null:
			if converter.Required || !converter.Type.Nullable && !converter.Type.Array {
				return NullError{Column: i}
			}
			column.AppendNull()
		default:
			if earlier.columns == nil {
				return ErrRowLost
			}
			column.AppendRow(&(*earlier.columns)[i], earlier.row)
			b.tookValues = true
		}
	}
	if b.tracking {
		b.latest[b.keyAt(b.block.Columns, b.block.Rows())] = rowRef{&b.block.Columns, b.block.Rows()}
	}
	b.endRow(stamp, b.table.History)
	return nil
}

func (b *builder) endRow(stamp schema.Stamp, inHistory bool) {
	if inHistory {
		b.history = append(b.history, historyRow{b.block.Rows(), stamp})
	}
	b.block.EndRow(stamp)
	b.last = stamp.Version
}

// appendValue adds a field, or the earlier row's value if the change does not carry it.
func (b *builder) appendValue(into *schema.Vector, column int, field schema.Field, earlier rowRef) {
	switch {
	case field.Kind == schema.Text:
		b.converters[column].AppendText(into, field.Text)
	case field.Kind != schema.Null && earlier.columns != nil:
		into.AppendRow(&(*earlier.columns)[column], earlier.row)
	default:
		into.AppendNull()
	}
}

// value converts one field into scratch.
func (b *builder) value(column int, field schema.Field, earlier rowRef) *schema.Vector {
	v := &b.scratch[column]
	v.Reset()
	b.appendValue(v, column, field, earlier)
	return v
}

// lacks reports whether the change leaves out the old value of any of the columns.
func (b *builder) lacks(columns []int) bool {
	return slices.ContainsFunc(columns, func(i int) bool { return b.Old[i].Kind == 0 })
}

func (b *builder) keyChanged() bool {
	return slices.ContainsFunc(b.table.Key, func(i int) bool { return !bytes.Equal(b.Old[i].Text, b.New[i].Text) })
}

// moved compares stored values, not text: two texts can be rounded or clamped to one place.
func (b *builder) moved(earlier rowRef) bool {
	return slices.ContainsFunc(b.table.SortKey, func(i int) bool {
		before, after := b.Old[i], b.New[i]
		if after.Kind == schema.Unchanged || before.Kind == after.Kind && bytes.Equal(before.Text, after.Text) {
			return false
		}
		b.bytes = b.value(i, before, earlier).AppendIdentity(b.bytes[:0], 0)
		split := len(b.bytes)
		b.bytes = b.value(i, after, earlier).AppendIdentity(b.bytes, 0)
		return !bytes.Equal(b.bytes[:split], b.bytes[split:])
	})
}

func (b *builder) isBehind(fields []schema.Field, earlier rowRef) bool {
	return !b.horizon.IsZero() && b.value(b.table.Time, fields[b.table.Time], earlier).Before(0, b.horizon)
}

func (b *builder) keyOf(fields []schema.Field) rowKey {
	for _, i := range b.table.Key {
		b.value(i, fields[i], rowRef{})
	}
	return b.keyAt(b.scratch, 0)
}

func (b *builder) keyAt(columns []schema.Vector, row int) rowKey {
	b.bytes = b.bytes[:0]
	for _, i := range b.table.Key {
		b.bytes = columns[i].AppendIdentity(b.bytes, row)
	}
	return rowKey{maphash.Bytes(b.seeds[0], b.bytes), maphash.Bytes(b.seeds[1], b.bytes)}
}

func (b *builder) keyText(fields []schema.Field) string {
	return b.table.KeyText(func(i int) string { return b.converters[i].Show(fields[i].Text) })
}
