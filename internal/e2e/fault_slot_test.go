package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestF9QuietTablesHoldNoWALOfAnotherDatabase(t *testing.T) {
	t.Parallel()
	r, server := rigWithPostgres(t, nil)
	r.sql("CREATE DATABASE busy")
	r.startLedger("")
	other := newRigOn(t, "busy", server.URL("busy"), r.clickhouse)
	other.writeWAL(scale(48, 1024))
	written := r.pgValue("SELECT pg_current_wal_lsn()")
	r.sql("CHECKPOINT")
	r.within(time.Minute, "letting the WAL go", func() {
		r.eventually("the slot has let the WAL go", func() bool { return r.slotValue("restart_lsn > '"+written+"'::pg_lsn - 1e6") == "t" })
	})
	if s := r.status(); !s.Healthy || s.Slot.RetainedBytes > 4<<20 || *s.LagSeconds != 0 {
		t.Fatalf("status: %+v, lag %v", s, *s.LagSeconds)
	}
	r.changeLedger()
	r.ledgerIsExact()
}

func TestF4TamperedSlotLeadsToAReload(t *testing.T) {
	t.Parallel()
	for name, statement := range map[string]string{
		"dropped":    "SELECT pg_drop_replication_slot('%s')",
		"advanced":   "SELECT pg_replication_slot_advance('%s', pg_current_wal_lsn())",
		"made again": "SELECT pg_drop_replication_slot('%[1]s'), pg_create_logical_replication_slot('%[1]s', 'pgoutput')",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			source := r.newLink(&r.sourceAs)
			r.startLedger("")
			source.cut()
			r.awaitIdleSlot()
			r.changeLedger()
			r.sql(fmt.Sprintf(statement, r.name))
			source.mend()
			r.ledgerWasReloaded()
		})
	}
}

func TestF4LostSlotLeadsToAReload(t *testing.T) {
	t.Parallel()
	r, _ := rigWithPostgres(t, map[string]string{"max_slot_wal_keep_size": "32MB"})
	r.startLedger("")
	r.stop()
	r.changeLedger()
	if s := r.status(); s.Healthy || s.Slot.SafeBytes == nil || s.Slot.SecondsLeft == nil {
		t.Fatalf("a stopped pipeline's status does not say how long its slot will last: %+v", s)
	}
	r.eventually("the slot is lost", func() bool {
		r.sql("SELECT pg_logical_emit_message(false, 'ballast', ''), pg_switch_wal()")
		r.sql("CHECKPOINT")
		return r.slotValue("wal_status") == "lost"
	})
	r.expect(1, []string{"status"}, "the slot has been lost")
	r.start()
	r.ledgerWasReloaded()
}

func TestF4TamperedPublicationLeadsToAReload(t *testing.T) {
	t.Parallel()
	for name, statements := range map[string]string{
		"table taken out":         "ALTER PUBLICATION NAME DROP TABLE ledger; COMMIT; SELECT ledger_step(0)",
		"table out and back":      "ALTER PUBLICATION NAME DROP TABLE ledger; SELECT ledger_step(0); ALTER PUBLICATION NAME ADD TABLE ledger",
		"deletes off and back on": "ALTER PUBLICATION NAME SET (publish = 'insert'); SELECT ledger_step(0); ALTER PUBLICATION NAME SET (publish = 'insert, update, delete, truncate')",
		"publication dropped":     "DROP PUBLICATION NAME; COMMIT; SELECT ledger_step(0)",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.startLedger("")
			r.sql(strings.ReplaceAll(statements, "NAME", r.name))
			r.ledgerWasReloaded()
		})
	}
}
