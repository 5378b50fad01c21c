// Package testdb hands out real PostgreSQL and ClickHouse servers to the tests, the demo and the benchmark.
//
// Most tests share one pair of servers per test binary and take a fresh database each:
//
//	var servers testdb.Shared
//
//	func TestMain(m *testing.M) {
//		defer servers.Close()
//		m.Run()
//	}
//
//	func TestSomething(t *testing.T) {
//		source, copy := servers.Postgres(t), servers.ClickHouse(t)
//	}
//
// A test that stops, crashes or configures a server starts its own with [StartPostgres] or [StartClickHouse].
// Such servers are local processes on loopback ports. They are installed on first use, and neither they nor their
// files outlive the process that started them.
package testdb
