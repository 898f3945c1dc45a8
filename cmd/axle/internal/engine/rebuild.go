package engine

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/discovery"
	"github.com/axle/axle/cmd/axle/internal/health"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// A diff is what the loops have to do for a table to take another's place.
type diff struct {
	added, removed []*target
}

// nextTable builds the table for c, reusing what is unchanged in old.
func (e *Engine) nextTable(old *Table, c *config.Config, d *diff) *Table {
	before := make(map[string]*Check, len(old.Checks))
	for _, check := range old.Checks {
		before[check.Config.Name] = check
	}
	next := &Table{Config: c}
	for _, settings := range c.Checks {
		last := before[settings.Name]
		check := &Check{Config: settings, Sources: e.sourcesOf(settings, last)}
		check.plan, check.records = newPlan(settings), e.ledger.Check(settings, time.Now())
		if last != nil {
			check.Entries, check.byID, check.share = last.Entries, last.byID, last.share
			delete(before, settings.Name)
			if last.plan.fits(settings) {
				check.plan = last.plan
			}
		}
		check.setChosenPlans(last)
		check.setSharing(last)
		check.noteTargets()
		e.rebuild(check, d)
		next.Checks = append(next.Checks, check)
	}
	for _, check := range old.Checks {
		if before[check.Config.Name] != nil {
			for _, entry := range check.Entries {
				d.removed = append(d.removed, entry.target)
			}
		}
	}
	return next
}

// rebuild gives c, which is not yet in a table, the entries that its lists and
// the present share call for. Of two targets with one ID, the first counts.
func (e *Engine) rebuild(c *Check, d *diff) {
	old, kept := *c, make([]bool, len(c.Entries))
	c.share = e.options.Owner.Share(c.sharing.Check)
	names, owned := c.names(), 0
	for range c.owned() {
		owned++
	}
	c.Entries, c.byID = make([]Entry, 0, owned), newIndex(owned)
	d.added = slices.Grow(d.added, max(owned-len(old.Entries), 0))
	for listed := range c.owned() {
		name, params, plan := names.Of(listed.Address), listed.ParamText(), c.planFor(listed)
		id := health.ID(name, params)
		if plan == nil || !c.byID.addNext(c.Entries, id) {
			continue
		}
		var t *target
		wanted := endpoint{listed.Address, cmp.Or(listed.Hostname, c.Config.Hostname), listed.Refusal}
		switch i := old.byID.find(old.Entries, id); {
		case i < 0:
			takenOver := c.share.TakesOver(setting.DisplayAddress(listed.Address), old.share)
			t = newTarget(plan, c.records.Open(name, params, takenOver), wanted, e.workerFor(name))
			d.added = append(d.added, t)
		case old.Entries[i].Plan == plan && old.Entries[i].endpoint() == wanted:
			t, kept[i] = old.Entries[i].target, true
		default:
			t = newTarget(plan, old.Entries[i].Hold(), wanted, e.workerFor(name))
			d.added = append(d.added, t)
		}
		c.Entries = append(c.Entries, Entry{Group: listed.Group, target: t})
	}
	for i, entry := range old.Entries {
		if !kept[i] {
			d.removed = append(d.removed, entry.target)
		}
	}
}

// names tells apart the check's addresses that differ only in a secret.
func (c *Check) names() setting.Names {
	return setting.NamesOf(func(yield func(string) bool) {
		for t := range c.listed() {
			if !yield(t.Address) {
				return
			}
		}
	})
}

// owned yields the listed targets that are in the check's share.
func (c *Check) owned() iter.Seq[discovery.Target] {
	return func(yield func(discovery.Target) bool) {
		for t := range c.listed() {
			if c.share.Owns(setting.DisplayAddress(t.Address)) && !yield(t) {
				return
			}
		}
	}
}
