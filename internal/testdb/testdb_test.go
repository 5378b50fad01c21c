package testdb

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/jackc/pgx/v5"
)

func postgresValue(t *testing.T, url, query string) (value string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer conn.Close(t.Context())
	results, err := conn.PgConn().Exec(t.Context(), query).ReadAll()
	must(t, err)
	return string(results[len(results)-1].Rows[0][0])
}

func clickHouseValue(t *testing.T, url, query string) (value string) {
	t.Helper()
	options, err := clickhouse.ParseDSN(url)
	must(t, err)
	db := clickhouse.OpenDB(options)
	defer db.Close()
	must(t, db.QueryRowContext(t.Context(), query).Scan(&value))
	return value
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

func TestPostgresKeepsDataThroughCrashRestartAndPromotion(t *testing.T) {
	t.Parallel()
	server, err := StartPostgres(t.Context(), PostgresOptions{Settings: map[string]string{"cluster_name": "it's"}})
	must(t, err)
	defer server.Close()
	url := server.URL("postgres")
	equal(t, postgresValue(t, url, "CREATE TABLE t AS SELECT 7 AS n; SHOW cluster_name"), "it's")

	server.Kill()
	must(t, server.Start())
	if !strings.Contains(server.Log(), "automatic recovery in progress") {
		t.Errorf("Kill was no crash:\n%s", server.Log())
	}
	must(t, server.Stop())
	must(t, server.Start())
	equal(t, postgresValue(t, url, "SELECT n FROM t"), "7")

	standby, err := StartPostgres(t.Context(), PostgresOptions{StandbyOf: server})
	must(t, err)
	defer standby.Close()
	equal(t, postgresValue(t, standby.URL("postgres"), "SELECT pg_is_in_recovery() AND n = 7 FROM t"), "t")
	equal(t, postgresValue(t, standby.URL("postgres"), "SELECT pg_promote()"), "t")
}

func TestClickHouseKeepsDataAndEnforcesGrants(t *testing.T) {
	t.Parallel()
	server, err := StartClickHouse(t.Context(), ClickHouseOptions{
		Users: []ClickHouseUser{{Name: "reader", Password: "a<b", Grants: []string{"GRANT SELECT ON d.*"}}},
	})
	must(t, err)
	defer server.Close()
	must(t, execClickHouse(t.Context(), server.URL("system"), "CREATE DATABASE d"))
	must(t, execClickHouse(t.Context(), server.URL("d"), "CREATE TABLE t ORDER BY n AS SELECT 7 AS n"))
	equal(t, clickHouseValue(t, server.URL("d"), "SELECT getSetting('mutations_sync')"), "0")

	server.Kill()
	must(t, server.Start())
	must(t, server.Stop())
	must(t, server.Start())

	reader := "clickhouse://reader:a%3Cb@" + server.Addr() + "/d"
	equal(t, clickHouseValue(t, reader, "SELECT n FROM t"), "7")
	for url, want := range map[string]string{
		reader: "Not enough privileges",
		"clickhouse://reader:wrong@" + server.Addr() + "/d": "Authentication failed",
	} {
		if err := execClickHouse(t.Context(), url, "DROP TABLE t"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("DROP TABLE as %s: got %v, want %q", url, err, want)
		}
	}
}

func TestSharedDropsDatabasesWithTheirSlots(t *testing.T) {
	t.Parallel()
	var servers Shared
	t.Cleanup(servers.Close)
	var source, destination string
	t.Run("use", func(t *testing.T) {
		source, destination = servers.Postgres(t), servers.ClickHouse(t)
		equal(t, postgresValue(t, source, "SELECT slot_name FROM pg_create_logical_replication_slot(current_database(), 'pgoutput')"), Database(source))
		equal(t, clickHouseValue(t, destination, "SELECT currentDatabase()"), Database(destination))
	})
	equal(t, postgresValue(t, servers.Postgres(t), "SELECT count(*) FROM pg_replication_slots WHERE slot_name = '"+Database(source)+"'"), "0")
	equal(t, clickHouseValue(t, servers.ClickHouse(t), "EXISTS DATABASE "+Database(destination)), "0")
}

func TestServersDoNotOutliveAKilledParent(t *testing.T) {
	t.Parallel()
	const roleVariable = "TESTDB_DOOMED_PARENT"
	if os.Getenv(roleVariable) != "" {
		var servers Shared
		postgres, clickHouse := servers.PostgresServer(t), servers.ClickHouseServer(t)
		fmt.Println(postgres.Addr(), postgres.dir, clickHouse.Addr(), clickHouse.dir)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}

	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), roleVariable+"=1")
	_, err := parent.StdinPipe()
	must(t, err)
	stdout, err := parent.StdoutPipe()
	must(t, err)
	must(t, parent.Start())
	var addrs, dirs [2]string
	_, err = fmt.Fscanln(bufio.NewReader(stdout), &addrs[0], &dirs[0], &addrs[1], &dirs[1])
	must(t, parent.Process.Kill())
	_ = parent.Wait()
	must(t, err)

	for i, addr := range addrs {
		eventually(t, dirs[i]+" is gone", func() bool {
			_, err := os.Stat(dirs[i])
			return os.IsNotExist(err)
		})
		if conn, err := net.Dial("tcp", addr); err == nil {
			conn.Close()
			t.Errorf("%s still answers", addr)
		}
	}
}

func TestClickHouseSurvivesClientsThatResetTheirConnections(t *testing.T) {
	t.Parallel()
	server, err := StartClickHouse(t.Context(), ClickHouseOptions{})
	must(t, err)
	defer server.Close()
	for range 20 {
		var conn *net.TCPConn
		db := clickhouse.OpenDB(&clickhouse.Options{
			Addr: []string{server.Addr()},
			DialContext: func(_ context.Context, addr string) (net.Conn, error) {
				dialed, err := net.Dial("tcp", addr)
				conn, _ = dialed.(*net.TCPConn)
				return dialed, err
			},
		})
		must(t, db.PingContext(t.Context()))
		must(t, conn.SetLinger(0)) // As when a client is killed with an answer unread.
		must(t, db.Close())
	}
	must(t, server.Stop())
	if !server.server.ProcessState.Success() {
		t.Errorf("the server ended with %v:\n%s", server.server.ProcessState, server.Log())
	}
}
