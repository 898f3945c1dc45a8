package port

import (
	"os"

	"github.com/axle/axle"
)

// Unconnected returns a port that has only a buffer for Show to fill.
func Unconnected() *Port { return newPort(new(axle.Loop), new(setup), nil) }

// SharedStateIsZero reports that no port has written to what they share.
func SharedStateIsZero() bool { return nothingRare == rare{} }

func (p *Port) Show(b []byte) { p.show(b) }

func (p *Port) ReadAhead() int { return p.ahead.Len() }

func (p *Port) HoldsABuffer() bool {
	return p.store != nil || cap(p.data) > 0 || !p.ahead.Empty() || !p.out.Empty()
}

// Fail ends the port as a timeout would.
func (p *Port) Fail() { p.fail("read", os.ErrDeadlineExceeded) }

const LingerStep = lingerStep

// QueueAnswers stands for crypto/tls answering a peer's requests for new keys.
func (p *Port) QueueAnswers() { p.tls.queue(make([]byte, maxAlerts+1)) }

// ExpireAttempt ends the time of the address that is being tried, if that is limited.
func (p *Port) ExpireAttempt() { p.dialer.families[0].timer.Postpone(0) }
