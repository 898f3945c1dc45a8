// Package core is the engine behind axle.Loop. The sibling packages reach it by
// a pointer conversion, for what the public API keeps to itself: the driver,
// close hooks, absolute deadlines and posts without a limit.
//
// The contracts of the methods that package axle repeats are written there.
// Everything is for the loop's goroutine unless it says otherwise.
package core

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/axle/axle/internal/buffer"
	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/goroutine"
	"github.com/axle/axle/wheel"
)

// Config mirrors axle.Options.
type Config struct {
	Tick      time.Duration
	PostLimit int
	Workers   int
	SlowTurn  time.Duration
	OnPanic   func(*PanicError)
	Logger    *slog.Logger
	Debug     bool

	// Unblock, if set, takes over the calls that let another goroutine go on,
	// for a driver that runs goroutines one at a time.
	Unblock func(release func())
}

func (c *Config) simulated() bool { return c.Unblock != nil }

// Loop is the engine.
type Loop struct {
	driver  driver.Driver
	backend string
	config  Config
	epoch   time.Time
	wall    wallClock // nil for the machine's
	rand    *rand.Rand
	debug   *debugger // nil unless Debug is on

	state     atomic.Int32 // idle, running or closed
	closing   atomic.Bool
	stopping  atomic.Bool
	inside    bool           // state is running, as the loop's goroutine sees it
	runner    goroutine.Mark // while the loop runs
	halt      *PanicError    // ends the current Run
	yield     bool           // Go's scheduler is to run before the next wait
	yieldedAt time.Duration
	pace      pace

	timers *wheel.Wheel[func()]
	firing wheel.ID // the one-shot whose callback is running

	trimmer trimmer

	inbox  inbox
	queued queue[func()]

	owners     []Owner // by socket
	completion driver.Completion
	unflushed  queue[Flusher]
	buffers    buffer.Pool

	workers, lookups, handshakes Lane
	spareCalls                   []*laneCall
	busyLanes                    hooks
	subscriptions                hooks // to signals
	refusesOffloads              bool  // Close has come to them
	ports, others                hooks
	coroutine                    Coroutine
	coroutineMark                goroutine.Mark
	repliesAwaited               int // from other loops

	stats    stats
	watchdog watchdog
	label    label
}

const (
	idle int32 = iota
	running
	closed
)

const defaultWorkers = 256

// New returns a loop on a driver, which it closes in the end, or at once if it
// fails. The seed is that of Rand.
func New(d driver.Driver, backend string, seed uint64, c Config) (*Loop, error) {
	c, err := c.complete()
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	timers, err := wheel.New[func()](levels(c.Tick)...)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("axle: Tick %v: %w", c.Tick, err), d.Close())
	}
	l := &Loop{
		driver:  d,
		backend: backend,
		config:  c,
		epoch:   d.Epoch(),
		rand:    rand.New(rand.NewPCG(seed, ^seed)),
		timers:  timers,
	}
	l.wall, _ = d.(wallClock)
	lookups := max(c.Workers, defaultWorkers)
	l.workers = *l.NewLane(c.Workers, noLimit)
	l.lookups = *l.NewLane(lookups, noLimit)
	l.handshakes = *l.NewLane(c.Workers, noLimit)
	l.handshakes.usual = min(handshakeWorkers, c.Workers)
	if l.watches() {
		l.label = newLabel()
	} else {
		l.watchdog.armed.Store(true)
	}
	if c.Debug {
		l.debug = &debugger{cache: siteCache{}}
	}
	return l, nil
}

func (c Config) complete() (Config, error) {
	switch {
	case c.Tick < 0:
		return c, fmt.Errorf("axle: Tick is %v; it must not be negative", c.Tick)
	case c.PostLimit < 0:
		return c, fmt.Errorf("axle: PostLimit is %d; it must not be negative", c.PostLimit)
	case c.Workers < 0:
		return c, fmt.Errorf("axle: Workers is %d; it must not be negative", c.Workers)
	}
	c.Tick = cmp.Or(c.Tick, 100*time.Microsecond)
	c.PostLimit = cmp.Or(c.PostLimit, 1<<16)
	c.Workers = cmp.Or(c.Workers, defaultWorkers)
	c.SlowTurn = cmp.Or(c.SlowTurn, 250*time.Millisecond)
	if value := os.Getenv(debugVariable); value != "" {
		on, err := strconv.ParseBool(value)
		if err != nil {
			return c, fmt.Errorf("axle: $%s is %q; it must be 1, 0 or empty", debugVariable, value)
		}
		c.Debug = c.Debug || on
	}
	return c, nil
}

// Driver returns the loop's driver.
func (l *Loop) Driver() driver.Driver { return l.driver }

// Backend names the driver. Any goroutine may call it.
func (l *Loop) Backend() string { return l.backend }

// Logger returns the loop's logger. Any goroutine may call it.
func (l *Loop) Logger() *slog.Logger {
	if l.config.Logger != nil {
		return l.config.Logger
	}
	return slog.Default()
}

// Elapsed reads the loop's monotonic clock. Any goroutine may call it.
func (l *Loop) Elapsed() time.Duration { return time.Since(l.epoch) }

// Tick is the resolution of the loop's timers. Any goroutine may call it.
func (l *Loop) Tick() time.Duration { return l.config.Tick }

// Rand returns the loop's source of chance.
func (l *Loop) Rand() *rand.Rand {
	l.CheckCaller()
	return l.rand
}

// Buffers returns the pool that the loop's ports share.
func (l *Loop) Buffers() *buffer.Pool { return &l.buffers }

// WokeGoroutine says that this turn made a goroutine runnable. The loop then
// yields before it blocks: a goroutine left in the queue of a P that sits in a
// system call waits until another P steals it.
func (l *Loop) WokeGoroutine() { l.yield = true }

// Unblock calls release, which lets another goroutine go on, now or by the end
// of the turn.
func (l *Loop) Unblock(release func()) {
	if l.config.Unblock != nil {
		l.config.Unblock(release)
		return
	}
	release()
	l.WokeGoroutine()
}
