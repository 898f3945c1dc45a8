package sock

import (
	"io"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
)

// How often one socket is read in a turn, so that a busy one starves nobody.
// Two reads let a stream's end arrive in the turn of its last bytes.
const (
	StreamReads  = 2
	MessageReads = 64
)

// Outcome is how an attempt to take something from a socket went.
type Outcome uint8

// The outcomes.
const (
	Completed Outcome = iota // with something, or with an error
	Empty                    // nothing is waiting
	Retry                    // nothing came of it, but something may be waiting
)

// Direct does the seam's operations as system calls that do not block. All of
// one driver's sockets share it, and its buffer, so that received bytes are
// still in the cache when their handler runs.
type Direct struct {
	buf  [driver.MaxReceive]byte
	addr Addr
}

// Connect returns a socket that has begun to connect.
func (x *Direct) Connect(to driver.Endpoint, o driver.Options) (int, error) {
	fd, err := prepare(to, o, &x.addr)
	if err != nil {
		return -1, err
	}
	if errno := connect(fd, &x.addr); errno != 0 && errno != unix.EINPROGRESS {
		Close(fd, false)
		return -1, os.NewSyscallError("connect", errno)
	}
	return fd, nil
}

// ConnectError returns why a socket failed to connect, if it did.
func ConnectError(fd int) error {
	code, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ERROR)
	if err == nil && code != 0 {
		err = unix.Errno(code)
	}
	return os.NewSyscallError("connect", err)
}

// Accept takes one connection. Child is then its descriptor.
func (x *Direct) Accept(fd int, c *driver.Completion) Outcome {
	child, errno := accept(fd, &x.addr)
	switch errno {
	case 0:
		*c = driver.Completion{Op: driver.Accepted, Socket: driver.Socket(fd), Child: driver.Socket(child), Peer: x.addr.IP()}
	case unix.EAGAIN:
		return Empty
	case unix.EINTR, unix.ECONNABORTED, unix.EPROTO, unix.ENETDOWN, unix.ENETUNREACH,
		unix.EHOSTDOWN, unix.EHOSTUNREACH, unix.ENONET, unix.ENOPROTOOPT:
		return Retry // These concern only the connection that would have been returned.
	default:
		*c = driver.Completion{Op: driver.Accepted, Socket: driver.Socket(fd), Err: os.NewSyscallError("accept4", errno)}
	}
	return Completed
}

// Receive reads once. The data is valid until the next call.
func (x *Direct) Receive(fd int, datagram bool, c *driver.Completion) Outcome {
	var from *Addr
	if datagram {
		from = &x.addr
	}
	n, errno := receive(fd, x.buf[:], from)
	switch errno {
	case unix.EAGAIN:
		return Empty
	case unix.EINTR:
		return Retry
	}
	*c = driver.Completion{Op: driver.Received, Socket: driver.Socket(fd)}
	switch {
	case errno != 0:
		c.Err = os.NewSyscallError("read", errno)
	case datagram:
		c.Data, c.Peer = x.buf[:n], from.IP()
	case n == 0:
		c.Err = io.EOF
	default:
		c.Data = x.buf[:n]
	}
	return Completed
}

// Send writes all of b, to the given address if that is valid. It reports full
// if the kernel ran out of room first.
func (x *Direct) Send(fd int, b []byte, to netip.AddrPort, v6 bool) (sent int, full bool, err error) {
	var addr *Addr
	if to.IsValid() {
		addr = &x.addr
		if err := addr.SetIP(to, v6); err != nil {
			return 0, false, os.NewSyscallError("write", err)
		}
	}
	for {
		switch n, errno := send(fd, b[sent:], addr); errno {
		case 0:
			if sent += n; sent == len(b) {
				return sent, false, nil
			}
		case unix.EINTR:
		case unix.EAGAIN:
			return sent, true, nil
		default:
			return sent, false, os.NewSyscallError("write", errno)
		}
	}
}
