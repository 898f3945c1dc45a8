package engine

import (
	"cmp"
	"context"
	"maps"
	"net"
	"net/rpc"
	"net/rpc/jsonrpc"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/axle/axle/cmd/axle/internal/cluster"
	"github.com/axle/axle/sim"
)

// A Store stands for etcd in the simulator: leased records, served over the
// simulated network. Like etcd it looks for ended leases twice a second, and
// gives each its full time again after a restart. net/rpc needs it exported.
type Store struct {
	mu      sync.Mutex
	values  map[string][]byte
	ends    map[string]time.Time // of each record's lease
	log     []cluster.Entry      // its length is the revision
	changed chan struct{}
	life    context.Context
}

// simLease is longer than a real one, as if etcd had to elect a leader at each death.
const simLease = simTTL - time.Second

func newStore() *Store {
	return &Store{values: map[string][]byte{}, ends: map[string]time.Time{}, changed: make(chan struct{})}
}

func (s *Store) serve(ctx context.Context, n *sim.Net) {
	s.locked(func() {
		s.life = ctx
		for key := range s.ends {
			s.ends[key] = time.Now().Add(simLease)
		}
	})
	server := rpc.NewServer()
	l, err := n.Listen("tcp", ":2379")
	if err != nil || server.Register(s) != nil {
		return // it has crashed already
	}
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go server.ServeCodec(jsonrpc.NewServerCodec(conn))
		}
	}()
	for sleep(ctx, 500*time.Millisecond) {
		s.locked(func() {
			for _, key := range slices.Sorted(maps.Keys(s.ends)) {
				if time.Now().After(s.ends[key]) {
					s.write(cluster.Entry{Key: key})
				}
			}
		})
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func (s *Store) locked(fn func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fn()
}

func (s *Store) write(e cluster.Entry) {
	if e.Value == nil {
		delete(s.values, e.Key)
		delete(s.ends, e.Key)
	} else {
		s.values[e.Key], s.ends[e.Key] = e.Value, cmp.Or(s.ends[e.Key], time.Now().Add(simLease))
	}
	s.log = append(s.log, e)
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *Store) Write(e cluster.Entry, _ *bool) error {
	s.locked(func() { s.write(e) })
	return nil
}

func (s *Store) Renew(key string, _ *bool) error {
	s.locked(func() {
		if s.values[key] != nil {
			s.ends[key] = time.Now().Add(simLease)
		}
	})
	return nil
}

func (s *Store) List(_ bool, l *cluster.Listing) error {
	s.locked(func() {
		l.Revision = int64(len(s.log))
		for _, key := range slices.Sorted(maps.Keys(s.values)) {
			l.Entries = append(l.Entries, cluster.Entry{Key: key, Value: s.values[key], Leased: true})
		}
	})
	return nil
}

// Next waits for the change that follows a revision.
func (s *Store) Next(revision int, e *cluster.Entry) error {
	for {
		s.mu.Lock()
		log, changed, life := s.log, s.changed, s.life
		s.mu.Unlock()
		if len(log) > revision {
			*e = log[revision]
			return nil
		}
		select {
		case <-changed:
		case <-life.Done():
			return life.Err()
		}
	}
}

// A storeClient is the cluster.Registry of a Store.
type storeClient struct {
	net     *sim.Net
	changes chan cluster.Entry
	key     atomic.Value

	client *rpc.Client // nil between connections
	hangUp context.CancelFunc
}

func (c *storeClient) call(ctx context.Context, method string, argument, reply any) error {
	if c.client == nil {
		conn, err := c.net.DialContext(ctx, "tcp4", net.JoinHostPort("etcd", "2379"))
		if err != nil {
			return err
		}
		c.client = jsonrpc.NewClient(conn)
	}
	select {
	case call := <-c.client.Go("Store."+method, argument, reply, nil).Done:
		return call.Error
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *storeClient) disconnect() {
	if c.client != nil {
		_ = c.client.Close() // it may have been reset
	}
	if c.hangUp != nil {
		c.hangUp()
	}
	c.client, c.hangUp = nil, nil
}

func (c *storeClient) List(ctx context.Context) (cluster.Listing, error) {
	l := new(cluster.Listing)
	if err := c.call(ctx, "List", true, l); err != nil {
		c.disconnect()
		return cluster.Listing{}, err
	}
	if c.hangUp == nil {
		c.follow(c.client, l.Revision)
	}
	return *l, nil
}

func (c *storeClient) follow(client *rpc.Client, revision int64) {
	ctx, hangUp := context.WithCancel(context.Background())
	c.hangUp = hangUp
	go func() {
		for e := new(cluster.Entry); client.Call("Store.Next", revision, e) == nil; e, revision = new(cluster.Entry), revision+1 {
			select {
			case c.changes <- *e:
			case <-ctx.Done():
			}
		}
	}()
	go func() {
		for alive := true; alive; alive = sleep(ctx, simLease/3) {
			key, _ := c.key.Load().(string)
			client.Go("Store.Renew", key, new(bool), nil)
		}
	}()
}

func (c *storeClient) Put(ctx context.Context, key string, value []byte) error {
	c.key.Store(key)
	return c.call(ctx, "Write", cluster.Entry{Key: key, Value: value, Leased: true}, new(bool))
}

func (c *storeClient) Changes() <-chan cluster.Entry { return c.changes }

func (c *storeClient) Leave(ctx context.Context) error {
	defer c.disconnect()
	key, _ := c.key.Load().(string)
	return c.call(ctx, "Write", cluster.Entry{Key: key}, new(bool))
}
