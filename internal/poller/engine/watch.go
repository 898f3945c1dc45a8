package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/axle/axle/internal/poller/config"
	"github.com/axle/axle/internal/poller/discovery"
)

// ownSources returns the sources that the file gives a check.
func ownSources(c *config.Check) []discovery.Source { return []discovery.Source{&c.Files} }

// watchSources follows the sources of c, in place of those of the configuration before.
func (e *Engine) watchSources(c *config.Config) {
	if e.options.Once {
		return
	}
	if e.stopWatching != nil {
		e.stopWatching()
	}
	var ctx context.Context
	ctx, e.stopWatching = context.WithCancel(e.life)
	for _, check := range c.Checks {
		for i, source := range e.options.Sources(check) {
			// Not waited for: it may be stuck on a dead file system.
			go source.Watch(ctx, func(u discovery.Update) { e.replaceTargets(check, i, u) })
		}
	}
}

// found is what one source of a check gave last.
type found struct {
	targets []discovery.Target
	problem string
}

// replaceTargets takes in what a source has found, or else keeps its targets and notes the problem.
func (e *Engine) replaceTargets(settings *config.Check, source int, u discovery.Update) {
	for _, w := range u.Warnings {
		e.logger.Warn(w.String())
	}
	e.changing.Lock()
	defer e.changing.Unlock()
	table := e.Table()
	i := slices.IndexFunc(table.Checks, func(c *Check) bool { return c.Config == settings })
	if i < 0 {
		return // a reload came between
	}
	old := table.Checks[i]
	sources := append(slices.Clone(old.sources), make([]found, max(source+1-len(old.sources), 0))...)
	if total := table.listed() + len(u.Targets) - len(sources[source].targets); u.Err == nil && total > discovery.MaxTargets {
		u.Err = fmt.Errorf("the checks would have %d targets; the limit is %d", total, discovery.MaxTargets)
	}
	if u.Err == nil {
		sources[source] = found{targets: u.Targets}
	} else {
		sources[source].problem = u.Err.Error()
	}

	var d diff
	next := &Table{Config: table.Config, Checks: slices.Clone(table.Checks)}
	next.Checks[i] = e.nextCheck(old, settings, sources, &d)
	if e.install(next, &d) != nil {
		return // the engine has stopped, and Close says why
	}
	switch {
	case u.Err != nil && next.Checks[i].Problem != old.Problem:
		e.logger.Error("Keeping the old targets", "check", settings.Name, "err", u.Err)
	case u.Err == nil && (len(d.added) > 0 || len(d.removed) > 0 || next.Checks[i].Problem != old.Problem):
		e.logger.Info("Reread target files", "check", settings.Name, "added", len(d.added), "removed", len(d.removed))
	}
}

// followOwner takes on and gives up targets as the process's share changes.
func (e *Engine) followOwner() {
	for {
		select {
		case <-e.Done():
			return
		case <-e.options.Owner.Changed():
		}
		e.changing.Lock()
		var d diff
		next := &Table{Config: e.Table().Config}
		for _, c := range e.Table().Checks {
			next.Checks = append(next.Checks, e.nextCheck(c, c.Config, c.sources, &d))
		}
		_ = e.install(next, &d) // if it fails the engine has stopped, and Close says why
		e.changing.Unlock()
	}
}
