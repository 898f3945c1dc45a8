package portable

import (
	"net"
	"net/netip"
	"os"
	"syscall"

	"github.com/axle/axle/internal/driver"
)

// receiveDatagrams packs datagrams into one buffer, for as long as the largest
// would fit, and starts over when the loop has finished with them all.
func (d *Driver) receiveDatagrams(s *socket) {
	buf, control := make([]byte, driver.Overrun), make([]byte, controlSize)
	for used := 0; ; {
		limit := messagesAhead
		if len(buf)-used < driver.MaxReceive {
			limit = 1
		}
		if held, open := s.receivePace.await(limit); !open {
			return
		} else if held == 0 {
			used = 0
		}
		c := s.readDatagram(buf[used:][:driver.MaxReceive], control)
		used += len(c.Data)
		if _, raw := s.conn.(*net.IPConn); raw && s.network == driver.ICMP4 && c.Err == nil {
			var sound bool
			c.Data, sound = driver.UnwrapICMP4(c.Data)
			if !sound {
				continue
			}
		}
		d.deliver(s, c, nil)
	}
}

// readDatagram waits for one datagram.
func (s *socket) readDatagram(b, control []byte) driver.Completion {
	c := driver.Completion{Op: driver.Received}
	var n, controlLen, flags int
	switch conn := s.conn.(type) {
	case *net.UDPConn:
		if len(control) == 0 {
			n, c.Peer, c.Err = conn.ReadFromUDPAddrPort(b)
		} else {
			n, controlLen, flags, c.Peer, c.Err = conn.ReadMsgUDPAddrPort(b, control)
		}
	case *net.IPConn:
		var from *net.IPAddr
		n, controlLen, flags, from, c.Err = conn.ReadMsgIP(b, control)
		if from != nil {
			c.Peer = addrPort(from)
		}
	case *net.UnixConn:
		var from *net.UnixAddr
		n, _, flags, from, c.Err = conn.ReadMsgUnix(b, nil)
		if from != nil {
			c.Peer = driver.PathPeer(from.Name)
		}
	default:
		n, c.Err = conn.Read(b)
	}
	if c.Err == nil && flags&truncated != 0 {
		c.Err = os.NewSyscallError("read", syscall.EMSGSIZE)
	}
	if c.Err == nil {
		c.Data, c.Peer, c.TTL = b[:n:n], unmap(c.Peer), ttlOf(control[:controlLen])
	}
	return c
}

// writeDatagram waits until an IP socket without a peer has sent b.
func (s *socket) writeDatagram(b []byte, to netip.AddrPort) (int, error) {
	if raw, ok := s.conn.(*net.IPConn); ok {
		return raw.WriteToIP(b, &net.IPAddr{IP: to.Addr().AsSlice(), Zone: to.Addr().Zone()})
	}
	return s.conn.(*net.UDPConn).WriteToUDPAddrPort(b, to)
}

// Dropped implements driver.Driver. Only Linux can tell.
func (d *Driver) Dropped(id driver.Socket) (n int) {
	d.sockets[id].withDescriptor(func(fd uintptr) { n = dropped(fd) })
	return n
}

// SendBatch implements driver.Driver. It leaves every datagram to Send.
func (*Driver) SendBatch(driver.Socket, []driver.Datagram) int { return 0 }
