package uring

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/axle/axle/internal/driver"
)

// waker wakes the loop from any goroutine, by a message from a ring of its own.
// Unlike a poll of an eventfd, that does not depend on a thread that the loop
// may have left.
type waker struct {
	pending atomic.Bool // a wake-up was sent, and the loop has not seen it

	mu     sync.Mutex
	from   *ring // nil once closed
	target int32
}

func (w *waker) open(target *ring) (err error) {
	w.from, err = openRing(1, 2)
	w.target = int32(target.fd)
	return err
}

func (w *waker) wake() {
	if w.pending.Swap(true) {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	// Sending fails only while the kernel is out of memory.
	for tries := 0; w.from != nil && !w.send(); tries++ {
		if tries == 1000 {
			w.pending.Store(false)
			return
		}
		time.Sleep(time.Millisecond)
	}
}

func (w *waker) send() bool {
	*w.from.next() = request{opcode: opMessage, fd: w.target, offset: uint64(wakeTag)}
	if w.from.enter(driver.Poll) != nil {
		return false
	}
	var room [2]result
	results := w.from.drain(room[:0])
	return len(results) > 0 && results[len(results)-1].value >= 0
}

func (w *waker) close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	from := w.from
	w.from = nil
	if from == nil {
		return nil
	}
	return from.close()
}
