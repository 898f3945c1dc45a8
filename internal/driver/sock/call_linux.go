package sock

import (
	"math"
	"net/netip"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
)

// Each pointer in this file becomes a number inside the argument list of the
// system call, so the compiler keeps its target alive and in place, and the
// kernel is done with it when the call returns. The calls go through package
// syscall, since package unix adds a frame, and returns are costly after the kernel
// has run.

type setting struct {
	level, name uintptr
	value       int32
}

func set(fd int, settings ...setting) error {
	for _, s := range settings {
		_, _, errno := syscall.RawSyscall6(unix.SYS_SETSOCKOPT, uintptr(fd), s.level, s.name,
			uintptr(unsafe.Pointer(&s.value)), unsafe.Sizeof(s.value), 0)
		if errno != 0 {
			return os.NewSyscallError("setsockopt", errno)
		}
	}
	return nil
}

func bind(fd int, a *Addr) error {
	_, _, errno := syscall.Syscall(unix.SYS_BIND, uintptr(fd), uintptr(unsafe.Pointer(&a.Raw)), uintptr(a.Len))
	if errno != 0 {
		return os.NewSyscallError("bind", errno)
	}
	return nil
}

// connect starts connecting to a.
func connect(fd int, a *Addr) unix.Errno {
	_, _, errno := syscall.RawSyscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(&a.Raw)), uintptr(a.Len))
	return errno
}

// accept takes one connection, and stores its peer's address.
func accept(fd int, peer *Addr) (int, unix.Errno) {
	peer.Clear()
	child, _, errno := syscall.RawSyscall6(unix.SYS_ACCEPT4, uintptr(fd), uintptr(unsafe.Pointer(&peer.Raw)),
		uintptr(unsafe.Pointer(&peer.Len)), unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0, 0)
	return int(child), errno
}

// receive reads from a stream socket.
func receive(fd int, b []byte) (int, unix.Errno) {
	n, _, errno := syscall.RawSyscall6(unix.SYS_RECVFROM, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(b))),
		uintptr(len(b)), 0, 0, 0)
	return int(n), errno
}

// receiveMessage reads one datagram, to where h points.
func receiveMessage(fd int, h *unix.Msghdr) (int, unix.Errno) {
	n, _, errno := syscall.RawSyscall(unix.SYS_RECVMSG, uintptr(fd), uintptr(unsafe.Pointer(h)), 0)
	return int(n), errno
}

// transferBatch receives or sends several datagrams, and returns how many.
func transferBatch(call uintptr, fd int, headers []header, flags uintptr) (int, unix.Errno) {
	n, _, errno := syscall.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(headers))),
		uintptr(len(headers)), flags, 0, 0)
	return max(int(n), 0), errno
}

// transfer reads or writes what is no socket. The call is not raw, since a
// device's driver may sleep for a moment whatever the descriptor's mode.
func transfer(call uintptr, fd int, b []byte) (int, unix.Errno) {
	n, _, errno := syscall.Syscall(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(b))), uintptr(len(b)))
	return int(n), errno
}

// send writes b, to the socket's peer if to is nil. It raises no SIGPIPE.
func send(fd int, b []byte, to *Addr) (int, unix.Errno) {
	var raw *unix.RawSockaddrAny
	var size uint32
	if to != nil {
		raw, size = &to.Raw, to.Len
	}
	n, _, errno := syscall.RawSyscall6(unix.SYS_SENDTO, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(b))),
		uintptr(len(b)), unix.MSG_NOSIGNAL, uintptr(unsafe.Pointer(raw)), uintptr(size))
	return int(n), errno
}

// Local returns the address that an IP socket is bound to.
func Local(fd int) netip.AddrPort {
	var a Addr
	a.Clear()
	_, _, errno := syscall.RawSyscall(unix.SYS_GETSOCKNAME, uintptr(fd),
		uintptr(unsafe.Pointer(&a.Raw)), uintptr(unsafe.Pointer(&a.Len)))
	if errno != 0 {
		return netip.AddrPort{}
	}
	return a.IP()
}

// Dropped counts the datagrams that a socket has had no room for.
func Dropped(fd int) int {
	var info [unix.SK_MEMINFO_VARS]uint32
	size := uint32(unsafe.Sizeof(info))
	_, _, _ = syscall.RawSyscall6(unix.SYS_GETSOCKOPT, uintptr(fd), unix.SOL_SOCKET, unix.SO_MEMINFO,
		uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0) // A failure leaves the count 0.
	return int(info[unix.SK_MEMINFO_DROPS] & math.MaxInt32)
}

// Settled reports that a stream has nothing unacknowledged and, if it is a
// socket, nothing unread. Terminals answer to the sockets' request.
func Settled(fd int, n driver.Network) bool {
	return isEmpty(fd, unix.SIOCOUTQ) && (!n.Traits().Socket || isEmpty(fd, unix.SIOCINQ))
}

func isEmpty(fd int, queue uintptr) bool {
	var n int32
	_, _, errno := syscall.RawSyscall(unix.SYS_IOCTL, uintptr(fd), queue, uintptr(unsafe.Pointer(&n)))
	return errno == 0 && n == 0
}

// Shutdown ends the sending side. It fails only on a connection that is gone
// already, which the next read reports.
func Shutdown(fd int) {
	_, _, _ = syscall.RawSyscall(unix.SYS_SHUTDOWN, uintptr(fd), unix.SHUT_WR, 0)
}

// Disconnect ends a connection as closing it would, also while something other
// than the descriptor holds the socket open. Only TCP can be reset. It fails
// only on a connection that is gone already.
func Disconnect(fd int, reset bool) {
	if reset {
		var nowhere Addr
		nowhere.Clear()
		_ = connect(fd, &nowhere)
		return
	}
	_, _, _ = syscall.RawSyscall(unix.SYS_SHUTDOWN, uintptr(fd), unix.SHUT_RDWR, 0)
}

// Close closes a socket, with a reset if asked. Linux frees the descriptor
// whatever close returns.
func Close(fd int, reset bool) {
	if reset {
		_ = unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})
	}
	_, _, _ = syscall.RawSyscall(unix.SYS_CLOSE, uintptr(fd), 0, 0)
}
