package http

import (
	"cmp"
	"crypto/tls"
	"net/http/httptrace"
	"sync"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

const (
	resolvePhase = iota
	connectPhase
	tlsPhase
	processingPhase
	transferPhase
	phaseCount
)

type phases [phaseCount]time.Duration

var phaseLabels = [phaseCount][]probe.Label{
	probe.Labels("phase", "resolve"), probe.Labels("phase", "connect"), probe.Labels("phase", "tls"),
	probe.Labels("phase", "processing"), probe.Labels("phase", "transfer"),
}

// clock holds the moments of one trip. Those that never came are zero.
type clock struct {
	mu sync.Mutex // net/http reports on a trip from goroutines of its own

	lookupStart, lookupEnd, connectStart, connectEnd time.Time
	tlsStart, tlsEnd, gotConn, firstByte, end        time.Time
	handshakeFailed                                  bool
}

// trace starts the clock. A direct trip dials an IP address at once, so the transport need not describe its
// connection, which is costly. The connection is then complete when the next phase begins.
func (c *clock) trace(direct, secure bool) *httptrace.ClientTrace {
	trace := &httptrace.ClientTrace{
		GotConn:              func(httptrace.GotConnInfo) { c.mark(&c.gotConn) },
		GotFirstResponseByte: func() { c.mark(&c.firstByte) },
	}
	if secure {
		trace.TLSHandshakeStart, trace.TLSHandshakeDone = func() { c.mark(&c.tlsStart) }, c.shookHands
	}
	if direct {
		c.mark(&c.connectStart)
		return trace
	}
	trace.DNSStart = func(httptrace.DNSStartInfo) { c.mark(&c.lookupStart) }
	trace.DNSDone = func(httptrace.DNSDoneInfo) { c.mark(&c.lookupEnd) }
	trace.ConnectStart = func(string, string) { c.mark(&c.connectStart) }
	trace.ConnectDone = func(string, string, error) { c.mark(&c.connectEnd) }
	return trace
}

func (c *clock) shookHands(_ tls.ConnectionState, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tlsEnd, c.handshakeFailed = time.Now(), err != nil
}

func (c *clock) mark(moment *time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	*moment = time.Now()
}

func (c *clock) failedInHandshake() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.handshakeFailed
}

// addTo adds the trip's phases to those of earlier ones. A phase that did not end counts for nothing.
func (c *clock) addTo(sum *phases) {
	c.mu.Lock()
	defer c.mu.Unlock()
	add := func(phase int, from, to time.Time) {
		if !from.IsZero() && to.After(from) {
			sum[phase] += to.Sub(from)
		}
	}
	add(resolvePhase, c.lookupStart, c.lookupEnd)
	if !c.gotConn.IsZero() {
		add(connectPhase, cmp.Or(c.lookupEnd, c.connectStart), cmp.Or(c.connectEnd, c.tlsStart, c.gotConn))
		add(tlsPhase, c.tlsStart, c.tlsEnd)
		add(processingPhase, c.gotConn, c.firstByte)
		add(transferPhase, c.firstByte, c.end)
	}
}
