package e2e

import (
	"io"
	"net"
	"net/url"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

// serveRelay accepts connections until the test ends, and hands each to carry with one to the server.
func serveRelay(t *testing.T, listener net.Listener, address string, carry func(client, server net.Conn)) {
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer client.Close()
				if server, err := net.Dial("tcp", address); err == nil {
					defer server.Close()
					carry(client, server)
				}
			}()
		}
	}()
}

// splice copies both ways until either side ends.
func splice(client, server net.Conn) {
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}

// behindPooler puts before the source a stand-in for a pooler, which treats each start-up message in its own way.
func (r *rig) behindPooler(carry func(startup *pgproto3.StartupMessage, client, server net.Conn)) {
	r.t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	r.sourceAs = r.editURL(r.sourceAs, func(u *url.URL) {
		serveRelay(r.t, listener, u.Host, func(client, server net.Conn) {
			message, _ := pgproto3.NewBackend(client, client).ReceiveStartupMessage()
			if startup, ok := message.(*pgproto3.StartupMessage); ok {
				carry(startup, client, server)
			}
		})
		u.Host, u.RawQuery = listener.Addr().String(), "sslmode=disable"
	})
}

func sendMessage(to net.Conn, message pgproto3.Message) {
	encoded, _ := message.Encode(nil)
	_, _ = to.Write(encoded)
}

func TestF12PoolerThatRefusesReplicationIsNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.behindPooler(func(startup *pgproto3.StartupMessage, client, server net.Conn) {
		if startup.Parameters["replication"] != "" {
			sendMessage(client, &pgproto3.ErrorResponse{Severity: "FATAL", Code: "08P01", Message: "unsupported startup parameter: replication"})
			return
		}
		sendMessage(server, startup)
		splice(client, server)
	})
	r.refusesToStart("pooler")
}

func TestF12PoolerThatIgnoresReplicationIsNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.behindPooler(func(startup *pgproto3.StartupMessage, client, server net.Conn) {
		delete(startup.Parameters, "replication")
		sendMessage(server, startup)
		splice(client, server)
	})
	r.refusesToStart("pooler")
}

// Such a pooler would hand waltide's settings and lock to the application. It shows by making up the backend's key.
func TestF12PoolerThatCarriesReplicationIsNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.behindPooler(func(startup *pgproto3.StartupMessage, client, server net.Conn) {
		sendMessage(server, startup)
		go func() { _, _ = io.Copy(server, client) }()
		for frontend := pgproto3.NewFrontend(server, server); ; {
			message, err := frontend.Receive()
			if err != nil {
				return
			}
			if key, ok := message.(*pgproto3.BackendKeyData); ok {
				key.ProcessID += 1 << 30
			}
			sendMessage(client, message)
		}
	})
	r.refusesToStart("pooler")
}
