package portable

import (
	"net/netip"
	"os"
	"syscall"

	"github.com/axle/axle/internal/driver"
)

// maxWrite is the most of a stream that one blocking write takes, so that the
// loop hears of a slow peer's progress.
const maxWrite = 64 << 10

// pendingSend is what the loop hands to the goroutine that sends.
type pendingSend struct {
	data []byte
	to   netip.AddrPort
}

// Send implements driver.Driver.
func (d *Driver) Send(id driver.Socket, b []byte, to netip.AddrPort) (int, error) {
	s := d.sockets[id]
	if s.conn == nil {
		return 0, os.NewSyscallError("write", syscall.ENOTCONN)
	}
	if !s.network.Traits().Datagram || s.conn.RemoteAddr() != nil {
		to = netip.AddrPort{}
	}
	n, done, err := s.direct.send(b, to)
	if done {
		return n, bare(err)
	}
	rest := b[n:]
	if !s.network.Traits().Datagram {
		rest = rest[:min(len(rest), maxWrite)]
	}
	if s.outbox == nil {
		s.outbox = make(chan pendingSend, 1)
		d.goroutines.Go(func() { d.runSender(s) })
	}
	s.outbox <- pendingSend{rest, to}
	d.gaveWork = true
	return n, driver.ErrPending
}

func (d *Driver) runSender(s *socket) {
	for p := range s.outbox {
		c := driver.Completion{Op: driver.Sent}
		if p.to.IsValid() {
			c.N, c.Err = s.writeDatagram(p.data, p.to)
		} else {
			c.N, c.Err = s.conn.Write(p.data)
		}
		if c.Err != nil {
			c.N, c.Err = 0, bare(c.Err)
		}
		d.post(event{Completion: c, from: s})
	}
}
