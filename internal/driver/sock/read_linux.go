package sock

import (
	"encoding/binary"
	"os"
	"unsafe"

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

// ControlSize is the room for a datagram's control messages: its TTL, and some
// that Options.Control may have asked for.
const ControlSize = 128

// message holds the arguments of recvmsg. It lives on the heap with all that it
// points to.
type message struct {
	header  unix.Msghdr
	vector  unix.Iovec
	control [ControlSize]byte
}

func (x *Direct) readDatagram(fd int, k Kind, c *driver.Completion) Outcome {
	m := &x.message
	x.addr.Clear()
	m.vector.Base = &x.buf[0]
	m.vector.SetLen(len(x.buf))
	m.header = unix.Msghdr{Name: (*byte)(unsafe.Pointer(&x.addr.Raw)), Namelen: x.addr.Len, Iov: &m.vector, Iovlen: 1}
	if k.Traits().IP { // A unix socket's control messages would bring descriptors in.
		m.header.Control = &m.control[0]
		m.header.SetControllen(len(m.control))
	}
	n, errno := receiveMessage(fd, &m.header)
	if errno == 0 && m.header.Flags&unix.MSG_TRUNC != 0 {
		errno = unix.EMSGSIZE
	}
	if errno != 0 {
		return failed("read", errno, c)
	}
	x.addr.Len = m.header.Namelen
	c.Data, c.Peer, c.TTL = x.buf[:n], x.addr.peer(), TTLOf(m.control[:m.header.Controllen])
	if k.Raw && k.Network == driver.ICMP4 {
		var sound bool
		if c.Data, sound = driver.UnwrapICMP4(c.Data); !sound {
			return Retry
		}
	} else if n == 0 {
		c.Err = k.Traits().EmptyRead
	}
	return Completed
}

// TTLOf finds a datagram's TTL or hop limit in its control messages, or gives 0.
func TTLOf(control []byte) uint8 {
	for len(control) >= unix.SizeofCmsghdr {
		h, data, rest, err := unix.ParseOneSocketControlMessage(control)
		if err != nil {
			break
		}
		v4 := h.Level == unix.IPPROTO_IP && h.Type == unix.IP_TTL
		v6 := h.Level == unix.IPPROTO_IPV6 && h.Type == unix.IPV6_HOPLIMIT
		if (v4 || v6) && len(data) >= 4 {
			return uint8(binary.NativeEndian.Uint32(data))
		}
		control = rest
	}
	return 0
}
