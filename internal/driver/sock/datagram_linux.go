package sock

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
)

// ControlSize is the room for a datagram's control messages: its TTL, and some
// that Options.Control may have asked for.
const ControlSize = 128

// batchAfter is how many datagrams a socket must have had in a turn before the
// rest are read in batches. For a few, one call each costs less.
const batchAfter = 2

// header is the kernel's struct mmsghdr.
type header struct {
	unix.Msghdr
	length uint32
}

// envelope is what a header points to, apart from the data. All three live on the
// heap, and so stay in place while the kernel uses them.
type envelope struct {
	addr    Addr
	vector  unix.Iovec
	control [ControlSize]byte
}

// point has h refer to b, and to the envelope's address.
func (e *envelope) point(h *header, b []byte) {
	e.vector.Base = unsafe.SliceData(b)
	e.vector.SetLen(len(b))
	h.Msghdr = unix.Msghdr{Name: (*byte)(unsafe.Pointer(&e.addr.Raw)), Namelen: e.addr.Len, Iov: &e.vector, Iovlen: 1}
}

// expect readies h for a datagram to be received into b.
func (e *envelope) expect(h *header, b []byte, k Kind) {
	e.addr.Clear()
	e.point(h, b)
	if k.Traits().IP { // A unix socket's control messages would bring descriptors in.
		h.Control = &e.control[0]
		h.SetControllen(len(e.control))
	}
}

// open makes a completion of the datagram that the kernel has put into b.
func (e *envelope) open(h *header, b []byte, k Kind, c *driver.Completion) Outcome {
	if h.Flags&unix.MSG_TRUNC != 0 {
		return failed("read", unix.EMSGSIZE, c)
	}
	e.addr.Len = h.Namelen
	c.Data, c.Peer, c.TTL = b[:h.length], e.addr.peer(), TTLOf(e.control[:h.Controllen])
	if k.Raw && k.Network == driver.ICMP4 {
		var sound bool
		c.Data, sound = driver.UnwrapICMP4(c.Data)
		if !sound {
			return Retry
		}
	} else if h.length == 0 {
		c.Err = k.Traits().EmptyRead
	}
	return Completed
}

// batch holds the arguments of recvmmsg or sendmmsg.
type batch struct {
	headers   [driver.MaxBatch]header
	envelopes [driver.MaxBatch]envelope
}

// inbox is a batch of received datagrams. It stays with one socket until all are
// taken, and meanwhile the others read one at a time.
type inbox struct {
	batch
	fd           int
	taken, count int
	// Pages that are never touched cost nothing. The odd length keeps the
	// buffers out of one another's cache sets.
	buffers [driver.MaxBatch][driver.MaxReceive + 320]byte
}

func (in *inbox) isEmpty() bool { return in == nil || in.taken == in.count }

func (in *inbox) fill(fd int, k Kind) (errno unix.Errno) {
	for i := range in.headers {
		in.envelopes[i].expect(&in.headers[i], in.buffers[i][:driver.MaxReceive], k)
	}
	in.fd, in.taken = fd, 0
	in.count, errno = transferBatch(unix.SYS_RECVMMSG, fd, in.headers[:], 0)
	return errno
}

// forget drops what is left for a socket that is closed.
func (in *inbox) forget(fd int) {
	if in != nil && in.fd == fd {
		in.taken = in.count
	}
}

func (x *Direct) readDatagram(fd int, k Kind, c *driver.Completion) Outcome {
	if x.inbox.isEmpty() && x.reads >= batchAfter && k.Listens {
		if x.inbox == nil {
			x.inbox = new(inbox)
		}
		if errno := x.inbox.fill(fd, k); errno != 0 {
			return failed("read", errno, c)
		}
	}
	if in := x.inbox; !in.isEmpty() && in.fd == fd {
		i := in.taken
		in.taken++
		return in.envelopes[i].open(&in.headers[i], in.buffers[i][:], k, c)
	}
	x.envelope.expect(&x.header, x.buf[:], k)
	n, errno := receiveMessage(fd, &x.header.Msghdr)
	if errno != 0 {
		return failed("read", errno, c)
	}
	x.header.length = uint32(n)
	return x.envelope.open(&x.header, x.buf[:], k, c)
}

// SendBatch sends datagrams until one does not go at once, and returns how many did.
func (x *Direct) SendBatch(fd int, k Kind, datagrams []driver.Datagram) int {
	if x.outbox == nil {
		x.outbox = new(batch)
	}
	out, n := x.outbox, 0
	for ; n < min(len(datagrams), driver.MaxBatch); n++ {
		e := &out.envelopes[n]
		if e.addr.setPeer(datagrams[n].To, k) != nil {
			break
		}
		e.point(&out.headers[n], datagrams[n].Data)
	}
	sent, _ := transferBatch(unix.SYS_SENDMMSG, fd, out.headers[:n], unix.MSG_NOSIGNAL) // Send meets the error again.
	return sent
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
