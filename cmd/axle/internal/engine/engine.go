package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/cluster"
	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/discovery"
	"github.com/axle/axle/cmd/axle/internal/health"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

// Options configure an Engine.
type Options struct {
	Loops Loops         // nil: one loop
	Net   probe.Net     // for probers' work off the loops; nil: the system's
	Owner cluster.Owner // nil: cluster.All

	// Sources returns sources of a check beyond those that the file names. It may be nil.
	Sources func(*config.Check) []discovery.Origin

	// Ledger holds what is known of the targets, perhaps from before a restart; nil: an empty one.
	Ledger *health.Ledger

	InFlight  int  // the cap on probes in flight; 0: what the descriptor limit allows
	Once      bool // run each check once instead of periodically
	UserAgent string
	Logger    *slog.Logger // nil: slog.Default()

	// OnChange hears each change of health, in order, off the loops. While it
	// blocks, changes queue up to a limit and are then dropped.
	OnChange func(health.Change)

	newRunner func(*probe.Env, probe.Request) runner // nil: the real probers
}

// An Engine polls the targets of a configuration.
type Engine struct {
	options Options
	logger  *slog.Logger
	probers *probe.Process
	ledger  *health.Ledger
	workers []*worker

	table        atomic.Pointer[Table]
	reloading    chanMutex          // held for a whole Reload
	changing     chanMutex          // held from reading the table to storing its successor
	stopWatching context.CancelFunc // guarded by changing
	roundBegun   bool               // readiness is counting first runs; guarded by changing
	loading      atomic.Pointer[Loading]
	asked        askedTargets
	reports      reports
	ready        readiness

	inFlight atomic.Int64
	asking   atomic.Int64 // probes of Ask in flight
	skipped  atomic.Uint64
	short    atomic.Int64 // targets whose last run was skipped

	life    context.Context // ends with Close, or when a loop fails
	end     context.CancelCauseFunc
	running sync.WaitGroup
}

var errClosed = errors.New("the poller is shutting down")

// Start begins to poll the checks of c.
func Start(c *config.Config, o Options) (_ *Engine, err error) {
	o.Logger, o.Owner = cmp.Or(o.Logger, slog.Default()), cmp.Or(o.Owner, cluster.All)
	o.InFlight = cmp.Or(o.InFlight, inFlightLimit(descriptorLimit()))
	if o.Loops == nil {
		o.Loops, err = NewLoops(1, axle.Auto, o.Logger)
		if err != nil {
			return nil, err
		}
	}
	if o.newRunner == nil {
		o.newRunner = func(env *probe.Env, r probe.Request) runner { return env.NewTarget(r) }
	}
	e := &Engine{options: o, logger: o.Logger, reloading: make(chanMutex, 1), changing: make(chanMutex, 1)}
	e.ledger = cmp.Or(o.Ledger, health.NewLedger(time.Now()))
	if o.OnChange != nil {
		e.ledger.OnChange(func(c health.Change) { e.report(func() { o.OnChange(c) }) })
	}
	e.probers = probe.NewProcess(probe.Options{Net: o.Net, UserAgent: o.UserAgent, Logger: o.Logger})
	e.life, e.end = context.WithCancelCause(context.Background())
	e.ready.done = make(chan struct{})
	e.reports.queue = make(chan func(), reportBacklog)
	e.running.Go(func() { e.end(o.Loops.Run(e.life)) })
	go e.deliverReports() // not waited for: it may be stuck on a full pipe
	if err := e.begin(c); err != nil {
		return nil, errors.Join(err, e.Close(context.Background()))
	}
	e.running.Go(e.followOwner)
	if !o.Once {
		e.running.Go(e.sweep)
	}
	return e, nil
}

func (e *Engine) begin(c *config.Config) error {
	e.changing.Lock()
	defer e.changing.Unlock()
	loops := e.options.Loops.Loops()
	for _, l := range loops {
		w := newWorker(e, l, max(e.options.InFlight/len(loops), askWeight))
		if err := w.call(w.open); err != nil {
			return err
		}
		e.workers = append(e.workers, w)
	}
	var d diff
	if err := e.install(e.nextTable(&Table{}, c, &d), &d); err != nil {
		return err
	}
	e.loaded(c)
	return nil
}

// Table returns the checks and targets that are being polled.
func (e *Engine) Table() *Table { return e.table.Load() }

// Done is closed when the engine stops: by Close, or because a loop failed.
func (e *Engine) Done() <-chan struct{} { return e.life.Done() }

// Close cancels the probes in flight and, until ctx ends, logs out of sessions.
// If a loop had failed, it returns why.
func (e *Engine) Close(ctx context.Context) error {
	e.end(errClosed)
	e.running.Wait()
	if err := e.probers.Close(ctx); err != nil {
		e.logger.Warn("Could not log out of every session", "err", err)
	}
	closed := make(chan error, 1)
	go func() { closed <- e.options.Loops.Close() }()
	var err error
	select {
	case err = <-closed:
	case <-time.After(closeGrace):
		e.logger.Warn("Leaving behind a read that does not return")
	}
	if cause := context.Cause(e.life); !errors.Is(cause, errClosed) {
		return errors.Join(cause, err)
	}
	return err
}

// closeGrace bounds the wait for offloaded work, since nothing can interrupt
// the read of a hung sensor or file system.
const closeGrace = 2 * time.Second
