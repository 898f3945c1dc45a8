package simulated

import (
	"container/heap"
	"time"

	"github.com/axle/axle/internal/driver"
)

// alarm is something that happens at a time on the world's clock.
type alarm struct {
	ring  func()
	at    time.Duration
	order uint64
	place int // in the heap, from 1; 0: not set
}

func (a *alarm) isSet() bool { return a.place != 0 }

// alarms ring by time, and then in the order in which they were set.
type alarms struct {
	heap  alarmHeap
	count uint64
}

func (s *alarms) set(a *alarm, at time.Duration) {
	s.count++
	a.at, a.order = at, s.count
	if a.isSet() {
		heap.Fix(&s.heap, a.place-1)
	} else {
		heap.Push(&s.heap, a)
	}
}

func (s *alarms) clear(a *alarm) {
	if a.isSet() {
		heap.Remove(&s.heap, a.place-1)
	}
}

func (s *alarms) next() time.Duration {
	if len(s.heap) == 0 {
		return driver.Never
	}
	return s.heap[0].at
}

func (s *alarms) ringDue(now time.Duration) {
	for s.next() <= now {
		a := s.heap[0]
		heap.Pop(&s.heap)
		a.ring()
	}
}

type alarmHeap []*alarm

func (h alarmHeap) Len() int { return len(h) }

func (h alarmHeap) Less(i, j int) bool {
	a, b := h[i], h[j]
	return a.at < b.at || a.at == b.at && a.order < b.order
}

func (h alarmHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i+1, j+1
}

func (h *alarmHeap) Push(x any) {
	a, _ := x.(*alarm)
	*h = append(*h, a)
	a.place = len(*h)
}

func (h *alarmHeap) Pop() any {
	last := len(*h) - 1
	a := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	a.place = 0
	return a
}

// later adds without overflow.
func later(t, d time.Duration) time.Duration {
	if sum := t + d; sum >= t {
		return sum
	}
	return driver.Never
}
