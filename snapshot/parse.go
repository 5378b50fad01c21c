package snapshot

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/waltide/waltide/schema"
)

// copyHeader opens binary COPY: a signature, no flags, and no extension.
const copyHeader = "PGCOPY\n\377\r\n\000" + "\000\000\000\000" + "\000\000\000\000"

// copyParser turns binary COPY into a block. The server sends one row to a message, and pgx one message to a Write.
type copyParser struct {
	table      *schema.Table
	converters []schema.Converter
	stamp      schema.Stamp
	block      *schema.Block
	rows       int64
	// flush is called, and the block emptied, whenever more than limit bytes have arrived.
	flush          func() error
	limit, arrived int
}

func newCopyParser(table *schema.Table, hashKey string, stamp schema.Stamp) *copyParser {
	return &copyParser{table: table, converters: table.Converters(hashKey), stamp: stamp, block: schema.NewBlock(table.Columns)}
}

func (p *copyParser) reset() {
	p.block.Reset()
	p.rows, p.arrived = 0, 0
}

func (p *copyParser) Write(message []byte) (int, error) {
	row := message
	if p.rows == 0 {
		row = bytes.TrimPrefix(row, []byte(copyHeader))
	}
	if string(row) == "\xff\xff" {
		return len(message), nil
	}
	if len(row) < 2 || int(binary.BigEndian.Uint16(row)) != len(p.converters) {
		return 0, schema.ErrMalformed
	}
	rest := row[2:]
	for i := range p.converters {
		field, after, ok := cutField(rest)
		if rest = after; !ok {
			return 0, schema.ErrMalformed
		}
		if field == nil {
			p.block.Columns[i].AppendNull()
		} else if misfit := p.converters[i].AppendCopied(&p.block.Columns[i], field); misfit != schema.Fits {
			if err := p.reject(row[2:], i, misfit); err != nil {
				return 0, err
			}
		}
	}
	p.block.EndRow(p.stamp)
	p.rows++
	if p.arrived += len(row); p.arrived > p.limit || p.rows%1024 == 0 && p.block.Bytes() > p.limit {
		if err := p.flush(); err != nil {
			return 0, err
		}
		p.block.Reset()
		p.arrived = 0
	}
	return len(message), nil
}

// cutField takes one value off a row. NULL is nil.
func cutField(row []byte) (field, rest []byte, ok bool) {
	if len(row) < 4 {
		return nil, nil, false
	}
	length := int(int32(binary.BigEndian.Uint32(row)))
	if length < 0 || length > len(row)-4 {
		return nil, row[4:], length == -1
	}
	return row[4 : 4+length], row[4+length:], true
}

func (p *copyParser) reject(row []byte, column int, misfit schema.Misfit) error {
	fields := make([][]byte, len(p.converters))
	for i := range fields {
		var ok bool
		if fields[i], row, ok = cutField(row); !ok {
			return schema.ErrMalformed
		}
	}
	show := func(i int) string { return p.converters[i].ShowCopied(fields[i]) }
	if slices.Contains(p.table.Key, column) {
		return p.table.KeyMisfit(p.table.Columns[column], show(column))
	}
	p.block.Reject(schema.Reject{Column: p.table.Columns[column], Key: p.table.KeyText(show), Value: show(column), Misfit: misfit, Version: p.stamp.Version})
	p.arrived += 256
	return nil
}
