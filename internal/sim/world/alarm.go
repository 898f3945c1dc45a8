package world

import (
	"time"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/saturate"
)

// Alarm is something that happens at a time on the world's clock.
type Alarm struct {
	Ring  func()
	at    time.Duration
	place int // in the heap, from 1; 0: not set
}

// IsSet reports that the alarm has yet to ring.
func (a *Alarm) IsSet() bool { return a.place != 0 }

// alarms ring by time, and then in the order in which they were set. They form
// a binary heap that holds its own keys: container/heap would have to follow a
// pointer for each comparison.
type alarms struct {
	heap  []setting
	count uint64
}

type setting struct {
	at    time.Duration
	order uint64
	alarm *Alarm
}

func (a setting) before(b setting) bool { return a.at < b.at || a.at == b.at && a.order < b.order }

func (s *alarms) set(a *Alarm, at time.Duration) {
	if !a.IsSet() {
		s.heap = append(s.heap, setting{})
		a.place = len(s.heap)
	}
	s.count++
	a.at = at
	s.sift(a.place-1, setting{at, s.count, a})
}

func (s *alarms) clear(a *Alarm) {
	if !a.IsSet() {
		return
	}
	hole, last := a.place-1, len(s.heap)-1
	moved := s.heap[last]
	s.heap[last], s.heap, a.place = setting{}, s.heap[:last], 0
	if hole != last {
		s.sift(hole, moved)
	}
}

// sift moves a hole up or down to where x belongs, and puts x there.
func (s *alarms) sift(hole int, x setting) {
	h := s.heap
	for parent := (hole - 1) / 2; hole > 0 && x.before(h[parent]); parent = (hole - 1) / 2 {
		s.put(hole, h[parent])
		hole = parent
	}
	for child := 2*hole + 1; child < len(h); child = 2*hole + 1 {
		if child+1 < len(h) && h[child+1].before(h[child]) {
			child++
		}
		if !h[child].before(x) {
			break
		}
		s.put(hole, h[child])
		hole = child
	}
	s.put(hole, x)
}

func (s *alarms) put(i int, x setting) { s.heap[i], x.alarm.place = x, i+1 }

func (s *alarms) next() time.Duration {
	if len(s.heap) == 0 {
		return driver.Never
	}
	return s.heap[0].at
}

func (s *alarms) ringDue(now time.Duration) {
	for s.next() <= now {
		a := s.heap[0].alarm
		s.clear(a)
		a.Ring()
	}
}

// Set has the alarm ring at a time on the world's clock, and no longer at any other.
func (w *World) Set(a *Alarm, at time.Duration) { w.alarms.set(a, at) }

// Clear keeps the alarm from ringing.
func (w *World) Clear(a *Alarm) { w.alarms.clear(a) }

// Later calls fn after d, on the goroutine that drives the world.
func (w *World) Later(d time.Duration, fn func()) {
	w.Set(&Alarm{Ring: fn}, saturate.Add(w.Elapsed(), d))
}

// After is Later, except that it calls nothing once the world is being closed.
func (w *World) After(d time.Duration, fn func()) {
	w.Later(d, func() {
		if !w.frozen {
			fn()
		}
	})
}
