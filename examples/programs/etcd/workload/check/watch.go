package check

import (
	"fmt"
	"slices"
)

// The rules of watches. Each watch breaks one at most.
const (
	WatchGoesBack     Rule = "watch goes back"
	WatchStartsEarly  Rule = "watch starts early"
	WatchMisses       Rule = "watch misses"
	ProgressRunsAhead Rule = "progress runs ahead"
)

// IsAboutWatches reports that the store itself may be sound.
func (r Rule) IsAboutWatches() bool {
	return r == WatchGoesBack || r == WatchStartsEarly || r == WatchMisses || r == ProgressRunsAhead
}

// Watch is what one watch has delivered.
type Watch struct {
	history *History
	name    string
	key     string // empty for all keys
	start   int64

	events   []Event
	last     int64 // the revision of the last event
	progress int64 // the highest revision in a progress notification
	broken   bool
}

// Watch adds a watch of a key, or of all keys if that is empty.
func (h *History) Watch(member, key string, start int64) *Watch {
	h.mu.Lock()
	defer h.mu.Unlock()
	w := &Watch{history: h, name: fmt.Sprintf("a watch on %s from revision %d", member, start), key: key, start: start}
	h.watches = append(h.watches, w)
	return w
}

// Compacting says that a compaction is about to be requested.
func (h *History) Compacting(revision int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.compactions = append(h.compactions, revision)
}

// Compacted returns the revision of the last compaction that was requested, or 1.
func (h *History) Compacted() int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.compactions) == 0 {
		return 1
	}
	return h.compactions[len(h.compactions)-1]
}

func (w *Watch) violate(r Rule, format string, args ...any) {
	if !w.broken {
		w.broken = true
		w.history.violate(r, "%s %s", w.name, fmt.Sprintf(format, args...))
	}
}

// Events takes one response. etcd never splits a revision between responses.
func (w *Watch) Events(events []Event) {
	w.history.mu.Lock()
	defer w.history.mu.Unlock()
	for len(events) > 0 {
		first, count := events[0], 1
		for count < len(events) && events[count].Revision == first.Revision {
			count++
		}
		w.history.learn(w.name, events[:count], w.key == "")
		switch {
		case first.Revision <= w.last:
			w.violate(WatchGoesBack, "got %v, after revision %d", first, w.last)
		case first.Revision < w.start:
			w.violate(WatchStartsEarly, "got the event %v", first)
		case first.Revision <= w.progress:
			w.violate(ProgressRunsAhead, "got %v, after being told that it had all up to revision %d", first, w.progress)
		}
		w.events, w.last, events = append(w.events, events[:count]...), first.Revision, events[count:]
	}
}

// Progress takes a progress notification. A client resumes from the revision after it.
func (w *Watch) Progress(revision int64) {
	w.history.mu.Lock()
	defer w.history.mu.Unlock()
	if revision+1 < w.start {
		w.violate(WatchStartsEarly, "got a progress notification for revision %d", revision)
	}
	w.progress = max(w.progress, revision)
}

// End checks the watch against what is known by now, so that a gap is reported near its cause.
func (w *Watch) End() {
	w.history.mu.Lock()
	defer w.history.mu.Unlock()
	w.checkGaps()
}

func (w *Watch) checkGaps() {
	if w.broken {
		return
	}
	missed := w.missed()
	switch {
	case len(missed) == 0:
	case missed[0].Revision > w.last:
		w.violate(ProgressRunsAhead, "was told that it had all up to revision %d, but lacks %v", w.progress, missed[0])
	case missed[0].Revision == missed[len(missed)-1].Revision && slices.Contains(w.history.compactions, missed[0].Revision):
		w.violate(WatchMisses, "lacks only %v, which is that of a compaction", missed[0])
	default:
		w.violate(WatchMisses, "lacks %d events, from %v on", len(missed), missed[0])
	}
}

// missed returns the known events that the watch has gone past without delivering them.
func (w *Watch) missed() (events []Event) {
	delivered := w.events
	for revision := w.start; revision <= max(w.last, w.progress); revision++ {
		count := 0
		for count < len(delivered) && delivered[count].Revision == revision {
			count++
		}
		if c := w.history.changes[revision]; c != nil {
			for _, e := range c.events {
				if (w.key == "" || w.key == e.Key) && !slices.Contains(delivered[:count], e) {
					events = append(events, e)
				}
			}
		}
		delivered = delivered[count:]
	}
	return events
}
