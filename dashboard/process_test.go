package dashboard_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/waltide/waltide/internal/testdb"
)

var (
	servers testdb.Shared
	binary  string
)

func TestMain(m *testing.M) {
	testdb.ForgetPipeline()
	defer servers.Close()
	dir := must(os.MkdirTemp("", "waltide-dashboard"))
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "waltide")
	if output, err := exec.Command("go", "build", "-o", binary, "../cmd/waltide").CombinedOutput(); err != nil {
		panic(string(output))
	}
	m.Run()
}

// process is the real binary on fresh databases.
type process struct {
	t      testing.TB
	source *pgconn.PgConn
	url    string
	stop   func()
}

func startDemo(t testing.TB, model string, flags ...string) *process {
	return start(t, servers.Postgres(t), servers.ClickHouse(t), "", append([]string{"demo", "--model", model}, flags...))
}

// startPipeline runs `waltide run` on a source that some SQL has filled.
func startPipeline(t testing.TB, clickhouse, sql, config string) *process {
	source, path := servers.Postgres(t), filepath.Join(t.TempDir(), "waltide.yaml")
	must(0, os.WriteFile(path, []byte("name: "+testdb.Database(source)+"\n"+config), 0o600))
	return start(t, source, clickhouse, sql, []string{"run", "--config", path})
}

func start(t testing.TB, source, clickhouse, sql string, arguments []string) *process {
	p := &process{t: t, source: must(pgconn.Connect(t.Context(), source))}
	p.exec("SET TIME ZONE 'UTC'; " + sql)
	output := must(os.Create(filepath.Join(t.TempDir(), "output")))
	command := exec.Command(binary, append(arguments, "--source", source, "--clickhouse", clickhouse, "--listen", "127.0.0.1:0")...)
	command.Stdout, command.Stderr = output, output
	must(0, command.Start())
	p.stop = sync.OnceFunc(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	t.Cleanup(func() {
		if p.stop(); t.Failed() {
			t.Logf("waltide wrote:\n%s", must(os.ReadFile(output.Name())))
		}
		output.Close()
		p.source.Close(context.Background())
	})
	eventually(t, func() string {
		if p.url = string(regexp.MustCompile(`http://127\.0\.0\.1:\d+`).Find(must(os.ReadFile(output.Name())))); p.url == "" {
			return fmt.Sprintf("waltide %s printed no URL", arguments)
		}
		return ""
	})
	return p
}

func (p *process) exec(sql string) []*pgconn.Result {
	p.t.Helper()
	results, err := p.source.Exec(p.t.Context(), sql).ReadAll()
	if err != nil {
		p.t.Fatalf("%v\nin: %s", err, sql)
	}
	return results
}

// answer asks PostgreSQL anew at each call, and spells its rows as tab.text spells elements.
func (p *process) answer(sql string) func() string {
	return func() string {
		p.t.Helper()
		var rows []string
		for _, row := range p.exec(sql)[0].Rows {
			rows = append(rows, string(bytes.Join(row, []byte(" "))))
		}
		if len(rows) == 0 {
			p.t.Fatalf("nothing to compare with: %s", sql)
		}
		return strings.Join(rows, " | ")
	}
}
