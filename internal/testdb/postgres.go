package testdb

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
)

// PostgresOptions configures a server. The zero value is ready for logical replication and trusts every local role.
type PostgresOptions struct {
	// Settings go into postgresql.conf, after the defaults.
	Settings map[string]string
	// Durable turns fsync on. Without it, data still survives Kill, though not a loss of power.
	Durable bool
	// Files are written into the data folder by name: pg_hba.conf, server.crt and server.key, for example.
	Files map[string]string
	// StandbyOf makes the server a streaming standby of another. SELECT pg_promote() ends that.
	StandbyOf *Postgres
}

// Postgres is a local PostgreSQL server whose superuser is "postgres". PG_VERSION chooses its major version.
type Postgres struct {
	*process
	binDir string
	port   int
	owner  *syscall.Credential // Set only under root, as whom the server refuses to run.
}

// StartPostgres creates a cluster and starts it. The context bounds the start alone.
func StartPostgres(ctx context.Context, options PostgresOptions) (*Postgres, error) {
	root, err := ModuleRoot(ctx)
	if err != nil {
		return nil, err
	}
	p := &Postgres{}
	if p.binDir, err = install(ctx, root, "postgres"); err != nil {
		return nil, err
	}
	if p.port, err = FreePort(); err != nil {
		return nil, err
	}
	if p.owner, err = unprivilegedUser(); err != nil {
		return nil, err
	}
	// SIGQUIT is a crash that takes the backends along, where SIGKILL would leave them holding the shared memory.
	if p.process, err = newProcess("postgres", syscall.SIGQUIT); err != nil {
		return nil, err
	}
	if err = p.create(ctx, options); err == nil {
		err = p.launch(ctx)
	}
	if err != nil {
		p.Close()
		return nil, fmt.Errorf("start PostgreSQL: %w", err)
	}
	return p, nil
}

// URL returns the superuser's connection string for a database. The database "postgres" always exists.
func (p *Postgres) URL(database string) string {
	return fmt.Sprintf("postgres://postgres@%s/%s", p.Addr(), database)
}

// Addr returns the server's host and port.
func (p *Postgres) Addr() string { return loopback(p.port) }

// Bin returns the path of a program that comes with the server, such as pgbench or psql.
func (p *Postgres) Bin(name string) string { return filepath.Join(p.binDir, name) }

// Stop makes a fast shutdown and waits for its end.
func (p *Postgres) Stop() error {
	return p.stop(func() error { return p.server.Process.Signal(syscall.SIGINT) })
}

// Start brings a stopped or killed server back, on the same port and data.
func (p *Postgres) Start() error { return p.launch(context.Background()) }

func (p *Postgres) launch(ctx context.Context) error {
	return p.start(ctx, p.command(context.Background(), "postgres"), func(ctx context.Context) error {
		conn, err := pgconn.Connect(ctx, p.URL("postgres"))
		if err != nil {
			return err
		}
		return conn.Close(ctx)
	})
}

func (p *Postgres) create(ctx context.Context, options PostgresOptions) error {
	if err := p.own(p.dir); err != nil {
		return err
	}
	create := p.command(ctx, "initdb", "--no-sync", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C")
	if primary := options.StandbyOf; primary != nil {
		create = p.command(ctx, "pg_basebackup", "--no-sync", "--checkpoint=fast", "--write-recovery-conf",
			"--dbname", primary.URL("postgres"))
	}
	if _, err := output(create); err != nil {
		return err
	}
	files := map[string]string{"postgresql.conf": p.configuration(options)}
	maps.Copy(files, options.Files)
	for name, content := range files {
		path := filepath.Join(p.dataDir(), name)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			return err
		}
		if err := p.own(path); err != nil {
			return err
		}
	}
	return nil
}

// PostgresSettings returns what any test server needs: logical replication, for many tests at once.
func PostgresSettings(durable bool) map[string]string {
	return map[string]string{
		"timezone":                  "UTC",
		"wal_level":                 "logical",
		"max_connections":           "300",
		"max_wal_senders":           "100",
		"max_replication_slots":     "100",
		"max_prepared_transactions": "10",
		"fsync":                     strconv.FormatBool(durable),
		"log_checkpoints":           "off",
	}
}

func (p *Postgres) configuration(options PostgresOptions) string {
	settings := PostgresSettings(options.Durable)
	settings["listen_addresses"], settings["port"], settings["unix_socket_directories"] = "127.0.0.1", strconv.Itoa(p.port), ""
	maps.Copy(settings, options.Settings)
	var conf strings.Builder
	for name, value := range settings {
		fmt.Fprintf(&conf, "%s = '%s'\n", name, strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace(value))
	}
	return conf.String()
}

func (p *Postgres) dataDir() string { return filepath.Join(p.dir, "data") }

// command prepares one of the server's programs to run on its data, as its owner.
func (p *Postgres) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.Bin(name), append([]string{"-D", p.dataDir()}, args...)...)
	cmd.Dir = p.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.dir, "LC_ALL=C"} // Free of the caller's PG* variables.
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: p.owner}
	return cmd
}

func (p *Postgres) own(path string) error {
	if p.owner == nil {
		return nil
	}
	return os.Chown(path, int(p.owner.Uid), int(p.owner.Gid))
}

func unprivilegedUser() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	var credential syscall.Credential
	_, err = fmt.Sscan(nobody.Uid+" "+nobody.Gid, &credential.Uid, &credential.Gid)
	return &credential, err
}
