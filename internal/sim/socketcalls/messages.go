//go:build linux && (amd64 || arm64)

package socketcalls

import (
	"cmp"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/bridge"
)

// loadDestination returns the zero address if the call names none.
func loadDestination(c *bridge.Call, at uintptr, length int) (address, error) {
	if at == 0 || length == 0 {
		return address{}, nil
	}
	return loadAddress(c, at, length)
}

func sendTo(c *bridge.Call, s socket) (int, error) {
	to, err := loadDestination(c, c.Args[4], c.Int(5))
	if err != nil {
		return 0, err
	}
	return send(c, s, c.OneBuffer(1, 2), to, c.Int(3))
}

func send(c *bridge.Call, s socket, buffers []bridge.Buffer, to address, flags int) (int, error) {
	if flags&unix.MSG_OOB != 0 {
		c.Lacks("urgent data")
		return 0, unix.EOPNOTSUPP
	}
	return s.send(c, buffers, to, flags)
}

func receiveFrom(c *bridge.Call, s socket) (int, error) {
	m, n, err := receiveInto(c, s, c.OneBuffer(1, 2), c.Int(3))
	if err != nil {
		return 0, err
	}
	return n, storeAddress(c, m.from, c.Args[4], c.Args[5])
}

// receiveInto also returns the call's result.
func receiveInto(c *bridge.Call, s socket, buffers []bridge.Buffer, flags int) (m message, result int, err error) {
	if flags&unix.MSG_ERRQUEUE != 0 {
		return m, 0, unix.EAGAIN
	}
	room := bridge.Size(buffers)
	m, err = s.receive(c, room, flags)
	if err != nil {
		return m, 0, err
	}
	n := min(len(m.data), room)
	if flags&unix.MSG_TRUNC != 0 {
		result = len(m.data)
	}
	return m, max(result, n), c.Scatter(buffers, m.data[:n])
}

func loadHeader(c *bridge.Call, at uintptr) (h bridge.Message, buffers []bridge.Buffer, err error) {
	h, err = bridge.Load[bridge.Message](c.Process, at)
	if err == nil {
		buffers, err = c.Buffers(h.Vector, int(h.VectorLen))
	}
	return h, buffers, err
}

// sendMessage ignores the control messages of an IP socket, which choose among
// routes and classes of service that the simulator does not have.
func sendMessage(c *bridge.Call, s socket, at uintptr, flags int) (int, error) {
	h, buffers, err := loadHeader(c, at)
	if err != nil {
		return 0, err
	}
	if h.ControlLen > 0 && s.common().isUnix() {
		c.Lacks("passing descriptors or credentials")
		return 0, unix.EOPNOTSUPP
	}
	to, err := loadDestination(c, h.Name, int(h.NameLen))
	if err != nil {
		return 0, err
	}
	return send(c, s, buffers, to, flags)
}

func receiveMessage(c *bridge.Call, s socket, at uintptr, flags int) (int, error) {
	h, buffers, err := loadHeader(c, at)
	if err != nil {
		return 0, err
	}
	m, n, err := receiveInto(c, s, buffers, flags)
	if err != nil {
		return 0, err
	}
	control := m.control[:min(uintptr(len(m.control)), h.ControlLen)]
	h.ControlLen = uintptr(len(control))
	h.Flags = int32(flags&unix.MSG_CMSG_CLOEXEC) |
		int32(bridge.If(len(m.data) > bridge.Size(buffers), unix.MSG_TRUNC)|bridge.If(len(control) < len(m.control), unix.MSG_CTRUNC))
	var from []byte
	if h.Name != 0 {
		whole := m.from.bytes()
		from, h.NameLen = whole[:min(len(whole), int(h.NameLen))], uint32(len(whole))
	}
	return n, cmp.Or(c.Put(h.Name, from), c.Put(h.Control, control), bridge.Store(c.Process, at, h))
}

// batchEntry is struct mmsghdr.
type batchEntry struct {
	_      bridge.Message
	length uint32
}

// inBatches makes sendmmsg or recvmmsg of the call for one message. Only the first
// message is waited for.
func inBatches(one func(*bridge.Call, socket, uintptr, int) (int, error)) func(*bridge.Call, socket) (int, error) {
	const most = 1024
	return func(c *bridge.Call, s socket) (done int, err error) {
		for flags := c.Int(3); done < min(c.Int(2), most); flags |= unix.MSG_DONTWAIT {
			at := c.Args[1] + uintptr(done)*unsafe.Sizeof(batchEntry{})
			n, err := one(c, s, at, flags)
			if err == nil {
				err = bridge.Store(c.Process, at+unsafe.Offsetof(batchEntry{}.length), uint32(n))
			}
			if err != nil && done == 0 {
				return 0, err
			}
			if err != nil {
				break
			}
			done, c.Done = done+1, 0
			if s.Poll()&unix.POLLERR != 0 {
				break // The next call reports it.
			}
		}
		return done, nil
	}
}
