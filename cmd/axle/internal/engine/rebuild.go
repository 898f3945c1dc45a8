package engine

import (
	"cmp"
	"slices"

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
		if last != nil && last.plan.fits(settings) {
			check.plan, check.Entries, check.byName = last.plan, last.Entries, last.byName
			delete(before, settings.Name)
		} else {
			check.plan = newPlan(settings)
		}
		check.plan.settings.Store(settings)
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
		if i := old.byName.find(old.Entries, name); i >= 0 && old.Entries[i].target.endpoint() == wanted {
			t, kept[i] = old.Entries[i].target, true
		} else {
			t = newTarget(c.plan, name, wanted, e.workerFor(name))
			d.added = append(d.added, t)
		}
		c.Entries = append(c.Entries, Entry{Record: &t.Record, Group: listed.Group, target: t})
		*slot = int32(len(c.Entries))
	}
	for i, entry := range old.Entries {
		if !kept[i] {
			d.removed = append(d.removed, entry.target)
		}
	}
}
