package schema

import (
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/waltide/waltide/internal/fault"
)

// catalogTable is a shape with the facts that decide its key, and whether it can be mirrored.
type catalogTable struct {
	*Shape
	kind, role                                  string
	readable, rowSecurity, partition, inherited bool
	filtered, viaRoot, allActions               bool
	// checksGenerated is true from PostgreSQL 18, which refuses writes if the identity has an unsent column.
	sendsGenerated, checksGenerated bool
	root                            heap
	heaps                           []heap
}

type heap struct {
	Leaf
	name, kind, identity string
	logged               bool
	// indexes are those that could be a key: unique at once, over plain NOT NULL columns. The primary key is first.
	indexes []uniqueIndex
}

type uniqueIndex struct {
	Primary  bool     `json:"primary"`
	Identity bool     `json:"identity"`
	Columns  []string `json:"columns"`
	Stamp    uint32   `json:"stamp"`
}

// key returns the index by which the stream names a row, or nil.
func (h heap) key() *uniqueIndex {
	for i, index := range h.indexes {
		if h.identity == "f" || h.identity == "d" && index.Primary || h.identity == "i" && index.Identity {
			return &h.indexes[i]
		}
	}
	return nil
}

// logs reports whether a change to the heap carries the old value of a column.
func (h heap) logs(column string) bool {
	return h.identity == "f" || h.key() != nil && slices.Contains(h.key().Columns, column)
}

// judge chooses the key, and sets Refusal if the table cannot be mirrored exactly.
func (t *catalogTable) judge(publication string) {
	var key []string
	if index := t.root.key(); index != nil {
		key, t.KeyStamp = index.Columns, index.Stamp
	}
	for _, name := range key {
		t.Key = append(t.Key, t.Attributes[slices.IndexFunc(t.Attributes, func(a Attribute) bool { return a.Name == name })].Number)
	}
	keyRefusal := t.judgeHeap(t.root, key)
	for _, h := range t.heaps {
		if refusal := t.judgeHeap(h, key); keyRefusal == nil {
			keyRefusal = refusal
		}
	}
	if t.Refusal = t.judgeKind(); t.Refusal == nil {
		t.Refusal = keyRefusal
	}
	if t.Refusal == nil {
		t.Refusal = t.judgeAccess(publication)
		t.OnlyAccessRefused = t.Refusal != nil
	}
}

func (t *catalogTable) judgeKind() *fault.Error {
	switch {
	case t.kind != "r" && t.kind != "p":
		return fault.New("%s is not a table, and only tables write changes to the log", t.Name).
			WithFix("mirror the tables behind it instead, and define the view in ClickHouse")
	case t.partition:
		return fault.New("%s is a partition", t.Name).WithFix("name its partitioned table instead, which is mirrored as one copy")
	case t.inherited:
		return fault.New("%s is an inheritance parent, so its rows are partly those of other tables", t.Name).
			WithFix("name its children instead, or convert it to a partitioned table")
	}
	return nil
}

func (t *catalogTable) judgeHeap(h heap, key []string) *fault.Error {
	unsent := slices.IndexFunc(t.Attributes, func(a Attribute) bool { return a.Unsent && h.logs(a.Name) })
	if h.kind == "r" && (h.identity != "f" && h.key() == nil || unsent >= 0 && t.checksGenerated) {
		t.BlocksWrites = true
	}
	switch {
	case h.kind == "f":
		return fault.New("%s has the foreign partition %s, whose changes are in no log", t.Name, h.name).WithFix("detach that partition")
	case !h.logged:
		return fault.New("%s is unlogged, so its changes are in no log", h.name).WithFix("make it logged").WithSQL("ALTER TABLE %s SET LOGGED;", h.name)
	case h.identity != "f" && h.key() == nil && len(h.indexes) > 0:
		return fault.New("%s has no usable replica identity; publishing it would make its UPDATE and DELETE fail", h.name).
			WithFix("give it one").WithSQL("ALTER TABLE %s REPLICA IDENTITY %s;", h.name, map[bool]string{true: "DEFAULT", false: "FULL"}[h.indexes[0].Primary])
	case len(key) == 0 || h.identity != "f" && h.key() == nil:
		return fault.New("%s has no primary key, or only a deferrable one, so a change cannot name its row", h.name).
			WithFix("add a primary key that is not deferrable, or make a unique index of NOT NULL columns its replica identity").
			WithSQL("-- ALTER TABLE %s ADD PRIMARY KEY (...);", h.name)
	case slices.ContainsFunc(key, func(column string) bool { return !h.logs(column) }):
		return fault.New("the replica identity of the partition %s does not cover the key of %s", h.name, t.Name).
			WithFix("have it log whole rows").WithSQL("ALTER TABLE %s REPLICA IDENTITY FULL;", h.name)
	case unsent >= 0 && (t.checksGenerated || slices.Contains(key, t.Attributes[unsent].Name)):
		return fault.New("the replica identity of %s has the generated column %s, which the stream does not carry", h.name, t.Attributes[unsent].Name).
			WithFix("make a unique index without that column its replica identity").WithSQL("-- ALTER TABLE %s REPLICA IDENTITY USING INDEX ...;", h.name)
	}
	return nil
}

func (t *catalogTable) judgeAccess(publication string) *fault.Error {
	role, quoted := pgx.Identifier{t.role}.Sanitize(), pgx.Identifier{publication}.Sanitize()
	switch {
	case !t.readable:
		return fault.New("the role %s may not read the whole of %s", t.role, t.Name).WithFix("grant it").
			WithSQL("GRANT USAGE ON SCHEMA %s TO %s; GRANT SELECT ON %s TO %s;", pgx.Identifier{t.Name.Schema}.Sanitize(), role, t.Name.SQL(), role)
	case t.rowSecurity:
		return fault.New("row-level security would hide rows of %s from the role %s", t.Name, t.role).
			WithFix("let the role see every row").WithSQL("ALTER ROLE %s BYPASSRLS;", role)
	case t.filtered:
		return fault.New("the publication %s has a row filter or a column list for %s", publication, t.Name).
			WithFix("publish the whole table; `exclude` keeps columns out of ClickHouse").
			WithSQL("ALTER PUBLICATION %[1]s DROP TABLE %[2]s; ALTER PUBLICATION %[1]s ADD TABLE ONLY %[2]s;", quoted, t.Name.SQL())
	case !t.allActions:
		return fault.New("the publication %s omits some of insert, update, delete and truncate", publication).
			WithFix("publish all four").WithSQL("ALTER PUBLICATION %s SET (publish = 'insert, update, delete, truncate');", quoted)
	case t.Partitioned && !t.viaRoot:
		return fault.New("the publication %s sends the partitions of %s as separate tables", publication, t.Name).
			WithFix("publish through the root").WithSQL("ALTER PUBLICATION %s SET (publish_via_partition_root = true);", quoted)
	}
	return nil
}
