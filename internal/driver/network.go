package driver

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"syscall"
)

// Network is a kind of descriptor. The seam calls them all sockets.
type Network uint8

// The kinds of descriptor.
const (
	TCP Network = iota
	UDP
	Unix
	Unixgram
	ICMP4
	ICMP6
	Serial
	File   // adopted, and no socket: a pipe, a terminal, inotify
	Packet // an adopted socket for messages of another kind: seqpacket, netlink, CAN
)

// Traits are all that code needs to know about a kind of descriptor.
type Traits struct {
	Name           string
	Dials, Listens bool // which calls open one by name

	Socket   bool // otherwise it is read and written as a file, and has no half-close
	Datagram bool // messages keep their bounds
	IP       bool // its addresses are IP addresses, not paths
	Ports    bool // which have port numbers

	// Drains means that a read which does not fill its buffer has left nothing.
	Drains bool
	// Lingers means that closing it can lose bytes that the kernel has taken.
	Lingers bool
	// EmptyRead is what a read of no bytes means. Nil makes it an empty datagram.
	EmptyRead error
}

// ErrUnplugged ends the input of a serial line.
var ErrUnplugged = fmt.Errorf("the line has hung up: %w", syscall.ENODEV)

var traits = [...]Traits{
	TCP:      {Name: "tcp", Dials: true, Listens: true, Socket: true, IP: true, Ports: true, Drains: true, Lingers: true, EmptyRead: io.EOF},
	UDP:      {Name: "udp", Dials: true, Listens: true, Socket: true, Datagram: true, IP: true, Ports: true},
	Unix:     {Name: "unix", Dials: true, Listens: true, Socket: true, Lingers: true, EmptyRead: io.EOF},
	Unixgram: {Name: "unixgram", Dials: true, Listens: true, Socket: true, Datagram: true},
	ICMP4:    {Name: "icmp4", Listens: true, Socket: true, Datagram: true, IP: true},
	ICMP6:    {Name: "icmp6", Listens: true, Socket: true, Datagram: true, IP: true},
	Serial:   {Name: "serial", Dials: true, Lingers: true, EmptyRead: ErrUnplugged},
	File:     {Name: "file", EmptyRead: io.EOF},
	Packet:   {Name: "packet", Socket: true, Datagram: true, EmptyRead: io.EOF},
}

// Traits returns the network's row of the table, which nobody may change.
func (n Network) Traits() *Traits { return &traits[n] }

// Family restricts a network to one version of IP.
type Family uint8

// The families.
const (
	AnyIP Family = iota
	IPv4
	IPv6
)

// String returns the family as Resolve takes it.
func (f Family) String() string { return [...]string{"ip", "ip4", "ip6"}[f] }

// Admits reports whether ip is of the family.
func (f Family) Admits(ip netip.Addr) bool { return f == AnyIP || (f == IPv4) == ip.Is4() }

// ParseNetwork reads a network's name as users write it.
func ParseNetwork(name string) (n Network, f Family, ok bool) {
	for i := range traits {
		t := &traits[i]
		if t.IP && name != "" {
			switch name[len(name)-1] {
			case '4':
				f = IPv4
			case '6':
				f = IPv6
			}
		}
		if (t.Dials || t.Listens) && name == t.Name || t.Ports && f != AnyIP && name[:len(name)-1] == t.Name {
			return Network(i), f, true
		}
	}
	return 0, AnyIP, false
}

// CheckAddress says what is wrong with the form of an address that a user gave.
func CheckAddress(n Network, address string) (err error) {
	switch t := n.Traits(); {
	case t.Ports:
		_, _, err = net.SplitHostPort(address)
	case t.IP || address != "":
	case t.Socket:
		err = &net.AddrError{Err: "missing socket path"}
	default:
		err = &net.AddrError{Err: "missing device path"}
	}
	return err
}

// PathPeer returns the peer that stands for a unix socket's path, which it
// carries as its zone. A socket without a name has the zero peer.
func PathPeer(path string) netip.AddrPort {
	if path == "" {
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(netip.IPv6Unspecified().WithZone(path), 0)
}

// PeerPath undoes PathPeer.
func PeerPath(peer netip.AddrPort) string { return peer.Addr().Zone() }
