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

func (c *clock) trace() *httptrace.ClientTrace {
	return &httptrace.ClientTrace{
		DNSStart:             func(httptrace.DNSStartInfo) { c.mark(&c.lookupStart) },
		DNSDone:              func(httptrace.DNSDoneInfo) { c.mark(&c.lookupEnd) },
		ConnectStart:         func(string, string) { c.mark(&c.connectStart) },
		ConnectDone:          func(string, string, error) { c.mark(&c.connectEnd) },
		TLSHandshakeStart:    func() { c.mark(&c.tlsStart) },
		GotConn:              func(httptrace.GotConnInfo) { c.mark(&c.gotConn) },
		GotFirstResponseByte: func() { c.mark(&c.firstByte) },
		TLSHandshakeDone: func(_ tls.ConnectionState, err error) {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.tlsEnd, c.handshakeFailed = time.Now(), err != nil
		},
	}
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
		add(connectPhase, cmp.Or(c.lookupEnd, c.connectStart), c.connectEnd)
		add(tlsPhase, c.tlsStart, c.tlsEnd)
		add(processingPhase, c.gotConn, c.firstByte)
		add(transferPhase, c.firstByte, c.end)
	}
}
