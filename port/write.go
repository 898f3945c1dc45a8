package port

import (
	"errors"
	"net"
	"net/netip"
	"syscall"

	"github.com/axle/axle/internal/buffer"
	"github.com/axle/axle/internal/driver"
)

// ErrFull is what Write returns when the bytes would pass Options.WriteLimit.
// The port is unharmed: write again after Wrote. More than the limit never fits
// in one call, and with nothing queued no Wrote is coming.
var ErrFull = errors.New("port: the write queue is full")

var (
	errNoDestination  = errors.New("a listener needs WriteToAddrPort")
	errHasPeer        = errors.New("only a listener for datagrams takes a destination")
	errBadDestination = errors.New("invalid destination address")
	errShortICMP      = errors.New("an ICMP message has at least 8 bytes")
)

const (
	// The largest payloads of UDP over IPv4 and IPv6.
	maxDatagram4, maxDatagram6 = 65507, 65527
	// minDatagramCost keeps tiny datagrams from queueing without a bound.
	minDatagramCost = 64

	// minShared is the size from which a copy costs more than a send of its own.
	minShared = 16 << 10

	// How many chunks or datagrams a port sends in a turn, so that it starves nobody.
	chunksPerTurn, datagramsPerTurn = 4, 256
)

// Write queues all of b or none of it, and the caller may reuse b. The bytes
// leave at the end of the turn, or once the port is connected, and Wrote comes
// when all that is queued has gone to the kernel. Where there are datagrams, b
// is one. Call it on the loop.
func (p *Port) Write(b []byte) (int, error) {
	if err := p.writable(); err != nil {
		return 0, err
	}
	switch {
	case p.listens():
		return 0, p.opError("write", errNoDestination)
	case p.datagram():
		return p.writeDatagram(b, netip.AddrPort{})
	case len(b) > p.setup.WriteLimit-p.queued:
		return 0, ErrFull
	case p.tls != nil:
		p.tls.plain.Write(p.pool(), b, false)
	default:
		p.out.Write(p.pool(), b, p.sending)
	}
	p.wrote(len(b))
	return len(b), nil
}

// WriteShared is Write for bytes that will never change. A long b is queued without
// a copy, so that many ports can send it from one place. Call it on the loop.
func (p *Port) WriteShared(b []byte) (int, error) {
	if len(b) < minShared || p.tls != nil || p.datagram() || p.writable() != nil || len(b) > p.setup.WriteLimit-p.queued {
		return p.Write(b)
	}
	p.out.WriteShared(b)
	p.wrote(len(b))
	return len(b), nil
}

// WriteToAddrPort queues one datagram on a listener, as Write does. If it cannot
// be sent it is lost, as datagrams may be, Options.OnUnsent hears of it, and the
// port goes on. For ICMP the port number is ignored. Call it on the loop.
func (p *Port) WriteToAddrPort(b []byte, to netip.AddrPort) (int, error) {
	if err := p.writable(); err != nil {
		return 0, err
	}
	switch t := p.setup.traits(); {
	case !p.listens():
		return 0, p.opError("write", errHasPeer)
	case !to.IsValid() || !t.IP && driver.PeerPath(to) == "":
		return 0, p.opError("write", errBadDestination)
	case !t.Ports:
		to = netip.AddrPortFrom(to.Addr(), 0)
	}
	return p.writeDatagram(b, netip.AddrPortFrom(to.Addr().Unmap(), to.Port()))
}

// Queued returns how much was written and has not gone to the kernel, as
// WriteLimit counts it. Call it on the loop.
func (p *Port) Queued() int { return p.queued }

func (p *Port) writable() error {
	if err := p.usable("write"); err != nil {
		return err
	}
	if p.writeClosed {
		return p.opError("write", net.ErrClosed)
	}
	return p.err
}

func (p *Port) writeDatagram(b []byte, to netip.AddrPort) (int, error) {
	if len(b) > maxDatagram6 || len(b) > maxDatagram4 && (to.Addr().Is4() || p.remote.Addr().Is4()) {
		return 0, p.opError("write", syscall.EMSGSIZE)
	}
	if t := p.setup.traits(); t.IP && !t.Ports && len(b) < driver.ICMPHeader {
		return 0, p.opError("write", errShortICMP)
	}
	cost := max(len(b), minDatagramCost)
	if cost > p.setup.WriteLimit-p.queued {
		return 0, ErrFull
	}
	c := p.out.WriteDatagram(p.pool(), b, to)
	if p.setup.kind == driver.ICMP4 {
		driver.SetChecksum(c.Data)
	}
	p.wrote(cost)
	return len(b), nil
}

func (p *Port) wrote(cost int) {
	p.queued += cost
	p.unannounced = true
	p.touch()
}

// idle reports that transmit would have nothing to do.
func (p *Port) idle() bool {
	return p.out.Empty() && p.queued == 0 && !p.closing && !p.writeClosed
}

// transmit gives the driver what is queued, and then ends the stream if that was
// asked for.
func (p *Port) transmit() {
	budget := chunksPerTurn
	if p.datagram() {
		budget = datagramsPerTurn
	}
	for ; !p.sending && (p.phase == open || p.phase == securing); budget-- {
		if p.out.Empty() && p.tls != nil && p.phase == open {
			p.tls.encrypt()
		}
		switch {
		case p.out.Empty():
			p.finishOutput()
			return
		case budget == 0:
			p.touch()
			return
		}
		if sent := p.sendBatch(budget); sent > 0 {
			budget -= sent - 1
		} else {
			p.sendHead()
		}
	}
}

// sendBatch sends some of a listener's datagrams in one call, if it has several,
// and returns how many.
func (p *Port) sendBatch(most int) int {
	if !p.listens() || !p.setup.traits().IP {
		return 0
	}
	batch := p.setup.listener.batch
	for c := range p.out.All {
		batch = append(batch, driver.Datagram{Data: c.Data, To: c.Peer})
		if len(batch) == min(most, driver.MaxBatch) {
			break
		}
	}
	sent := 0
	if len(batch) > 1 {
		sent = p.loop.Driver().SendBatch(p.socket, batch)
	}
	clear(batch)
	p.setup.listener.batch = batch[:0]
	for range sent {
		p.sentDatagram(nil)
	}
	return sent
}

func (p *Port) sendHead() {
	c := p.out.Head()
	p.sentAny, p.heard = true, false
	n, err := p.loop.Driver().Send(p.socket, c.Data, c.Peer)
	if !errors.Is(err, driver.ErrPending) {
		p.sent(n, err)
		return
	}
	p.sending = true
	if n > 0 {
		p.sent(n, nil)
	}
	if p.writeBy == 0 {
		p.writeBy = p.deadline(p.setup.WriteTimeout)
	}
}

// sent takes the result of sending the head of the queue.
func (p *Port) sent(n int, err error) {
	switch {
	case err != nil && !p.listens():
		p.sendFailed(err)
		return
	case p.datagram():
		p.sentDatagram(err)
		return
	}
	c := p.out.Head()
	c.Data = c.Data[n:]
	if p.tls == nil {
		p.queued -= n
	}
	p.writeBy = 0
	if len(c.Data) == 0 {
		p.pool().Put(p.out.Pop())
	}
	if p.tls != nil && p.out.Empty() {
		p.queued -= p.tls.sealed
		p.tls.sealed = 0
	}
}

func (p *Port) sentDatagram(err error) {
	c := p.out.Pop()
	p.queued -= max(len(c.Data), minDatagramCost)
	p.writeBy = 0
	if err != nil {
		p.reportUnsent(c, err)
	}
	p.pool().Put(c)
}

func (p *Port) reportUnsent(c *buffer.Chunk, err error) {
	if p.setup.OnUnsent == nil {
		p.loop.Logger().Debug("port: a datagram was not sent", "from", *p.local, "to", c.Peer, "err", err)
		return
	}
	defer p.loop.Catch()
	returned := false
	defer p.revisitUnless(&returned)
	p.setup.OnUnsent(c.Data, c.Peer, err)
	returned = true
}

// sendFailed fails the port, but only once the input that came before the
// failure has been read: it often says why the peer hung up.
func (p *Port) sendFailed(err error) {
	if p.tls != nil && p.tls.notified && p.closing {
		p.end(false) // Only the closing alert was lost.
		return
	}
	if p.closing || p.drained || p.datagram() || !p.setup.traits().Socket || p.phase != open {
		p.fail("write", err)
		return
	}
	p.own().err = p.opError("write", err)
	p.dropOutput()
	p.writeBy = p.deadline(p.setup.WriteTimeout)
}

func (p *Port) dropOutput() {
	if p.sending {
		p.out.Pop() // The driver keeps it, so it must not be recycled.
	}
	p.out.Clear(p.pool())
	if p.tls != nil {
		p.tls.plain.Clear(p.pool())
		p.tls.sealed = 0
	}
	p.unannounced = p.unannounced && p.queued == 0
	p.queued, p.sending = 0, false
}
