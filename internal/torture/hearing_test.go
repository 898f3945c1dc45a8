package torture

import (
	"bytes"
	"cmp"
	"errors"
	"net"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/axle/axle/port"
)

func (e *end) handle(event port.Event) (wake bool) {
	h := e.host
	h.calledBack("a handler")
	e.checkOrder(event)
	if event.Kind != port.Read && event.Kind != port.Wrote {
		e.heard = append(e.heard, event.Kind)
	}
	switch event.Kind {
	case port.Lookup:
	case port.Connect, port.Accept:
		e.openedAt = time.Now()
		if _, secure := e.port.ConnectionState(); secure != (e.upgraded || e.options.TLS != nil) {
			e.failf("%v with TLS %t", event.Kind, secure)
		} else if secure {
			h.saw("handshake")
		}
	case port.Read:
		e.hearRead()
	case port.Wrote:
		if !e.awaitsWrote || e.port.Queued() > 0 {
			e.failf("Wrote with nothing written, or %d bytes queued", e.port.Queued())
		}
		e.awaitsWrote = false
	case port.EOF:
		e.once = false
		h.saw("EOF")
	case port.Close, port.Failed:
		e.retire()
		e.hearLast(event)
		h.startMoreWork()
	}
	if e.rough && h.oneIn(16) {
		h.endAnyPort()
	}
	if !e.over && (e.moves == 0 || h.oneIn(2)) {
		e.act()
	}
	h.mayPanic()
	wake = h.oneIn(4)
	e.woken = e.woken || wake
	return wake
}

// checkOrder fails for an event that the port must not hear now.
func (e *end) checkOrder(event port.Event) {
	kind := event.Kind
	last := kind == port.Close || kind == port.Failed
	opened := slices.Contains(e.heard, port.Connect) || slices.Contains(e.heard, port.Accept)
	allowed := true
	switch kind {
	case port.Lookup:
		allowed = e == e.client && len(e.heard) == 0
	case port.Accept:
		allowed = e == e.server && len(e.heard) == 0
	case port.Connect:
		allowed = e == e.client && !opened || e.upgraded
	case port.Read:
		allowed = opened && e.requested() && !slices.Contains(e.heard, port.EOF)
	case port.Wrote:
		allowed = opened
	case port.EOF:
		allowed = opened && e.requested() && e.options.HalfOpen && !slices.Contains(e.heard, port.EOF)
	case port.Close, port.Failed:
		allowed = (kind == port.Failed) == (event.Err != nil) && errors.Is(e.port.Err(), event.Err)
	}
	switch {
	case e.over:
		e.failf("%v after the last event", kind)
	case !allowed || event.Port != e.port || e.closed && !last:
		e.failf("%v is out of place", kind)
	case e.woken && e.listed:
		e.failf("%v reached a port that had woken a Wait", kind)
	}
}

// checkData fails unless that part of Data is what the peer wrote.
func (e *end) checkData(from, to int) {
	if !bytes.Equal(e.port.Data()[from:to], pattern(e.peer.key, e.consumed+from, to-from)) {
		e.failf("bytes %d to %d are not the ones that were sent", e.consumed+from, e.consumed+to)
	}
}

// takeInput checks the bytes that are new in Data, and returns their number.
func (e *end) takeInput() int {
	old, all := e.received-e.consumed, len(e.port.Data())
	if all < old || all > e.options.ReadLimit || e.consumed+all > e.peer.written {
		e.failf("Data has %d bytes, and had %d", all, old)
		return 0
	}
	e.checkData(old, all)
	e.received = e.consumed + all
	return all - old
}

func (e *end) hearRead() {
	if h, limit := e.host, e.options.ReadTimeout; h.virtual && !h.stalled && e.tls == nil && limit > 0 {
		if silence := min(time.Since(e.silentSince), time.Since(e.openedAt)); silence > limit+h.tick+h.slack {
			e.failf("a silence of %v outlasted a ReadTimeout of %v", silence, limit)
		}
	}
	e.once, e.silentSince = false, time.Now()
	if e.takeInput() == 0 {
		e.failf("Read with no new bytes")
	}
	if e.upgrades && !e.upgraded && !e.upgrading && e.received == e.peer.plainQuota {
		e.upgrade()
	}
}

func (e *end) hearLast(event port.Event) {
	h, err := e.host, event.Err
	if !e.upgrading { // Otherwise what was read ahead is the peer's handshake.
		e.takeInput()
		e.checkData(0, len(e.port.Data()))
	}
	e.request("Receive", e.port.Receive)
	e.request("Close", e.port.Close)
	e.writeBytes(1)
	e.checkTimeout(err)
	if errors.Is(err, syscall.EMFILE) {
		e.rough = true
	}
	h.saw(classify(err))

	leftEarly := e.closed || h.closing
	sawEnd := err == nil && (!leftEarly || slices.Contains(e.heard, port.EOF))
	// A unix socket cannot be reset, so there a failure may look like an end.
	if sawEnd && e.network != "unix" && e.paired() && e.received != e.peer.written {
		e.failf("a stream that lost bytes passed for complete")
	}
	switch {
	case !e.mustSucceed():
	case err != nil && !e.peer.closed:
		e.failf("failed for no reason")
	case !leftEarly && e.received != e.peer.written:
		e.failf("a graceful close lost bytes")
	case !leftEarly:
		h.saw("all delivered")
	}
}

// checkTimeout fails for a timeout that came early.
func (e *end) checkTimeout(err error) {
	op, ok := errors.AsType[*net.OpError](err)
	if !ok || !errors.Is(err, os.ErrDeadlineExceeded) {
		return
	}
	since, limit := e.born, e.options.ConnectTimeout
	switch op.Op {
	case "read":
		since, limit = e.silentSince, e.options.ReadTimeout
		if limit == 0 || since.IsZero() {
			e.failf("a read timed out that had no limit, or was never asked for")
		}
	case "write":
		limit = e.options.WriteTimeout
	case "handshake":
		limit = min(limit, cmp.Or(e.options.WriteTimeout, limit)) // It writes too.
	}
	if time.Since(since) < limit {
		e.failf("a timeout of %v came after %v", limit, time.Since(since))
	}
}

// classify names the way that a port ended, in words that every driver shares.
func classify(err error) string {
	op, _ := errors.AsType[*net.OpError](err)
	switch {
	case err == nil:
		return "closed"
	case errors.Is(err, os.ErrDeadlineExceeded) && op != nil:
		return op.Op + " timeout"
	case errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return "reset"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "refused"
	case errors.Is(err, syscall.ETIMEDOUT):
		return "peer given up"
	case errors.Is(err, syscall.EMFILE):
		return "no descriptors"
	case errors.Is(err, port.ErrReadLimit):
		return "read limit"
	case errors.Is(err, port.ErrFull):
		return "write queue full"
	case errors.Is(err, net.ErrClosed):
		return "already closed"
	case op != nil:
		return op.Op + " failed"
	}
	return err.Error()
}

// wait runs the loop by a Wait on some of its ports, and checks the result.
func (h *host) wait(timeout time.Duration) error {
	var ends []*end
	var ports []*port.Port
	for _, e := range h.ends {
		if h.oneIn(2) {
			continue
		}
		listed := e.port
		if e == e.server && h.oneIn(2) {
			listed = e.listener
		}
		e.listed, ends, ports = true, append(ends, e), append(ports, listed)
	}
	began := time.Now()
	got, err := port.Wait(h.t.Context(), h.loop, timeout, ports...)
	for _, e := range ends {
		e.listed = false
	}
	first := slices.IndexFunc(ends, func(e *end) bool { return e.woken })
	switch {
	case err == nil && first >= 0 && got == ends[first].port:
		h.saw("Wait woken")
		e := ends[first]
		e.woken = false
		if len(got.Data()) != e.received-e.consumed && !e.upgrading {
			e.failf("Data is not as the handler left it")
		}
		e.checkData(0, e.received-e.consumed)
		if !e.over {
			e.act()
		}
	case err == nil:
		h.failf("Wait returned a port other than the first that woke")
	case errors.Is(err, port.ErrWaitTimeout):
		if first >= 0 || time.Since(began) < timeout {
			h.failf("Wait timed out after %v of %v, with woken port %d", time.Since(began), timeout, first)
		}
	case errors.Is(err, net.ErrClosed):
		if first >= 0 || slices.ContainsFunc(ends, func(e *end) bool { return !e.over }) {
			h.failf("Wait gave up on ports that can still wake")
		}
	case !errors.Is(err, port.ErrStopped):
		return err
	}
	return nil
}
