package pipeline

import (
	"context"
	"errors"
	"time"

	"github.com/waltide/waltide/internal/fault"
	"github.com/waltide/waltide/replication"
	"github.com/waltide/waltide/rollup"
	"github.com/waltide/waltide/sink"
)

const stopPatience = 20 * time.Second

var errTornDown = errors.New("`waltide teardown` asked the pipeline to end")

// checkStop ends a leader, or a standby that has just taken over, if there has been a teardown since it started.
func (p *Pipeline) checkStop(request string) error {
	if request != "" && request != p.stopSeen {
		return refusal{errTornDown}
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
	if err != nil {
		return err
	}
	defer lock.Release()
	publication, err := replication.ReadPublication(ctx, lock.Conn(), p.Config)
	if err != nil {
		return err
	}
	slot, err := replication.ReadSlot(ctx, lock.Conn(), p.Config.Name)
	if err != nil {
		return err
	}
	if slot.Exists && publication.OID == 0 {
		if state, err := p.Store.State(ctx); err != nil || state.SystemID == "" {
			return fault.New("nothing shows that waltide made the slot %s, so it is left alone", p.Config.Name).
				WithFix("check the pipeline's name; if the slot is not needed, drop it yourself").WithSQL("SELECT pg_drop_replication_slot('%s');", p.Config.Name)
		}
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
	if err := p.Store.DropAll(ctx); err != nil || asked.IsZero() {
		return err
	}
	return p.askToStop(ctx) // a standby has yet to see the request
}

func (p *Pipeline) askToStop(ctx context.Context) error {
	if err := p.Store.Put(ctx, map[string]any{sink.StopKey: time.Now()}); err != nil {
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
