package main

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// A row is one piece of work, done by axle and by each of its peers.
type row struct {
	id    string // such as "timer/rearm/10k"; it begins with a section's key
	work  string // the first cell of its line, in Markdown
	ours  side
	peers []peer // none: the row reports a figure and no ratio

	unit   unit    // how a cost reads; nil: asDuration
	limit  float64 // the most that our cost may be, if the target is not a ratio
	slices int     // 0: 20, or 5 in a series
	pinned bool    // the sides run on one core, and what they start on another

	// series, if set, is the title of a growth table. The row is then one line
	// of that table, and work names its size.
	series string
}

// A peer is another way to do a row's work.
type peer struct {
	name   string  // in Markdown
	target float64 // the least that its cost over ours should be; 0: none
	side   side
}

// A side sets its work up and returns the function that does one slice of it,
// some tens of milliseconds' worth. It has a process to itself, which is stopped,
// with what it started, while other sides take their turns. The first slice is
// a warm-up and is thrown away.
type side func(b *bench) (slice func() sample)

// A sample is what one slice measured.
type sample struct {
	Cost float64       // for one operation, in the row's unit; less is better
	Rate float64       `json:",omitempty"` // operations a second, where that matters
	P99  time.Duration `json:",omitempty"` // of an operation's latency, where it has one
	Note string        `json:",omitempty"` // shown beside the cost; the last slice's counts
}

// sections gives the order and headings of the tables.
var sections = []struct{ key, title string }{
	{"timer", "Loop timers"},
	{"loop", "Lanes"},
	{"service", "Timer service"},
	{"sched", "Scheduler"},
	{"coro", "Coroutines"},
	{"fsm", "Objects"},
	{"net", "Network"},
	{"poller", "Poller"},
	{"sim", "Simulator"},
}

// rows holds every row, by section and then in the order of registration.
var rows []row

// register adds rows. Each file of rows calls it from its init.
func register(added ...row) {
	for _, r := range added {
		if r.section() < 0 {
			panic("row " + r.id + " does not begin with a section's key")
		}
		if _, taken := findRow(r.id); taken {
			panic("two rows are named " + r.id)
		}
		rows = append(rows, r)
	}
	slices.SortStableFunc(rows, func(a, b row) int { return a.section() - b.section() })
}

func findRow(id string) (row, bool) {
	for _, r := range rows {
		if r.id == id {
			return r, true
		}
	}
	return row{}, false
}

func (r row) section() int {
	for i, s := range sections {
		if strings.HasPrefix(r.id, s.key+"/") {
			return i
		}
	}
	return -1
}

const ourName = "axle"

// sides lists ours, then the peers.
func (r row) sides() []peer {
	return append([]peer{{name: ourName, side: r.ours}}, r.peers...)
}

// against returns r with only the peers whose names match.
func (r row) against(names *regexp.Regexp) row {
	r.peers = slices.DeleteFunc(slices.Clone(r.peers), func(p peer) bool { return !names.MatchString(p.name) })
	return r
}

func (r row) sliceCount() int {
	switch {
	case r.slices > 0:
		return r.slices
	case r.series != "":
		return 5
	default:
		return 20
	}
}

func (r row) format(cost float64) string {
	if r.unit == nil {
		return asDuration(cost)
	}
	return r.unit(cost)
}
