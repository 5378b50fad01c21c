package preflight

import (
	"context"
	"strings"

	"github.com/waltide/waltide/internal/fault"
	"github.com/waltide/waltide/sink"
)

const (
	// Grants are the privileges that waltide needs on its ClickHouse database.
	Grants = "SELECT, INSERT, ALTER TABLE, CREATE TABLE, CREATE VIEW, DROP TABLE, DROP VIEW, TRUNCATE"
	// EngineGrants are held by every user, unless the server sets table_engines_require_grant.
	EngineGrants = "TABLE ENGINE ON MergeTree, TABLE ENGINE ON ReplacingMergeTree"
)

func (r *Report) checkDestination(ctx context.Context) error {
	if err := r.store.Check(ctx); err != nil {
		return err
	}
	var engine, user string
	err := r.store.Ask(ctx, "SELECT (SELECT any(engine) FROM system.databases WHERE name = "+sink.Literal(r.store.Database)+") || '', currentUser()", &engine, &user)
	if err != nil {
		return fault.New("ClickHouse refused a first query: %s", err).WithFix("use ClickHouse 25.8 or later, with a user whose profile is not read-only")
	}
	needed := Grants
	switch engine {
	case "":
		needed += ", CREATE DATABASE"
	case "Atomic":
	default:
		return fault.New("the ClickHouse database %s has the engine %s, and waltide needs Atomic to swap tables", r.store.Database, engine).
			WithFix("name another database in the clickhouse URL")
	}
	var missing []string
	for _, grants := range []string{needed + " ON " + sink.Quote(r.store.Database) + ".*", EngineGrants} {
		var granted uint8
		if err := r.store.Ask(ctx, "CHECK GRANT "+grants, &granted); err != nil {
			return err
		}
		if granted == 0 {
			missing = append(missing, grants)
		}
	}
	if len(missing) > 0 {
		return fault.New("the ClickHouse user %s lacks a privilege on %s", user, r.store.Database).
			WithFix("run on ClickHouse: GRANT %s TO %s", strings.Join(missing, ", "), sink.Quote(user))
	}
	if r.objects, err = r.store.Objects(ctx); err != nil {
		return err
	}
	r.State, err = r.store.State(ctx)
	return err
}
