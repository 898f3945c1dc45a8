package kernel

import (
	"cmp"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"syscall"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/sim/trace"
)

// findUnixgram returns the socket at a path, or why there is none.
func (k *Kernel) findUnixgram(path string) (*DatagramSocket, syscall.Errno) {
	r, _ := k.lookUp(place{network: driver.Unixgram, path: path}, netip.Addr{}, netip.AddrPort{}).(*DatagramSocket)
	if r == nil {
		return nil, nobodyAt(path)
	}
	return r, 0
}

// AbstractName returns a name for a unix socket that no other has been given.
func (k *Kernel) AbstractName() string { return fmt.Sprintf("@%05x", k.World.NewID()) }

// ConnectUnix is Connect for a unix socket.
func (u *DatagramSocket) ConnectUnix(path string) error {
	peer, errno := u.kernel.findUnixgram(path)
	if peer != nil && peer.peer != nil && peer.peer != u {
		errno = syscall.EPERM
	}
	if errno != 0 {
		return os.NewSyscallError("connect", errno)
	}
	u.peer, u.far = peer, driver.PathPeer(path)
	u.world.Note(trace.Connected, u.binding, 0)
	return nil
}

// sendUnix loses nothing and takes no time. A sender waits for room only at its peer.
func (u *DatagramSocket) sendUnix(b []byte, to netip.AddrPort) (int, error) {
	r, errno := u.peer, syscall.Errno(0)
	if r == nil && !to.IsValid() {
		return 0, os.NewSyscallError("write", syscall.ENOTCONN)
	}
	if r == nil || to.IsValid() && to != u.far {
		r, errno = u.kernel.findUnixgram(driver.PeerPath(to))
	}
	switch {
	case errno != 0:
	case u.crashed():
		errno = syscall.ENETDOWN
	case r.gone:
		errno = syscall.ECONNREFUSED
		u.disconnect()
	case r.peer != nil && r.peer != u:
		errno = syscall.EPERM
	case r.isFull() && r != u.peer:
		errno = syscall.EAGAIN
	case r.isFull():
		if u.CanSend() {
			r.senders = append(r.senders, u)
		}
		return 0, driver.ErrPending
	}
	if errno != 0 {
		return 0, os.NewSyscallError("write", errno)
	}
	w := u.world
	w.Note(trace.Wrote, u.binding, len(b))
	w.History.MixWritten(b)
	r.enqueue(packet{network: driver.Unixgram, from: driver.PathPeer(cmp.Or(u.binding.name, u.binding.place.path)), data: slices.Clone(b)})
	return len(b), nil
}

// disconnect forgets a peer that has gone, and what it had sent.
func (u *DatagramSocket) disconnect() {
	u.peer, u.far, u.inbox, u.filled = nil, netip.AddrPort{}, nil, 0
}

func (u *DatagramSocket) isFull() bool { return u.filled >= u.world.Faults().BufferSize() }

// CanSend reports false from a Send that found no room until there may be some.
func (u *DatagramSocket) CanSend() bool {
	return u.peer == nil || !slices.Contains(u.peer.senders, u)
}

// resumeSenders lets those that found no room try again.
func (u *DatagramSocket) resumeSenders() {
	senders := u.senders
	u.senders = nil
	for _, s := range senders {
		s.notify()
	}
}
