package uring

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/axle/axle/internal/driver"
)

// bell wakes the loop from any goroutine, by a message from a ring of its own.
// Unlike a poll of an eventfd, that does not depend on a thread that the loop
// may have left.
type bell struct {
	rung atomic.Bool // and not yet heard

	mu     sync.Mutex
	from   *ring // nil once closed
	target int32
}

func (b *bell) open(target *ring) (err error) {
	b.from, err = openRing(1, 2)
	b.target = int32(target.fd)
	return err
}

func (b *bell) ring() {
	if b.rung.Swap(true) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	// Sending fails only while the kernel is out of memory.
	for tries := 0; b.from != nil && !b.send(); tries++ {
		if tries == 1000 {
			b.rung.Store(false)
			return
		}
		time.Sleep(time.Millisecond)
	}
}

func (b *bell) send() bool {
	*b.from.next() = request{opcode: opMessage, fd: b.target, offset: uint64(wakeTag)}
	if b.from.enter(driver.Poll) != nil {
		return false
	}
	var room [2]result
	results := b.from.drain(room[:0])
	return len(results) > 0 && results[len(results)-1].value >= 0
}

func (b *bell) close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	from := b.from
	if b.from = nil; from == nil {
		return nil
	}
	return from.close()
}
