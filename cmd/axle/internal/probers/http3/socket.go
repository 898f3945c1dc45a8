package http3

import (
	"errors"
	"net"
	"os"
	"sync/atomic"
	"syscall"

	"github.com/quic-go/quic-go"
)

// A socket shows quic-go a connected UDP socket as the unconnected one that it
// wants. Only a connected one hears that nothing listens on the port.
type socket struct {
	net.Conn
	quic   quic.Transport
	broken atomic.Pointer[error] // the first failure of the socket itself
}

func newSocket(udp net.Conn) *socket {
	s := &socket{Conn: udp}
	s.quic.Conn = s
	return s
}

func (s *socket) ReadFrom(b []byte) (int, net.Addr, error) {
	n, err := s.Read(b)
	return n, s.RemoteAddr(), s.note(err)
}

func (s *socket) WriteTo(b []byte, _ net.Addr) (int, error) {
	n, err := s.Write(b)
	return n, s.note(err)
}

// note leaves out a packet that was too long for the path, which QUIC takes for lost.
func (s *socket) note(err error) error {
	if errors.Is(err, syscall.EMSGSIZE) {
		return nil
	}
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		s.broken.CompareAndSwap(nil, &err)
	}
	return err
}

// The system's buffers do for a probe. Without these two, quic-go logs that it cannot enlarge them.

func (*socket) SetReadBuffer(int) error  { return nil }
func (*socket) SetWriteBuffer(int) error { return nil }

func (s *socket) close() {
	_ = s.quic.Close() // It stops reading, and leaves the socket to us.
	s.Close()
}
