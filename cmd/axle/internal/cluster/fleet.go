package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// retryPause is the wait after the registry has failed.
	retryPause = 500 * time.Millisecond

	// shortestCall is the least time that the registry is given to answer.
	shortestCall = 2 * time.Second

	// handOverTime is how long a member goes on polling what it has given up, so
	// that no run falls between its stop and the others' start.
	handOverTime = time.Second
)

// FleetOptions describe one member of a fleet.
type FleetOptions struct {
	Name     string // the fleet's
	Member   string
	URL      string // where others reach this member's dashboard; may be empty
	TTL      time.Duration
	Registry Registry
	Logger   *slog.Logger
}

// A Fleet is an Owner that shares the targets with the other members in a Registry.
//
// A member polls a target unless a member that outranks it has a claim that covers the
// target. Members need not agree on who is in the fleet: whoever ranks highest polls the
// target whatever it knows, so a difference only polls some twice. A target goes
// unpolled only while a claim is out of date, as that of a member that has just died.
//
// Any goroutine may use it, but see Owner.
type Fleet struct {
	options      FleetOptions
	log          logQueue // behind the Logger of the options
	view         atomic.Pointer[view]
	changes      chan struct{}
	announcement atomic.Pointer[announcement]
	announced    chan struct{}

	// For Run alone.
	roster    roster
	own       record
	stale     bool
	recountAt time.Time
	waitUntil time.Time // for the first listing; zero once the wait is over
}

// A view is what the member knew at one moment. It never changes.
type view struct {
	own      record
	peers    []record
	departed []departure
	skipped  []Skipped
	waiting  bool  // for the first listing
	problem  error // why the registry cannot be reached
	stale    bool  // the last listing failed
	twin     bool
}

// NewFleet returns a member that owns nothing until it is run.
func NewFleet(o FleetOptions) *Fleet {
	log := newLogQueue(o.Logger.Handler())
	o.Logger = slog.New(log)
	f := &Fleet{
		options: o, log: log, changes: make(chan struct{}, 1), announced: make(chan struct{}, 1),
		roster: roster{self: recordKey(o.Member, rand.Text()[:12]), ttl: o.TTL, logger: o.Logger},
		own:    record{Version: recordVersion, Name: o.Member, URL: o.URL},
	}
	f.view.Store(&view{own: f.own, waiting: true})
	f.announcement.Store(new(announcement))
	return f
}

// Changed implements Owner.
func (f *Fleet) Changed() <-chan struct{} { return f.changes }

// String implements Owner.
func (f *Fleet) String() string { return "" }

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Run keeps the member in the fleet until ctx ends, and then hands its targets
// over. Polling should go on until it returns. It is called at most once.
func (f *Fleet) Run(ctx context.Context, count func() Census) {
	go f.log.write()
	defer f.log.close()
	f.waitUntil = time.Now().Add(f.options.TTL)
	for ctx.Err() == nil {
		f.describeSelf(count)
		err := f.sync(ctx)
		if ctx.Err() != nil {
			break
		}
		f.publish(err)
		if err != nil {
			f.pause(ctx, retryPause)
		} else {
			f.pause(ctx, f.options.TTL/3)
		}
	}
	f.leave()
}

// describeSelf takes new counts only once in a TTL unless shares have changed, since etcd
// keeps every write until it is compacted.
func (f *Fleet) describeSelf(count func() Census) {
	last, now := f.announcement.Load(), time.Now()
	claims := last.claimsAt(now, f.options.TTL)
	changed := !slices.EqualFunc(f.own.Claims, claims, claim.equal)
	f.own.setClaims(claims)
	if changed || !now.Before(f.recountAt) {
		f.own.Census, f.recountAt = count(), now.Add(f.options.TTL)
		f.own.Listed = last.listed
	}
}

// sync reads the list, and stores the member's record if it is not there as it should be.
func (f *Fleet) sync(ctx context.Context) error {
	limit := max(f.options.TTL/3, shortestCall)
	if !f.waitUntil.IsZero() {
		limit = min(limit, time.Until(f.waitUntil))
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	listing, err := f.options.Registry.List(ctx)
	f.stale = err != nil
	if err != nil {
		return err
	}
	f.waitUntil = time.Time{}
	stored := f.roster.update(listing, time.Now())
	f.own.Regrouping = !f.roster.regroupUntil.IsZero()
	value := f.own.encode()
	if bytes.Equal(stored, value) {
		return nil
	}
	f.publish(f.view.Load().problem) // a take-over does not wait for a write
	err = f.options.Registry.Put(ctx, f.roster.self, value)
	if old, _ := decodeRecord(Entry{Key: f.roster.self, Value: stored, Leased: true}); err != nil && old.Claims != nil && !old.sameClaims(f.own) {
		// An etcd that is full still renews the old record, which may claim too much.
		_ = f.options.Registry.Leave(ctx) // if this fails too, nothing renews the lease
	}
	return err
}

func (f *Fleet) publish(problem error) {
	now := time.Now()
	if !f.waitUntil.IsZero() && f.waitUntil.Sub(now) <= 0 {
		f.waitUntil = time.Time{}
		f.options.Logger.Warn("Polling every target, since etcd has not answered", "waited", f.options.TTL, "err", problem)
	}
	next := &view{
		own: f.own, peers: f.roster.records(), departed: f.roster.departed, skipped: f.roster.skipped,
		waiting: !f.waitUntil.IsZero(), problem: problem, stale: f.stale, twin: f.roster.hasTwin(f.own.Name, now),
	}
	last := f.view.Swap(next)
	if last.waiting != next.waiting || last.stale != next.stale || !slices.EqualFunc(last.peers, next.peers, record.sameClaims) {
		f.recountAt = earlier(f.recountAt, now.Add(ReviewPeriod)) // when the shares have followed
		signal(f.changes)
	}
	f.logChanges(last, next)
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func (f *Fleet) logChanges(last, next *view) {
	logger := f.options.Logger
	switch {
	case next.problem != nil && last.problem == nil && next.waiting:
		logger.Warn("Cannot use etcd; waiting for it", "at_most", f.options.TTL, "err", next.problem)
	case next.problem != nil && last.problem == nil:
		logger.Warn("Cannot use etcd; keeping this member's share", "err", next.problem)
	case next.problem == nil && last.problem != nil:
		logger.Info("Reached etcd")
	}
	if next.twin && !last.twin {
		logger.Error("Another member has this name, so both poll the same targets; give each its own --cluster.member", "member", f.own.Name)
	}
}

// pause waits for d, or for a reason to read or write the registry sooner.
func (f *Fleet) pause(ctx context.Context, d time.Duration) {
	claimsExpire := f.announcement.Load().at.Add(f.options.TTL)
	for _, deadline := range []time.Time{f.waitUntil, f.roster.regroupUntil, f.recountAt, claimsExpire} {
		if left := time.Until(deadline); left > 0 {
			d = min(d, left)
		}
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	for {
		select {
		case change := <-f.options.Registry.Changes():
			if !f.roster.matters(change) {
				continue
			}
		case <-f.announced:
		case <-timer.C:
		case <-ctx.Done():
		}
		return
	}
}

// leave withdraws the claims before it ends the lease, so that the others can tell this from a death.
func (f *Fleet) leave() {
	ctx, cancel := context.WithTimeout(context.Background(), shortestCall+handOverTime)
	defer cancel()
	needed := len(f.roster.peers) > 0
	f.own.setClaims(nil)
	f.own.Census = Census{}
	if needed && f.options.Registry.Put(ctx, f.roster.self, f.own.encode()) == nil {
		time.Sleep(handOverTime)
		needed = false
	}
	if err := f.options.Registry.Leave(ctx); err != nil {
		f.options.Logger.Warn("Could not leave the fleet; the others take over when the lease ends", "err", err)
	} else if needed {
		time.Sleep(handOverTime)
	}
}
