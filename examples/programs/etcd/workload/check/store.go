package check

import (
	"fmt"
	"slices"
	"sync"
)

// Rule names a guarantee by the way in which it is broken.
type Rule string

// The rules of the store. Once one is broken, the history means nothing more.
const (
	RevisionGoesBack Rule = "revision goes back"
	TwoHistories     Rule = "two histories"
	AppliedTwice     Rule = "applied twice"
	WrongRead        Rule = "wrong read"
)

// Event is a put or, if Value is empty, a deletion. No two puts have the same value.
type Event struct {
	Revision   int64
	Key, Value string
}

func (e Event) String() string {
	if e.Value == "" {
		return fmt.Sprintf("delete %s at revision %d", e.Key, e.Revision)
	}
	return fmt.Sprintf("put %s=%s at revision %d", e.Key, e.Value, e.Revision)
}

// change is what is known of one revision.
type change struct {
	events []Event
	whole  bool
	source string
}

// read says that the keys held these puts at a revision, and that the others did not exist.
type read struct {
	source   string
	revision int64
	keys     []string
	found    []Event
}

// History collects what clients saw. Any goroutine may call its methods.
type History struct {
	report func(Rule, string)

	mu          sync.Mutex
	latest      int64 // the highest revision in a linearizable reply
	changes     map[int64]*change
	puts        map[string]Event // by value
	reads       []read
	watches     []*Watch
	compactions []int64
}

// New returns an empty history, which calls report for each violation.
func New(report func(Rule, string)) *History {
	return &History{report: report, latest: 1, changes: map[int64]*change{}, puts: map[string]Event{}}
}

func (h *History) violate(r Rule, format string, args ...any) {
	h.report(r, fmt.Sprintf(format, args...))
}

// Latest returns the highest revision that a linearizable request has returned.
func (h *History) Latest() int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.latest
}

// Reply takes the result of a linearizable request, and all that it changed.
// Before is what Latest returned before the request was sent.
func (h *History) Reply(source string, before, revision int64, changed []Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if revision < before || revision == before && len(changed) > 0 {
		h.violate(RevisionGoesBack, "%s got revision %d, after revision %d had been acknowledged", source, revision, before)
	}
	h.latest = max(h.latest, revision)
	if len(changed) > 0 {
		h.learn(source, changed, true)
	}
}

// Read takes what some keys held at a revision.
func (h *History) Read(source string, revision int64, keys []string, found []Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, e := range found {
		if e.Revision > revision {
			h.violate(WrongRead, "%s at revision %d found %v", source, revision, e)
		}
		h.learn(source, []Event{e}, false)
	}
	h.reads = append(h.reads, read{source, revision, keys, found})
}

// learn takes events of one revision, which may be all that it has.
func (h *History) learn(source string, events []Event, whole bool) {
	for _, e := range events {
		if first, seen := h.puts[e.Value]; seen && first != e {
			h.violate(AppliedTwice, "%s has %v, but it was first at revision %d", source, e, first.Revision)
		} else if e.Value != "" {
			h.puts[e.Value] = e
		}
	}
	known := h.changes[events[0].Revision]
	switch {
	case known == nil:
		h.changes[events[0].Revision] = &change{slices.Clone(events), whole, source}
	case known.whole && !contains(known.events, events), whole && !contains(events, known.events):
		h.violate(TwoHistories, "%s has %v, but %s had %v", source, events, known.source, known.events)
	case whole && !known.whole:
		*known = change{slices.Clone(events), true, source}
	case !contains(known.events, events):
		known.events = append(known.events, events...)
	}
}

func contains(all, some []Event) bool {
	return !slices.ContainsFunc(some, func(e Event) bool { return !slices.Contains(all, e) })
}

func find(events []Event, key string) (Event, bool) {
	for _, e := range events {
		if e.Key == key {
			return e, true
		}
	}
	return Event{}, false
}

// Finish checks the reads and the watches against all that is known by now.
func (h *History) Finish() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, r := range h.reads {
		for _, key := range r.keys {
			h.checkRead(r, key)
		}
	}
	for _, w := range h.watches {
		w.checkGaps()
	}
}

// checkRead looks for a change to the key that the read should have seen.
func (h *History) checkRead(r read, key string) {
	found, exists := find(r.found, key)
	for revision := r.revision; revision > max(found.Revision, 1); revision-- {
		c := h.changes[revision]
		if c == nil {
			c = &change{}
		}
		e, touched := find(c.events, key)
		switch {
		case touched && (exists || e.Value != ""):
			h.violate(WrongRead, "%s at revision %d missed %v", r.source, r.revision, e)
			return
		case !exists && (touched || !c.whole): // It was deleted here, or may have been.
			return
		}
	}
}
