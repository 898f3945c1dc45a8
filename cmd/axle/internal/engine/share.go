package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/axle/axle/cmd/axle/internal/cluster"
	"github.com/axle/axle/cmd/axle/internal/health"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// sharing is a check as its Owner knows it. It outlives tables, and is guarded by the engine's changing.
type sharing struct {
	*cluster.Check

	// The first round, which ends when the check is steady.
	began   time.Time
	pending []Entry // that have yet to run
}

// setSharing keeps what has been proven if the check's terms are those that it had before a reload.
func (c *Check) setSharing(before *Check) {
	settings := c.Config
	terms := cluster.Terms{
		Name: settings.Name, Round: min(cmp.Or(settings.Every, firstRunWithin), firstRunWithin),
		Settings: fmt.Sprintf("%v %q %q %q", settings.Every, settings.Schedule, settings.TimeZone, settings.Hostname),
	}
	for _, m := range slices.Insert(settings.Modules(), 0, settings.Module) {
		terms.Settings += " " + m.Digest
	}
	for _, s := range c.Sources {
		terms.Refresh = max(terms.Refresh, s.origin.Refresh)
	}
	if before != nil && before.sharing.Terms == terms {
		c.sharing = before.sharing
	} else {
		c.sharing = &sharing{Check: cluster.NewCheck(terms)}
	}
}

// noteTargets gives the check's present list to its Owner.
func (c *Check) noteTargets() {
	c.sharing.SetTargets(func(yield func(address, rest string) bool) {
		names := c.names()
		for t := range c.listed() {
			address := setting.DisplayAddress(t.Address)
			rest := names.Of(t.Address)[len(address):] + t.ParamText()
			if t.Refusal != "" {
				rest += " refused" // Another member may be allowed to probe it.
			}
			if !yield(address, rest) {
				return
			}
		}
	}, c.asked())
}

// asked reports whether every source has answered or failed.
func (c *Check) asked() bool {
	return !slices.ContainsFunc(c.Sources, func(s Source) bool { return !s.Asked() })
}

// followOwner takes on and gives up targets as the process's share changes.
func (e *Engine) followOwner() {
	changed := e.options.Owner.Changed()
	if changed == nil {
		return
	}
	for reviews := time.Tick(cluster.ReviewPeriod); ; {
		select {
		case <-e.Done():
			return
		case <-changed:
		case <-reviews:
		}
		e.reshare()
	}
}

func (e *Engine) reshare() {
	e.changing.Lock()
	defer e.changing.Unlock()
	var d diff
	table := e.Table()
	next := &Table{Config: table.Config, Checks: slices.Clone(table.Checks)}
	for i, c := range next.Checks {
		c.noteProgress(time.Now())
		if !c.share.Equal(e.options.Owner.Share(c.sharing.Check)) {
			next.Checks[i] = new(*c)
			e.rebuild(next.Checks[i], &d)
		}
	}
	if slices.Equal(next.Checks, table.Checks) {
		e.announce(table)
	} else if e.install(next, &d) == nil && len(d.added)+len(d.removed) > 0 {
		e.logger.Info("This member's share has changed", "targets", next.Len(), "added", len(d.added), "removed", len(d.removed))
	}
}

// noteProgress tells the Owner what this process has proven, and which targets it cannot probe.
func (c *Check) noteProgress(now time.Time) {
	s := c.sharing
	suspect := !s.Steady || s.Unable != nil || c.Tally().Unable > 0
	s.Progress = cluster.Progress{Steady: s.Steady || c.firstRoundIsOver(now)}
	if !suspect {
		return
	}
	for _, entry := range c.Entries {
		if cause := entry.Hindrance(); cause != "" {
			s.Unable = append(s.Unable, setting.DisplayAddress(entry.endpoint().address))
			s.Short = s.Short || cause == health.Shortage
		}
	}
}

// firstRoundIsOver reports whether the check has been polled for a round, and each target that it had then has run.
// So a member that keeps dying after its start is not left any target.
func (c *Check) firstRoundIsOver(now time.Time) bool {
	s := c.sharing
	if c.share.Undecided() || !c.asked() {
		return false
	}
	if s.began.IsZero() {
		s.began, s.pending = now, c.Entries
	}
	for ; len(s.pending) > 0; s.pending = s.pending[1:] {
		if entry := c.find(s.pending[0].ID()); entry != nil && !entry.HasRun() && entry.AwaitsRun() {
			return false
		}
	}
	s.pending = nil
	return now.Sub(s.began) >= s.Round
}

// announce lets other processes leave to this one the shares that it is polling.
func (e *Engine) announce(t *Table) (overlap time.Duration) {
	checks := make([]*cluster.Check, len(t.Checks))
	for i, c := range t.Checks {
		checks[i] = c.sharing.Check
	}
	return e.options.Owner.Announce(checks)
}

// Census counts the targets that this process polls, and those that are down.
func (e *Engine) Census() (census cluster.Census) {
	for _, c := range e.Table().Checks {
		census.Targets += len(c.Entries)
		if c.Tally().Down == 0 {
			continue
		}
		for _, entry := range c.Entries {
			if entry.State().Health == health.Down {
				census.AddDown(c.Config.Name, entry.ID())
			}
		}
	}
	return census
}

// Poller returns the name of the other member of the fleet that polls a check's target, or nothing if it is not known.
func (t *Table) Poller(check, id string) (member string) {
	i := slices.IndexFunc(t.Checks, func(c *Check) bool { return c.Config.Name == check })
	if i < 0 {
		return ""
	}
	c, names := t.Checks[i], t.Checks[i].names()
	for listed := range c.listed() {
		if health.ID(names.Of(listed.Address), listed.ParamText()) == id {
			return c.share.Poller(setting.DisplayAddress(listed.Address))
		}
	}
	return ""
}
