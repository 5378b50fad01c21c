package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/waltide/waltide/internal/fault"
	"github.com/waltide/waltide/replication"
	"github.com/waltide/waltide/rollup"
	"github.com/waltide/waltide/sink"
)

const (
	// stopKey names the record that asks a running pipeline to end. It holds the time of asking, and lapses.
	stopKey      = sink.RequestPrefix + "stop"
	stopPatience = 20 * time.Second
)

var errTornDown = errors.New("`waltide teardown` asked the pipeline to end")

// checkStop returns errTornDown if a teardown is waiting for the lock.
func checkStop(records map[string]json.RawMessage) error {
	var asked time.Time
	if json.Unmarshal(records[stopKey], &asked) == nil && time.Since(asked) < stopPatience {
		return errTornDown
	}
	return nil
}

// Teardown drops the slot, and the publication if waltide made it. A running pipeline is asked to end first.
// ClickHouse need not be up unless its data is to go: a slot must be removable when the copy is lost.
func (p *Pipeline) Teardown(ctx context.Context, dropData bool) error {
	asked := time.Time{}
	lock, err := p.Source.Lock(ctx, func() error {
		if asked.IsZero() {
			asked = time.Now()
			return p.askToStop(ctx)
		}
		if time.Since(asked) > stopPatience {
			return fault.New("the pipeline %s is running, and did not end when asked", p.Config.Name).WithFix("stop `waltide run` and its standbys, then try again")
		}
		return nil
	})
	if !asked.IsZero() {
		defer func() { _ = p.Store.Put(ctx, map[string]any{stopKey: nil}) }()
	}
	if err != nil {
		return err
	}
	defer lock.Release()
	publication, err := replication.ReadPublication(ctx, lock.Conn(), p.Config)
	if err != nil {
		return err
	}
	if err := replication.DropSlot(ctx, lock.Conn(), p.Config.Name); err != nil {
		return err
	}
	if err := publication.Drop(ctx, lock.Conn()); err != nil || !dropData {
		return err
	}
	if err := p.Store.Check(ctx); err != nil {
		return err
	}
	if err := rollup.DropAll(ctx, p.Store); err != nil {
		return err
	}
	return p.Store.DropAll(ctx)
}

func (p *Pipeline) askToStop(ctx context.Context) error {
	if err := p.Store.Put(ctx, map[string]any{stopKey: time.Now()}); err != nil {
		return fault.New("the pipeline %s is running", p.Config.Name).WithFix("stop `waltide run`, then try again")
	}
	conn, err := p.Source.Connect(ctx)
	if err != nil {
		return err
	}
	defer replication.Close(conn)
	_, err = replication.Mark(ctx, conn, p.Config.Name)
	return err
}
