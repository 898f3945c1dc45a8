package port_test

import (
	"crypto/tls"
	"io"
	"net"
	"testing"
	"time"

	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/port"
)

// corked sends what is written only before a read, or on flush.
type corked struct {
	net.Conn
	unsent []byte
}

func (c *corked) Write(b []byte) (int, error) {
	c.unsent = append(c.unsent, b...)
	return len(b), nil
}

func (c *corked) flush() error {
	_, err := c.Conn.Write(c.unsent)
	c.unsent = nil
	return err
}

func (c *corked) Read(b []byte) (int, error) {
	if err := c.flush(); err != nil {
		return 0, err
	}
	return c.Conn.Read(b)
}

func TestBytesThatArriveWithTheEndOfAHandshakeComeAfterConnect(t *testing.T) {
	r := newRig(t)
	ln, next := r.server("tcp", "127.0.0.1:0", port.Options{})
	raw := &corked{Conn: r.netDial(ln.LocalAddr())}
	w := next()
	r.must(w.SetReceiving(true))
	r.must(w.StartTLS(testserver.ServerTLS()))
	r.async(func() error {
		if _, err := io.WriteString(tls.Client(raw, clientTLS()), "early"); err != nil {
			return err
		}
		return raw.flush()
	})()
	w.awaitData("early")
	w.wantKinds(port.Accept, port.Connect, port.Read)
}

func TestConnectTimeoutCoversStartTLS(t *testing.T) {
	r := newRig(t)
	ln, next := r.server("tcp", "127.0.0.1:0", port.Options{ConnectTimeout: time.Millisecond})
	r.netDial(ln.LocalAddr())
	w := next()
	r.must(w.StartTLS(testserver.ServerTLS()))
	wantTimeout(w, "handshake")
}
