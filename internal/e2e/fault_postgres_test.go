package e2e

import (
	"testing"
	"time"
)

func TestF3PostgresRestartsAndCrashesUnderWrites(t *testing.T) {
	t.Parallel()
	r, server := rigWithPostgres(t, nil)
	r.startLedger("")
	stop := r.traffic()
	for range scale(1, 10) {
		r.within(5*time.Second, "a fast shutdown", func() { r.must(server.Stop()) })
		r.must(server.Start())
		r.wait()
		server.Kill()
		r.must(server.Start())
		r.wait()
	}
	stop()
	r.ledgerIsExact()
}

func TestF3FastShutdownDoesNotWaitForClickHouse(t *testing.T) {
	t.Parallel()
	r, server := rigWithPostgres(t, nil)
	clickhouse := r.newLink(&r.clickhouseAs)
	r.startLedger("")
	for _, fault := range []func(){clickhouse.silence, clickhouse.cut} {
		fault()
		r.changeLedger()
		r.within(5*time.Second, "a fast shutdown", func() { r.must(server.Stop()) })
		r.must(server.Start())
		clickhouse.mend()
		r.ledgerIsExact()
	}
}

func TestF3SilentPostgresIsNoticed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	source := r.newLink(&r.sourceAs)
	r.startLedger("")
	r.awaitLog("trying again", func() {
		source.silence()
		r.changeLedger()
	})
	source.mend()
	r.ledgerIsExact()
}

// A firewall or a load balancer can forget one connection and keep the others.
func TestF3SilentStreamIsOpenedAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	source := r.newLink(&r.sourceAs)
	r.startLedger("")
	r.awaitLog("trying again", func() {
		source.add(`{"type": "mute_stream"}`)
		r.changeLedger()
	})
	r.ledgerIsExact()
}
