package preflight

import (
	"context"

	"github.com/waltide/waltide/internal/fault"
	"github.com/waltide/waltide/sink"
)

// Grants are the privileges that waltide needs on its ClickHouse database.
const Grants = "SELECT, INSERT, ALTER TABLE, CREATE TABLE, CREATE VIEW, DROP TABLE, DROP VIEW, TRUNCATE"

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
	on := " ON " + sink.Quote(r.store.Database) + ".*"
	var granted uint8
	if err := r.store.Ask(ctx, "CHECK GRANT "+needed+on, &granted); err != nil {
		return err
	}
	if granted == 0 {
		return fault.New("the ClickHouse user %s lacks a privilege on %s", user, r.store.Database).
			WithFix("run on ClickHouse: GRANT %s%s TO %s", needed, on, sink.Quote(user))
	}
	if r.objects, err = r.store.Objects(ctx); err != nil {
		return err
	}
	r.State, err = r.store.State(ctx)
	return err
}
