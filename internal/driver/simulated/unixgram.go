package simulated

import (
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/axle/axle/internal/driver"
)

// findUnixgram returns the socket at a path, or why there is none.
func (m *Machine) findUnixgram(path string) (*datagramSocket, syscall.Errno) {
	r, _ := m.lookUp(place{network: driver.Unixgram, path: path}, netip.Addr{}, netip.AddrPort{}).(*datagramSocket)
	switch {
	case r != nil:
		return r, 0
	case strings.HasPrefix(path, "@"):
		return nil, syscall.ECONNREFUSED
	}
	return nil, syscall.ENOENT
}

// connectUnixgram gives the socket an abstract name, so that it can be answered.
func (d *Driver) connectUnixgram(path string) (driver.Socket, error) {
	peer, errno := d.machine.findUnixgram(path)
	if peer == nil {
		return -1, os.NewSyscallError("connect", errno)
	}
	at := driver.Endpoint{Network: driver.Unixgram, Path: fmt.Sprintf("@%05x", d.world.newID())}
	u, err := d.connectDatagrams(at, driver.PathPeer(path), driver.Options{})
	if err != nil {
		return -1, err
	}
	u.peer = peer
	return u.number, nil
}

// sendUnix loses nothing and takes no time. A sender waits for room only at its peer.
func (u *datagramSocket) sendUnix(b []byte, to netip.AddrPort) (int, error) {
	r, errno := u.peer, syscall.Errno(0)
	if r == nil {
		r, errno = u.machine.findUnixgram(driver.PeerPath(to))
	}
	switch {
	case errno != 0:
	case u.driver.crashed:
		errno = syscall.ENETDOWN
	case r.gone:
		errno = syscall.ECONNREFUSED
	case r.peer != nil && r.peer != u:
		errno = syscall.EPERM
	case r.isFull() && r != u.peer:
		errno = syscall.EAGAIN
	case r.isFull():
		u.blocked, r.senders = true, append(r.senders, u)
		return 0, driver.ErrPending
	}
	if errno != 0 {
		return 0, os.NewSyscallError("write", errno)
	}
	w := u.machine.world
	w.note(wrote, u.binding, len(b))
	w.history.mixBytes(b)
	r.enqueue(datagram{network: driver.Unixgram, from: driver.PathPeer(u.binding.place.path), data: slices.Clone(b)})
	return len(b), nil
}

func (u *datagramSocket) isFull() bool { return u.filled >= u.machine.world.faults.bufferSize() }

func (u *datagramSocket) canResume() bool {
	return u.blocked && !slices.Contains(u.peer.senders, u)
}

// resumeSenders lets those that found no room try again.
func (u *datagramSocket) resumeSenders() {
	senders := u.senders
	u.senders = nil
	for _, s := range senders {
		notify(s)
	}
}
