// Package sink owns the ClickHouse side of a mirror: its tables and views, version rows and tombstones,
// look-ups of earlier rows, and the stored state.
package sink

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/chpool"
	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

const (
	dialTimeout = 5 * time.Second
	// silenceLimit is how long a server may say nothing in the middle of a statement. A busy one sends progress.
	silenceLimit   = 2 * time.Minute
	maxConnections = 80
)

// Store is one pipeline's view of one ClickHouse database. It is safe for concurrent use.
type Store struct {
	// Conn serves DDL and queries. Unqualified names are in Database.
	Conn     driver.Conn
	Database string
	Pipeline string

	options *clickhouse.Options
	// blocks carries columns in bulk, both ways.
	blocks *chpool.Pool
	// recording serializes the writes of records; lastSequence orders them.
	recording    sync.Mutex
	lastSequence uint64
}

// Open checks the server and creates nothing. The database need not exist until Prepare.
func Open(ctx context.Context, url, pipeline string) (*Store, error) {
	options, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	s := &Store{Database: options.Auth.Database, Pipeline: pipeline, options: options}
	settings, err := s.probe(ctx)
	if err != nil {
		return nil, err
	}
	maps.Copy(options.Settings, settings)
	if s.Conn, err = clickhouse.Open(options); err != nil {
		return nil, err
	}
	client := ch.Options{
		Address: options.Addr[0], Database: s.Database, User: options.Auth.Username, Password: options.Auth.Password,
		TLS: options.TLS, DialTimeout: dialTimeout, HandshakeTimeout: 4 * dialTimeout, ClientName: "waltide",
		Dialer: impatientDialer{},
	}
	if options.Compression != nil && options.Compression.Method != clickhouse.CompressionNone {
		client.Compression = ch.CompressionLZ4
	}
	for name, value := range options.Settings {
		client.Settings = append(client.Settings, ch.Setting{Key: name, Value: fmt.Sprint(value), Important: true})
	}
	s.blocks, err = chpool.New(context.WithoutCancel(ctx), chpool.Options{ClientOptions: client, MaxConns: maxConnections})
	return s, err
}

// probe returns the settings that waltide relies on, less those that this server's version lacks.
func (s *Store) probe(ctx context.Context) (clickhouse.Settings, error) {
	wanted := clickhouse.Settings{
		"async_insert": 0, "insert_deduplicate": 0, "deduplicate_insert": "disable",
		"max_partitions_per_insert_block": 0, "mutations_sync": 2, "alter_sync": 2, "lightweight_deletes_sync": 2,
		"use_skip_indexes_if_final_exact_mode": 1, "max_table_size_to_drop": 0, "max_partition_size_to_drop": 0,
		"max_query_size": 16 << 20,
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout+2*time.Second)
	defer cancel()
	var known []string
	names := strings.Join(slices.Collect(maps.Keys(wanted)), "', '")
	if err := s.Ask(ctx, "SELECT groupArray(name) FROM system.settings WHERE name IN ('"+names+"')", &known); err != nil {
		return nil, explainConnect(s.options, err)
	}
	maps.DeleteFunc(wanted, func(name string, _ any) bool { return !slices.Contains(known, name) })
	return wanted, nil
}

// Ask scans the first row of a query that must work before the database exists.
func (s *Store) Ask(ctx context.Context, query string, into ...any) error {
	return s.outsideDatabase(func(conn driver.Conn) error { return conn.QueryRow(ctx, query).Scan(into...) })
}

// Target names the server and database, with no credentials.
func (s *Store) Target() string { return s.options.Addr[0] + "/" + s.Database }

// outsideDatabase lends a connection that works before the database exists.
func (s *Store) outsideDatabase(use func(driver.Conn) error) error {
	options := *s.options
	options.Auth.Database = "system"
	conn, err := clickhouse.Open(&options)
	if err != nil {
		return err
	}
	defer conn.Close()
	return use(conn)
}

// Close ends all connections.
func (s *Store) Close() {
	s.blocks.Close()
	_ = s.Conn.Close()
}

// Qualified quotes the name of a table in the store's database, as the text of a view needs it.
func (s *Store) Qualified(name string) string { return Quote(s.Database) + "." + Quote(name) }

// Exec runs statements in order, and stops at the first that fails.
func (s *Store) Exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if err := s.do(ctx, ch.Query{Body: statement}); err != nil {
			return fmt.Errorf("%.80s: %w", strings.Join(strings.Fields(statement), " "), err)
		}
	}
	return nil
}

// do runs a query on a pooled connection. After a network error the pool's idle connections are likely dead too.
func (s *Store) do(ctx context.Context, query ch.Query) error {
	client, err := s.blocks.Acquire(ctx)
	if err != nil {
		return err
	}
	defer client.Release()
	if err = client.Do(ctx, query); err != nil {
		_ = client.Close() // it may be in the middle of a block
	}
	return err
}

// HasCode reports whether err is one of the given server errors, from either driver.
func HasCode(err error, codes ...proto.Error) bool {
	if exception, ok := errors.AsType[*clickhouse.Exception](err); ok {
		return slices.Contains(codes, proto.Error(exception.Code))
	}
	return ch.IsErr(err, codes...)
}

// IsMissing reports whether err says that a table or the database does not exist.
func IsMissing(err error) bool {
	return HasCode(err, proto.ErrUnknownTable, proto.ErrUnknownDatabase)
}

// impatientDialer gives up on a server that has gone silent, which ch-go would wait for without end.
type impatientDialer struct{}

func (impatientDialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &impatientConn{TCPConn: conn.(*net.TCPConn)}, nil
}

// impatientConn counts the time that its reads spend in vain. ch-go retries a read that timed out.
type impatientConn struct {
	*net.TCPConn
	silence time.Duration
}

func (c *impatientConn) Read(p []byte) (int, error) {
	start := time.Now()
	n, err := c.TCPConn.Read(p)
	if c.silence += time.Since(start); n > 0 {
		c.silence = 0
	}
	if c.silence > silenceLimit {
		return 0, fmt.Errorf("ClickHouse has been silent for %s", silenceLimit)
	}
	return n, err
}
