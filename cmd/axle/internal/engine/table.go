package engine

import (
	"iter"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/axle/axle/cmd/axle/internal/cluster"
	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/discovery"
	"github.com/axle/axle/cmd/axle/internal/health"
)

// A Table lists what this process polls. It never changes; its records do.
type Table struct {
	Config *config.Config
	Checks []*Check // in the file's order
}

// A Check is the present targets of one configured check.
type Check struct {
	Config  *config.Check
	Entries []Entry // this process's share, in the order of the Sources
	Sources []Source

	plan    *Plan
	chosen  map[string]*Plan // for the other modules that targets may choose, by their digests
	records *health.Check
	sharing *sharing
	share   cluster.Share
	byID    index
}

// An Entry is a target with its labels, which may change while the record lives on.
type Entry struct {
	*target // for its Record and its Plan
	*discovery.Group
}

// A Plan is how a check's targets are probed. A reload that changes it gives them new tasks, which keep their records.
type Plan struct {
	Check  string // empty for a target that was asked for through /probe
	Module *config.Module
	config.Timing
	Timeout time.Duration

	durations prometheus.Histogram
}

func newPlan(c *config.Check) *Plan {
	return &Plan{Check: c.Name, Module: c.Module, Timing: c.Timing, Timeout: c.Timeout, durations: newDurations(c.Name)}
}

func (p *Plan) fits(c *config.Check) bool {
	return p.Module.Digest == c.Module.Digest && p.Equal(c.Timing) && p.Timeout == c.Timeout
}

// Len returns the number of entries.
func (t *Table) Len() (n int) {
	for _, c := range t.Checks {
		n += len(c.Entries)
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

// Find returns the entry of a check's target by its record's ID, or nil.
func (t *Table) Find(check, id string) *Entry {
	for _, c := range t.Checks {
		if c.Config.Name == check {
			return c.find(id)
		}
	}
	return nil
}

func (c *Check) find(id string) *Entry {
	if i := c.byID.find(c.Entries, id); i >= 0 {
		return &c.Entries[i]
	}
	return nil
}

// Lists reports whether a check may probe the address with the module, in any process's share.
func (t *Table) Lists(module *config.Module, address string) bool {
	return slices.ContainsFunc(t.Checks, func(c *Check) bool {
		if c.Config.Module.Digest != module.Digest && c.chosen[module.Digest] == nil {
			return false
		}
		fits := func(g *discovery.Group) bool {
			m := c.Config.ModuleFor(g.Params)
			return g.Refusal == "" && m != nil && m.Digest == module.Digest
		}
		if own := c.find(address); own != nil && own.target.endpoint().address == address && fits(own.Group) {
			return true
		}
		for listed := range c.listed() {
			if listed.Address == address && fits(listed.Group) {
				return true
			}
		}
		return false
	})
}

// listed yields the check's targets, in every process's share.
func (c *Check) listed() iter.Seq[discovery.Target] {
	return func(yield func(discovery.Target) bool) {
		for _, s := range c.Sources {
			for _, t := range s.Targets {
				if !yield(t) {
					return
				}
			}
		}
	}
}

// Tally counts the check's targets in this process, as of a moment ago.
func (c *Check) Tally() health.Tally { return c.records.Tally() }

// Complete reports whether the table has every target that it is going to have at first.
func (t *Table) Complete() bool {
	return !slices.ContainsFunc(t.Checks, func(c *Check) bool {
		return c.share.Undecided() || !c.asked()
	})
}
