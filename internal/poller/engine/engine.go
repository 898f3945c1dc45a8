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
	"github.com/axle/axle/internal/poller/config"
	"github.com/axle/axle/internal/poller/probe"
)

// Options configure an Engine.
type Options struct {
	_ [0]func()

	Loops     int // 0: one for each of GOMAXPROCS
	Backend   axle.Backend
	Shard     Shard
	InFlight  int  // the cap on probes in flight; 0: what the descriptor limit allows
	Once      bool // run each check once instead of periodically
	UserAgent string
	Logger    *slog.Logger // nil: slog.Default()

	// OnChange hears each change of health, in order, off the loops. While it
	// blocks, changes queue up to a limit and are then dropped.
	OnChange func(*Record, Change)

	newRunner func(*axle.Loop, probe.Request) runner // nil: the real probers
}

// An Engine polls the targets of a configuration.
type Engine struct {
	options Options
	logger  *slog.Logger
	prober  *probe.Prober
	group   *axle.Group
	workers []*worker

	table    atomic.Pointer[Table]
	changing sync.Mutex // held from reading the table to storing its successor
	loading  atomic.Pointer[Loading]
	asked    askedTargets
	reports  reports
	ready    readiness

	inFlight atomic.Int64
	skipped  atomic.Uint64
	short    atomic.Int64 // targets whose last run was skipped

	life    context.Context // ends with Close, or when a loop fails
	end     context.CancelCauseFunc
	running sync.WaitGroup
}

var errClosed = errors.New("the poller is shutting down")

// Start begins to poll the checks of c.
func Start(c *config.Config, o Options) (*Engine, error) {
	e := &Engine{options: o, logger: cmp.Or(o.Logger, slog.Default())}
	e.options.InFlight = cmp.Or(o.InFlight, inFlightLimit(descriptorLimit()))
	e.prober = probe.New(probe.Options{UserAgent: o.UserAgent, Logger: e.logger})
	if o.newRunner == nil {
		e.options.newRunner = func(l *axle.Loop, r probe.Request) runner { return e.prober.NewTarget(l, r) }
	}
	e.life, e.end = context.WithCancelCause(context.Background())
	e.reports.queue = make(chan func(), reportBacklog)

	var err error
	e.group, err = axle.NewGroup(o.Loops, axle.Options{
		Backend: o.Backend, Tick: config.MinPeriod, Workers: probe.LoopWorkers, Logger: e.logger, OnPanic: e.survive,
	})
	if err != nil {
		return nil, err
	}
	if err := e.begin(c); err != nil {
		return nil, errors.Join(err, e.Close(context.Background()))
	}
	return e, nil
}

func (e *Engine) begin(c *config.Config) error {
	loops := e.group.Loops()
	for _, l := range loops {
		w, err := newWorker(e, l, max(e.options.InFlight/len(loops), askWeight))
		if err != nil {
			return err
		}
		e.workers = append(e.workers, w)
	}
	e.loading.Store(&Loading{LastSuccess: time.Now()})
	var d diff
	table := e.nextTable(&Table{}, c, &d)
	if err := e.awaitFirstRuns(d.added); err != nil {
		return err
	}
	e.running.Go(func() { e.end(e.group.Run(e.life)) })
	go e.deliverReports() // not waited for: it may be stuck on a full pipe
	if err := e.install(table, &d); err != nil {
		return err
	}
	if !e.options.Once {
		go e.watchTargetFiles() // not waited for: it may be stuck on a dead file system
	}
	return nil
}

// survive keeps a bug that one target provokes from stopping the other checks.
// If it has left a run unfinished, eviction restarts that task.
func (e *Engine) survive(p *axle.PanicError) {
	e.report(func() {
		e.logger.Error("Going on after a panic; please report it", "panic", p.Value, "stack", string(p.Stack))
	})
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
	if err := e.prober.Close(ctx); err != nil {
		e.logger.Warn("Could not log out of every session", "err", err)
	}
	closed := make(chan error, 1)
	go func() { closed <- e.group.Close() }()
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
