package kernel

import (
	"net/netip"
	"os"
	"slices"
	"syscall"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/sim/trace"
	"github.com/axle/axle/internal/sim/world"
)

// The ports that a kernel hands out.
const firstPort, portCount = 32768, 28232

// Specified turns a destination of "any address" into loopback, as Linux does.
func Specified(to netip.AddrPort) netip.AddrPort {
	switch a := to.Addr(); {
	case a == netip.IPv6Unspecified():
		return netip.AddrPortFrom(world.Loopback6, to.Port())
	case !a.IsValid() || a.IsUnspecified():
		return netip.AddrPortFrom(world.Loopback4, to.Port())
	}
	return to
}

// place is a port of one protocol, or a path.
type place struct {
	network driver.Network
	port    uint16
	path    string
}

// Binding is a socket's claim on a place.
type Binding struct {
	kernel  *Kernel
	place   place
	addr    netip.Addr
	groups  []netip.Addr // that it has joined
	options driver.Options
	id      uint64
	name    string // as a program gave it, if the socket has a file
	socket  Socket // nil until it listens or takes datagrams
}

// Address is that of an IP socket.
func (b *Binding) Address() netip.AddrPort { return netip.AddrPortFrom(b.addr, b.place.port) }

// Identity implements trace.Subject.
func (b *Binding) Identity() uint64 { return b.id<<16 | uint64(b.place.port) }

// Host implements trace.Local.
func (b *Binding) Host() *trace.Host { return b.kernel.Label }

func (b *Binding) String() string {
	t, place := b.place.network.Traits(), b.place.path
	if t.IP {
		place = b.Address().String()
	}
	return b.kernel.String() + " " + t.Name + " " + place
}

// covers reports whether what is sent to a would reach b.
func (b *Binding) covers(a netip.Addr) bool {
	if !b.addr.IsUnspecified() {
		return b.addr == a
	}
	return b.addr.Is4() == a.Is4() || b.addr.Is6() && !b.options.V6Only
}

// Bind claims a place, or a free port if the endpoint has none.
func (k *Kernel) Bind(at driver.Endpoint, o driver.Options) (*Binding, error) {
	b := &Binding{id: k.World.NewID(), kernel: k, place: place{network: at.Network}, options: o}
	if !at.Network.Traits().IP {
		b.place.path, b.options.ReusePort = at.Path, false
	} else if errno := b.takeAddress(at.Addr); errno != 0 {
		return nil, os.NewSyscallError("bind", errno)
	}
	for _, other := range k.bindings[b.place] {
		if shared := b.options.ReusePort && other.options.ReusePort; !shared && (b.covers(other.addr) || other.covers(b.addr)) {
			return nil, os.NewSyscallError("bind", syscall.EADDRINUSE)
		}
	}
	k.bindings[b.place] = append(k.bindings[b.place], b)
	return b, nil
}

func (b *Binding) takeAddress(at netip.AddrPort) syscall.Errno {
	network := b.place.network
	b.addr, b.place.port = at.Addr(), at.Port()
	switch {
	case !b.addr.IsValid() && network == driver.ICMP4:
		b.addr = netip.IPv4Unspecified()
	case !b.addr.IsValid():
		b.addr = netip.IPv6Unspecified()
	case b.addr.IsMulticast() && network == driver.UDP:
		b.join()
	}
	b.options.V6Only = b.options.V6Only || network == driver.ICMP6
	if !b.addr.IsUnspecified() && !b.kernel.Owns(b.addr) {
		return syscall.EADDRNOTAVAIL
	}
	if b.place.port == 0 {
		b.place.port = b.kernel.freePort(network)
	}
	if b.place.port == 0 {
		return syscall.EADDRINUSE
	}
	return 0
}

// Unbind gives the place up.
func (b *Binding) Unbind() {
	all := b.kernel.bindings
	all[b.place] = slices.DeleteFunc(all[b.place], func(other *Binding) bool { return other == b })
	if len(all[b.place]) == 0 {
		delete(all, b.place)
	}
}

// BindFile is Bind for a unix socket whose file has just been made. A socket that is
// still bound there has lost its own file, and can no longer be reached.
func (k *Kernel) BindFile(network driver.Network, path, name string) *Binding {
	b := &Binding{id: k.World.NewID(), kernel: k, place: place{network: network, path: path}, name: name}
	delete(k.bindings, place{network: driver.Unix, path: path})
	delete(k.bindings, place{network: driver.Unixgram, path: path})
	k.bindings[b.place] = []*Binding{b}
	return b
}

// HasFile reports that the socket at a path was bound with BindFile.
func (k *Kernel) HasFile(network driver.Network, path string) bool {
	all := k.bindings[place{network: network, path: path}]
	return len(all) > 0 && all[0].name != ""
}

// freePort returns 0 if all are taken.
func (k *Kernel) freePort(network driver.Network) uint16 {
	for range portCount {
		k.lastPort = firstPort + (k.lastPort-firstPort+1)%portCount
		if k.bindings[place{network: network, port: k.lastPort}] == nil && (network != driver.TCP || k.dialling[k.lastPort] == 0) {
			return k.lastPort
		}
	}
	return 0
}

func (k *Kernel) releasePort(port uint16) {
	k.dialling[port]--
	if k.dialling[port] == 0 {
		delete(k.dialling, port)
	}
}

// lookUp returns the socket that takes what is sent to a place, or nil. Among
// those that share it, the sender's port chooses.
func (k *Kernel) lookUp(p place, to netip.Addr, from netip.AddrPort) Socket {
	all := k.bindings[p]
	for i := range all {
		if b := all[(i+int(from.Port()))%len(all)]; b.socket != nil && b.covers(to) {
			return b.socket
		}
	}
	return nil
}
