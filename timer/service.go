package timer

import (
	"errors"
	"fmt"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/axle/axle/wheel"
)

var (
	// ErrClosed is the error of a closed Service, and of a Queue that is
	// closed and drained. It matches net.ErrClosed.
	ErrClosed error = closedError{}

	// ErrInvalid is wrapped by the errors for a negative period, an ID that is
	// not reserved, and a batch whose parts do not match.
	ErrInvalid = errors.New("timer: invalid argument")

	errFull = errors.New("timer: too many tasks")
)

type closedError struct{}

func (closedError) Error() string        { return "timer: closed" }
func (closedError) Is(target error) bool { return target == net.ErrClosed }

// Options configure a Service. The zero value is the default.
type Options struct {
	_ [0]func()

	// Levels are those of [wheel.New]. The finest tick, 1ms if there are none,
	// is the service's resolution.
	Levels []wheel.Level
}

// A Service runs tasks. Make one with [New]. Any goroutine may call its
// methods, and since its tasks are spread over several wheels, each with a
// lock of its own, callers seldom wait for one another.
//
// It has no goroutine while no task is firing. It wakes for deadlines, not for
// every tick, and setting the wall clock moves none of them.
type Service struct {
	epoch  time.Time
	shards []shard

	homes    sync.Pool     // of *home, which in effect is one for each processor
	rotation atomic.Uint32 // counts the tries at a shard other than home

	closing sync.Once
}

// New returns a running service, or an error if the levels are invalid. One
// that is made inside a [testing/synctest] bubble runs on the bubble's clock.
// Any goroutine may call it.
func New(o Options) (*Service, error) {
	s := &Service{epoch: time.Now(), shards: make([]shard, min(max(4*runtime.GOMAXPROCS(0), 8), maxShards))}
	for i := range s.shards {
		w, err := wheel.New[entry](o.Levels...)
		if err != nil {
			return nil, fmt.Errorf("timer: %w", err)
		}
		s.shards[i].open(i, s.epoch, w)
	}
	return s, nil
}

// Start starts a task and returns its ID. The error is ErrClosed, or wraps
// ErrInvalid. In steady state, starting a one-shot does not allocate. Any
// goroutine may call it.
func (s *Service) Start(t Task) (ID, error) {
	if err := t.check(); err != nil {
		return 0, err
	}
	e, at := t.entry(s.now())
	sh := s.lockHome()
	id, err := sh.add(at, e)
	sh.mu.Unlock()
	return id, err
}

// Reserve returns an ID for a task that is yet to be registered, so that the
// task's callback can know it. Pass it to Register, or to Cancel to give it
// up. After Close it returns 0. Any goroutine may call it.
func (s *Service) Reserve() ID {
	sh := s.lockHome()
	defer sh.mu.Unlock()
	if sh.closed() {
		return 0
	}
	id, _ := sh.admit(sh.wheel.Reserve()) // Register reports an ID of 0
	return id
}

// Register is Start under an ID from Reserve, which it accepts once. After an
// error a reserved ID is still reserved. Any goroutine may call it.
func (s *Service) Register(id ID, t Task) error {
	if err := t.check(); err != nil {
		return err
	}
	e, at := t.entry(s.now())
	sh := s.shardOf(id)
	sh.lock()
	defer sh.mu.Unlock()
	if sh.closed() {
		return ErrClosed
	}
	if !sh.insert(id, at, e) {
		return notReserved(id)
	}
	return nil
}

func notReserved(id ID) error { return fmt.Errorf("%w: ID %d is not reserved", ErrInvalid, id) }

// Cancel ends a task, or gives up a reserved ID, and reports whether it did.
// For a one-shot, true means that its function never runs; inside that function
// the task has ended already. A periodic task can be cancelled at any time, from
// its own callback too. Cancel does not wait for a call that has begun.
//
// On a task that has ended, Cancel reports false and touches nothing. Any
// goroutine may call it.
func (s *Service) Cancel(id ID) bool {
	sh := s.shardOf(id)
	sh.lock()
	ok := sh.cancel(id)
	sh.mu.Unlock()
	return ok
}

// Postpone moves a task's next firing to d from now, which may bring it
// forward. The grid of a periodic task follows from there. On a task that has
// ended or is only reserved, it reports false and touches nothing. Any
// goroutine may call it.
func (s *Service) Postpone(id ID, d time.Duration) bool {
	now, sh := s.now(), s.shardOf(id)
	sh.lock()
	e := sh.postpone(id, now, d)
	sh.mu.Unlock()
	return e != nil
}

// PostponeFunc is Postpone that in the same step replaces the task's callback
// with f, which may be nil. Any goroutine may call it.
func (s *Service) PostponeFunc(id ID, d time.Duration, f func()) bool {
	now, sh := s.now(), s.shardOf(id)
	sh.lock()
	defer sh.mu.Unlock()
	e := sh.postpone(id, now, d)
	if e != nil {
		e.fn = f
	}
	return e != nil
}

// Close cancels every pending task, with its notice. Later calls on the service
// return ErrClosed, false or 0. Close does not wait for the callbacks of tasks
// that have fired, so a callback may call it. It is safe to call twice, and
// always returns nil.
func (s *Service) Close() error {
	s.closing.Do(func() {
		for i := range s.shards {
			s.shards[i].close()
		}
	})
	return nil
}

func (s *Service) now() time.Duration { return time.Since(s.epoch) }

// shardOf returns the shard that issued id. A made-up ID may name none, and
// goes to one that will refuse it.
func (s *Service) shardOf(id ID) *shard {
	if i := id.shard(); i < len(s.shards) {
		return &s.shards[i]
	}
	return &s.shards[0]
}
