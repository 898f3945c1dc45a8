package sched

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/core"
	"github.com/axle/axle/internal/histogram"
	"github.com/axle/axle/wheel"
)

const (
	defaultCleanupPeriod = 10 * time.Second
	defaultTimeout       = time.Minute
	leastCloseTimeout    = 10 * time.Second
	ownLoopTick          = time.Millisecond
	wheelSlots           = 4096 // in the finest level; the wheel adds coarser ones
)

var (
	// ErrClosed is returned by a scheduler that has been closed, or whose loop
	// has. It is also the cause of the contexts that closing ended. It
	// matches net.ErrClosed.
	ErrClosed error = core.ClosedError("sched: scheduler is closed")
	// ErrUnknownTask is returned for an ID whose task has ended or never was.
	ErrUnknownTask = errors.New("sched: unknown task")
	// ErrEvicted is the cause of the context of a run whose task was evicted.
	// It matches context.DeadlineExceeded and os.ErrDeadlineExceeded.
	ErrEvicted error = core.TimeoutError("sched: task evicted: a run outlasted its timeout")
)

// Options configures a [Scheduler]. The zero value is the default.
type Options struct {
	_ [0]func()

	// Loop runs the tasks, and its tick is their resolution. Closing it closes
	// the scheduler. If it is nil the scheduler has a loop with a tick of 1ms
	// and a goroutine of its own; made inside a testing/synctest bubble, they
	// run on the bubble's clock.
	Loop *axle.Loop

	// CleanupPeriod is how often runs in flight are checked against their
	// timeouts. Nothing is checked while none is in flight. The default is 10s.
	CleanupPeriod time.Duration

	// Timeout is the [Task.Timeout] of tasks that set none. The default is 60s.
	Timeout time.Duration

	// OnEvict is called on the loop with the last state of an evicted task,
	// after the task is removed and its [Run.OnAbort] functions have run. It
	// may add the task again. If it is nil, evictions are logged.
	//
	// A panic here or in an OnAbort function is the loop's to deal with, as in
	// any callback. A loop of the scheduler's own logs it and goes on.
	OnEvict func(Info)

	// OnFailure, if set, is called on the loop for each run that has failed, with the
	// state of its task just then: the error is LastErr. An aborted run has not
	// failed, unless a panic aborted it. A panic here is treated as in OnEvict.
	OnFailure func(Info)
}

// A Scheduler runs tasks. Its methods may be called from any goroutine, and all
// but Close from inside a task: they never wait for the loop, and a full post
// queue does not make them fail.
type Scheduler struct {
	loop          *core.Loop
	tick          time.Duration
	cleanupPeriod time.Duration
	timeout       time.Duration
	onEvict       func(Info)
	onFailure     func(Info)
	serveFunc     func() // s.serve, bound once

	// For a loop of the scheduler's own, else nil.
	stopLoop context.CancelFunc
	loopEnd  chan struct{} // closed once loopErr is set
	loopErr  error

	// For the loop's goroutine alone.
	hook  core.Hook
	timer core.Timer

	mu        sync.Mutex // guards the rest, with every task and run; never held across the user's code
	closed    bool
	tasks     registry
	calendars map[ID]*dueTimes
	waiting   *wheel.Wheel[ID] // tasks, by when they are due
	due       []ID             // out of the wheel, to be started in this turn
	taken     int              // how many of those have been dealt with
	touched   time.Duration    // keeps the compiler from dropping the reads in takeDue
	flight    flight
	sweepAt   time.Duration // the next check for stalled runs
	wakeAt    time.Duration // the loop will call serve by then
	notices   []func()      // calls of the user's functions that the loop has yet to make

	totals   totals
	lateness histogram.Durations
}

// New returns a running scheduler. It fails if an option is negative or the
// loop is closed. Any goroutine may call it.
func New(o Options) (*Scheduler, error) {
	if err := errors.Join(notNegative("CleanupPeriod", o.CleanupPeriod), notNegative("Timeout", o.Timeout)); err != nil {
		return nil, err
	}
	if o.Loop == nil {
		return newOnOwnLoop(o)
	}
	return newOnLoop(o)
}

func newOnLoop(o Options) (*Scheduler, error) {
	loop := (*core.Loop)(o.Loop)
	waiting, err := wheel.New[ID](wheel.Level{Tick: loop.Tick(), Slots: wheelSlots})
	if err != nil {
		return nil, fmt.Errorf("sched: %w", err)
	}
	s := &Scheduler{
		loop:          loop,
		tick:          loop.Tick(),
		cleanupPeriod: cmp.Or(o.CleanupPeriod, defaultCleanupPeriod),
		timeout:       cmp.Or(o.Timeout, defaultTimeout),
		onEvict:       o.OnEvict,
		onFailure:     o.OnFailure,
		calendars:     map[ID]*dueTimes{},
		waiting:       waiting,
		sweepAt:       never,
		wakeAt:        never,
	}
	s.serveFunc = s.serve
	if s.onEvict == nil {
		s.onEvict = s.logEviction
	}
	if err := loop.Inject(func() { loop.Attach(&s.hook, (*loopCloser)(s)) }); err != nil {
		return nil, fmt.Errorf("sched: %w", err)
	}
	return s, nil
}

// ownLoop prefers epoll, which wakes one thread for a tick where Go's timers wake two.
// Only the portable driver works on the clock of a testing/synctest bubble.
func ownLoop(o axle.Options) (*axle.Loop, error) {
	if !core.ClockMayBeVirtual() {
		o.Backend = axle.Epoll
		if loop, err := axle.New(o); err == nil {
			(*core.Loop)(loop).SleepOnGoTimers()
			return loop, nil
		}
	}
	o.Backend = axle.Portable
	return axle.New(o)
}

func newOnOwnLoop(o Options) (*Scheduler, error) {
	var s *Scheduler
	loop, err := ownLoop(axle.Options{
		Tick:    ownLoopTick,
		OnPanic: func(e *axle.PanicError) { s.logPanic("sched: callback panicked", e) },
	})
	if err != nil {
		return nil, fmt.Errorf("sched: %w", err)
	}
	o.Loop = loop
	s, err = newOnLoop(o)
	if err != nil {
		return nil, errors.Join(err, loop.Close())
	}
	var ctx context.Context
	ctx, s.stopLoop = context.WithCancel(context.Background())
	s.loopEnd = make(chan struct{})
	go s.runOwnLoop(ctx, loop)
	return s, nil
}

func (s *Scheduler) runOwnLoop(ctx context.Context, loop *axle.Loop) {
	defer close(s.loopEnd)
	defer func() { s.loopErr = errors.Join(s.loopErr, loop.Close()) }()
	if err := loop.Run(ctx); ctx.Err() == nil {
		s.loopErr = err
	}
}

// Close ends every task and aborts the runs in flight. Calling it again is
// harmless.
//
// On the caller's loop it waits for nothing, and leaves that loop running. On a
// loop of the scheduler's own it waits until every callback and [Blocking]
// function has returned, so it must not be called from one. If they take longer
// than [Options.Timeout], or 10s if that is more, it leaves them behind and
// returns an error that matches [context.DeadlineExceeded]. Called from a callback,
// it does not wait, and its error matches [axle.ErrRunning]. Any other goroutine
// may call it.
func (s *Scheduler) Close() error {
	s.endAll()
	if s.stopLoop == nil {
		return nil
	}
	s.stopLoop()
	if s.loop.OnLoop() {
		return fmt.Errorf("sched: close: called from a task, so it cannot wait for the tasks to return: %w", axle.ErrRunning)
	}
	limit := max(s.timeout, leastCloseTimeout)
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	select {
	case <-s.loopEnd:
		return s.loopErr
	case <-ctx.Done():
		return fmt.Errorf("sched: close: a task's function has not returned after %v: %w", limit, ctx.Err())
	}
}

func (s *Scheduler) endAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	s.closed = true
	for _, r := range s.flight.oldestFirst(func(*run) bool { return true }) {
		s.abort(r, ErrClosed)
	}
	s.tasks, s.calendars, s.waiting, s.flight = registry{}, nil, nil, flight{}
	s.totals.measured, s.totals.shortfall = 0, 0
	s.wake()
}

// loopCloser keeps CloseWithLoop out of the Scheduler's methods.
type loopCloser Scheduler

// CloseWithLoop implements [core.Closer].
func (c *loopCloser) CloseWithLoop() {
	s := (*Scheduler)(c)
	s.endAll()
	s.serve()
}

func notNegative(name string, d time.Duration) error {
	if d < 0 {
		return fmt.Errorf("sched: %s is negative: %v", name, d)
	}
	return nil
}
