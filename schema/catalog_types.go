package schema

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

const typesQuery = `
WITH RECURSIVE part(whole, oid) AS (
	SELECT 0::oid, unnest($1::oid[]) UNION
	SELECT t.oid, inside.oid FROM part JOIN pg_type t ON t.oid = part.oid, LATERAL (
		SELECT t.typbasetype UNION ALL SELECT t.typelem UNION ALL
		SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 UNION ALL
		SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)) inside(oid)
	WHERE inside.oid <> 0)
SELECT t.oid, t.typtype = 'e', t.typbasetype, t.typtypmod, CASE WHEN t.typinput = 'array_in'::regproc THEN t.typelem ELSE 0::oid END, t.typdelim::text,
	ARRAY(SELECT oid FROM part WHERE whole = t.oid),
	ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY oid),
	(SELECT json_object_agg(oid, stamp) FROM (
		SELECT oid, xmin::text FROM pg_enum WHERE enumtypid = t.oid UNION ALL
		SELECT t.oid, string_agg(attnum || ':' || atttypid, ' ' ORDER BY attnum) FROM pg_attribute
		WHERE attrelid = t.typrelid AND attnum > 0 HAVING count(*) > 0) stamps(oid, stamp))
FROM pg_type t WHERE t.oid IN (SELECT oid FROM part)`

type catalogType struct {
	enum bool
	// base is a domain's, and element an array's.
	base, element uint32
	mod           int32
	delimiter     string
	parts         []uint32
	labels        []string
	stamps        map[uint32]string
}

// catalogTypes holds some types, and all that they are made of.
type catalogTypes struct {
	byOID      map[uint32]catalogType
	moneyScale int
}

func readTypes(ctx context.Context, tx pgx.Tx, oids []uint32) (*catalogTypes, error) {
	types := &catalogTypes{byOID: map[uint32]catalogType{}}
	rows, _ := tx.Query(ctx, typesQuery, oids)
	defer rows.Close()
	for rows.Next() {
		var oid uint32
		var t catalogType
		if err := rows.Scan(&oid, &t.enum, &t.base, &t.mod, &t.element, &t.delimiter, &t.parts, &t.labels, &t.stamps); err != nil {
			return nil, err
		}
		types.byOID[oid] = t
	}
	if _, used := types.byOID[moneyOID]; !used || rows.Err() != nil {
		return types, rows.Err()
	}
	// The connection pins lc_monetary to C, but the amounts were stored under the source's own.
	var batch pgx.Batch
	batch.Queue("SET LOCAL lc_monetary TO DEFAULT")
	batch.Queue("SELECT scale($1::int::money::numeric)", 1).QueryRow(func(row pgx.Row) error { return row.Scan(&types.moneyScale) })
	batch.Queue("SET LOCAL lc_monetary TO 'C'")
	if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, fmt.Errorf("read the scale of money: %w", err)
	}
	return types, nil
}

func (c *catalogTypes) describe(oid uint32, mod int32) SourceType {
	var t SourceType
	c.collectStamps(oid, &t)
	t.Base, t.Mod = c.underlying(oid, mod)
	if element := c.byOID[t.Base].element; element != 0 {
		t.Array, t.Delimiter = true, c.byOID[element].delimiter[0]
		t.Base, t.Mod = c.underlying(element, t.Mod)
	}
	t.Enum, t.Labels = c.byOID[t.Base].enum, c.byOID[t.Base].labels
	if t.Base == moneyOID {
		t.MoneyScale = c.moneyScale
	}
	return t
}

// underlying takes the domains off a type.
func (c *catalogTypes) underlying(oid uint32, mod int32) (uint32, int32) {
	for t := c.byOID[oid]; t.base != 0; t = c.byOID[oid] {
		oid, mod = t.base, max(mod, t.mod)
	}
	return oid, mod
}

func (c *catalogTypes) collectStamps(oid uint32, into *SourceType) {
	for id, stamp := range c.byOID[oid].stamps {
		if into.Stamps == nil {
			into.Stamps = map[uint32]string{}
		}
		into.Stamps[id] = stamp
	}
	for _, part := range c.byOID[oid].parts {
		c.collectStamps(part, into)
	}
}
