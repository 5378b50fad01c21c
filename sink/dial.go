package sink

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"time"
)

const (
	dialTimeout = 5 * time.Second
	// silenceLimit is how long a server may say nothing in the middle of a statement, such as a large mutation.
	silenceLimit = 5 * time.Minute
)

// impatientDialer gives up on a server that has gone silent, which ch-go would wait for without end.
type impatientDialer struct{ tls *tls.Config }

func (d impatientDialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: dialTimeout}
	dial := dialer.DialContext
	if d.tls != nil {
		dial = (&tls.Dialer{NetDialer: dialer, Config: d.tls}).DialContext
	}
	conn, err := dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &impatientConn{Conn: conn}, nil
}

// impatientConn counts the time that its reads spend in vain. ch-go retries a read that timed out.
type impatientConn struct {
	net.Conn
	silence time.Duration
}

func (c *impatientConn) Read(p []byte) (int, error) {
	start := time.Now()
	n, err := c.Conn.Read(p)
	if c.silence += time.Since(start); n > 0 {
		c.silence = 0
	}
	if c.silence > silenceLimit {
		return 0, fmt.Errorf("ClickHouse has been silent for %s", silenceLimit)
	}
	return n, err
}
