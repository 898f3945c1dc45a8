package engine

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"

	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/discovery"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

// A Source is what one of a check's HTTP or DNS sources gave last.
type Source struct {
	Name    string
	Targets []discovery.Target // that passed the check's rules, of every process
	Dropped discovery.Dropped

	// Problem says why the last refresh failed. While it is not empty, Targets
	// are those of the last good one.
	Problem string

	origin discovery.Origin
	found  []discovery.Target // before the rules, which a reload may change
	known  bool               // it has given a list
}

// Asked reports whether the source has answered or failed yet.
func (s Source) Asked() bool { return s.known || s.Problem != "" }

// configuredSources returns the sources that the file gives a check.
func (o *Options) configuredSources(c *config.Check) []discovery.Origin {
	return c.Discovery.Origins(discovery.Env{
		Net: cmp.Or(o.Net, probe.System(nil)), UserAgent: o.UserAgent,
		Resolver: &net.Resolver{StrictErrors: true}, // or a name that timed out could pass for one that has no records
	})
}

// sourcesOf returns the sources of a check. Those that it had before a reload keep their targets.
func (e *Engine) sourcesOf(settings *config.Check, before *Check) (sources []Source) {
	var unclaimed []Source
	if before != nil {
		unclaimed = slices.Clone(before.Sources)
	}
	for _, origin := range e.options.Sources(settings) {
		var s Source
		// Two sources may have one key, and differ in their headers. They are paired in order.
		if i := slices.IndexFunc(unclaimed, func(s Source) bool { return s.origin.Key == origin.Key }); i >= 0 {
			s = unclaimed[i]
			unclaimed = slices.Delete(unclaimed, i, i+1)
		}
		s.Name, s.origin = origin.Name, origin
		s.Targets, s.Dropped = settings.Rules().Vet(s.found)
		sources = append(sources, s)
	}
	return sources
}

// watchSources follows the sources of the table, in place of those of the configuration before.
// The goroutines are not waited for: one may be stuck on a dead file system.
func (e *Engine) watchSources() {
	if e.stopWatching != nil {
		e.stopWatching()
	}
	var ctx context.Context
	ctx, e.stopWatching = context.WithCancel(e.life)
	for _, c := range e.Table().Checks {
		settings := c.Config
		if !e.options.Once {
			go settings.Files.Watch(ctx, func(u discovery.Update) { e.filesChanged(settings, u) })
		}
		for i, s := range c.Sources {
			go e.watchSource(ctx, s.origin, settings, i)
		}
	}
}

func (e *Engine) watchSource(ctx context.Context, origin discovery.Origin, settings *config.Check, place int) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	origin.Watch(ctx, func(u discovery.Update) {
		if e.options.Once {
			stop()
		}
		e.refreshed(settings, place, u)
	})
}

// filesChanged takes in the targets of a check's files, or else keeps the old ones and notes the problem.
func (e *Engine) filesChanged(settings *config.Check, u discovery.Update) {
	for _, w := range u.Warnings {
		e.logger.Warn(w.String())
	}
	var recovered bool
	d := e.changeCheck(settings, func(c *Check) bool {
		if err := cmp.Or(u.Err, e.Table().roomFor(len(u.Targets)-len(c.files))); err != nil {
			if err.Error() != c.Problem {
				e.logger.Error("Keeping the old targets", "check", settings.Name, "err", err)
			}
			c.Problem = err.Error()
			return false
		}
		recovered, c.files, c.Problem = c.Problem != "", u.Targets, ""
		c.setDigest()
		return true
	})
	if recovered || len(d.added)+len(d.removed) > 0 {
		e.logger.Info("Reread target files", "check", settings.Name, "added", len(d.added), "removed", len(d.removed))
	}
}

// refreshed is filesChanged for one of the check's sources.
func (e *Engine) refreshed(settings *config.Check, place int, u discovery.Update) {
	targets, dropped := settings.Rules().Vet(u.Targets) // not under the lock, where a take-over would wait for it
	var old, next Source
	d := e.changeCheck(settings, func(c *Check) bool {
		old, c.Sources = c.Sources[place], slices.Clone(c.Sources)
		next = old
		defer func() { c.Sources[place] = next }()
		if err := cmp.Or(u.Err, e.Table().roomFor(len(targets)-len(old.Targets))); err != nil {
			next.Problem = err.Error()
			return false
		}
		if next.Problem, next.known = "", true; slices.EqualFunc(u.Targets, old.found, discovery.Target.Equal) {
			return false
		}
		next.found, next.Targets, next.Dropped = u.Targets, targets, dropped
		return true
	})

	logger := e.logger.With("check", settings.Name, "source", next.Name)
	switch {
	case next.Problem != "" && old.Problem == "":
		logger.Error("Keeping the old targets", "err", next.Problem)
	case next.Problem == "" && (old.Problem != "" || len(d.added)+len(d.removed) > 0):
		logger.Info("Discovered targets", "targets", len(next.Targets), "added", len(d.added), "removed", len(d.removed))
	}
	if next.Dropped.Count > 0 && next.Dropped != old.Dropped {
		logger.Warn("Dropping discovered targets", "targets", next.Dropped.Count, "first", next.Dropped.First)
	}
}

// changeCheck replaces a check with a copy that change has edited. change
// returns whether the lists of targets are now different.
func (e *Engine) changeCheck(settings *config.Check, change func(*Check) bool) (d diff) {
	e.changing.Lock()
	defer e.changing.Unlock()
	table := e.Table()
	i := slices.IndexFunc(table.Checks, func(c *Check) bool { return c.Config == settings })
	if i < 0 {
		return d // a reload came between
	}
	next := &Table{Config: table.Config, Checks: slices.Clone(table.Checks)}
	next.Checks[i] = new(*table.Checks[i])
	if change(next.Checks[i]) {
		e.rebuild(next.Checks[i], &d)
	}
	_ = e.install(next, &d) // if it fails the engine has stopped, and Close says why
	return d
}

// roomFor returns an error unless the checks can have that many more targets.
func (t *Table) roomFor(more int) error {
	total := more
	for _, c := range t.Checks {
		total += len(c.files)
		for _, s := range c.Sources {
			total += len(s.Targets)
		}
	}
	if more > 0 && total > discovery.MaxTargets {
		return fmt.Errorf("the checks would have %d targets; the limit is %d", total, discovery.MaxTargets)
	}
	return nil
}
