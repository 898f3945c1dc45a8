package sock

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
)

// How often one socket is read in a turn, so that a busy one starves nobody.
// Two reads let a stream's end arrive in the turn of its last bytes.
const (
	streamReads  = 2
	messageReads = 64
)

// Outcome is how an attempt to take something from a socket went.
type Outcome uint8

// The outcomes.
const (
	Completed Outcome = iota // with something, or with an error
	Empty                    // nothing is waiting
	Retry                    // nothing came of it, but something may be waiting
)

// NextSocket starts a socket's share of the turn.
func (x *Direct) NextSocket() { x.reads = 0 }

// Read accepts or receives once, unless the socket has had its share of the
// turn. Child is a descriptor, and Data is valid until the next call.
func (x *Direct) Read(fd int, k Kind, c *driver.Completion) Outcome {
	datagram, limit := k.Traits().Datagram, streamReads
	if k.Accepts || datagram {
		limit = messageReads
	}
	outcome := Retry
	for ; outcome == Retry && x.reads < limit; x.reads++ {
		*c = driver.Completion{Op: driver.Received, Socket: driver.Socket(fd)}
		switch {
		case k.Accepts:
			outcome = x.accept(fd, c)
		case datagram:
			outcome = x.readDatagram(fd, k, c)
		default:
			outcome = x.readStream(fd, k, c)
		}
	}
	return outcome
}

func (x *Direct) accept(fd int, c *driver.Completion) Outcome {
	c.Op = driver.Accepted
	child, errno := accept(fd, &x.addr)
	switch errno {
	case 0:
		c.Child, c.Peer = driver.Socket(child), x.addr.IP()
		return Completed
	case unix.ECONNABORTED, unix.EPROTO, unix.ENETDOWN, unix.ENETUNREACH,
		unix.EHOSTDOWN, unix.EHOSTUNREACH, unix.ENONET, unix.ENOPROTOOPT:
		return Retry // These concern only the connection that would have been returned.
	}
	return failed("accept4", errno, c)
}

// failed returns the outcome of a call that took nothing.
func failed(call string, errno unix.Errno, c *driver.Completion) Outcome {
	switch errno {
	case unix.EAGAIN:
		return Empty
	case unix.EINTR:
		return Retry
	}
	c.Err = os.NewSyscallError(call, errno)
	return Completed
}

func (x *Direct) readStream(fd int, k Kind, c *driver.Completion) Outcome {
	var n int
	var errno unix.Errno
	if k.Traits().Socket {
		n, errno = receive(fd, x.buf[:])
	} else {
		n, errno = transfer(unix.SYS_READ, fd, x.buf[:])
	}
	switch {
	case errno != 0:
		return failed("read", errno, c)
	case n == 0:
		c.Err = k.Traits().EmptyRead
	default:
		c.Data = x.buf[:n]
	}
	return Completed
}
