package engine

import (
	"cmp"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/axle/axle/internal/poller/config"
	"github.com/axle/axle/internal/poller/discovery"
	"github.com/axle/axle/internal/poller/expo"
	"github.com/axle/axle/internal/poller/probe"
	"github.com/axle/axle/internal/poller/setting"
)

// A Table lists what this shard polls. It never changes; its records do.
type Table struct {
	Config *config.Config
	Checks []*Check // in the file's order
}

// A Check is the present targets of one configured check.
type Check struct {
	Config  *config.Check
	Entries []Entry // this shard's, in the order of the files

	// Problem says why the target files could not be reread. While it is not
	// empty, Entries are those of the last good reading.
	Problem string

	plan    *Plan
	sources []found            // the targets of every shard
	byName  map[string]*target // this shard's
}

// An Entry is a target with its labels, which may change while the record lives on.
type Entry struct {
	*Record
	Labels []probe.Label
	Series string // check, target and Labels in the exposition format
}

// A Plan is how a check's targets are probed. A reload that changes it starts them afresh.
type Plan struct {
	Check  string // empty for a target that was asked for through /probe
	Module *config.Module
	config.Timing
	Timeout time.Duration

	settings  atomic.Pointer[config.Check] // the latest, for what changes in place: fall, rise and conditions
	durations prometheus.Histogram
}

// Len returns the number of entries.
func (t *Table) Len() (n int) {
	for _, c := range t.Checks {
		n += len(c.Entries)
	}
	return n
}

// listed returns the number of targets, on any shard.
func (t *Table) listed() (n int) {
	for _, c := range t.Checks {
		for _, s := range c.sources {
			n += len(s.targets)
		}
	}
	return n
}

// All yields the entries of every check.
func (t *Table) All() iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for _, c := range t.Checks {
			for i := range c.Entries {
				if !yield(&c.Entries[i]) {
					return
				}
			}
		}
	}
}

// Find returns the entry of a check's target, or nil.
func (t *Table) Find(check, name string) *Entry {
	for _, c := range t.Checks {
		if c.Config.Name != check {
			continue
		}
		if found := c.byName[name]; found != nil {
			return &c.Entries[slices.IndexFunc(c.Entries, func(e Entry) bool { return e.Record == &found.Record })]
		}
	}
	return nil
}

// Lists reports whether a check of the module has the address, on any shard.
func (t *Table) Lists(module *config.Module, address string) bool {
	return slices.ContainsFunc(t.Checks, func(c *Check) bool {
		if c.Config.Module.Name != module.Name {
			return false
		}
		if own := c.byName[address]; own != nil && own.address == address {
			return true
		}
		return slices.ContainsFunc(c.sources, func(s found) bool {
			return slices.ContainsFunc(s.targets, func(t discovery.Target) bool { return t.Address == address })
		})
	})
}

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
		check := before[settings.Name]
		if check != nil && check.plan.fits(settings) {
			delete(before, settings.Name)
		} else {
			check = &Check{plan: &Plan{Check: settings.Name, Module: settings.Module, Timing: settings.Timing, Timeout: settings.Timeout, durations: newDurations(settings.Name)}}
		}
		check.plan.settings.Store(settings)
		next.Checks = append(next.Checks, e.nextCheck(check, settings, []found{{targets: settings.Targets}}, d))
	}
	for _, gone := range before {
		for _, t := range gone.byName {
			d.removed = append(d.removed, t)
		}
	}
	return next
}

func (p *Plan) fits(c *config.Check) bool {
	return p.Module.Digest == c.Module.Digest && p.Equal(c.Timing) && p.Timeout == c.Timeout
}

// nextCheck builds the successor of old, which has the same plan. Of two targets with one name, the first counts.
func (e *Engine) nextCheck(old *Check, settings *config.Check, sources []found, d *diff) *Check {
	next := &Check{Config: settings, plan: old.plan, sources: sources, byName: make(map[string]*target, len(old.byName))}
	owns := e.options.Owner.Share(settings)
	var series []byte
	for _, source := range sources {
		next.Problem = cmp.Or(next.Problem, source.problem)
		for _, listed := range source.targets {
			name := setting.DisplayAddress(listed.Address)
			if !owns(name) || next.byName[name] != nil {
				continue
			}
			t := old.byName[name]
			hostname := cmp.Or(listed.Hostname, settings.Hostname)
			if t == nil || t.address != listed.Address || t.hostname != hostname {
				t = &target{Record: Record{Plan: next.plan, Name: name}, address: listed.Address, hostname: hostname, worker: e.workerFor(name)}
				d.added = append(d.added, t)
			}
			next.byName[name] = t
			series = appendSeries(series[:0], &t.Record, listed.Labels)
			next.Entries = append(next.Entries, Entry{Record: &t.Record, Labels: listed.Labels, Series: string(series)})
		}
	}
	for _, entry := range old.Entries {
		if t := old.byName[entry.Name]; next.byName[entry.Name] != t {
			d.removed = append(d.removed, t)
		}
	}
	return next
}

func appendSeries(b []byte, r *Record, labels []probe.Label) []byte {
	b = expo.AppendLabel(b, "check", r.Plan.Check)
	b = expo.AppendLabel(append(b, ','), "target", r.Name)
	for _, label := range labels {
		b = expo.AppendLabel(append(b, ','), label.Name, label.Value)
	}
	return b
}
