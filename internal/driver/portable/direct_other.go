//go:build !unix

package portable

import (
	"net"
	"net/netip"
)

// truncated is the flag of a datagram that did not fit, on the systems that have one.
const truncated = 0

// withInput cannot ask the kernel here.
func withInput([]*socket) []*socket { return nil }

// direct has no system calls of its own here, so every send is left to the
// socket's goroutine.
type direct struct {
	conn net.Conn
}

func (x *direct) init(s *socket) { x.conn = s.conn }

func (*direct) send([]byte, netip.AddrPort) (n int, done bool, err error) { return 0, false, nil }

func (x *direct) read(b []byte) (int, error) { return x.conn.Read(b) }

func (*direct) taken() {}

func (*direct) settled() bool { return false }
