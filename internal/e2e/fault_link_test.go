package e2e

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/rs/zerolog"

	"github.com/waltide/waltide/internal/testdb"
)

func init() {
	toxics.Register("lost_reply", new(lostReply))
	toxics.Register("mute_stream", new(muteStream))
}

// link is the network between waltide and one server. The test's own connections go around it.
type link struct {
	r     *rig
	proxy *toxiproxy.Proxy
}

// newLink puts a proxy into one of the URLs that waltide is given.
func (r *rig) newLink(serverURL *string) *link {
	r.t.Helper()
	l := &link{r: r}
	*serverURL = r.editURL(*serverURL, func(u *url.URL) {
		l.proxy = toxiproxy.NewProxy(toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop()), "link", r.freeAddress(), u.Host)
		u.Host = l.proxy.Listen
	})
	r.must(l.proxy.Start())
	r.t.Cleanup(l.cut)
	return l
}

func (r *rig) freeAddress() string {
	r.t.Helper()
	port, err := testdb.FreePort()
	r.must(err)
	return fmt.Sprint("127.0.0.1:", port)
}

// cut closes every connection, and refuses new ones.
func (l *link) cut() { l.proxy.Stop() }

// silence keeps connections open, and drops all that is sent either way.
func (l *link) silence() {
	l.add(`{"type": "timeout", "stream": "upstream"}`)
	l.add(`{"type": "timeout", "stream": "downstream"}`)
}

// mend ends any fault. The connections that lost data are closed.
func (l *link) mend() {
	l.r.t.Helper()
	l.cut()
	l.proxy.Toxics.ResetToxics(l.r.t.Context())
	l.r.must(l.proxy.Start())
}

func (l *link) add(toxic string) toxics.Toxic {
	l.r.t.Helper()
	added, err := l.proxy.Toxics.AddToxicJson(strings.NewReader(toxic))
	l.r.must(err)
	return added.Toxic
}

// relay passes on the chunks that keep accepts, until the link ends or keep closes it.
func relay(stub *toxics.ToxicStub, keep func(data []byte) bool) {
	for !stub.Closed() {
		select {
		case <-stub.Interrupt:
			return
		case chunk := <-stub.Input:
			if chunk == nil {
				stub.Close()
			} else if keep(chunk.Data) {
				stub.Output <- chunk
			}
		}
	}
}

// lostReply closes a connection in place of the reply to one in three inserts of rows, which ClickHouse has stored.
type lostReply struct{ lost atomic.Int32 }

func (t *lostReply) Pipe(stub *toxics.ToxicStub) {
	const endOfStream = 5
	inserting := false
	relay(stub, func(data []byte) bool {
		if bytes.Contains(data, []byte("columns format version")) { // the server describes the table of an insert
			inserting = bytes.Contains(data, []byte("_cdc_op"))
		}
		if !inserting || data[len(data)-1] != endOfStream {
			return true
		}
		if inserting = false; rand.IntN(3) > 0 {
			return true
		}
		t.lost.Add(1)
		stub.Close()
		return false
	})
}

// muteStream swallows what a walsender sends on a connection that was streaming already. All others work.
type muteStream struct{}

func (*muteStream) Pipe(stub *toxics.ToxicStub) {
	const copyData = 'd'
	first, muted := true, false
	relay(stub, func(data []byte) bool {
		first, muted = false, muted || first && data[0] == copyData
		return !muted
	})
}
