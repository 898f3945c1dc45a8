package engine

import (
	"slices"
	"time"

	"github.com/axle/axle/cmd/axle/internal/cluster"
	"github.com/axle/axle/cmd/axle/internal/health"
)

// followOwner takes on and gives up targets as the process's share changes.
func (e *Engine) followOwner() {
	for {
		select {
		case <-e.Done():
			return
		case <-e.options.Owner.Changed():
			e.reshare()
		}
	}
}

func (e *Engine) reshare() {
	e.changing.Lock()
	defer e.changing.Unlock()
	var d diff
	next := &Table{Config: e.Table().Config, Checks: slices.Clone(e.Table().Checks)}
	for i, c := range next.Checks {
		if !c.share.Equal(e.options.Owner.Share(c.digest)) {
			next.Checks[i] = new(*c)
			e.rebuild(next.Checks[i], &d)
		}
	}
	if e.install(next, &d) == nil && len(d.added)+len(d.removed) > 0 {
		e.logger.Info("This member's share has changed", "targets", next.Len(), "added", len(d.added), "removed", len(d.removed))
	}
}

// announce lets other processes leave to this one the shares that it is polling.
// It has no whole share of a check while a source has never given its targets.
func (e *Engine) announce(t *Table) (overlap time.Duration) {
	var digests []string
	for _, c := range t.Checks {
		if !c.share.Undecided() && !slices.ContainsFunc(c.Sources, func(s Source) bool { return !s.known }) {
			digests = append(digests, c.digest)
		}
	}
	return e.options.Owner.Announce(digests)
}

// Counts returns how many targets this process polls, and how many are down. It visits each.
func (e *Engine) Counts() (c cluster.Counts) {
	for entry := range e.Table().All() {
		c.Targets++
		if entry.State().Health == health.Down {
			c.Down++
		}
	}
	return c
}
