package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/waltide/waltide/sink"
)

// nowhere requires that a marked value is in no table of the database, no query's text and no log.
// It spells the value in two pieces, so that its own queries do not hold it.
func (r *rig) nowhere(head, tail string) {
	r.t.Helper()
	secret, needle := head+tail, "concat('"+head+"', '"+tail+"')"
	for _, table := range r.chRows("SELECT name FROM system.tables WHERE database = currentDatabase()") {
		if n := r.chValue("SELECT count() FROM " + sink.Quote(table[0]) + " WHERE position(toString(tuple(*)), " + needle + ") > 0"); n != "0" {
			r.t.Errorf("%s has %s rows with %s", table[0], n, secret)
		}
	}
	r.must(r.store.Conn.Exec(r.t.Context(), "SYSTEM FLUSH LOGS"))
	logged := r.chValue("SELECT count() > 0, countIf(position(query || exception, " + needle + ") + positionCaseInsensitive(query, hex(" + needle + ")) > 0)" +
		" FROM system.query_log WHERE current_database = currentDatabase() AND query NOT LIKE '%position(%'")
	if logged != "1 0" {
		r.t.Errorf("the query log is empty, or has %s: %s", secret, logged)
	}
	if strings.Contains(r.log.String()+r.waltide("status", "--json").stdout, secret) {
		r.t.Errorf("the log or status has %s", secret)
	}
}

func TestM21ExcludedAndHashedValuesAppearNowhere(t *testing.T) {
	t.Parallel()
	for _, identity := range []string{"DEFAULT", "FULL"} {
		t.Run(identity, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.sql(`CREATE TABLE t (holder text PRIMARY KEY, cvv text, s int, note text, rate numeric, phone numeric);
				ALTER TABLE t REPLICA IDENTITY ` + identity + `, ALTER note SET STORAGE EXTERNAL;
				INSERT INTO t VALUES ('SECRET holder', 'SECRET cvv', 1, repeat('LATER ', 500), 'NaN', 5550123e80)`)
			const settings = "hash_key: pepper\ntables: [{name: t, history: true, order_by: s, hash: [holder], exclude: [cvv"
			r.configure(settings + "]}]")
			r.start()
			r.wait()
			r.sql("UPDATE t SET s = 2; INSERT INTO t VALUES ('SECRET other', 'SECRET two', 1, '', 'NaN')")
			r.wait()
			r.stop()
			r.sql("ALTER TABLE t RENAME cvv TO a; ALTER TABLE t RENAME holder TO b; UPDATE t SET a = 'SECRET three'")
			r.sql("ALTER TABLE t RENAME a TO code; ALTER TABLE t RENAME b TO name; ALTER TABLE t ADD cvv text DEFAULT 'SECRET default'; UPDATE t SET s = 3")
			r.start()
			r.wait()
			r.sql("UPDATE t SET s = 4")
			r.wait()
			r.nowhere("SEC", "RET")
			mac := hmac.New(sha256.New, []byte("pepper"))
			mac.Write([]byte("SECRET holder"))
			if got := r.chValue("SELECT s, length(note) FROM t WHERE name = '" + hex.EncodeToString(mac.Sum(nil)) + "'"); got != "4 3000" {
				t.Fatalf("the hashed key finds %q", got)
			}

			r.stop()
			r.sql("UPDATE t SET note = 'LATER again'")
			r.configure(settings + ", note, phone]}]")
			loads := r.loads()
			r.start()
			r.wait()
			r.nowhere("LAT", "ER")
			r.nowhere("55501", "23000")
			r.sameRows("SELECT s FROM t", "SELECT * EXCEPT (name, rate) FROM t")
			if r.loads() != loads {
				t.Error("excluding a column caused a reload")
			}
		})
	}
}
