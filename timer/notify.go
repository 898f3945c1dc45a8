package timer

import "math"

// The service's side of a Queue. A nil Queue takes notices and discards them.
// The series is that of a Ticked notice, and nil for the other kinds.

// post adds a notice, unless the queue is closed.
func (q *Queue) post(n Notice, s *series) {
	if q == nil {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		q.put(n, s)
	}
}

// expect keeps the queue from ending before a notice that has to wait for a
// callback. It returns the queue on which to call postExpected or dropExpected,
// or nil if this one is closed.
func (q *Queue) expect() *Queue {
	if q == nil {
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return nil
	}
	q.expected++
	return q
}

func (q *Queue) postExpected(n Notice, s *series) {
	if q == nil {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.expected--
	q.put(n, s)
}

func (q *Queue) dropExpected() {
	if q == nil {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.expected--
	q.signal()
}

// put needs the lock. A series remembers 1 + the number of its latest notice,
// and counts further ticks there for as long as that is unread.
func (q *Queue) put(n Notice, s *series) {
	if s != nil {
		if s.unread > q.notices.head {
			if last := q.notices.at(s.unread - 1); last.Count < math.MaxInt {
				last.Count++
				return
			}
		}
		s.unread = q.notices.tail + 1
	}
	q.notices.push(n)
	q.signal()
}
