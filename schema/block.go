package schema

import (
	"encoding/binary"

	"github.com/ClickHouse/ch-go/proto"
)

// Op is the value of _cdc_op.
type Op uint8

// The operations. OpTruncate and OpReload appear only in history.
const (
	OpSnapshot Op = iota
	OpInsert
	OpUpdate
	OpDelete
	OpTruncate
	OpReload
)

func (op Op) String() string {
	return [...]string{"SNAPSHOT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "RELOAD"}[op]
}

// Stamp holds waltide's own columns of one row.
type Stamp struct {
	Version Version
	Op      Op
	// CommittedAt is in microseconds since 1970.
	CommittedAt int64
}

// Reject is a value that its column's type could not hold exactly.
type Reject struct {
	Column  Column
	Key     string
	Value   string
	Misfit  Misfit
	Version Version
}

// Block is a reusable batch of version rows and tombstones. To add a row, append one value to each of
// Columns, then call EndRow.
type Block struct {
	Columns []Vector
	Rejects []Reject

	definitions                       []Column
	dictionaries                      map[int]*dictionary
	version, deleted, op, committedAt Vector
	rejectBytes                       int
}

// NewBlock returns an empty block of the given columns.
func NewBlock(columns []Column) *Block {
	b := &Block{
		definitions: columns, dictionaries: map[int]*dictionary{},
		version: NewVector(Type{Kind: UInt128}), deleted: NewVector(Type{Kind: UInt8}),
		op: NewVector(Type{Kind: UInt8}), committedAt: NewVector(Type{Kind: Timestamp}),
	}
	b.op.name = OpType
	for _, column := range columns {
		b.Columns = append(b.Columns, NewVector(column.Type))
	}
	return b
}

// OpType is the ClickHouse type of _cdc_op.
const OpType = "Enum8('SNAPSHOT' = 0, 'INSERT' = 1, 'UPDATE' = 2, 'DELETE' = 3, 'TRUNCATE' = 4, 'RELOAD' = 5)"

// EndRow completes a row. Any operation but a snapshot, an insert or an update makes a tombstone.
func (b *Block) EndRow(stamp Stamp) {
	var deleted byte
	if stamp.Op >= OpDelete {
		deleted = 1
	}
	b.version.data = binary.LittleEndian.AppendUint64(b.version.data, stamp.Version.Ordinal)
	b.version.data = binary.LittleEndian.AppendUint64(b.version.data, uint64(stamp.Version.LSN))
	b.deleted.data = append(b.deleted.data, deleted)
	b.op.data = append(b.op.data, byte(stamp.Op))
	b.committedAt.data = binary.LittleEndian.AppendUint64(b.committedAt.data, uint64(stamp.CommittedAt))
	b.version.count++
	b.deleted.count++
	b.op.count++
	b.committedAt.count++
}

// AppendRow adds a row of another block with the same columns, under a new stamp.
func (b *Block) AppendRow(from *Block, row int, stamp Stamp) {
	for i := range b.Columns {
		b.Columns[i].AppendRow(&from.Columns[i], row)
	}
	b.EndRow(stamp)
}

// Reject records a value that did not fit.
func (b *Block) Reject(reject Reject) {
	b.Rejects = append(b.Rejects, reject)
	b.rejectBytes += 256 + len(reject.Key) + len(reject.Value)
}

// Rows counts the completed rows.
func (b *Block) Rows() int { return b.version.count }

// Bytes is the memory that the rows take.
func (b *Block) Bytes() int {
	size := 26*b.Rows() + b.rejectBytes
	for i := range b.Columns {
		size += b.Columns[i].size()
	}
	return size
}

// Reset empties the block and keeps its memory.
func (b *Block) Reset() {
	for i := range b.Columns {
		b.Columns[i].Reset()
	}
	for _, meta := range []*Vector{&b.version, &b.deleted, &b.op, &b.committedAt} {
		meta.Reset()
	}
	b.Rejects, b.rejectBytes = nil, 0
}

// Input presents the block to ch-go: its columns, then waltide's own.
func (b *Block) Input() proto.Input {
	input := make(proto.Input, 0, len(b.Columns)+4)
	for i := range b.Columns {
		var data proto.ColInput = &b.Columns[i]
		if b.definitions[i].Type.LowCardinality {
			if b.dictionaries[i] == nil {
				b.dictionaries[i] = &dictionary{}
			}
			data = b.dictionaries[i].encode(&b.Columns[i])
		}
		input = append(input, proto.InputColumn{Name: b.definitions[i].Name, Data: data})
	}
	return append(input,
		proto.InputColumn{Name: "_cdc_version", Data: &b.version}, proto.InputColumn{Name: "_cdc_deleted", Data: &b.deleted},
		proto.InputColumn{Name: "_cdc_op", Data: &b.op}, proto.InputColumn{Name: "_cdc_committed_at", Data: &b.committedAt})
}
