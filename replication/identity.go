package replication

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pglogrepl"

	"github.com/waltide/waltide/internal/fault"
)

// Identity says whose log a position is in.
type Identity struct {
	SystemID string
	Timeline int32
	// End is how far the log has been written.
	End pglogrepl.LSN
	// Forks gives, for each earlier timeline, where this one's history left it.
	Forks map[int32]pglogrepl.LSN
}

// Identify asks the server over a replication connection, which also proves that one can be made.
func (s *Source) Identify(ctx context.Context) (Identity, error) {
	conn, err := s.connectWalsender(ctx, nil)
	if err != nil {
		return Identity{}, err
	}
	defer Close(conn)
	system, err := pglogrepl.IdentifySystem(ctx, conn)
	if Code(err) == "42601" {
		return Identity{}, fault.New("the source does not take replication commands; a pooler may be in front of it").
			WithFix("give the address of PostgreSQL itself in the source URL")
	} else if err != nil {
		return Identity{}, err
	}
	identity := Identity{SystemID: system.SystemID, Timeline: system.Timeline, End: system.XLogPos, Forks: map[int32]pglogrepl.LSN{}}
	if system.Timeline == 1 {
		return identity, nil
	}
	history, err := pglogrepl.TimelineHistory(ctx, conn, system.Timeline)
	if Code(err) == "58P01" { // a managed service may have removed the file
		return identity, nil
	}
	for line := range strings.Lines(string(history.Content)) {
		var timeline int32
		var high, low uint64
		if _, err := fmt.Sscanf(line, "%d %X/%X", &timeline, &high, &low); err == nil {
			identity.Forks[timeline] = pglogrepl.LSN(high<<32 | low)
		}
	}
	return identity, err
}
