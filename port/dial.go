package port

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"syscall"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/core"
	"github.com/axle/axle/internal/driver"
)

// These are net.Dial's figures.
const (
	// fallbackDelay is the head start of the first address family.
	fallbackDelay = 300 * time.Millisecond
	// minAttempt is the least share of the time that one of several addresses gets.
	minAttempt = 2 * time.Second
)

var errListenOnly = errors.New("the network has no connections; use Listen")

// Dial starts connecting, and returns the port at once: it never blocks and never
// calls h, and whatever goes wrong comes as Failed. The network is "tcp", "tcp4",
// "tcp6", "udp", "udp4", "udp6", "unix" or "unixgram", with addresses as for
// net.Dial, or "serial" with the path of a device. A serial port fails when its
// device is unplugged, as soon as it reads or writes.
//
// A host name is resolved off the loop. Its addresses are tried in turn, and the
// other IP family joins in after 300ms. On a closed loop the port hears nothing,
// and its Err says why. Call it on the loop.
func Dial(l *axle.Loop, network, address string, h Handler, o Options) *Port {
	s, err := newSetup(network, address, o)
	p := newPort(l, s, h)
	p.dialled = true
	if p.loop.Closed() {
		p.phase, p.own().err = over, p.opError("dial", core.ErrClosed)
		return p
	}
	if p.loop.Closing() {
		// It stays unattached, or a handler that dials again after each
		// failure would keep Shutdown waiting for good.
		err = core.ErrClosed
	} else {
		p.loop.AttachPort(&p.hook, (*engine)(p))
	}
	p.own().dialer = &dialer{port: p}
	p.readBy = p.deadline(s.ConnectTimeout)
	if o.TLS != nil {
		p.tls = newTLS(p, o.TLS)
	}
	if err == nil {
		err = p.dialer.start()
	}
	if err != nil {
		p.fail("dial", err)
	}
	p.retime()
	return p
}

// dialer is a port's state until it is connected.
type dialer struct {
	port         *Port
	cancelLookup func()
	addrs        []netip.AddrPort // resolved, and not yet being tried
	families     [2]attempts      // for the first address's family, and for the other
	fallback     core.Timer       // starts the second
}

// attempts tries the addresses of one family, one after another.
type attempts struct {
	dialer *dialer
	addrs  []netip.AddrPort // the one being tried, and the rest
	socket driver.Socket
	trying bool
	timer  core.Timer
	err    error // of its first address
}

func (d *dialer) start() error {
	p := d.port
	s := p.setup
	if !s.traits().Dials {
		return errListenOnly
	}
	if !s.traits().IP {
		d.addrs = make([]netip.AddrPort, 1)
		d.connectSoon()
		return nil
	}
	t, err := s.parse()
	if err != nil {
		return err
	}
	if !t.ip.IsValid() || t.ip.IsUnspecified() {
		// As for net.Dial, these stand for the local system.
		if t.ip.Is6() || s.family == driver.IPv6 {
			t.ip = netip.IPv6Loopback()
		} else {
			t.ip = netip.AddrFrom4([4]byte{127, 0, 0, 1})
		}
	}
	if t.needsLookup() {
		d.lookUp(t)
		return nil
	}
	d.addrs = []netip.AddrPort{netip.AddrPortFrom(t.ip, t.port)}
	p.remote = d.addrs[0]
	d.connectSoon()
	return nil
}

// connectSoon leaves a coroutine's system calls to the end of the turn. On its own stack they would double that for good.
func (d *dialer) connectSoon() {
	if d.port.loop.Coroutine() != nil {
		d.port.touch()
	} else {
		d.connect()
	}
}

func (d *dialer) lookUp(t target) {
	p, drv := d.port, d.port.loop.Driver()
	var addrs []netip.AddrPort
	var lookupErr error
	d.cancelLookup = p.loop.OffloadLookup(
		func(ctx context.Context) { addrs, lookupErr = p.setup.resolve(ctx, drv, t) },
		func(err error) {
			switch {
			case p.phase != dialling:
				return
			case err != nil:
				p.fail("dial", err)
			case lookupErr != nil:
				p.fail("dial", lookupErr)
			case t.host == "":
				d.addrs, p.remote = addrs, addrs[0]
			default:
				d.addrs, p.remote, p.opening = addrs, addrs[0], Lookup
			}
			p.advance()
		})
}

func (d *dialer) connect() {
	first, second := &d.families[0], &d.families[1]
	first.dialer, second.dialer = d, d
	first.addrs = d.addrs[:1]
	for _, a := range d.addrs[1:] {
		if a.Addr().Is4() == first.addrs[0].Addr().Is4() {
			first.addrs = append(first.addrs, a)
		} else {
			second.addrs = append(second.addrs, a)
		}
	}
	d.addrs = nil
	if len(second.addrs) > 0 {
		d.fallback = d.port.loop.After(fallbackDelay, second.try)
	}
	first.try()
}

// try starts on the next address for which a socket can be made.
func (n *attempts) try() {
	p := n.dialer.port
	for len(n.addrs) > 0 {
		s, err := p.loop.Driver().Connect(p.setup.endpoint(n.addrs[0]), p.setup.socketOptions())
		if err != nil {
			n.skip(err)
			continue
		}
		n.socket, n.trying = s, true
		p.loop.Own(s, n)
		if len(n.addrs) > 1 && p.readBy != 0 {
			share := (p.readBy - p.loop.Elapsed()) / time.Duration(len(n.addrs))
			n.timer = p.loop.After(max(share, minAttempt), func() { n.retry(os.ErrDeadlineExceeded) })
		}
		return
	}
	n.dialer.attemptsFailed()
}

func (n *attempts) skip(err error) {
	if n.err == nil {
		n.err = err
	}
	n.addrs = n.addrs[1:]
}

func (n *attempts) retry(err error) {
	n.stop()
	n.skip(err)
	n.try()
}

func (n *attempts) stop() {
	n.timer.Cancel()
	if n.trying {
		n.trying = false
		n.dialer.port.loop.Release(n.socket, false)
	}
}

func (d *dialer) attemptsFailed() {
	switch {
	case d.fallback.Cancel():
		d.families[1].try()
	case !d.families[0].trying && !d.families[1].trying:
		d.port.fail("dial", d.families[0].err)
	}
}

// Complete takes the result of an attempt.
func (n *attempts) Complete(c *driver.Completion) {
	p := n.dialer.port
	defer p.advance()
	if c.Err != nil {
		n.retry(c.Err)
		return
	}
	var local netip.AddrPort
	if p.setup.traits().IP {
		// With nobody listening on a local port, TCP may pick that very port
		// as the source, and connect the socket to itself.
		local = p.loop.Driver().Local(n.socket)
		if local == n.addrs[0] && !p.datagram() {
			p.loop.Release(n.socket, true)
			n.trying = false
			n.retry(os.NewSyscallError("connect", syscall.ECONNREFUSED))
			return
		}
	}
	n.trying = false
	p.dialer.stop()
	p.own().dialer, p.setup.local, p.remote = nil, local, n.addrs[0]
	p.attach(n.socket)
}

func (d *dialer) stop() {
	if d.cancelLookup != nil {
		d.cancelLookup()
	}
	d.fallback.Cancel()
	d.families[0].stop()
	d.families[1].stop()
}

// start begins the life of a port whose socket is connected already.
func (p *Port) start(socket driver.Socket) {
	p.loop.AttachPort(&p.hook, (*engine)(p))
	if s := p.setup; s.TLS != nil {
		p.tls = newTLS(p, s.TLS)
		p.readBy = p.deadline(s.ConnectTimeout)
	}
	p.attach(socket)
}

// attach gives the port its connected socket.
func (p *Port) attach(s driver.Socket) {
	p.socket = s
	p.loop.Own(s, (*engine)(p))
	if p.tls != nil {
		p.tls.begin()
		return
	}
	p.opened()
}

// opened makes the port ready for its user.
func (p *Port) opened() {
	p.phase, p.readBy, p.opening = open, 0, Connect
	if !p.dialled && (p.tls == nil || p.setup.TLS != nil) {
		p.opening = Accept
	}
	if !p.idle() {
		p.touch()
	}
}
