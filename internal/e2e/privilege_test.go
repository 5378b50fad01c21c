package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/waltide/waltide/checks/preflight"
	"github.com/waltide/waltide/internal/testdb"
	"github.com/waltide/waltide/sink"
)

func TestLeastPrivilegesSufficeOnBothServers(t *testing.T) {
	t.Parallel()
	views := []string{"ledger", "totals_1m", "totals_1h", "totals_1d", "totals_serving", "totals_restatements", "totals_states"}
	reader := testdb.ClickHouseUser{Name: "reader", Password: rightPassword}
	for _, view := range views {
		reader.Grants = append(reader.Grants, "GRANT SELECT ON analytics."+view)
	}
	r, _ := rigWithClickHouse(t, testdb.ClickHouseOptions{Users: []testdb.ClickHouseUser{
		reader, {Name: "cdc", Password: rightPassword, Grants: []string{
			"GRANT " + preflight.Grants + " ON analytics.*", "GRANT " + preflight.EngineGrants,
			"GRANT SELECT ON system.parts", "GRANT SELECT ON system.merges",
		}},
	}})
	system, err := sink.Open(t.Context(), strings.TrimSuffix(r.clickhouse, "analytics")+"system", r.name)
	r.must(err)
	defer system.Close()
	r.must(system.Exec(t.Context(), "CREATE DATABASE analytics"))
	r.clickhouseAs = r.withUser(r.clickhouse, "cdc", rightPassword)
	r.newRole("REPLICATION", rightPassword)
	r.sql(ledgerSchema + "; GRANT SELECT ON ledger TO " + r.name)
	options := map[string]string{"t": ", publish_generated_columns = stored"}[r.pgValue("SELECT current_setting('server_version_num')::int >= 180000")]
	r.sql("CREATE PUBLICATION dba_made FOR TABLE ONLY ledger WITH (publish_via_partition_root = true" + options + ")")
	r.configure(ledgerConfig + "publication: dba_made")
	r.start()
	r.wait()
	r.changeLedger()
	r.ledgerIsExact()

	// Each of these takes another kind of statement in ClickHouse.
	for _, change := range []string{
		"ALTER TABLE ledger ADD extra int NOT NULL DEFAULT 7", "ALTER TABLE ledger RENAME extra TO more", "ALTER TABLE ledger ALTER more DROP NOT NULL",
		"ALTER TABLE ledger DROP more", "TRUNCATE ledger", "ALTER TABLE ledger ALTER cents TYPE bigint USING cents * 100",
	} {
		r.sql(change)
		r.changeLedger()
		r.ledgerMatches()
	}
	for _, command := range [][]string{{"status"}, {"check"}, {"verify"}, {"query", "totals"}} {
		r.expect(0, command)
	}
	for _, path := range []string{"/api/storage", "/api/rejects", "/api/query?rollup=totals"} {
		if code, body := r.get(path); code != http.StatusOK {
			t.Errorf("%s answers %d: %s", path, code, body)
		}
	}
	if log := r.log.String(); strings.Contains(log, "trying again") {
		t.Error("something failed on the way")
	}

	asReader, err := sink.Open(t.Context(), r.withUser(r.clickhouse, "reader", rightPassword), r.name)
	r.must(err)
	defer asReader.Close()
	for _, view := range views {
		r.must(asReader.Conn.Exec(t.Context(), "SELECT * FROM "+view+" FORMAT Null"))
	}
	for _, table := range []string{"ledger__versions", "ledger__history", "waltide_state", "waltide_rejects"} {
		if err := asReader.Conn.Exec(t.Context(), "SELECT * FROM "+table+" FORMAT Null"); !sink.HasCode(err, proto.ErrAccessDenied) {
			t.Errorf("the reader's query of %s gives: %v", table, err)
		}
	}

	r.expect(0, []string{"teardown", "--yes", "--drop-data"})
	if left := r.leftOnSource(); left != "publication dba_made" {
		t.Fatalf("the source is left with: %s", left)
	}
}

func TestOwnerOfTheTablesNeedsNoSuperuser(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.newRole("REPLICATION", rightPassword)
	r.sql(ledgerSchema + "; ALTER TABLE ledger OWNER TO " + r.name + "; GRANT CREATE ON DATABASE " + r.name + " TO " + r.name)
	r.configure(ledgerConfig)
	r.start()
	r.wait()
	r.changeLedger()
	r.ledgerIsExact()
	r.expect(0, []string{"teardown", "--yes"})
	r.wantNothingOnSource()
}
