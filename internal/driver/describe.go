package driver

import (
	"net/netip"
	"os"
)

// Description is what an open descriptor turns out to be.
type Description struct {
	Network Network
	Listens bool // it is a socket without a peer
	Accepts bool // and takes connections
	Inet6   bool
	Raw     bool // an ICMP socket that is no ping socket

	Local, Peer netip.AddrPort
	Path        string // of a unix socket's peer, or if it listens its own

	ReadOnly, WriteOnly bool
}

// Describe looks at f without changing it, and says why no driver can adopt it
// if that is plain to see.
func Describe(f *os.File) (d Description, err error) {
	raw, err := f.SyscallConn()
	if err != nil {
		return d, err
	}
	var refusal error
	if err := raw.Control(func(fd uintptr) { d, refusal = describe(int(fd)) }); err != nil {
		return d, os.ErrClosed // That is the one way for it to fail.
	}
	return d, refusal
}
