package simulated

import (
	"time"

	"github.com/axle/axle/internal/driver"
)

// alarm is something that happens at a time on the world's clock.
type alarm struct {
	ring  func()
	at    time.Duration
	place int // in the heap, from 1; 0: not set
}

func (a *alarm) isSet() bool { return a.place != 0 }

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
	alarm *alarm
}

func (a setting) before(b setting) bool { return a.at < b.at || a.at == b.at && a.order < b.order }

func (s *alarms) set(a *alarm, at time.Duration) {
	if !a.isSet() {
		s.heap = append(s.heap, setting{})
		a.place = len(s.heap)
	}
	s.count++
	a.at = at
	s.sift(a.place-1, setting{at, s.count, a})
}

func (s *alarms) clear(a *alarm) {
	if !a.isSet() {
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
		a.ring()
	}
}
