package snmp

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/datagram"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
	"github.com/axle/axle/coro"
)

// firstTurn is how long a poll that has had no answer yet holds back the device's other
// polls. Agents ignore a wrong community, and that must not starve polls with the right one.
const firstTurn = time.Second

var (
	errSilence   = errors.New("no answer came")
	errMalformed = probe.Fail(probe.Parse, errors.New("the answer is not well-formed SNMP"))
	errHungUp    = probe.Failf(probe.Closed, "the agent closed the connection")
	errHeldUp    = probe.Failf(probe.Local, "the poll waited too long behind others, of this device or on the socket")
	errOverflow  = probe.Failf(probe.Local, "the socket for SNMP had no room for some answers; raise net.core.rmem_max")
)

// A route says how a poll reaches its agent.
type route struct {
	to         netip.AddrPort
	source     netip.Addr // may be the zero Addr
	overTCP    bool
	anyAddress bool // may answer
}

// A client makes the requests of one poll, one after the other.
type client struct {
	datagram.Member
	route
	security
	run     *probe.Run
	network *network
	device  *device
	socket  *datagram.Socket // nil over TCP
	own     *connection      // if there is one, requests go through it

	timeout       time.Duration // of one attempt
	retries       int
	sent, retried int  // packets
	proven        bool // the agent has accepted the credentials

	opened time.Time
	heldUp time.Duration // by other polls, which is no fault of the agent's

	// Of the present request.
	inLineSince     time.Time // zero unless it waits to be sent
	id              int32
	request, answer codec.Message
	out, in         []byte
	answeredAt      time.Time // zero while the answer is awaited
	suspect         error     // what came in place of an answer
	drops           int       // the socket's, when the request was last sent
	timer, turn     axle.Timer
	wake            func(struct{}, error)

	calls clientCalls
}

// clientCalls are a client's method values, which allocate and so are made once.
type clientCalls struct {
	begin         func(wake func(struct{}, error)) (abandon func())
	expire, yield func()
}

// open must be followed by close, unless it fails.
func (c *client) open() (err error) {
	if c.source.IsValid() && c.source.Is4() != c.to.Addr().Is4() {
		return probe.Failf(probe.Unreachable, "%v cannot be reached from --snmp.source-address %v", c.to.Addr(), c.source)
	}
	if !c.overTCP {
		c.socket, err = c.network.socketFor(c.run.Loop, c.source, c.to.Addr())
		if err != nil {
			return err
		}
		c.socket.Join(c)
	}
	c.opened = c.run.Loop.Now()
	c.device, c.calls = c.network.join(c.to), clientCalls{c.begin, c.expire, c.yield}
	return nil
}

func (c *client) close() {
	c.hangUp()
	c.network.leave(c.to)
	if c.socket != nil {
		c.socket.Leave(c)
	}
}

// ask returns the agent's response, which is valid until the next call.
func (c *client) ask(request codec.PDU) (_ *codec.PDU, err error) {
	if c.version == codec.V3 {
		err = c.askSecurely(request)
	} else {
		c.request = codec.Message{Version: c.version, Community: c.community, PDU: request}
		err = c.exchange()
	}
	c.proven = c.proven || err == nil
	return &c.answer.PDU, err
}

// exchange sends c.request until c.answer is its answer. Each copy has the same ID, so an answer to any counts.
func (c *client) exchange() error {
	c.id, c.answeredAt, c.suspect = c.network.await(c), time.Time{}, nil
	defer delete(c.network.awaited, c.id)
	c.request.Header.ID, c.request.PDU.ID = c.id, c.id
	for attempt := 0; ; attempt++ {
		if attempt == 1 {
			c.tryConnected()
		}
		err := c.attempt()
		switch repeatable := errors.Is(err, errSilence) || errors.Is(err, errMalformed) || errors.Is(err, errHungUp); {
		case err == nil:
			return nil
		case !repeatable || attempt == c.retries:
			return c.explain(err, attempt)
		}
		c.retried++
	}
}

func (c *client) attempt() error {
	_, err := coro.Await(c.run.Co, c.calls.begin)
	c.wake = nil
	c.leaveLine()
	c.timer.Cancel()
	c.turn.Cancel()
	if c.socket != nil {
		c.socket.Withdraw(c)
		c.hangUp()
	}
	c.yield()
	if !c.answeredAt.IsZero() {
		return nil
	}
	return err
}

func (c *client) begin(wake func(struct{}, error)) (abandon func()) {
	c.wake, c.inLineSince = wake, c.run.Loop.Now()
	c.device.enter(c)
	return nil
}

func (c *client) leaveLine() {
	if !c.inLineSince.IsZero() {
		c.heldUp += c.run.Loop.Now().Sub(c.inLineSince)
		c.inLineSince = time.Time{}
	}
}

func (c *client) expire() { c.Stop(errSilence) }
func (c *client) yield()  { c.device.yield(c) }

// Stop ends the present attempt.
func (c *client) Stop(cause error) {
	if c.wake != nil {
		c.wake(struct{}{}, cause)
	}
}

// Proceed sends the request, now that it is its turn at the device, if the socket has room.
func (c *client) Proceed() {
	shared := c.own == nil && !c.overTCP
	if shared && !c.socket.Admit(c) {
		return
	}
	c.leaveLine()
	loop := c.run.Loop
	now := loop.Now()
	c.out = c.seal(c.out[:0], &c.request, now)
	var err error
	if shared {
		c.drops, err = c.socket.Dropped(now, datagram.DropsLife), probe.Blame(probe.Local, c.socket.Send(c.out, c.to))
	} else {
		err = c.write(c.out)
	}
	if err != nil {
		c.Stop(err)
		return
	}
	c.sent++
	c.timer = loop.After(c.timeout, c.calls.expire)
	if !c.proven {
		c.turn = loop.After(firstTurn, c.calls.yield)
	}
}

func (c *client) receivedFrom(message []byte, from netip.AddrPort) {
	if c.anyAddress || from.Port() == c.to.Port() && from.Addr().Unmap().WithZone("") == c.to.Addr().WithZone("") {
		c.received(message)
	} else {
		c.suspect = probe.Failf(probe.Mismatch, "the answer came from %v; to accept that, set use_unconnected_udp_socket in the SNMP module", from)
	}
}

// received takes a message that has the request's ID. One that may be forged leaves the client waiting for a better one.
func (c *client) received(message []byte) {
	if !c.answeredAt.IsZero() {
		return
	}
	c.in = append(c.in[:0], message...)
	now := c.run.Loop.Now()
	ciphertext, err := c.answer.Decode(c.in)
	switch {
	case err != nil || c.answer.Version != c.version:
		err = errMalformed
	case c.version == codec.V3:
		err = c.verify(ciphertext, now)
	case c.answer.PDU.Type != codec.Response:
		err = errNoResponse
	}
	c.suspect = err
	if err == nil {
		c.answeredAt = now
	}
	if err == nil || errors.Is(err, errMalformed) {
		c.Stop(err)
	}
}

// explain gives the truest reason for a request that has failed after some retries.
func (c *client) explain(err error, retries int) error {
	late := errors.Is(err, context.DeadlineExceeded)
	switch {
	case !late && !errors.Is(err, errSilence):
		return err
	case c.sent == 0, late && (c.proven || retries == 0) && 4*c.heldUp > c.run.Loop.Now().Sub(c.opened):
		return errHeldUp
	case c.suspect != nil:
		return c.suspect
	case c.proven && late && retries == 0:
		return probe.Failf(probe.Timeout, "the poll's time ran out, though the agent was answering")
	case c.socket != nil && c.socket.Dropped(c.run.Loop.Now(), 0) != c.drops:
		return errOverflow
	case c.proven:
		return probe.Failf(probe.Timeout, "the agent stopped answering")
	case c.own != nil && !c.own.connected:
		return probe.During("connecting", context.DeadlineExceeded)
	}
	return c.explainSilence()
}
