package sock

import (
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
)

// Direct does the seam's operations as system calls that do not block. All of
// one driver's sockets share it, and its buffer, so that received bytes are
// still in the cache when their handler runs.
type Direct struct {
	buf   [driver.MaxReceive]byte
	addr  Addr
	reads int            // of the socket being served
	paths map[int]string // of unix listeners

	// For datagrams: one at a time, and in batches once there have been any.
	header   header
	envelope envelope
	inbox    *inbox
	outbox   *batch
}

// Listen returns a bound socket, which listens unless it is for datagrams.
func (x *Direct) Listen(at driver.Endpoint, o driver.Options) (int, Kind, error) {
	fd, k, err := Listen(at, o)
	if err == nil && at.Path != "" && at.Path[0] != '@' {
		if x.paths == nil {
			x.paths = map[int]string{}
		}
		x.paths[fd] = at.Path
	}
	return fd, k, err
}

// Connect returns a socket that has begun to connect, or an open serial line.
func (x *Direct) Connect(to driver.Endpoint, o driver.Options) (int, Kind, error) {
	if to.Network == driver.Serial {
		fd, err := OpenSerial(to.Path, o)
		return fd, Kind{Network: driver.Serial, Shared: true}, err
	}
	fd, k, err := open(to, &x.addr)
	if err != nil {
		return -1, k, err
	}
	err = prepare(fd, k, to, o)
	if err == nil {
		if errno := connect(fd, &x.addr); errno != 0 && errno != unix.EINPROGRESS {
			err = os.NewSyscallError("connect", errno)
		}
	}
	if err != nil {
		Close(fd, false)
		return -1, k, err
	}
	return fd, k, nil
}

// ConnectError returns why a socket failed to connect, if it did.
func ConnectError(fd int, k Kind) error {
	if !k.Traits().Socket {
		return driver.ErrUnplugged
	}
	code, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ERROR)
	if err == nil && code != 0 {
		err = unix.Errno(code)
	}
	return os.NewSyscallError("connect", err)
}

// Send writes all of b, to the given address if that is valid. It reports full
// if the kernel ran out of room first.
func (x *Direct) Send(fd int, k Kind, b []byte, to netip.AddrPort) (sent int, full bool, err error) {
	var addr *Addr
	if to.IsValid() {
		addr = &x.addr
		if err := addr.setPeer(to, k); err != nil {
			return 0, false, os.NewSyscallError("write", err)
		}
	}
	for {
		var n int
		var errno unix.Errno
		if k.Traits().Socket {
			n, errno = send(fd, b[sent:], addr)
		} else {
			n, errno = transfer(unix.SYS_WRITE, fd, b[sent:])
		}
		switch {
		case errno == 0:
			sent += n
			if sent == len(b) {
				return sent, false, nil
			}
		case errno == unix.EINTR:
		case errno == unix.EAGAIN && (addr == nil || k.Traits().IP):
			// Room at a unix socket that is not the peer is never reported.
			return sent, true, nil
		default:
			return sent, false, os.NewSyscallError("write", errno)
		}
	}
}

// Release closes a descriptor, with a reset if asked, and removes the file that
// Listen made for it.
func (x *Direct) Release(fd int, k Kind, reset bool) {
	if !k.Traits().Socket {
		DropOutput(fd, k.Network)
		_ = unix.Close(fd) // It is not a raw call, since a device's driver may sleep in it.
		return
	}
	x.inbox.forget(fd)
	if k.Listens && x.paths[fd] != "" {
		_ = unix.Unlink(x.paths[fd]) // Someone else may have removed it already.
		delete(x.paths, fd)
	}
	Close(fd, reset)
}
