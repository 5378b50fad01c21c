package replication

import (
	"context"
	"net"

	"github.com/jackc/pgx/v5/pgconn"
)

type burstConn struct{ net.Conn }

func dialBursts(dial pgconn.DialFunc, made **burstConn) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		*made = &burstConn{conn}
		return *made, nil
	}
}
