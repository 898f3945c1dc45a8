package core

import (
	"context"
	"sync"
)

// A Barrier keeps loops that shut down together in step. None begins the next
// step of closing until all have ended the one before, and have run what they
// posted to each other meanwhile.
type Barrier struct {
	mu      sync.Mutex
	loops   []*Loop
	present int // loops that have not left
	arrived int
	round   int
	posts   uint64 // admitted by all the loops when the last round ended
	quiet   bool   // nothing was posted during the last round
}

// NewBarrier returns a Barrier of loops, each of which must then call Shutdown.
func NewBarrier(loops []*Loop) *Barrier { return &Barrier{loops: loops, present: len(loops)} }

// Shutdown closes one of the loops gracefully, in step with the others. Call it
// on a goroutine of its own for each.
func (b *Barrier) Shutdown(ctx context.Context, l *Loop) error {
	defer b.leave()
	return l.close(ctx, true, b)
}

// arrive returns the number of the round that the caller has finished.
func (b *Barrier) arrive() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	round := b.round
	b.arrived++
	b.endRoundIfComplete()
	return round
}

func (b *Barrier) leave() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.present--
	b.endRoundIfComplete()
}

func (b *Barrier) endRoundIfComplete() {
	if b.arrived < b.present {
		return
	}
	var posts uint64
	for _, l := range b.loops {
		posts += l.postsAdmitted()
	}
	b.quiet, b.posts = posts == b.posts, posts
	b.round, b.arrived = b.round+1, 0
	for _, l := range b.loops {
		l.driver.Wake()
	}
}

// outcome reports whether every loop has finished a round, and if so whether that round was quiet.
func (b *Barrier) outcome(round int) (over, quiet bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.round > round, b.quiet
}

// awaitPeers waits for the other loops, if there are any, and calls serve meanwhile. It repeats
// until one round has passed without a post, but cuts off an endless exchange.
func (c *closer) awaitPeers(serve func() (ok bool)) {
	for rounds := 0; c.barrier != nil && rounds < closeRounds; rounds++ {
		c.runQueues(1)
		round := c.barrier.arrive()
		over, quiet := c.barrier.outcome(round)
		for ; !over; over, quiet = c.barrier.outcome(round) {
			if c.expired() || !serve() {
				c.barrier = nil
				return
			}
		}
		if quiet {
			return
		}
	}
}

// serveQueues waits for a post and runs it, while no timer fires.
func (c *closer) serveQueues() (ok bool) {
	if !c.hasWork() {
		if err := c.sleep(); err != nil {
			c.note(err)
			return false
		}
	}
	c.runQueues(1)
	return true
}
