package simulated

import (
	"net/netip"
	"os"
	"slices"
	"syscall"

	"github.com/axle/axle/internal/driver"
)

const completionsPerTurn = 16 // of one socket

// The ports that a kernel hands out.
const firstPort, portCount = 32768, 28232

// socket is a stream, a listener, a socket for datagrams or a serial line.
type socket interface {
	base() *handle
	// hasInput reports that there is something to receive or accept.
	hasInput() bool
	// isDue reports that complete has something to say.
	isDue() bool
	complete(c *driver.Completion)
	release(reset bool)
}

// handle is a socket as its driver sees it.
type handle struct {
	id      uint64
	machine *Machine
	local   netip.AddrPort

	driver *Driver // nil before it is accepted, and once it is released
	number driver.Socket
	listed bool // in the driver's due or batch
	taken  int  // completions in this turn

	// eager sockets take the liberties that the seam allows a driver whose
	// operations run in the background: they keep the bytes of a pending send,
	// receive once more when told to stop, and cannot tell if they are settled.
	eager              bool
	receiving, overrun bool
}

func (m *Machine) newHandle(local netip.AddrPort) handle {
	w := m.world
	return handle{id: w.newID(), machine: m, local: local, eager: w.faults.Split && w.coin()}
}

func (h *handle) base() *handle { return h }

func (h *handle) identity() uint64 { return h.id<<16 | uint64(h.local.Port()) }

func (h *handle) wants() bool { return h.receiving || h.overrun }

// tookInput records a Received or Accepted completion.
func (h *handle) tookInput(c *driver.Completion) {
	h.overrun = false
	if c.Err != nil {
		h.receiving = false
	}
}

// notify queues the socket for its driver's next Wait, if it is due.
func notify(s socket) {
	if h := s.base(); h.driver != nil && !h.listed && s.isDue() {
		h.listed = true
		h.driver.due = append(h.driver.due, s)
		h.driver.enlist()
	}
}

// admit says why the driver can open no socket, if it cannot.
func (d *Driver) admit(call string) error {
	if d.crashed {
		return os.NewSyscallError(call, syscall.ENETDOWN)
	}
	if limit := d.world.faults.Sockets; limit > 0 && len(d.sockets)-len(d.vacant) >= limit {
		return os.NewSyscallError(call, syscall.EMFILE)
	}
	return nil
}

// adopt gives a socket a number, the last one freed if there is one.
func (d *Driver) adopt(s socket) driver.Socket {
	h := s.base()
	h.driver = d
	if last := len(d.vacant) - 1; last >= 0 {
		h.number, d.vacant = d.vacant[last], d.vacant[:last]
		d.sockets[h.number] = s
	} else {
		h.number = driver.Socket(len(d.sockets))
		d.sockets = append(d.sockets, s)
	}
	return h.number
}

// Listen implements driver.Driver.
func (d *Driver) Listen(at driver.Endpoint, o driver.Options) (driver.Socket, error) {
	if err := d.admit("socket"); err != nil {
		return -1, err
	}
	b, err := d.machine.bind(at, o)
	if err != nil {
		return -1, err
	}
	if at.Network.Traits().Datagram {
		b.newDatagramSocket()
	} else {
		b.socket = &listener{handle: d.machine.newHandle(b.address()), binding: b}
	}
	d.world.note(bound, b, 0)
	return d.adopt(b.socket), nil
}

// Connect implements driver.Driver.
func (d *Driver) Connect(to driver.Endpoint, o driver.Options) (driver.Socket, error) {
	if err := d.admit("socket"); err != nil {
		return -1, err
	}
	m := d.machine
	switch to.Network {
	case driver.Unix:
		return d.connectUnix(to.Path)
	case driver.Unixgram:
		return d.connectUnixgram(to.Path)
	case driver.Serial:
		return d.openSerial(to.Path, o.Line)
	}
	far := specified(to.Addr)
	source := m.source(far.Addr())
	if o.Source.IsValid() && !o.Source.IsUnspecified() {
		if source = o.Source; !m.owns(source) {
			return -1, os.NewSyscallError("bind", syscall.EADDRNOTAVAIL)
		}
	}
	remote := m.route(far.Addr())
	switch {
	case source.Is4() != far.Addr().Is4():
		return -1, os.NewSyscallError("bind", syscall.EAFNOSUPPORT)
	case to.Network == driver.UDP && isGroup(far.Addr()):
		return d.connectUDP(source, far, o)
	case remote == nil || remote != m && source.IsLoopback():
		return -1, os.NewSyscallError("connect", syscall.EHOSTUNREACH)
	case to.Network == driver.UDP:
		return d.connectUDP(source, far, o)
	default:
		return d.connectTCP(source, far, remote, o)
	}
}

// specified turns a destination of "any address" into loopback, as Linux does.
func specified(to netip.AddrPort) netip.AddrPort {
	switch a := to.Addr(); {
	case a == netip.IPv6Unspecified():
		return netip.AddrPortFrom(loopback6, to.Port())
	case !a.IsValid() || a.IsUnspecified():
		return netip.AddrPortFrom(loopback4, to.Port())
	}
	return to
}

// place is a port of one protocol, or a path.
type place struct {
	network driver.Network
	port    uint16
	path    string
}

// binding is a socket's claim on a place.
type binding struct {
	machine *Machine
	place   place
	addr    netip.Addr
	group   netip.Addr // that it has joined, if any
	options driver.Options
	socket  socket
}

func (b *binding) address() netip.AddrPort { return netip.AddrPortFrom(b.addr, b.place.port) }

func (b *binding) identity() uint64 { return b.socket.base().identity() }

func (b *binding) String() string {
	t, place := b.place.network.Traits(), b.place.path
	if t.IP {
		place = b.address().String()
	}
	return b.machine.name + " " + t.Name + " " + place
}

// covers reports whether what is sent to a would reach b.
func (b *binding) covers(a netip.Addr) bool {
	if !b.addr.IsUnspecified() {
		return b.addr == a
	}
	return b.addr.Is4() == a.Is4() || b.addr.Is6() && !b.options.V6Only
}

func (m *Machine) bind(at driver.Endpoint, o driver.Options) (*binding, error) {
	b := &binding{machine: m, place: place{network: at.Network}, options: o}
	if !at.Network.Traits().IP {
		b.place.path, b.options.ReusePort = at.Path, false
	} else {
		switch b.addr = at.Addr.Addr(); {
		case !b.addr.IsValid() && at.Network == driver.ICMP4:
			b.addr = netip.IPv4Unspecified()
		case !b.addr.IsValid():
			b.addr = netip.IPv6Unspecified()
		case b.addr.IsMulticast() && at.Network == driver.UDP:
			b.join()
		}
		b.options.V6Only = b.options.V6Only || at.Network == driver.ICMP6
		if !b.addr.IsUnspecified() && !m.owns(b.addr) {
			return nil, os.NewSyscallError("bind", syscall.EADDRNOTAVAIL)
		}
		if b.place.port = at.Addr.Port(); b.place.port == 0 {
			if b.place.port = m.freePort(at.Network); b.place.port == 0 {
				return nil, os.NewSyscallError("bind", syscall.EADDRINUSE)
			}
		}
	}
	for _, other := range m.bindings[b.place] {
		if shared := b.options.ReusePort && other.options.ReusePort; !shared && (b.covers(other.addr) || other.covers(b.addr)) {
			return nil, os.NewSyscallError("bind", syscall.EADDRINUSE)
		}
	}
	m.bindings[b.place] = append(m.bindings[b.place], b)
	return b, nil
}

func (b *binding) unbind() {
	all := b.machine.bindings
	if all[b.place] = slices.DeleteFunc(all[b.place], func(other *binding) bool { return other == b }); len(all[b.place]) == 0 {
		delete(all, b.place)
	}
}

// freePort returns 0 if all are taken.
func (m *Machine) freePort(network driver.Network) uint16 {
	for range portCount {
		m.lastPort = firstPort + (m.lastPort-firstPort+1)%portCount
		if m.bindings[place{network: network, port: m.lastPort}] == nil && (network != driver.TCP || !m.dialling[m.lastPort]) {
			return m.lastPort
		}
	}
	return 0
}

// lookUp returns the socket that takes what is sent to a place, or nil. Among
// those that share it, the sender's port chooses.
func (m *Machine) lookUp(p place, to netip.Addr, from netip.AddrPort) socket {
	all := m.bindings[p]
	for i := range all {
		if b := all[(i+int(from.Port()))%len(all)]; b.covers(to) {
			return b.socket
		}
	}
	return nil
}
