package core

import (
	"context"
	"sync"

	"github.com/axle/axle/internal/driver"
)

// A Meeting keeps loops that shut down together in step. None begins the next
// step of closing until all have ended the one before, and have run what they
// posted to each other meanwhile.
type Meeting struct {
	mu      sync.Mutex
	loops   []*Loop
	present int // loops that have not left
	arrived int
	round   int
	posts   uint64 // admitted by all the loops when the last round ended
	quiet   bool   // nothing was posted during the last round
}

// NewMeeting returns a Meeting of loops, each of which must then call Shutdown.
func NewMeeting(loops []*Loop) *Meeting { return &Meeting{loops: loops, present: len(loops)} }

// Shutdown closes one of the loops gracefully, in step with the others. Call it
// on a goroutine of its own for each.
func (m *Meeting) Shutdown(ctx context.Context, l *Loop) error {
	defer m.leave()
	return l.close(ctx, true, m)
}

// arrive returns the number of the round that the caller has finished.
func (m *Meeting) arrive() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	round := m.round
	m.arrived++
	m.endRoundIfComplete()
	return round
}

func (m *Meeting) leave() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.present--
	m.endRoundIfComplete()
}

func (m *Meeting) endRoundIfComplete() {
	if m.arrived < m.present {
		return
	}
	var posts uint64
	for _, l := range m.loops {
		posts += l.postsAdmitted()
	}
	m.quiet, m.posts = posts == m.posts, posts
	m.round, m.arrived = m.round+1, 0
	for _, l := range m.loops {
		l.driver.Wake()
	}
}

// outcome reports whether every loop has finished a round, and if so whether that round was quiet.
func (m *Meeting) outcome(round int) (over, quiet bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.round > round, m.quiet
}

// meet waits for the other loops, if there are any, and calls serve meanwhile. It goes
// round until one round has passed without a post, but an endless exchange is cut.
func (c *closer) meet(serve func() (ok bool)) {
	for rounds := 0; c.meeting != nil && rounds < closeRounds; rounds++ {
		c.runQueues(1)
		round := c.meeting.arrive()
		over, quiet := c.meeting.outcome(round)
		for ; !over; over, quiet = c.meeting.outcome(round) {
			if c.expired() || !serve() {
				c.meeting = nil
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
		if _, err := c.wait(driver.Never); err != nil {
			c.note(err)
			return false
		}
	}
	c.runQueues(1)
	return true
}
