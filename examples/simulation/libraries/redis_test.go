package libraries

import (
	"context"
	"net"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/axle/axle/examples/simulation/replaytest"
	"github.com/axle/axle/sim"
)

func serveRedis(l net.Listener) {
	m := miniredis.NewMiniRedis()
	defer m.Close()
	must(m.Dial()).Close() // This starts it without a real listener.
	for c, err := l.Accept(); err == nil; c, err = l.Accept() {
		m.Server().ServeConn(c)
	}
}

// maintenance turns those notifications off under plain go test, since their
// handshake holds a mutex across a round trip.
func maintenance() *maintnotifications.Config {
	if sim.Exact() {
		return nil
	}
	return &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
}

func TestRedis(t *testing.T) {
	logging.Disable()
	replaytest.Sweep(t, func(t *testing.T, w *sim.World) any {
		w.Go("server", func(_ context.Context, n *sim.Net) { serveRedis(must(n.Listen("tcp", ":6379"))) })
		return exercise(t, w, func(ctx context.Context, n *sim.Net) call {
			client := redis.NewClient(&redis.Options{
				Addr:                     "10.0.0.1:6379", // It would ask the real DNS about a name.
				Dialer:                   n.DialContext,
				PoolSize:                 2, // fewer than the callers, who so wait on the pool's timers
				MaintNotificationsConfig: maintenance(),
			})
			context.AfterFunc(ctx, func() { _ = client.Close() })
			return func(ctx context.Context, id string) error {
				tx := client.TxPipeline()
				tx.Set(ctx, id, "value of "+id, 0)
				get := tx.Get(ctx, id)
				_, err := tx.Exec(ctx)
				if err == nil && get.Val() != "value of "+id {
					t.Errorf("key %s has %q", id, get.Val())
				}
				return err
			}
		})
	})
}
