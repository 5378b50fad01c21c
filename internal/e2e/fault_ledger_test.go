package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waltide/waltide/replication"
)

// The ledger has what a replay can get wrong: a sort key that changes, values that updates do not repeat, history
// and a rollup. A trigger records each change, as the oracle for history.
const ledgerSchema = `
CREATE SEQUENCE ledger_serial START 1000;
CREATE TABLE ledger (id bigint PRIMARY KEY, at timestamptz NOT NULL, account int NOT NULL, cents bigint NOT NULL, note text);
ALTER TABLE ledger ALTER note SET STORAGE EXTERNAL;
INSERT INTO ledger SELECT i, now() - i * interval '1 hour', i % 5, i, CASE WHEN i % 3 = 0 THEN repeat(md5(i::text), 80) END FROM generate_series(1, 200) i;

CREATE TABLE ledger_audit (n bigserial, op text, id bigint, cents bigint, note_bytes int);
CREATE FUNCTION ledger_record() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
	IF TG_OP = 'DELETE' OR OLD.id <> NEW.id THEN
		INSERT INTO ledger_audit VALUES (DEFAULT, 'DELETE', OLD.id, OLD.cents, length(OLD.note));
	END IF;
	IF TG_OP <> 'DELETE' THEN
		INSERT INTO ledger_audit VALUES (DEFAULT, TG_OP, NEW.id, NEW.cents, length(NEW.note));
	END IF;
	RETURN NULL;
END $$;
CREATE TRIGGER record AFTER INSERT OR UPDATE OR DELETE ON ledger FOR EACH ROW EXECUTE FUNCTION ledger_record();

CREATE FUNCTION ledger_step(seed float8) RETURNS void LANGUAGE plpgsql AS $$ DECLARE ids bigint[]; BEGIN
	PERFORM setseed(seed);
	ids := ARRAY(SELECT id FROM ledger ORDER BY random() LIMIT 6);
	INSERT INTO ledger (id, at, account, cents, note)
		VALUES (nextval('ledger_serial'), now(), random() * 4, random() * 1e6, CASE WHEN random() < 0.3 THEN repeat(md5(seed::text), 80) END);
	UPDATE ledger SET cents = random() * 1e6, account = random() * 4 WHERE id = ANY (ids[1:3]);
	UPDATE ledger SET at = now() - random() * interval '40 days' WHERE id = ids[3];
	UPDATE ledger SET id = nextval('ledger_serial') WHERE id = ids[4];
	UPDATE ledger SET id = ids[4] WHERE id = ids[5];
	DELETE FROM ledger WHERE id = ids[6];
END $$`

const ledgerConfig = `
tables: [{name: ledger, time: at, history: true}]
rollups:
  - {name: totals, table: ledger, dimensions: [account], measures: [{name: entries, agg: count}, {name: total, agg: sum, of: cents}]}
`

// startLedger makes the ledger, and returns once `run` mirrors it. more is added to the config.
func (r *rig) startLedger(more string) {
	r.t.Helper()
	r.sql(ledgerSchema)
	r.configure(ledgerConfig + more)
	r.start()
	r.wait()
}

// changeLedger commits some transactions with every kind of change. Each deletes a row.
func (r *rig) changeLedger() {
	r.t.Helper()
	for range 3 {
		r.sql(fmt.Sprintf("SELECT ledger_step(%f)", rand.Float64()))
	}
}

// traffic changes the ledger, through any outage of the source, until the function that it returns is called.
func (r *rig) traffic() (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	var done sync.WaitGroup
	source := r.source
	done.Go(func() {
		// A statement is never cancelled, so that none commits after stop has returned.
		for statements := context.WithoutCancel(ctx); ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			conn, err := pgx.Connect(ctx, source)
			if err != nil {
				continue
			}
			for ; err == nil && ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
				_, err = conn.Exec(statements, "SELECT ledger_step($1)", rand.Float64())
			}
			replication.Close(conn)
		}
	})
	stop = func() {
		cancel()
		done.Wait()
	}
	r.t.Cleanup(stop)
	return stop
}

// ledgerMatches waits, then requires the view and the rollup to equal the source.
func (r *rig) ledgerMatches() {
	r.t.Helper()
	r.same()
	r.sameRows("SELECT at::date, account, count(*), sum(cents) FROM ledger GROUP BY 1, 2", "SELECT bucket, account, entries, total FROM totals_1d")
}

// ledgerIsExact also requires that history has each change once and in order, and that nothing was reloaded.
func (r *rig) ledgerIsExact() {
	r.t.Helper()
	r.ledgerMatches()
	if r.pgValue("SELECT EXISTS (SELECT FROM ledger_audit)") != "t" {
		r.t.Fatal("the ledger was never changed")
	}
	r.sameRows("SELECT row_number() OVER (ORDER BY n), op, id, cents, note_bytes FROM ledger_audit",
		"SELECT row_number() OVER (ORDER BY _cdc_version), _cdc_op, id, cents, length(note) FROM ledger__history WHERE _cdc_op != 'SNAPSHOT'")
}

// ledgerWasReloaded requires the view and the rollup to equal the source, and history to own up to one gap.
func (r *rig) ledgerWasReloaded() {
	r.t.Helper()
	r.ledgerMatches()
	if gaps := r.chValue("SELECT count() FROM ledger__history WHERE _cdc_op = 'RELOAD'"); gaps != "1" {
		r.t.Fatalf("history has %s RELOAD rows, want 1", gaps)
	}
	r.changeLedger()
	r.ledgerMatches()
}

// ledgerCopy sums up all that readers see of the ledger.
func (r *rig) ledgerCopy() string {
	r.t.Helper()
	return r.chValue(`SELECT count(), sum(cityHash64(id, at, cents)), (SELECT count() FROM ledger__history), (SELECT sum(total) FROM totals_1d) FROM ledger`)
}
