package kernel

import (
	"cmp"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/saturate"
	"github.com/axle/axle/internal/sim/trace"
	"github.com/axle/axle/internal/sim/world"
)

// The sizes of datagrams.
const (
	MaxDatagram4 = 65507
	MaxDatagram6 = 65527
	// Linux counts its bookkeeping against the buffer, so that empty datagrams
	// fill it too.
	DatagramOverhead = 64
	// No router lies between machines, so a TTL arrives as it was sent.
	defaultTTL, multicastTTL = 64, 1
)

// DatagramSocket is a socket for UDP, ICMP or unixgram.
type DatagramSocket struct {
	handle
	binding *Binding
	far     netip.AddrPort // if connected
	pending syscall.Errno  // reported once, by the next read or write

	inbox   []packet
	filled  int
	dropped int

	// For unixgram.
	peer    *DatagramSocket   // if connected
	senders []*DatagramSocket // that wait for room in this one
	gone    bool
}

type packet struct {
	network  driver.Network
	from, to netip.AddrPort // for ICMP, the asking end's port is the echo's identifier
	ttl      uint8
	data     []byte
}

// Datagram is one that has arrived. The address of a unix sender is a driver.PathPeer.
type Datagram struct {
	From, To netip.AddrPort
	TTL      uint8
	Data     []byte
}

// Datagrams makes a socket for them, which owns the binding from now on.
func (b *Binding) Datagrams() *DatagramSocket {
	u := &DatagramSocket{handle: b.kernel.newHandle(b.Address()), binding: b}
	b.socket = u
	u.world.Note(trace.Bound, b, 0)
	return u
}

// Connect gives an IP socket the only peer that it hears, and sends to by default.
func (u *DatagramSocket) Connect(to netip.AddrPort) error {
	to = Specified(to)
	source, err := u.kernel.SourceFor(u.binding.place.network, u.binding.addr, to.Addr())
	if err != nil {
		return err
	}
	u.local, u.far = netip.AddrPortFrom(source, u.local.Port()), to
	u.world.Note(trace.Connected, u.binding, 0)
	return nil
}

// Far is the peer's address, if the socket is connected.
func (u *DatagramSocket) Far() netip.AddrPort { return u.far }

// Path is what a unix socket is bound to.
func (u *DatagramSocket) Path() string { return u.binding.place.path }

// Inject has a datagram arrive at once, from a server that is part of the host.
func (u *DatagramSocket) Inject(from netip.AddrPort, data []byte) {
	u.take(packet{network: driver.UDP, from: from, to: u.local, ttl: defaultTTL, data: data}, u.world.Faults())
}

// SetTTL applies to what is sent from now on; 0 for the default.
func (u *DatagramSocket) SetTTL(ttl int) { u.binding.options.TTL = ttl }

// Dropped counts the datagrams that the socket has had no room for.
func (u *DatagramSocket) Dropped() int { return u.dropped }

// HasInput implements Socket.
func (u *DatagramSocket) HasInput() bool { return len(u.inbox) > 0 || u.pending != 0 }

// Peek returns the first datagram that waits, if there is one.
func (u *DatagramSocket) Peek() (Datagram, bool) {
	if len(u.inbox) == 0 {
		return Datagram{}, false
	}
	first := &u.inbox[0]
	return Datagram{first.from, first.to, first.ttl, first.data}, true
}

// Receive takes the error or the first datagram. The socket must have input.
func (u *DatagramSocket) Receive() (Datagram, error) {
	if err := u.Failure("read"); err != nil {
		return Datagram{}, err
	}
	first, _ := u.Peek()
	u.inbox[0], u.inbox = packet{}, u.inbox[1:]
	u.filled -= len(first.Data) + DatagramOverhead
	u.world.Note(trace.Read, u.binding, len(first.Data))
	u.resumeSenders()
	return first, nil
}

// Pending is the error that waits to be reported, or 0.
func (u *DatagramSocket) Pending() syscall.Errno { return u.pending }

// Failure takes the error that waits to be reported, if there is one.
func (u *DatagramSocket) Failure(call string) error {
	errno := u.pending
	if errno == 0 {
		return nil
	}
	u.pending = 0
	return os.NewSyscallError(call, errno)
}

// Close implements Socket.
func (u *DatagramSocket) Close(bool) {
	u.gone, u.watcher = true, nil
	u.binding.Unbind()
	u.world.Note(trace.Closed, u.binding, 0)
	u.resumeSenders()
}

// Send sends one datagram: to the peer, unless an address is given. It returns
// driver.ErrPending if a unix peer has no room yet.
func (u *DatagramSocket) Send(b []byte, to netip.AddrPort) (int, error) {
	k, w, network := u.kernel, u.world, u.binding.place.network
	if network == driver.Unixgram {
		return u.sendUnix(b, to)
	}
	if err := u.Failure("write"); err != nil {
		return 0, err
	}
	g := packet{network: network, from: u.local, to: u.far, data: slices.Clone(b)}
	if to.IsValid() {
		g.to = Specified(to)
	}
	if u.local.Addr().IsUnspecified() && u.binding.covers(g.to.Addr()) {
		g.from = netip.AddrPortFrom(k.Source(g.to.Addr()), u.local.Port())
	}
	if errno := u.refusal(g); errno != 0 {
		return 0, os.NewSyscallError("write", errno)
	}
	w.Note(trace.Wrote, u.binding, len(b))
	w.History.MixWritten(b)
	k.Pass(world.Moment{Action: world.Reply, After: true})
	g.ttl = uint8(cmp.Or(u.binding.options.TTL, ttlFor(g.to.Addr())))
	if !isGroup(g.to.Addr()) {
		u.launch(g, k, Of(k.Route(g.to.Addr())))
		return len(b), nil
	}
	for _, h := range w.Hosts() {
		if remote := Of(h); len(remote.members(g)) > 0 {
			u.launch(g, k, remote)
		}
	}
	return len(b), nil
}

// refusal says why the kernel would not send a datagram, if it would not.
func (u *DatagramSocket) refusal(g packet) syscall.Errno {
	switch to := g.to.Addr(); {
	case u.crashed():
		return syscall.ENETDOWN
	case !g.to.IsValid():
		return syscall.EDESTADDRREQ
	case g.from.Addr().Is4() != to.Is4():
		return syscall.EAFNOSUPPORT
	case g.network == driver.UDP && g.to.Port() == 0, g.network != driver.UDP && !g.isEchoRequest():
		return syscall.EINVAL
	case g.from.Addr().IsLoopback() && !u.kernel.Owns(to):
		return syscall.EINVAL
	case len(g.data) > MaxDatagram6 || to.Is4() && len(g.data) > MaxDatagram4:
		return syscall.EMSGSIZE
	}
	return 0
}

// toward returns the faults of packets to another kernel, which may be nil.
func (k *Kernel) toward(other *Kernel) *world.Faults {
	if other == nil {
		return k.World.Faults()
	}
	return k.Toward(other.Host)
}

// launch puts a datagram that u sent, or the reply to it, on its way from one
// host to another, which is nil if nobody has the address.
func (u *DatagramSocket) launch(g packet, from, to *Kernel) {
	w, f := from.World, from.toward(to)
	delay := w.Delay(f)
	if w.Chance(f.Reorder) {
		delay = saturate.Add(delay, w.UpTo(saturate.Add(delay, 10*time.Millisecond)))
	}
	w.Later(delay, func() { u.deliver(g, from, to) })
}

// deliver ends a datagram's journey.
func (u *DatagramSocket) deliver(g packet, from, to *Kernel) {
	w, f := from.World, from.toward(to)
	switch {
	case to == nil || !from.Reaches(to.Host) || w.Chance(f.Loss):
		w.Note(trace.Lost, u.binding, len(g.data))
	case g.isEchoRequest():
		u.launch(g.echoReply(), to, from)
	case isGroup(g.to.Addr()):
		for _, r := range to.members(g) {
			r.take(g, f)
		}
	default:
		r, _ := to.lookUp(place{network: g.network, port: g.to.Port()}, g.to.Addr(), g.from).(*DatagramSocket)
		if r != nil && (!r.far.IsValid() || r.far == g.from) {
			r.take(g, f)
			return
		}
		w.Note(trace.Refused, u.binding, 0)
		if u.far == g.to {
			w.Later(w.Delay(to.toward(from)), u.hearRefusal)
		}
	}
}

// take queues a datagram that has arrived, if there is room.
func (u *DatagramSocket) take(g packet, f *world.Faults) {
	w, size := u.world, len(g.data)+DatagramOverhead
	if u.filled > 0 && u.filled+size > f.BufferSize() {
		u.dropped++
		w.Note(trace.Lost, u.binding, len(g.data))
		return
	}
	u.enqueue(g)
}

func (u *DatagramSocket) enqueue(g packet) {
	u.inbox, u.filled = append(u.inbox, g), u.filled+len(g.data)+DatagramOverhead
	u.world.Note(trace.Delivered, u.binding, len(g.data))
	u.notify()
}

func (u *DatagramSocket) hearRefusal() {
	u.pending = syscall.ECONNREFUSED
	u.notify()
}
