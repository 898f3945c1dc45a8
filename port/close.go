package port

import (
	"errors"
	"net"
	"time"

	"github.com/axle/axle/internal/core"
)

// lingerStep is how often a closing port looks whether it still needs to wait.
const lingerStep = 250 * time.Millisecond

var (
	errNoStream    = errors.New("datagrams have no stream to end")
	errNoHalfClose = errors.New("only a socket can end its output and go on reading")
)

// CloseWrite ends the port's own stream after what is queued, and leaves it
// reading. Only sockets can. On a descriptor that is open only for writing, such
// as a pipe's, it is Close. Call it on the loop.
func (p *Port) CloseWrite() error {
	if err := p.usable("close"); err != nil {
		return err
	}
	switch {
	case p.datagram():
		return p.opError("close", errNoStream)
	case p.setup.writeOnly:
		return p.Close()
	case !p.setup.traits().Socket:
		return p.opError("close", errNoHalfClose)
	}
	p.writeClosed = true
	if p.eofHeard {
		p.beginClose()
	}
	p.touch()
	return nil
}

// Close sends what is queued and then closes the port, which hears only its last
// event from now on. Input is read and dropped until the peer closes too, or has
// acknowledged everything and fallen silent, because unread input would become a
// reset that cuts the reply short. A serial line waits until its bytes have left.
// WriteTimeout bounds each wait.
//
// A port that is still opening goes on only if it has bytes queued, and never
// when closed from its Lookup event. Closing a listener leaves its ports open.
// Call it on the loop.
func (p *Port) Close() error {
	p.loop.CheckCaller()
	if p.closing || p.phase >= ended {
		p.muteEvents()
		return p.opError("close", net.ErrClosed)
	}
	p.beginClose()
	return nil
}

// Abort closes the port's descriptor at once, dropping what is queued, and the
// peer of a TCP port sees a reset. Only the last event follows, on the next turn:
// Close, unless the port had failed already. After that Abort does nothing. Call
// it on the loop.
func (p *Port) Abort() {
	p.loop.CheckCaller()
	p.muteEvents()
	p.end(true)
}

// muteEvents leaves the port only its last event to hear.
func (p *Port) muteEvents() {
	p.closing = true
	p.ahead.Clear(p.pool())
}

func (p *Port) beginClose() {
	if p.closing || p.phase >= ended {
		return
	}
	p.muteEvents()
	switch {
	case p.err != nil || p.phase != open && p.queued == 0:
		p.end(false)
	case p.lookedUp():
		p.fail("dial", net.ErrClosed)
	case p.phase == open:
		p.readBy = 0
		p.retime()
		p.touch()
	}
}

// finishOutput does what was to follow the last of the queued bytes.
func (p *Port) finishOutput() {
	if p.phase != open || !p.closing && !p.writeClosed {
		return
	}
	if p.closing && p.canCloseNow() {
		p.end(false)
		return
	}
	if !p.shut {
		p.shut = true
		if p.setup.traits().Socket {
			p.loop.Driver().Shutdown(p.socket)
		}
	}
	if p.closing && p.readBy == 0 {
		p.readBy, p.writeBy, p.heard = p.deadline(lingerStep), p.deadline(p.setup.WriteTimeout), false
	}
}

// canCloseNow reports that a closing port need not wait for its peer. The
// kernel is asked only if the peer has spoken last, as after a reply, or on a
// serial line, which waits only for its own output.
func (p *Port) canCloseNow() bool {
	t := p.setup.traits()
	return !t.Lingers || p.err != nil || !p.sentAny || p.drained ||
		(p.heard || !t.Socket) && p.readBy == 0 && p.loop.Driver().Settled(p.socket)
}

// checkLinger ends the wait of a closing port whose peer has everything and has
// been silent since the last look.
func (p *Port) checkLinger() {
	if (!p.heard || !p.setup.traits().Socket) && p.loop.Driver().Settled(p.socket) {
		p.end(false)
		return
	}
	p.readBy, p.heard = p.deadline(lingerStep), false
}

// fail ends the port with its first error, unless it has heard its last event.
func (p *Port) fail(op string, err error) {
	if p.err == nil && p.phase != over {
		p.own().err = p.opError(op, err)
	}
	p.end(false)
}

// end releases all that the port holds but its input, and makes the last event
// due. A stream that loses bytes is reset, so that it cannot pass for complete.
func (p *Port) end(reset bool) {
	switch p.phase {
	case ended, over:
		return
	case dialling:
		p.dialer.stop()
		p.own().dialer = nil
	default:
		p.loop.Release(p.socket, reset || p.queued > 0)
	}
	if p.phase == securing {
		p.tls.abandon()
	}
	p.unannounced = p.unannounced && p.phase == open
	p.phase = ended
	p.dropOutput()
	p.readBy, p.writeBy = 0, 0
	p.retime()
	p.touch()
}

// Drain starts closing for the loop's Shutdown.
func (e *engine) Drain() { (*Port)(e).beginClose() }

// CloseWithLoop ends the port, as a failure if that leaves work undone.
func (e *engine) CloseWithLoop() {
	switch p := (*Port)(e); {
	case p.phase == dialling:
		p.fail("dial", core.ErrClosed)
	case p.phase == securing:
		p.fail("handshake", core.ErrClosed)
	case p.queued > 0:
		p.fail("write", core.ErrClosed)
	default:
		p.end(false)
	}
}
