//go:build linux && (amd64 || arm64)

package bridge

import "slices"

// Queue tells those who wait that something has changed. The zero value is ready.
type Queue struct{ watches []*Watch }

// Watch is one place in a queue.
type Watch struct {
	queue   *Queue
	changed func(events uint32)
}

// Watch has changed called at each Notify. That function must not start or stop
// a watch.
func (q *Queue) Watch(changed func(events uint32)) *Watch {
	w := &Watch{q, changed}
	q.watches = append(q.watches, w)
	return w
}

// Notify wakes every call that waits on the queue. The events are those of
// poll(2) that have just come about, or 0 if nothing polls the queue.
func (q *Queue) Notify(events uint32) {
	for _, w := range q.watches {
		w.changed(events)
	}
}

// Stop ends the watch.
func (w *Watch) Stop() {
	w.queue.watches = slices.DeleteFunc(w.queue.watches, func(other *Watch) bool { return other == w })
}

// If returns the events if the condition holds, and otherwise none.
func If(condition bool, events uint32) uint32 {
	if condition {
		return events
	}
	return 0
}
