package replication

import (
	"context"
	"net"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// A nap is short enough that the sender's buffer, 4 MB on Linux, does not fill.
	nap = 15 * time.Millisecond
	// loopbackWindow must hold a whole loopback segment, or the sender stalls until it probes the window.
	loopbackWindow = 64 << 10
	// A read below drained has emptied the sender's buffer.
	drained = 4 << 10
	// eagerReads small reads within eagerSpan start the naps.
	eagerReads, eagerSpan = 32, 20 * time.Millisecond
	// A walsender that is busy decoding still answers within half its wal_sender_timeout.
	silenceLimit = 45 * time.Second
)

// burstConn reads a busy stream in bursts. The walsender makes one send for each message. A reader that keeps up
// turns each into a packet and a wake-up, which cost the source more than decoding does. While the reader naps, its
// window fills and the sends merely join up in the sender's buffer.
type burstConn struct {
	net.Conn
	// streaming is set once the connection no longer belongs to pgconn, which has its own use for deadlines.
	streaming, tcp bool
	napping, due   bool
	reads          int
	since          time.Time
	sinceNap       int
}

func dialBursts(dial pgconn.DialFunc, made **burstConn) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		tcp, isTCP := conn.(*net.TCPConn)
		// A small window would throttle a link with real latency.
		if isTCP && tcp.RemoteAddr().(*net.TCPAddr).IP.IsLoopback() {
			_ = tcp.SetReadBuffer(loopbackWindow)
		}
		*made = &burstConn{Conn: conn, tcp: isTCP}
		return *made, nil
	}
}

func (c *burstConn) Read(p []byte) (int, error) {
	if !c.streaming {
		return c.Conn.Read(p)
	}
	if c.due {
		// A nap that brought next to nothing shows that the stream has gone quiet.
		if c.napping = c.sinceNap > drained; c.napping {
			time.Sleep(nap)
		}
		c.sinceNap = 0
	}
	now := time.Now()
	if now.Sub(c.since) > eagerSpan {
		c.since, c.reads = now, 0
		_ = c.SetReadDeadline(now.Add(silenceLimit))
	}
	n, err := c.Conn.Read(p)
	c.reads, c.sinceNap = c.reads+1, c.sinceNap+n
	// A Unix socket's buffer holds too few messages to last through a nap.
	c.due = c.tcp && n < min(drained, len(p)) && (c.napping || c.reads >= eagerReads)
	return n, err
}
