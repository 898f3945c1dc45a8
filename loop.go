package axle

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/axle/axle/internal/core"
)

// Options configure a loop. The zero value gives the defaults.
type Options struct {
	_ [0]func()

	// Backend picks the driver.
	Backend Backend
	// Tick is the resolution of timers; default 100µs. A coarser one saves
	// wake-ups.
	Tick time.Duration
	// PostLimit is how many posts may wait for their turn; default 65,536.
	PostLimit int
	// Workers is how many calls of Offload may run at once; default 256. Lanes,
	// name look-ups and TLS handshakes have workers of their own.
	Workers int
	// SlowTurn is how long a turn may take; default 250ms, negative for no limit.
	// A longer one is logged while it lasts, from another goroutine, with the stack
	// that holds the loop, and again when it ends; each at most once in ten seconds.
	SlowTurn time.Duration
	// OnPanic is called on the loop when a callback panics, and the loop goes
	// on. If it is nil, Run returns the *PanicError.
	OnPanic func(*PanicError)
	// Logger takes what has no caller to return to; nil means slog.Default().
	Logger *slog.Logger
	// Debug makes a call from the wrong goroutine panic, and notes where things are
	// made, for [Loop.Dump]. That costs microseconds a call. AXLE_DEBUG=1 sets it
	// for every loop.
	Debug bool
}

// Loop is an event loop. Make one with [New].
type Loop core.Loop

// PanicError is a recovered panic. Its field Value holds what was passed to
// panic, and Stack the stack at that moment. It unwraps to Value if that is an
// error. Any goroutine may use it.
type PanicError = core.PanicError

var (
	// ErrClosed means that the loop is closed or closing. It matches net.ErrClosed.
	ErrClosed = core.ErrClosed
	// ErrQueueFull means that Options.PostLimit posts are waiting, or a lane's
	// Limit of calls.
	ErrQueueFull = core.ErrQueueFull
	// ErrRunning means that a call that runs or closes the loop was made while
	// it runs, or from a callback.
	ErrRunning = core.ErrRunning
)

// New returns a loop that is not yet running. Any goroutine may call it, and
// then owns the loop. Close it when done.
func New(o Options) (*Loop, error) {
	d, backend, err := open(o.Backend)
	if err != nil {
		return nil, err
	}
	l, err := core.New(d, string(backend), rand.Uint64(), core.Config{
		Tick: o.Tick, PostLimit: o.PostLimit, Workers: o.Workers,
		SlowTurn: o.SlowTurn, OnPanic: o.OnPanic, Logger: o.Logger, Debug: o.Debug,
	})
	return (*Loop)(l), err
}

func (l *Loop) engine() *core.Loop { return (*core.Loop)(l) }

// Run runs the loop on the calling goroutine, which must own it. With nothing
// to do it sleeps, and does not wake. It returns nil after [Loop.Stop], the
// cause of ctx's end, or a [*PanicError] if a callback panics and there is no
// OnPanic; the rest of that turn's work is kept for the next Run.
//
// Run may be called again after it returns. While the loop runs, also from a
// callback, it returns [ErrRunning].
//
// The loop never locks its goroutine to a thread. If the caller does, with
// runtime.LockOSThread, that must not change while coroutines live on the loop.
//
// Unless SlowTurn is negative, Run sets the goroutine's profiler labels as
// pprof.Do would: to those of ctx and "axle.loop", and afterwards to those of ctx.
func (l *Loop) Run(ctx context.Context) error { return l.engine().Run(ctx, false) }

// RunUntilIdle is [Loop.Run], but also returns nil once no timer, open port,
// offload, queued function or call of coro.On is left. It is for the goroutine that
// owns the loop.
func (l *Loop) RunUntilIdle(ctx context.Context) error { return l.engine().Run(ctx, true) }

// Stop makes Run return after the current turn. If the loop is not running, it
// ends the next Run. Any goroutine may call it.
func (l *Loop) Stop() { l.engine().Stop() }

// Close releases everything. It runs what was posted, ends every port and
// coroutine, each of which hears its last event, closes the schedulers, and
// cancels the offloads and waits for them. Timers do not fire. Functions
// deferred meanwhile run too, but a chain of them is cut after a thousand links.
// If a callback panics and there is no OnPanic, Close still finishes, and
// returns the first [*PanicError].
//
// It is for the goroutine that owns the loop, and returns [ErrRunning] while
// the loop runs. Closing again does nothing.
func (l *Loop) Close() error { return l.engine().Close(context.Background(), false) }

// Shutdown is [Loop.Close], but first closes the ports gracefully and runs the
// loop, timers too, until they have sent what is queued. It also lets each [Lane]
// finish what it has accepted, while it cancels plain offloads as Close does. When
// ctx ends it cancels and abandons whatever remains, and returns the cause. The
// loop is closed either way. Ports take no more writes and coroutines may not wait
// once it has begun, so queue any last words first. It is for the goroutine that
// owns the loop.
func (l *Loop) Shutdown(ctx context.Context) error { return l.engine().Close(ctx, true) }

// Backend names the driver in use. Any goroutine may call it.
func (l *Loop) Backend() Backend { return Backend(l.engine().Backend()) }

// Now reads the time afresh; under simulation it is virtual. Timers follow its
// monotonic part, so setting the wall clock moves none. Any goroutine may call it.
func (l *Loop) Now() time.Time { return l.engine().Now() }

// Rand returns the loop's random numbers, which are seeded under simulation and
// not fit for secrets. Use them on the loop.
func (l *Loop) Rand() *rand.Rand { return l.engine().Rand() }
