package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

// batchSize is how many targets a loop starts or stops in one turn, so that a
// large reload does not make the running checks late.
const batchSize = 256

// Loading tells how the last attempt to load the configuration went.
type Loading struct {
	Err         error
	LastSuccess time.Time
	Reloaded    bool // the last attempt succeeded, and was not the first
}

// Loading returns the result of the last Reload, or of Start.
func (e *Engine) Loading() Loading { return *e.loading.Load() }

// Reload puts what load returns in the place of the present configuration, and
// changes nothing if load fails. A target keeps its record while its check keeps its name. It keeps
// its phase and session if the check's module, timing and timeout, and its hostname, are unchanged too.
func (e *Engine) Reload(load func() (*config.Config, error)) error {
	e.reloading.Lock()
	defer e.reloading.Unlock()
	c, err := load() // may block, so sources and take-overs go on meanwhile
	if err != nil {
		e.loading.Store(&Loading{Err: err, LastSuccess: e.Loading().LastSuccess})
		return err
	}
	e.changing.Lock()
	defer e.changing.Unlock()
	var d diff
	if err := e.install(e.nextTable(e.Table(), c, &d), &d); err != nil {
		return err
	}
	e.loaded(c)
	e.logger.Info("Reloaded the configuration", "targets", e.Table().Len(), "added", len(d.added), "removed", len(d.removed))
	return nil
}

// loaded does what follows once the checks of c are running.
func (e *Engine) loaded(c *config.Config) {
	var modules []*probe.Module
	for _, name := range slices.Sorted(maps.Keys(c.Modules)) {
		m := c.Modules[name]
		modules = append(modules, &m.Module)
		if kind, ok := m.Kind.(probe.Demanding); ok && m.Disabled == "" {
			if err := kind.Preflight(); err != nil {
				e.logger.Warn("This module's probes will be skipped", "module", name, "err", err)
			}
		}
	}
	reloaded := e.loading.Load() != nil
	e.loading.Store(&Loading{LastSuccess: time.Now(), Reloaded: reloaded})
	if reloaded {
		e.probers.Reloaded(modules)
	}
	e.watchSources()
}

// install publishes a table and has the loops follow it. New targets start
// before old ones stop, so that a session which both use stays open, and before
// other processes hear that they may stop.
func (e *Engine) install(next *Table, d *diff) error {
	e.table.Store(next)
	now := time.Now()
	for _, t := range d.removed {
		t.Close(now)
	}
	start, err := e.firstRound(next, d.added)
	if err != nil {
		return err
	}
	if err := e.onLoops(start, (*target).start); err != nil {
		return err
	}
	switch overlap := e.announce(next); {
	case e.options.Once: // nothing that has started is ever removed
	case overlap > 0:
		go e.stopAfter(overlap, d.removed)
	default:
		return e.onLoops(d.removed, (*target).stop)
	}
	return nil
}

func (e *Engine) stopAfter(d time.Duration, targets []*target) {
	select {
	case <-time.After(d):
		_ = e.onLoops(targets, (*target).stop) // if it fails the engine has stopped, and Close says why
	case <-e.Done():
	}
}

// firstRound has readiness wait for the targets of the first table that is
// complete. It returns the targets to start: a single round starts all together.
func (e *Engine) firstRound(next *Table, added []*target) ([]*target, error) {
	if !e.roundBegun && next.Complete() {
		e.roundBegun = true
		e.ledger.Settle()
		all := make([]*target, 0, next.Len())
		for entry := range next.All() {
			all = append(all, entry.target)
		}
		if err := e.awaitFirstRuns(all); err != nil || e.options.Once {
			return all, err
		}
	}
	if e.options.Once {
		return nil, nil
	}
	return added, nil
}

// onLoops calls fn for each target, on that target's loop.
func (e *Engine) onLoops(targets []*target, fn func(*target) error) error {
	for batch := range slices.Chunk(targets, batchSize) {
		for _, w := range e.workers {
			err := w.call(func() (err error) {
				for _, t := range batch {
					if t.worker == w && err == nil {
						err = fn(t)
					}
				}
				return err
			})
			if err != nil {
				// The loops no longer match the table, so polling cannot go on.
				e.end(err)
				return context.Cause(e.life)
			}
		}
	}
	return nil
}
