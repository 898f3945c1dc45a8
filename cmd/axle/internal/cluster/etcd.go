package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	etcd "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
)

// maxRecords bounds a listing. The members beyond it are unknown, and so their
// targets are polled twice.
const maxRecords = 10_000

// Etcd is the Registry of a fleet in etcd. When a listing fails it connects anew,
// so that no stream or token outlives the server that it came from. The lease is kept.
type Etcd struct {
	endpoints []string
	access    *Access
	prefix    string
	seconds   int64 // of a lease

	client    *etcd.Client  // nil between connections
	watched   chan struct{} // closed when the client's watch has ended; nil before it begins
	renewed   chan struct{} // the same for its renewal of the lease
	endWatch  context.CancelFunc
	reached   atomic.Int64 // the revision that the watch has come to
	lease     etcd.LeaseID
	changes   chan Entry
	lastError atomic.Pointer[string] // what gRPC last said in this call
}

// NewEtcd returns the registry of the named fleet. It connects when it is used.
func NewEtcd(endpoints []string, access *Access, fleet string, ttl time.Duration) *Etcd {
	return &Etcd{
		endpoints: endpoints, access: access, prefix: "/axle/" + url.PathEscape(fleet) + "/members/",
		seconds: leaseSeconds(ttl), changes: make(chan Entry),
	}
}

// leaseSeconds leaves room in the TTL for a member that dies together with etcd's leader. By etcd's
// defaults an election takes up to 2s, the new leader gives each lease its whole time and a second
// more, and it looks for ended leases twice a second. A short TTL does not have that room.
func leaseSeconds(ttl time.Duration) int64 {
	seconds := int64(ttl / time.Second)
	return max(seconds-4, (seconds+1)/2)
}

// List implements Registry.
func (e *Etcd) List(ctx context.Context) (l Listing, err error) {
	err = e.call(ctx, func(ctx context.Context) error {
		seen := e.reached.Load()
		answer, err := e.client.Get(ctx, e.prefix, etcd.WithPrefix(), etcd.WithLimit(maxRecords))
		if err != nil {
			return err
		}
		l.Revision = answer.Header.Revision
		for _, kv := range answer.Kvs {
			l.Entries = append(l.Entries, e.entry(kv))
		}
		// A compaction ends the watch. If etcd has lost its data, the client resumes it at a revision that is yet to come.
		if !running(e.watched) || l.Revision < seen {
			e.watch(l.Revision)
		}
		leased := func(kv *mvccpb.KeyValue) bool { return e.lease != etcd.NoLease && etcd.LeaseID(kv.Lease) == e.lease }
		if !running(e.renewed) && slices.ContainsFunc(answer.Kvs, leased) {
			return e.renew()
		}
		return nil
	})
	if err != nil {
		e.disconnect()
	}
	return l, err
}

// Put implements Registry.
func (e *Etcd) Put(ctx context.Context, key string, value []byte) error {
	return e.call(ctx, func(ctx context.Context) error {
		put := func() error {
			_, err := e.client.Put(ctx, e.prefix+key, string(value), etcd.WithLease(e.lease))
			return err
		}
		if e.lease != etcd.NoLease {
			if err := put(); !errors.Is(err, rpctypes.ErrLeaseNotFound) {
				return err
			}
		}
		granted, err := e.client.Grant(ctx, e.seconds)
		if err != nil {
			return err
		}
		e.lease = granted.ID
		return errors.Join(e.renew(), put())
	})
}

// Changes implements Registry.
func (e *Etcd) Changes() <-chan Entry { return e.changes }

// Leave implements Registry.
func (e *Etcd) Leave(ctx context.Context) error {
	defer e.disconnect()
	if e.lease == etcd.NoLease {
		return nil
	}
	return e.call(ctx, func(ctx context.Context) error {
		if _, err := e.client.Revoke(ctx, e.lease); !errors.Is(err, rpctypes.ErrLeaseNotFound) {
			return err
		}
		return nil
	})
}

// call runs fn with a connection.
func (e *Etcd) call(ctx context.Context, fn func(context.Context) error) error {
	err := e.connect(ctx)
	if err == nil {
		err = fn(etcd.WithRequireLeader(ctx))
	}
	if said := e.lastError.Swap(nil); err != nil && said != nil && ctx.Err() != nil {
		return fmt.Errorf("no answer in time: %s", *said)
	}
	return err
}

func (e *Etcd) connect(ctx context.Context) error {
	if e.client != nil {
		return nil
	}
	c := etcd.Config{
		Endpoints: e.endpoints, Logger: zap.NewNop(),
		DialOptions: []grpc.DialOption{grpc.WithChainUnaryInterceptor(e.noteError)},
	}
	if err := e.access.apply(&c); err != nil {
		return err
	}
	// Logging in ends with ctx, and the client outlives it.
	life, cancel := context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, cancel)()
	c.Context = life
	client, err := etcd.New(c)
	e.client, e.watched, e.renewed = client, nil, nil
	return err
}

func (e *Etcd) disconnect() {
	if e.client != nil {
		_ = e.client.Close() // nothing is left to do about it
		e.client = nil
	}
}

// noteError keeps the cause, such as a bad certificate, that the client would
// replace with "context deadline exceeded".
func (e *Etcd) noteError(ctx context.Context, method string, request, reply any, c *grpc.ClientConn, invoke grpc.UnaryInvoker, o ...grpc.CallOption) error {
	err := invoke(ctx, method, request, reply, c, o...)
	if err != nil {
		e.lastError.Store(new(status.Convert(err).Message()))
	}
	return err
}

// running reports whether something has begun, and has not yet closed done.
func running(done <-chan struct{}) bool {
	select {
	case <-done:
		return false
	default:
		return done != nil
	}
}

// renew keeps the lease until it or the connection ends. The client also gives up if etcd is silent for the lease's time, as in an election.
func (e *Etcd) renew() error {
	life, renewed := e.client.Ctx(), make(chan struct{})
	answers, err := e.client.KeepAlive(life, e.lease)
	if err != nil {
		return err
	}
	e.renewed = renewed
	go func() {
		for range answers { // each only says that the lease goes on
		}
		close(renewed)
		select {
		case e.changes <- Entry{}: // the next listing shows what has happened
		case <-life.Done():
		}
	}()
	return nil
}

// watch reports the changes that follow a revision, in place of the watch before.
func (e *Etcd) watch(revision int64) {
	if e.endWatch != nil {
		e.endWatch()
	}
	ctx, cancel := context.WithCancel(e.client.Ctx())
	client, watched := e.client, make(chan struct{})
	e.watched, e.endWatch = watched, cancel
	e.reached.Store(revision)
	go func() {
		defer close(watched)
		for answer := range client.Watch(ctx, e.prefix, etcd.WithPrefix(), etcd.WithRev(revision+1)) {
			for _, event := range answer.Events {
				e.reached.Store(event.Kv.ModRevision)
				select {
				case e.changes <- e.entry(event.Kv):
				case <-ctx.Done():
				}
			}
		}
	}()
}

func (e *Etcd) entry(kv *mvccpb.KeyValue) Entry {
	return Entry{Key: strings.TrimPrefix(string(kv.Key), e.prefix), Value: kv.Value, Leased: kv.Lease != 0}
}
