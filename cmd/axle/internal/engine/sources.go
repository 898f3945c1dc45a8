package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/discovery"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

// A Source is what one of a check's sources gave last.
type Source struct {
	Name           string
	discovery.List // of every process

	// Problem says why the last refresh failed. While it is not empty, Targets
	// are those of the last good one.
	Problem string

	origin discovery.Origin
	found  []discovery.Target // before the rules, which a reload may change
	known  bool               // it has given a list
}

// Local reports whether the source is the check's own list or some of its target files.
func (s Source) Local() bool { return s.origin.Loaded != nil }

// Asked reports whether the source has answered or failed yet.
func (s Source) Asked() bool { return s.known || s.Problem != "" }

// HasFiles reports whether the check has target files.
func (c *Check) HasFiles() bool {
	return slices.ContainsFunc(c.Sources, func(s Source) bool { return s.Local() && s.origin.Key != discovery.ListedKey })
}

// FileProblem says why some of the check's target files could not be read again, or is empty.
func (c *Check) FileProblem() string {
	var problems []string
	for _, s := range c.Sources {
		if s.Local() && s.Problem != "" {
			problems = append(problems, s.Problem)
		}
	}
	return strings.Join(problems, "\n")
}

// afterRules returns what becomes of the targets that a source has found.
func afterRules(o discovery.Origin, c *config.Check, found []discovery.Target) discovery.List {
	if o.Loaded != nil {
		return discovery.List{Targets: found}
	}
	return c.Rules().Apply(found, o.Meta)
}

// take returns the source after an update, whose targets have become list.
func (s Source) take(u discovery.Update, list discovery.List) Source {
	s.Problem = ""
	if u.Err != nil {
		s.Problem = u.Err.Error()
	}
	if u.Err != nil && !u.Partial {
		return s
	}
	s.known = true
	if !slices.EqualFunc(u.Targets, s.found, discovery.Target.Equal) {
		s.found, s.List = u.Targets, list
	}
	return s
}

// sourcesOf returns the sources of a check. Those that it had before a reload keep their targets until they give others.
func (e *Engine) sourcesOf(settings *config.Check, before *Check) (sources []Source) {
	var unclaimed []Source
	if before != nil {
		unclaimed = slices.Clone(before.Sources)
	}
	origins := settings.Origins(discovery.Env{Net: cmp.Or(e.options.Net, probe.System(nil)), UserAgent: e.options.UserAgent})
	if e.options.Sources != nil {
		origins = append(origins, e.options.Sources(settings)...)
	}
	for _, origin := range origins {
		var s Source
		// Two sources may have one key, and differ in their headers. They are paired in order.
		if i := slices.IndexFunc(unclaimed, func(s Source) bool { return s.origin.Key == origin.Key }); i >= 0 {
			s = unclaimed[i]
			unclaimed = slices.Delete(unclaimed, i, i+1)
		}
		s.Name, s.origin, s.List = origin.Name, origin, afterRules(origin, settings, s.found)
		if u := origin.Loaded; u != nil {
			if u.Err == nil {
				s.found, s.Targets = nil, nil // so that an equal list is not kept twice
			}
			s = s.take(*u, afterRules(origin, settings, u.Targets))
		}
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
		for i, s := range c.Sources {
			if !e.options.Once || !s.Local() {
				go e.watchSource(ctx, s.origin, c.Config, i)
			}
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
		for _, w := range u.Warnings {
			e.logger.Warn(w.String())
		}
		// The rules run outside the lock, where a take-over would wait for them.
		e.refreshed(settings, place, u, afterRules(origin, settings, u.Targets))
	})
}

// refreshed takes in the targets of one of a check's sources, or else keeps the old ones and notes the problem.
func (e *Engine) refreshed(settings *config.Check, place int, u discovery.Update, list discovery.List) {
	e.changing.Lock()
	defer e.changing.Unlock()
	table := e.Table()
	i := slices.IndexFunc(table.Checks, func(c *Check) bool { return c.Config == settings })
	if i < 0 {
		return // a reload came between
	}
	check, old := new(*table.Checks[i]), table.Checks[i].Sources[place]
	if err := table.roomFor(len(list.Targets) - len(old.Targets)); err != nil {
		u = discovery.Update{Err: err}
	}
	source := old.take(u, list)
	check.Sources = slices.Clone(check.Sources)
	check.Sources[place] = source

	var d diff
	if !slices.Equal(source.Targets, old.Targets) || !old.Asked() {
		check.noteTargets()
		e.rebuild(check, &d)
	}
	next := &Table{Config: table.Config, Checks: slices.Clone(table.Checks)}
	next.Checks[i] = check
	_ = e.install(next, &d) // if it fails the engine has stopped, and Close says why
	e.logRefresh(settings.Name, old, source, d)
}

func (e *Engine) logRefresh(check string, old, next Source, d diff) {
	logger := e.logger.With("check", check, "source", next.Name)
	if next.Problem != "" && (old.Problem == "" || next.Local() && next.Problem != old.Problem) {
		logger.Error("Keeping the old targets", "err", next.Problem)
	}
	if next.Problem == "" && old.Problem != "" || len(d.added)+len(d.removed) > 0 {
		logger.Info("Read the targets", "targets", len(next.Targets), "added", len(d.added), "removed", len(d.removed))
	}
	if next.Dropped.Count > 0 && next.Dropped != old.Dropped {
		logger.Warn("Dropping discovered targets", "targets", next.Dropped.Count, "first", next.Dropped.First)
	}
	for _, warning := range next.Warnings {
		if !slices.Contains(old.Warnings, warning) {
			logger.Warn(warning)
		}
	}
}

// roomFor returns an error unless the checks can have that many more targets.
func (t *Table) roomFor(more int) error {
	total := more
	for _, c := range t.Checks {
		for _, s := range c.Sources {
			total += len(s.Targets)
		}
	}
	if more > 0 && total > discovery.MaxTargets {
		return fmt.Errorf("the checks would have %d targets; the limit is %d", total, discovery.MaxTargets)
	}
	return nil
}
