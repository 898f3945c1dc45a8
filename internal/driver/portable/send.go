package portable

import (
	"net"
	"net/netip"
	"os"
	"syscall"

	"github.com/axle/axle/internal/driver"
)

// maxParcel is the most of a stream that one blocking write takes, so that the
// loop hears of a slow peer's progress.
const maxParcel = 64 << 10

// parcel is a pending send.
type parcel struct {
	data []byte
	to   netip.AddrPort
}

// Send implements driver.Driver.
func (d *Driver) Send(id driver.Socket, b []byte, to netip.AddrPort) (int, error) {
	s := d.sockets[id]
	if s.conn == nil {
		return 0, os.NewSyscallError("write", syscall.ENOTCONN)
	}
	if s.network != driver.UDP || s.conn.RemoteAddr() != nil {
		to = netip.AddrPort{}
	}
	n, done, err := s.direct.send(b, to)
	if done {
		return n, bare(err)
	}
	rest := b[n:]
	if s.network != driver.UDP {
		rest = rest[:min(len(rest), maxParcel)]
	}
	if s.outbox == nil {
		s.outbox = make(chan parcel, 1)
		d.goroutines.Go(func() { d.sendParcels(s) })
	}
	s.outbox <- parcel{rest, to}
	d.roused = true
	return n, driver.ErrPending
}

func (d *Driver) sendParcels(s *socket) {
	for p := range s.outbox {
		c := driver.Completion{Op: driver.Sent}
		if p.to.IsValid() {
			c.N, c.Err = s.conn.(*net.UDPConn).WriteToUDPAddrPort(p.data, p.to)
		} else {
			c.N, c.Err = s.conn.Write(p.data)
		}
		if c.Err != nil {
			c.N, c.Err = 0, bare(c.Err)
		}
		d.post(event{Completion: c, from: s})
	}
}
