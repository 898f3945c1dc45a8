package timer

import (
	"context"
	"iter"
	"strconv"
	"sync"
)

// A Kind says what a Notice reports.
type Kind uint8

// The kinds of notice.
const (
	Fired    Kind = iota + 1 // a one-shot has fired, and so ended
	Ticked                   // a periodic task has fired
	Canceled                 // a task was ended by Cancel or Close
)

// String returns the name of the constant. Any goroutine may call it.
func (k Kind) String() string {
	switch k {
	case Fired:
		return "Fired"
	case Ticked:
		return "Ticked"
	case Canceled:
		return "Canceled"
	}
	return "Kind(" + strconv.Itoa(int(k)) + ")"
}

// A Notice reports that a task fired or was cancelled.
type Notice struct {
	_ [0]func()

	ID   ID
	Kind Kind

	// Count is the number of firings that the notice stands for: 1 for Fired,
	// 1 or more for Ticked, and 0 for Canceled.
	Count int
}

// A Queue collects notices: one task's, to wait for its end, or the merged
// stream of many. Any goroutine may call its methods, and each notice goes to
// one reader.
//
// An open queue loses no notice, and one that nobody reads blocks nothing. The
// unread ticks of a task merge into one notice whose Count adds up, so a queue
// holds at most two notices for each task.
type Queue struct {
	mu       sync.Mutex
	notices  fifo[Notice]
	expected int // notices that wait for a callback to return
	closed   bool
	ended    bool          // closed and drained, for good
	ready    chan struct{} // made when first wanted
}

// NewQueue returns an empty queue. Any goroutine may call it.
func NewQueue() *Queue { return new(Queue) }

// Next returns the oldest unread notice, and waits for one if there is none.
// It returns ErrClosed once the queue is closed and drained, and ctx's cause if
// that ends the wait. With a context that is done already, it polls. Any
// goroutine may call it.
func (q *Queue) Next(ctx context.Context) (Notice, error) {
	for {
		if n, ok, err := q.take(); ok || err != nil {
			return n, err
		}
		select {
		case <-q.Ready():
		case <-ctx.Done():
			return Notice{}, context.Cause(ctx)
		}
	}
}

// All yields notices as Next would return them, until the queue is closed and
// drained or ctx is done. Any goroutine may call it.
func (q *Queue) All(ctx context.Context) iter.Seq[Notice] {
	return func(yield func(Notice) bool) {
		for ctx.Err() == nil {
			if n, err := q.Next(ctx); err != nil || !yield(n) {
				return
			}
		}
	}
}

// Ready returns a channel for select, always the same one. A receive from it
// succeeds when Next would not wait, unless another reader is quicker. Follow
// each receive with a call to Next, which makes it ready again if there is
// more. Any goroutine may call it.
func (q *Queue) Ready() <-chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.ready == nil {
		q.ready = make(chan struct{}, 1)
		q.updateReady()
	}
	return q.ready
}

// Close ends the stream. Next drains what is left, which includes the notices
// that only wait for a callback to return, and then returns ErrClosed. Tasks go
// on, but their later notices are discarded: to hear every task end, close the
// service first. It is safe to call twice. Any goroutine may call it.
func (q *Queue) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.signal()
}

func (q *Queue) take() (n Notice, ok bool, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.notices.len() == 0 {
		if q.ended {
			err = ErrClosed
		}
		return n, false, err
	}
	n = q.notices.pop()
	q.signal()
	return n, true, nil
}

// signal follows every change.
func (q *Queue) signal() {
	if q.ended {
		return
	}
	q.ended = q.closed && q.notices.len() == 0 && q.expected == 0
	if q.ready != nil {
		q.updateReady()
	}
}

// updateReady keeps a token in ready while there are notices, and closes it
// when the queue has ended.
func (q *Queue) updateReady() {
	switch {
	case q.ended:
		close(q.ready)
	case q.notices.len() > 0:
		select {
		case q.ready <- struct{}{}:
		default:
		}
	default:
		select {
		case <-q.ready:
		default:
		}
	}
}
