package port

import (
	"container/list"
	"errors"
	"net"
	"net/netip"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/core"
	"github.com/axle/axle/internal/driver"
)

// A listener that cannot accept pauses for ever longer, and reports it again
// only after a spell without trouble.
const (
	minPause    = 5 * time.Millisecond
	maxPause    = time.Second
	quietPeriod = time.Minute
)

var (
	errDialOnly     = errors.New("the network has no listeners; use Dial")
	errNotAccepting = errors.New("the port is not a listener for connections")
)

// listener is what a listening port has beyond any other.
type listener struct {
	port     *Port
	children int       // accepted ports that are not over
	woken    list.List // of *Port, oldest first

	lastLocal *netip.AddrPort   // of the last port that it accepted
	batch     []driver.Datagram // room for datagrams on their way to the driver

	stopped bool // by SetAccepting
	pause   time.Duration
	quietAt time.Duration
}

// Listen opens a listening port, on the networks of [Dial] but "serial", or on
// "icmp4" or "icmp6". It blocks only to resolve a host name.
//
// Each connection becomes a port that starts with the listener's handler and
// options and hears Accept. The listener itself hears only its last event, so a
// handler must expect a Close from a port that had no Accept. If descriptors run
// out it logs that once, pauses and tries again. A unix listener removes its
// socket file when it closes, and fails to open if that file exists.
//
// A listener for datagrams has no connections: it hears Read for each one that it
// asks for, and answers with [Port.WriteToAddrPort]. On the address of a multicast
// group it joins the group, shares its port with other members, and also hears
// what is sent to that port alone.
//
// For ICMP the address is a local one without a port, or empty, and a datagram is
// one message without the IP header, whose checksum is filled in. The socket is a
// ping socket where the system allows that, which sends only echo requests, sets
// their identifier, and hears only the replies. Otherwise it is a raw one, which
// hears every message for the host. With permission for neither, the error
// matches os.ErrPermission.
//
// Call Listen on the loop.
func Listen(l *axle.Loop, network, address string, h Handler, o Options) (*Port, error) {
	s, err := newSetup(network, address, o)
	p := newPort(l, s, h)
	s.listener = &listener{port: p}
	if err == nil {
		err = p.listen()
	}
	if err != nil {
		return nil, p.opError("listen", err)
	}
	return p, nil
}

func (p *Port) listen() (err error) {
	s, d := p.setup, p.loop.Driver()
	if !s.traits().Listens {
		return errDialOnly
	}
	if err := p.mayOpen(); err != nil {
		return err
	}
	var at netip.AddrPort
	if s.traits().IP {
		at, err = s.listenAddress(d)
		if err != nil {
			return err
		}
	}
	socket, err := d.Listen(s.endpoint(at), s.socketOptions())
	if err != nil {
		return err
	}
	if s.traits().IP {
		s.local = d.Local(socket)
	}
	if at.Addr().IsMulticast() { // The socket is bound to every address.
		s.local = netip.AddrPortFrom(at.Addr(), s.local.Port())
	}
	p.startListening(socket, !p.datagram())
	return nil
}

// mayOpen says why a port that is not dialled cannot be made, if it cannot.
func (p *Port) mayOpen() error {
	switch c := p.setup.TLS; {
	case p.loop.Closing():
		return core.ErrClosed
	case c != nil && !p.isClient(c) && !canServe(c):
		return errNoCertificate
	}
	return nil
}

func (p *Port) startListening(socket driver.Socket, accepts bool) {
	p.socket, p.phase = socket, open
	p.loop.Own(socket, (*engine)(p))
	p.loop.AttachPort(&p.hook, (*engine)(p))
	if accepts {
		p.phase = accepting
		p.loop.Driver().Receive(socket, true)
	}
}

// SetAccepting stops a listener from accepting, or lets it go on. Meanwhile new
// connections wait in the system's backlog. A few that were being accepted may still
// arrive. Call it on the loop.
func (p *Port) SetAccepting(on bool) error {
	p.loop.CheckCaller()
	switch {
	case p.phase >= ended:
		return p.opError("accept", net.ErrClosed)
	case p.phase != accepting:
		return p.opError("accept", errNotAccepting)
	}
	if n := p.setup.listener; n.stopped == on {
		n.stopped = !on
		if p.readBy == 0 { // Otherwise it is backing off, and its timer does this.
			p.loop.Driver().Receive(p.socket, on)
		}
	}
	return nil
}

// ListenGroup opens a listener for each loop of g, in the order of its Loops, all
// on one TCP or UDP address and with ReusePort. Each has the handler that
// newHandler returns for its loop. It is for the goroutine that owns the group,
// while that is not running.
func ListenGroup(g *axle.Group, network, address string, newHandler func(*axle.Loop) Handler, o Options) ([]*Port, error) {
	if newHandler == nil {
		panic("port: ListenGroup with a nil function")
	}
	if kind, _, known := driver.ParseNetwork(network); known && !kind.Traits().Ports {
		return nil, errors.New("listen " + network + " " + address + ": loops cannot share a " + network + " socket")
	}
	loops := g.Loops()
	o.ReusePort = o.ReusePort || len(loops) > 1
	var ports []*Port
	for _, l := range loops {
		p, err := Listen(l, network, address, newHandler(l), o)
		if err != nil {
			for _, opened := range ports {
				opened.Abort()
			}
			return nil, err
		}
		ports = append(ports, p)
		address = p.local.String() // with the port that the system chose
	}
	return ports, nil
}

func (n *listener) accepted(c *driver.Completion) {
	if c.Err != nil {
		n.backOff(c.Err)
		return
	}
	n.pause = 0
	n.children++
	p := &Port{loop: n.port.loop, setup: n.port.setup, handler: n.port.handler, rare: &nothingRare, local: n.localOf(c.Child), remote: c.Peer}
	p.start(c.Child)
	p.advance()
}

// localOf returns the address at which a socket was accepted.
func (n *listener) localOf(child driver.Socket) *netip.AddrPort {
	if !n.port.local.Addr().IsUnspecified() {
		return n.port.local
	}
	if local := n.port.loop.Driver().Local(child); n.lastLocal == nil || *n.lastLocal != local {
		n.lastLocal = new(local)
	}
	return n.lastLocal
}

func (n *listener) backOff(err error) {
	p := n.port
	now := p.loop.Elapsed()
	if now >= n.quietAt {
		p.loop.Logger().Warn("port: a listener cannot accept, and will keep trying", "err", p.opError("accept", err))
	}
	n.quietAt = now + quietPeriod
	n.pause = min(max(2*n.pause, minPause), maxPause)
	p.readBy = now + n.pause
	p.retime()
}
