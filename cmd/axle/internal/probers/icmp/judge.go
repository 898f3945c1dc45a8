package icmp

import (
	"errors"
	"syscall"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// tooLate is how long after its deadline a ping may end before the loop counts as behind.
const tooLate = 100 * time.Millisecond

var (
	errNoReply  = probe.Failf(probe.Timeout, "no reply came in time")
	errTooLong  = probe.Failf(probe.Limit, "the request is too long for the path, and dont_fragment is set")
	errUnsent   = probe.Failf(probe.Local, "the socket for pings had no room for a request in time; raise net.core.wmem_max")
	errUnread   = probe.Failf(probe.Local, "axle itself stalled, and had not read every reply by the deadline")
	errOverflow = probe.Failf(probe.Local, "the socket for pings had no room for some replies; raise net.core.rmem_max")
)

// judge returns the verdict on a ping that had a socket, and that cause has ended.
func (p *ping) judge(cause error) error {
	switch {
	case cause != nil && probe.ReasonOf(cause) != probe.Timeout:
		return probe.Blame(probe.Local, cause)
	case p.replies > 0 && p.replies == len(p.packets):
		return nil
	}
	switch shortage := p.shortage(); {
	case shortage != nil:
		return shortage
	case p.replies > 0:
		return nil
	case errors.Is(p.refusal, syscall.EMSGSIZE):
		return errTooLong
	case p.refusal != nil:
		return probe.Fail(probe.Unreachable, probe.During("sending the request", p.refusal))
	}
	return errNoReply
}

// shortage returns an error if a missing reply may be the poller's own doing.
func (p *ping) shortage() error {
	s, now := p.socket, p.run.Loop.Now()
	switch {
	case len(p.packets) == 0, p.waiting > 0 && (s.Batches() == p.lastBatch || p.setup() > now.Sub(p.packets[0].sent)):
		return errUnsent
	case p.waiting > 0 && s.Dropped(now, 0) != p.drops:
		return errOverflow
	case p.waiting > 0 && p.replies > 0 && s.heard.Sub(p.run.Deadline()) > tooLate:
		return errUnread // A stall excuses a failure anyway, but this ping would pass with a loss.
	case errors.Is(p.refusal, syscall.ENOBUFS), errors.Is(p.refusal, syscall.ENOMEM):
		return probe.Fail(probe.Local, probe.During("sending the request", p.refusal))
	}
	return nil
}

// setup returns how long the first request waited for the socket.
func (p *ping) setup() time.Duration {
	if len(p.packets) == 0 {
		return 0
	}
	return p.packets[0].sent.Sub(p.resolved)
}
