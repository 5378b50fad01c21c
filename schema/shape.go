// Package schema describes tables. It reads a Shape from PostgreSQL's catalog, maps it to the Table that
// ClickHouse holds, converts values into columns, and decides what a change of shape calls for.
//
// A column is its attribute number, never its name: a rename keeps the number, and a column dropped and
// added again gets a new one.
package schema

import (
	"slices"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/internal/fault"
)

// Shape is a source table as the catalog showed it at one moment. The fields that are stored hold no value
// of any column, so that nothing of an excluded one reaches ClickHouse.
type Shape struct {
	OID        uint32           `json:"oid"`
	Name       config.TableName `json:"name"`
	Attributes []Attribute      `json:"attributes"`
	// LastNumber is the highest attribute number ever given out.
	LastNumber int16 `json:"last_number"`
	// Key holds attribute numbers.
	Key []int16 `json:"key"`
	// KeyStamp changes when the key is dropped and made again: rows may have shared a key meanwhile.
	KeyStamp    uint32 `json:"key_stamp,omitempty"`
	Partitioned bool   `json:"partitioned,omitempty"`
	// Leaves hold the rows: the partitions, or the table itself.
	Leaves []Leaf `json:"leaves"`
	// Membership changes when the table leaves the publication and returns. It is empty while it is out.
	Membership string `json:"membership"`

	// Refusal says why the table cannot be mirrored at all.
	Refusal *fault.Error `json:"-"`
	// OnlyAccessRefused is true if the table itself is fine, and Refusal concerns a privilege or the publication.
	OnlyAccessRefused bool `json:"-"`
	// BlocksWrites is true if the application's updates fail while the table is published.
	BlocksWrites bool `json:"-"`
	// Owned is true if the connected role may publish the table.
	Owned bool  `json:"-"`
	Rows  int64 `json:"-"` // the planner's estimate
}

// Attribute is a live column of a source table.
type Attribute struct {
	Number  int16      `json:"number"`
	Name    string     `json:"name"`
	TypeOID uint32     `json:"type_oid"`
	TypeMod int32      `json:"type_mod"`
	Type    SourceType `json:"type"`
	NotNull bool       `json:"not_null,omitempty"`
	// Unsent is true for a generated column that the stream does not carry.
	Unsent bool `json:"unsent,omitempty"`
	// Xmin changes with any ALTER of the column.
	Xmin uint32 `json:"xmin"`

	TypeName string `json:"-"`
	// Missing gives, by leaf, the text of the value in rows that are older than the column.
	Missing map[uint32]string `json:"-"`
}

// SourceType is a column's type with domains and one level of array taken off.
type SourceType struct {
	Base       uint32 `json:"base"`
	Mod        int32  `json:"mod"`
	Array      bool   `json:"array,omitempty"`
	Delimiter  byte   `json:"delimiter,omitempty"`
	Enum       bool   `json:"enum,omitempty"`
	MoneyScale int    `json:"money_scale,omitempty"`
	// Stamps has an entry for each enum label and composite type inside. If one changes, so does the text
	// of stored values.
	Stamps map[uint32]string `json:"stamps,omitempty"`

	Labels []string `json:"-"`
}

// Leaf is one heap.
type Leaf struct {
	OID      uint32 `json:"oid"`
	FileNode uint32 `json:"file_node"`
	// Attached changes when a partition is detached and attached again.
	Attached string `json:"attached,omitempty"`

	// BornEmpty is true if the partition brought no rows into the table.
	BornEmpty bool `json:"-"`
}

// Attribute finds a column by its number.
func (s *Shape) Attribute(number int16) *Attribute {
	i, found := slices.BinarySearchFunc(s.Attributes, number, func(a Attribute, n int16) int { return int(a.Number - n) })
	if !found {
		return nil
	}
	return &s.Attributes[i]
}

// Leaf finds a heap by its OID.
func (s *Shape) Leaf(oid uint32) *Leaf {
	i, found := slices.BinarySearchFunc(s.Leaves, oid, func(l Leaf, oid uint32) int { return int(l.OID) - int(oid) })
	if !found {
		return nil
	}
	return &s.Leaves[i]
}

// LeafOIDs lists the heaps.
func (s *Shape) LeafOIDs() []uint32 {
	oids := make([]uint32, len(s.Leaves))
	for i, leaf := range s.Leaves {
		oids[i] = leaf.OID
	}
	return oids
}

// SameColumns reports whether no column was added, dropped or altered between two shapes.
func (s *Shape) SameColumns(other *Shape) bool {
	return s.LastNumber == other.LastNumber &&
		slices.EqualFunc(s.Attributes, other.Attributes, func(a, b Attribute) bool { return a.Number == b.Number && a.Xmin == b.Xmin })
}

// Sent returns the attributes that the stream carries, in its order.
func (s *Shape) Sent() []Attribute {
	return slices.DeleteFunc(slices.Clone(s.Attributes), func(a Attribute) bool { return a.Unsent })
}
