package testdb

import (
	"context"
	"errors"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// These variables name running servers, by a URL with every privilege, for [Shared] to use in place of local ones.
const (
	PostgresVariable   = "WALTIDE_TEST_POSTGRES"
	ClickHouseVariable = "WALTIDE_TEST_CLICKHOUSE"
)

const cleanupTimeout = 30 * time.Second

// Shared is a pair of servers for all the tests of one binary, each started on first use. The zero value is ready.
//
// Slots and roles belong to the whole PostgreSQL cluster, so name them after the database (see [Database]). Creating
// a slot waits for open writers in every database, so a test that keeps one open for long needs its own server.
type Shared struct {
	postgresMu, clickHouseMu sync.Mutex
	postgres                 *Postgres
	clickHouse               *ClickHouse
}

// Postgres returns the URL of an empty database, which is dropped with its slots when the test ends.
// Any options are appended to CREATE DATABASE.
func (s *Shared) Postgres(t testing.TB, options ...string) string {
	t.Helper()
	admin := os.Getenv(PostgresVariable)
	if admin == "" {
		admin = s.PostgresServer(t).URL("postgres")
	}
	name := "test" + uniqueSuffix()
	conn, err := pgx.Connect(t.Context(), admin)
	must(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), "CREATE DATABASE "+name+" TEMPLATE template0 "+strings.Join(options, " "))
	must(t, err)
	cleanup(t, func(ctx context.Context) error { return dropPostgres(ctx, admin, name) })
	return withDatabase(t, admin, name)
}

// ClickHouse returns the URL of an empty database, which is dropped when the test ends.
func (s *Shared) ClickHouse(t testing.TB) string {
	t.Helper()
	admin := os.Getenv(ClickHouseVariable)
	if admin == "" {
		admin = s.ClickHouseServer(t).URL("system")
	}
	name := "test" + uniqueSuffix()
	must(t, execClickHouse(t.Context(), admin, "CREATE DATABASE "+name))
	cleanup(t, func(ctx context.Context) error { return execClickHouse(ctx, admin, "DROP DATABASE IF EXISTS "+name) })
	return withDatabase(t, admin, name)
}

// PostgresServer returns the local server, for its programs and its log. Other tests are using it: do not stop it.
func (s *Shared) PostgresServer(t testing.TB) *Postgres {
	t.Helper()
	s.postgresMu.Lock()
	defer s.postgresMu.Unlock()
	if s.postgres == nil {
		var err error
		s.postgres, err = StartPostgres(t.Context(), PostgresOptions{})
		must(t, err)
	}
	return s.postgres
}

// ClickHouseServer returns the local server, for its addresses and its log. Other tests are using it: do not stop it.
func (s *Shared) ClickHouseServer(t testing.TB) *ClickHouse {
	t.Helper()
	s.clickHouseMu.Lock()
	defer s.clickHouseMu.Unlock()
	if s.clickHouse == nil {
		var err error
		s.clickHouse, err = StartClickHouse(t.Context(), ClickHouseOptions{})
		must(t, err)
	}
	return s.clickHouse
}

// Close ends the servers that were started. Call it after the last test.
func (s *Shared) Close() {
	if s.postgres != nil {
		s.postgres.Close()
	}
	if s.clickHouse != nil {
		s.clickHouse.Close()
	}
}

// Database returns the database's name in a URL from [Shared]. It is unique, and valid as a slot's or a role's name.
func Database(databaseURL string) string {
	withoutQuery, _, _ := strings.Cut(databaseURL, "?")
	return withoutQuery[strings.LastIndexByte(withoutQuery, '/')+1:]
}

// dropPostgres retries, since a database cannot be dropped until its walsenders have noticed that they were ended.
func dropPostgres(ctx context.Context, admin, name string) error {
	conn, err := pgx.Connect(ctx, admin)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for {
		_, terminateErr := conn.Exec(ctx, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1", name)
		_, err := conn.Exec(ctx, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)")
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return errors.Join(terminateErr, err)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func withDatabase(t testing.TB, server, name string) string {
	t.Helper()
	parsed, err := url.Parse(server)
	must(t, err)
	parsed.Path = "/" + name
	return parsed.String()
}

func cleanup(t testing.TB, drop func(context.Context) error) {
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
		defer cancel()
		if err := drop(ctx); err != nil {
			t.Errorf("drop the test's database: %v", err)
		}
	})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
