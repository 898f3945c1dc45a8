package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/axle/axle/cmd/axle/internal/cluster"
	"github.com/axle/axle/cmd/axle/internal/config"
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
		check := &Check{Config: settings, files: settings.Targets, Sources: e.sourcesOf(settings, last)}
		check.plan, check.records = newPlan(settings), e.ledger.Check(settings, time.Now())
		if last != nil {
			check.Entries, check.byName = last.Entries, last.byName
			delete(before, settings.Name)
			if last.plan.fits(settings) {
				check.plan = last.plan
			}
		}
		check.setDigest()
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

func (c *Check) setDigest() {
	var keys []string
	for _, s := range c.Sources {
		keys = append(keys, s.origin.Key)
	}
	c.digest = cluster.Digest(c.Config.Name, c.Config.Module.Digest, c.files, keys)
}

// rebuild gives c, which is not yet in a table, the entries that its lists and
// the present share call for. Of two targets with one name, the first counts.
func (e *Engine) rebuild(c *Check, d *diff) {
	old, kept := *c, make([]bool, len(c.Entries))
	c.share = e.options.Owner.Share(c.digest)
	owned := 0
	for listed := range c.listed() {
		if c.share.Owns(setting.DisplayAddress(listed.Address)) {
			owned++
		}
	}
	c.Entries, c.byName = make([]Entry, 0, owned), newIndex(owned)
	d.added = slices.Grow(d.added, max(owned-len(old.Entries), 0))
	for listed := range c.listed() {
		name := setting.DisplayAddress(listed.Address)
		if !c.share.Owns(name) {
			continue
		}
		slot := c.byName.slot(c.Entries, name)
		if *slot != 0 {
			continue
		}
		var t *target
		wanted := endpoint{listed.Address, cmp.Or(listed.Hostname, c.Config.Hostname), listed.Refusal}
		switch i := old.byName.find(old.Entries, name); {
		case i < 0:
			t = newTarget(c.plan, c.records.Open(name, "", false), wanted, e.workerFor(name))
			d.added = append(d.added, t)
		case old.Entries[i].Plan == c.plan && old.Entries[i].endpoint() == wanted:
			t, kept[i] = old.Entries[i].target, true
		default:
			t = newTarget(c.plan, old.Entries[i].Hold(), wanted, e.workerFor(name))
			d.added = append(d.added, t)
		}
		c.Entries = append(c.Entries, Entry{Group: listed.Group, target: t})
		*slot = int32(len(c.Entries))
	}
	for i, entry := range old.Entries {
		if !kept[i] {
			d.removed = append(d.removed, entry.target)
		}
	}
}
