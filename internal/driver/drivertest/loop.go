package drivertest

import (
	"net/netip"
	"testing"
	"time"

	"github.com/axle/axle/internal/driver"
)

const (
	// waitLimit bounds every wait for something that must happen.
	waitLimit = 30 * time.Second
	// moment is how long a test watches for something that must not.
	moment = 5 * time.Millisecond
)

// loop is the least user of a driver. It checks each completion against the
// contract, so every test checks those rules too.
type loop struct {
	*testing.T
	Host
	open    func() Host
	network network
	sockets map[driver.Socket]*socket
	closed  bool
}

func newLoop(t *testing.T, open func() Host, n network) *loop {
	return &loop{T: t, Host: open(), open: open, network: n, sockets: map[driver.Socket]*socket{}}
}

// another returns a loop on a second driver, which the caller closes.
func (l *loop) another() *loop { return newLoop(l.T, l.open, l.network) }

func (l *loop) close() {
	if !l.closed {
		l.closed = true
		if err := l.Driver.Close(); err != nil {
			l.Errorf("Close: %v", err)
		}
	}
}

func (l *loop) now() time.Duration { return time.Since(l.Driver.Epoch()) }

func (l *loop) wait(deadline time.Duration) {
	l.Helper()
	if err := l.Driver.Wait(deadline); err != nil {
		l.Fatalf("Wait: %v", err)
	}
}

// step takes one completion, if the last Wait has any left.
func (l *loop) step() bool {
	var c driver.Completion
	if !l.Driver.Next(&c) {
		return false
	}
	s := l.sockets[c.Socket]
	switch {
	case s == nil:
		l.Fatalf("a completion of operation %d for socket %d, which is not open", c.Op, c.Socket)
	case c.Err != nil && len(c.Data) > 0:
		l.Fatalf("a completion has both %d bytes and the error %v", len(c.Data), c.Err)
	default:
		s.complete(&c)
	}
	return true
}

func (l *loop) turn(deadline time.Duration) {
	l.wait(deadline)
	for l.step() {
	}
}

// until runs turns until done says so. A driver that sleeps through an event
// fails here, even if it would report the event on waking.
func (l *loop) until(what string, done func() bool) {
	l.Helper()
	for deadline := l.now() + waitLimit; !done(); {
		l.turn(deadline)
		if l.now() >= deadline {
			l.Fatalf("waited %v for %s", waitLimit, what)
		}
	}
}

// idle runs turns for a moment, and counts them.
func (l *loop) idle() (turns int) {
	for deadline := l.now() + moment; l.now() < deadline; turns++ {
		l.turn(deadline)
	}
	return turns
}

func (l *loop) add(id driver.Socket, network driver.Network) *socket {
	l.Helper()
	if id < 0 || id > 1<<20 || l.sockets[id] != nil {
		l.Fatalf("a new socket has the number %d, which is in use or unfit for an index", id)
	}
	s := &socket{l: l, id: id, datagram: network.Traits().Datagram, overrun: -1}
	l.sockets[id] = s
	return s
}

// endpoint is a free place to listen on the test's network.
func (l *loop) endpoint() driver.Endpoint {
	if !l.network.kind.Traits().IP {
		l.need(l.Path != "" && (l.network != unixgram || l.Abstract != ""), "unix sockets of that kind")
		return driver.Endpoint{Network: l.network.kind, Path: l.Path}
	}
	ip := l.IPv4
	if l.network.v6 {
		ip = l.IPv6
	}
	l.need(ip.IsValid(), "address of that family")
	return driver.Endpoint{Network: l.network.kind, Addr: netip.AddrPortFrom(ip, 0)}
}

func (l *loop) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *loop) need(have bool, what string) {
	if !have {
		l.Skipf("this host has no %s", what)
	}
}

// listenAt returns a listener and where it is.
func (l *loop) listenAt(at driver.Endpoint, o driver.Options) (*socket, driver.Endpoint) {
	l.Helper()
	id, err := l.Driver.Listen(at, o)
	if err != nil {
		l.Fatalf("Listen(%v): %v", at, err)
	}
	if at.Network.Traits().IP {
		at.Addr = l.Driver.Local(id)
	}
	return l.add(id, at.Network), at
}

func (l *loop) listen() (*socket, driver.Endpoint) {
	l.Helper()
	return l.listenAt(l.endpoint(), driver.Options{})
}

// dial starts connecting.
func (l *loop) dial(to driver.Endpoint, o driver.Options) *socket {
	l.Helper()
	id, err := l.Driver.Connect(to, o)
	if err != nil {
		l.Fatalf("Connect(%v): %v", to, err)
	}
	s := l.add(id, to.Network)
	s.connecting = true
	return s
}

func (l *loop) connect(to driver.Endpoint, o driver.Options) *socket {
	l.Helper()
	s := l.dial(to, o)
	l.until("Connected", func() bool { return !s.connecting })
	if s.connectErr != nil {
		l.Fatalf("connecting to %v: %v", to, s.connectErr)
	}
	return s
}

// connectError returns why connecting failed, at once or later.
func (l *loop) connectError(to driver.Endpoint, o driver.Options) error {
	l.Helper()
	id, err := l.Driver.Connect(to, o)
	if err != nil {
		return err
	}
	s := l.add(id, to.Network)
	s.connecting = true
	l.until("Connected", func() bool { return !s.connecting })
	s.release(false)
	return s.connectErr
}

// pair returns the two ends of a stream, neither of them receiving.
func (l *loop) pair() (client, server *socket) {
	l.Helper()
	listener, at := l.listen()
	client, server = l.connect(at, driver.Options{}), listener.accept()
	listener.release(false)
	return client, server
}
