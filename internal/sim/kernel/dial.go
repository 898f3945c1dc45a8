package kernel

import (
	"net/netip"
	"os"
	"strings"
	"syscall"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/sim/trace"
)

// SourceFor returns the address to send from: the one wanted, if that names one.
// It fails if nothing from there can reach the destination.
func (k *Kernel) SourceFor(network driver.Network, wanted, to netip.Addr) (netip.Addr, error) {
	source := k.Source(to)
	if wanted.IsValid() && !wanted.IsUnspecified() {
		source = wanted
	}
	switch remote := k.Route(to); {
	case !k.Owns(source):
		return source, os.NewSyscallError("bind", syscall.EADDRNOTAVAIL)
	case source.Is4() != to.Is4():
		return source, os.NewSyscallError("bind", syscall.EAFNOSUPPORT)
	case network == driver.UDP && isGroup(to):
	case remote == nil || remote != k.Host && source.IsLoopback():
		return source, os.NewSyscallError("connect", syscall.EHOSTUNREACH)
	}
	return source, nil
}

// Dial starts a TCP connection. It chooses whichever of the address and the port
// from lacks. The stream changes when it is established or dead.
func (k *Kernel) Dial(from, to netip.AddrPort) (*Stream, error) {
	to = Specified(to)
	source, err := k.SourceFor(driver.TCP, from.Addr(), to.Addr())
	if err != nil {
		return nil, err
	}
	port := from.Port()
	if port == 0 {
		port = k.freePort(driver.TCP)
	}
	if port == 0 {
		return nil, os.NewSyscallError("connect", syscall.EADDRNOTAVAIL)
	}
	k.dialling[port]++
	s := k.newStream(netip.AddrPortFrom(source, port), to, Of(k.Route(to.Addr())))
	s.dialled = true
	k.World.Note(trace.Dialled, s, 0)
	s.emit(syn, 0)
	return s, nil
}

// farListener returns what listens where the stream dials, or nil.
func (s *Stream) farListener() *Listener {
	l, _ := s.remote.lookUp(place{network: driver.TCP, port: s.far.Port()}, s.far.Addr(), s.local).(*Listener)
	return l
}

// findsBacklogFull reports that the far kernel would drop the dial's first packet.
func (s *Stream) findsBacklogFull() bool {
	l := s.farListener()
	return l != nil && l.isFull()
}

// answer makes the other end of a stream whose first packet has arrived.
func (s *Stream) answer() {
	peer := s.remote.newStream(s.far, s.local, s.kernel)
	s.peer, peer.peer = peer, s
	l := s.farListener()
	if l == nil || s.world.Chance(s.outward().Refuse) {
		peer.die()
		peer.emit(rst, 0)
		return
	}
	peer.listener, peer.keepAlive = l, l.binding.options.KeepAlive
	peer.emit(synAck, 0)
}

// DialUnix needs no handshake, and knows its outcome at once.
func (k *Kernel) DialUnix(path string) (*Stream, error) {
	l, _ := k.lookUp(place{network: driver.Unix, path: path}, netip.Addr{}, netip.AddrPort{}).(*Listener)
	switch {
	case l == nil:
		return nil, os.NewSyscallError("connect", nobodyAt(path))
	case l.isFull():
		return nil, os.NewSyscallError("connect", syscall.EAGAIN)
	}
	s, peer := k.Pair()
	l.take(peer)
	return s, nil
}

// nobodyAt returns the error for a path at which no unix socket is bound.
func nobodyAt(path string) syscall.Errno {
	if strings.HasPrefix(path, "@") {
		return syscall.ECONNREFUSED
	}
	return syscall.ENOENT
}

// Pair returns both ends of a unix connection.
func (k *Kernel) Pair() (a, b *Stream) {
	var none netip.AddrPort
	a, b = k.newStream(none, none, k), k.newStream(none, none, k)
	a.peer, b.peer = b, a
	a.unix, a.established = true, true
	b.unix, b.established = true, true
	k.World.Note(trace.Connected, a, 0)
	return a, b
}
