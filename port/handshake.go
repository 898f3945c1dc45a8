package port

import (
	"context"
	"errors"
	"io"
	"net"

	"github.com/axle/axle/internal/core"
)

var errHandshakeExited = errors.New("a callback of the TLS configuration called runtime.Goexit")

// handshake runs crypto/tls's blocking handshake on a goroutine of its own, in
// steps. A step is an offload that lets the goroutine compute until it needs
// input. Between steps it is parked, holds no worker, and leaves the bufferConn to the loop.
type handshake struct {
	ctx    context.Context
	cancel context.CancelFunc

	resume chan struct{} // starts a step
	parked chan struct{} // ends one
	exited chan struct{} // closed after the last

	started  bool // the goroutine exists, or will with this step
	stepping bool
	out      []byte
	err      error
}

// begin starts the handshake on the port's socket.
func (t *tlsLayer) begin() {
	p := t.port
	h := &handshake{resume: make(chan struct{}, 1), parked: make(chan struct{}, 1), exited: make(chan struct{})}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	t.handshake = h
	t.under = bufferConn{
		needInput: h.park,
		sink:      func(b []byte) { h.out = append(h.out, b...) },
		local:     p.LocalAddr(),
		remote:    p.RemoteAddr(),
	}
	p.phase = securing
	if t.client {
		t.step()
	} else {
		t.proceed() // A server has nothing to do before its client speaks.
	}
}

// feed takes input for the handshake.
func (t *tlsLayer) feed(b []byte, err error) {
	t.backlog.Write(t.port.pool(), b, false)
	t.backlogErr = err
	t.proceed()
}

// proceed runs a step if there is input for one, or else asks for some.
func (t *tlsLayer) proceed() {
	switch p := t.port; {
	case t.handshake.stepping:
		p.setFlow(false)
	case !t.backlog.Empty() || t.backlogErr != nil:
		t.step()
	default:
		p.setFlow(true)
	}
}

func (t *tlsLayer) step() {
	h, first := t.handshake, !t.handshake.started
	h.started, h.stepping = true, true
	t.takeBacklog()
	t.port.loop.OffloadHandshake(func(context.Context) {
		switch {
		case !first:
			h.resume <- struct{}{}
		case h.ctx.Err() != nil:
			close(h.exited)
		default:
			go t.shakeHands(h)
		}
		select {
		case <-h.parked:
		case <-h.exited:
		}
	}, t.stepped)
}

// takeBacklog copies the backlog to the bufferConn, since pooled chunks must not leave
// the loop.
func (t *tlsLayer) takeBacklog() {
	for !t.backlog.Empty() {
		c := t.backlog.Pop()
		t.under.in = append(t.under.in, c.Data...)
		t.port.pool().Put(c)
	}
	t.under.inErr = t.backlogErr
}

func (t *tlsLayer) shakeHands(h *handshake) {
	defer close(h.exited)
	defer func() {
		if v := recover(); v != nil {
			h.err = core.Recovered(v)
		}
	}()
	h.err = errHandshakeExited
	h.err = t.conn.HandshakeContext(h.ctx)
}

// park ends a step, and waits for the next.
func (h *handshake) park() error {
	if h.ctx.Err() == nil {
		h.parked <- struct{}{}
		select {
		case <-h.resume:
			return nil
		case <-h.ctx.Done():
		}
	}
	return net.ErrClosed
}

// stepped runs on the loop after a step, or with an error instead of it.
func (t *tlsLayer) stepped(err error) {
	p, h := t.port, t.handshake
	if err != nil {
		p.fail("handshake", err)
		return
	}
	h.stepping = false
	if p.phase != securing {
		t.abandon()
		return
	}
	t.queue(h.out)
	h.out = h.out[:0]
	p.touch()
	select {
	case <-h.exited:
		t.conclude()
	default:
		t.proceed()
	}
	p.advance()
}

// conclude hands the bufferConn to the loop. A failed port only sends its alert.
func (t *tlsLayer) conclude() {
	p, err := t.port, t.handshake.err
	t.handshake.cancel()
	t.handshake = nil
	if err != nil {
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		t.backlog.Clear(p.pool())
		t.plain.Clear(p.pool())
		p.own().err = p.opError("handshake", err)
		p.phase, p.closing, p.readBy, p.queued = open, true, 0, t.sealed
		return
	}
	t.established = true
	t.under.needInput, t.under.sink = func() error { return errNoInput }, t.queue
	p.opened()
	t.takeBacklog()
	t.decrypt(t.under.in, t.under.inErr)
}

// abandon ends the handshake of a port that has ended. A parked goroutine leaves
// at once; one that is in a step is seen out when that ends.
func (t *tlsLayer) abandon() {
	h := t.handshake
	h.cancel()
	t.backlog.Clear(t.port.pool())
	if h.started && !h.stepping {
		<-h.exited
	}
}
