//go:build unix

package portable

import (
	"errors"
	"net/netip"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
)

// truncated is the flag of a datagram that did not fit.
const truncated = syscall.MSG_TRUNC

// direct makes system calls that do not block on a connection's descriptor. Its
// callbacks are bound once and take their arguments from fields, so that no
// call allocates.
type direct struct {
	raw     syscall.RawConn
	network driver.Network
	inet6   bool

	out   call // the loop's
	write func(fd uintptr) bool
	to    syscall.Sockaddr
	to4   syscall.SockaddrInet4
	to6   syscall.SockaddrInet6

	in      call // the receiving goroutine's
	receive func(fd uintptr) bool

	// Bytes are in the kernel or else counted here, whenever mu is free.
	mu      sync.Mutex
	holding bool
}

type call struct {
	buf []byte
	n   int
	err error
}

func (x *direct) init(s *socket) {
	// Every connection of package net has one, for as long as it is open.
	x.raw, _ = s.conn.(syscall.Conn).SyscallConn()
	x.write, x.receive = x.writeOnce, x.readOnce
	x.network = s.network
	if t := s.network.Traits(); t.IP && t.Datagram {
		x.inet6 = addrPort(s.conn.LocalAddr()).Addr().Is6()
	}
}

// send writes what the kernel has room for, and reports whether that ends the
// send, well or badly.
func (x *direct) send(b []byte, to netip.AddrPort) (n int, done bool, err error) {
	switch ip := to.Addr(); {
	case !to.IsValid():
		x.to = nil
	case x.network == driver.Unixgram:
		x.to = &syscall.SockaddrUnix{Name: driver.PeerPath(to)}
	case ip.Zone() != "": // Package net knows the interfaces by name.
		return 0, false, nil
	case x.inet6:
		x.to6.Addr, x.to6.Port, x.to = ip.As16(), int(to.Port()), &x.to6
	case ip.Is4():
		x.to4.Addr, x.to4.Port, x.to = ip.As4(), int(to.Port()), &x.to4
	default:
		return 0, true, os.NewSyscallError("write", syscall.EAFNOSUPPORT)
	}
	x.out = call{buf: b}
	err = x.raw.Write(x.write)
	x.out.buf = nil
	switch {
	case err != nil:
		return 0, true, err
	case x.out.err == nil:
		return x.out.n, x.out.n == len(b), nil
	case mustWait(x.out.err) && (x.to == nil || x.network != driver.Unixgram):
		// Room at a unix socket that is not the peer is never reported.
		return 0, false, nil
	}
	return 0, true, os.NewSyscallError("write", x.out.err)
}

func mustWait(err error) bool { return errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EINTR) }

func (x *direct) writeOnce(fd uintptr) bool {
	if x.to != nil {
		x.out.n, x.out.err = len(x.out.buf), syscall.Sendto(int(fd), x.out.buf, 0, x.to)
	} else {
		x.out.n, x.out.err = syscall.Write(int(fd), x.out.buf)
	}
	return true
}

// read is Read on a stream. It takes bytes from the kernel and sets holding
// under one lock, so that settled never misses them.
func (x *direct) read(b []byte) (int, error) {
	x.in.buf = b
	switch err := x.raw.Read(x.receive); {
	case err != nil:
		return 0, err
	case x.in.err != nil:
		return 0, os.NewSyscallError("read", x.in.err)
	case x.in.n == 0:
		return 0, x.network.Traits().EmptyRead
	}
	return x.in.n, nil
}

func (x *direct) readOnce(fd uintptr) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	for {
		x.in.n, x.in.err = syscall.Read(int(fd), x.in.buf)
		if !errors.Is(x.in.err, syscall.EINTR) {
			x.holding = x.in.n > 0
			return !mustWait(x.in.err)
		}
	}
}

// taken says that the loop has received what read returned.
func (x *direct) taken() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.holding = false
}

func (x *direct) settled() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.holding && x.network.Traits().Socket {
		return false
	}
	empty := false
	err := x.raw.Control(func(fd uintptr) { empty = queuesAreEmpty(int(fd), x.network) })
	return err == nil && empty
}

func (x *direct) isHolding() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.holding
}

// withInput returns the connections whose goroutines are sure to post something.
func withInput(all []*socket) (found []*socket) {
	var asked []*socket
	var polls []unix.PollFd
	for _, s := range all {
		if s != nil && s.conn != nil && s.receivePace.isListening() {
			// Only the loop closes a descriptor, so the number stays good.
			_ = s.direct.raw.Control(func(fd uintptr) {
				asked, polls = append(asked, s), append(polls, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
			})
		}
	}
	for _, err := unix.Poll(polls, 0); errors.Is(err, unix.EINTR); {
		_, err = unix.Poll(polls, 0)
	}
	for i, s := range asked {
		if polls[i].Revents&(unix.POLLIN|unix.POLLHUP) != 0 || s.direct.isHolding() {
			found = append(found, s)
		}
	}
	return found
}
