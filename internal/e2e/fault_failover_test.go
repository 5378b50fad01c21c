package e2e

import (
	"testing"

	"github.com/waltide/waltide/internal/testdb"
)

// haltsUntilResync requires `run` to leave the copy alone, however often it is started, until a person accepts the source.
func (r *rig) haltsUntilResync(copied, cause string) {
	r.t.Helper()
	r.runFails(nil, cause, "resync --all --yes")
	r.writeWAL(20) // the log grows past every position that the copy has seen
	r.changeLedger()
	r.runFails(nil, cause, "resync --all --yes")
	r.expect(1, []string{"status"}, cause)
	if now := r.ledgerCopy(); now != copied {
		r.t.Fatalf("the copy was %s, and is now %s", copied, now)
	}
	r.expect(0, []string{"resync", "--all", "--yes"})
	r.start()
	r.changeLedger()
	r.ledgerMatches()
}

// mirrorMoreAndStop has the copy take changes that a backup lacks.
func (r *rig) mirrorMoreAndStop() (copied string) {
	r.t.Helper()
	r.changeLedger()
	r.ledgerIsExact()
	r.stop()
	return r.ledgerCopy()
}

// moveTo points the test and the config at another source.
func (r *rig) moveTo(server *testdb.Postgres) {
	r.source, r.sourceAs, r.pg = server.URL("postgres"), server.URL("postgres"), nil
	r.configure(ledgerConfig)
}

func TestF5AnotherClusterHalts(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.startLedger("")
	copied := r.mirrorMoreAndStop()
	r.moveTo(ownPostgres(t, testdb.PostgresOptions{}))
	r.sql(ledgerSchema)
	r.haltsUntilResync(copied, "another cluster")
}

func TestF5RecoveryToAnEarlierPointHalts(t *testing.T) {
	t.Parallel()
	r, primary := rigWithPostgres(t, nil)
	r.startLedger("")
	backup := ownPostgres(t, testdb.PostgresOptions{StandbyOf: primary})
	r.must(backup.Stop())
	copied := r.mirrorMoreAndStop()
	primary.Kill()
	r.must(backup.Start())
	r.moveTo(backup)
	r.sql("SELECT pg_promote()")
	r.haltsUntilResync(copied, "before changes that were already mirrored")
}

// The timeline stays the same, and by the time that waltide starts the log is longer than it was.
func TestF5RestoredDiskSnapshotHalts(t *testing.T) {
	t.Parallel()
	r, server := rigWithPostgres(t, nil)
	r.startLedger("")
	restore := r.backUp(server, r.pgValue("SHOW data_directory"))
	copied := r.mirrorMoreAndStop()
	restore()
	r.writeWAL(2)
	r.haltsUntilResync(copied, "earlier point")
}

func TestF5RestoredBackupWithoutTheSlotHalts(t *testing.T) {
	t.Parallel()
	r, server := rigWithPostgres(t, nil)
	r.startLedger("")
	restore := r.backUp(server, r.pgValue("SHOW data_directory"))
	r.writeWAL(2)
	copied := r.mirrorMoreAndStop()
	restore()
	r.sql("SELECT pg_drop_replication_slot('payments')")
	r.haltsUntilResync(copied, "earlier point")
}

// pair is a pipeline whose source URL names a standby, and then its primary.
type pair struct {
	*rig
	primary *testdb.Postgres
	standby *rig
}

func newPair(t *testing.T) pair {
	t.Helper()
	r, primary := rigWithPostgres(t, nil)
	r.sql("SELECT pg_create_physical_replication_slot('standby', true)")
	standby := ownPostgres(t, testdb.PostgresOptions{StandbyOf: primary, Settings: map[string]string{"primary_slot_name": "standby", "hot_standby_feedback": "on"}})
	r.sourceAs = "postgres://postgres@" + standby.Addr() + "," + primary.Addr() + "/postgres"
	return pair{r, primary, newRigOn(t, r.name, standby.URL("postgres"), r.clickhouse)}
}

// failOver promotes the standby once it has all that the primary has, and changes the ledger there.
func (p pair) failOver() {
	p.t.Helper()
	written := p.pgValue("SELECT pg_current_wal_lsn()")
	p.eventually("the standby has caught up", func() bool { return p.standby.pgValue("SELECT pg_last_wal_replay_lsn() >= '"+written+"'") == "t" })
	p.primary.Kill()
	p.source, p.pg = p.standby.source, nil
	p.sql("SELECT pg_promote()")
	p.changeLedger()
}

func TestF6PromotionWithoutTheSlotReloads(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.startLedger("")
	p.changeLedger()
	p.ledgerIsExact()
	p.failOver()
	p.ledgerWasReloaded()
}

// A slot can follow a failover from PostgreSQL 17. Before that, the same steps lead to a reload.
func TestF6PromotionWithAFailoverSlotGoesOn(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	follows := p.pgValue("SELECT current_setting('server_version_num')::int >= 170000") == "t"
	if p.startLedger(""); follows {
		for server, setting := range map[*rig]string{p.rig: "synchronized_standby_slots = 'standby'", p.standby: "sync_replication_slots = on"} {
			server.sql("ALTER SYSTEM SET " + setting)
			server.sql("SELECT pg_reload_conf()")
		}
		// The standby's slot is of use once the primary's has passed the point at which it was made.
		p.eventually("the standby has the slot", func() bool {
			p.changeLedger()
			p.sql("SELECT pg_log_standby_snapshot()")
			p.wait()
			p.standby.sql("SELECT pg_reload_conf()") // wakes the worker
			return p.standby.slotValue("synced AND NOT temporary") == "t"
		})
	}
	p.changeLedger()
	if p.failOver(); follows {
		p.ledgerIsExact()
	} else {
		p.ledgerWasReloaded()
	}
}
