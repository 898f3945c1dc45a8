package port

import (
	"crypto/tls"
	"errors"
	"net"
	"net/netip"

	"github.com/axle/axle/internal/buffer"
	"github.com/axle/axle/internal/driver"
)

// ErrUnconsumed is why StartTLS fails a port that still has plain bytes in Data.
// Someone on the path may have put them there, to be read as if protected.
var ErrUnconsumed = errors.New("plain bytes are left unconsumed")

var (
	errNoCertificate = errors.New("a TLS server needs Certificates, GetCertificate or GetConfigForClient")
	errNotPlain      = errors.New("StartTLS needs a plain stream that is connected in both directions")
)

// maxAlerts bounds what TLS may queue by itself, in answer to a peer that keeps
// asking for new keys and does not read.
const maxAlerts = 2 * buffer.MaxChunk

// StartTLS secures a connected stream, as the client if the port was dialled and
// else as the server. What is queued goes out plain, and what is written from now
// on is protected. Connect comes again after the handshake. If Data is not empty
// the port fails, with [ErrUnconsumed]. A client may pass nil for the defaults.
// Call it on the loop.
func (p *Port) StartTLS(c *tls.Config) error {
	if err := p.usable("handshake"); err != nil {
		return err
	}
	switch {
	case p.err != nil:
		return p.err
	case p.phase != open || p.tls != nil || p.datagram() || p.writeClosed || p.eofHeard:
		return p.opError("handshake", errNotPlain)
	case !p.isClient(c) && !canServe(c):
		return p.opError("handshake", errNoCertificate)
	case len(p.data) > 0:
		p.ahead.Clear(p.pool())
		p.fail("handshake", ErrUnconsumed)
		return p.err
	}
	p.tls = newTLS(p, c)
	p.tls.sealed = p.queued
	// What was read ahead is the handshake's, as if it were still in the kernel.
	p.tls.backlog, p.ahead = p.ahead, buffer.Queue{}
	p.tls.backlogErr, p.own().inErr = p.inErr, nil
	p.readBy = p.deadline(p.setup.ConnectTimeout)
	p.tls.begin()
	p.retime()
	return nil
}

// ConnectionState returns what the handshake agreed, also after the port has
// ended, and false if there was none or it has not succeeded. Call it on the loop.
func (p *Port) ConnectionState() (tls.ConnectionState, bool) {
	if p.tls == nil || !p.tls.established {
		return tls.ConnectionState{}, false
	}
	return p.tls.conn.ConnectionState(), true
}

// isClient says which end of TLS the port is. Nobody knows who dialled an adopted
// connection, but no client can do without one of two settings.
func (p *Port) isClient(c *tls.Config) bool {
	return p.dialled && (!p.setup.adopted || c != nil && (c.ServerName != "" || c.InsecureSkipVerify))
}

func canServe(c *tls.Config) bool {
	return c != nil && (len(c.Certificates) > 0 || c.GetCertificate != nil || c.GetConfigForClient != nil)
}

// tlsLayer puts crypto/tls between a port and its socket. After the handshake it
// runs on the loop, over a bufferConn that never blocks.
type tlsLayer struct {
	port  *Port
	conn  *tls.Conn
	under bufferConn

	plain  buffer.Queue // written, and not yet encrypted
	sealed int          // how many of the user's bytes the port's out stands for

	handshake  *handshake
	backlog    buffer.Queue // arrived for the handshake, and not yet given to it
	backlogErr error

	client      bool
	established bool
	notified    bool // nothing more will be encrypted
}

func newTLS(p *Port, c *tls.Config) *tlsLayer {
	t := &tlsLayer{port: p, client: p.isClient(c)}
	if t.client {
		t.conn = tls.Client(&t.under, clientConfig(c, p.setup))
	} else {
		t.conn = tls.Server(&t.under, c)
	}
	return t
}

func clientConfig(c *tls.Config, s *setup) *tls.Config {
	if c == nil {
		c = &tls.Config{}
	}
	if c.ServerName != "" && c.Renegotiation == tls.RenegotiateNever {
		return c
	}
	c = c.Clone()
	c.Renegotiation = tls.RenegotiateNever // It would need a handshake inside a read.
	if c.ServerName == "" && s.traits().IP && !s.adopted {
		c.ServerName, _, _ = net.SplitHostPort(s.address) // Dial reports a bad address.
	}
	return c
}

// decrypt passes on the plain text of the records that b completes, and then the
// end of the input, if that has come.
func (t *tlsLayer) decrypt(b []byte, end error) {
	p := t.port
	t.under.in, t.under.inErr = b, end
	scratch := p.pool().Get(2 * driver.MaxReceive)
	for err := p.inErr; err == nil && p.phase == open && !p.closing; {
		text := scratch.Data
		for err == nil && len(text) < cap(text) {
			var n int
			n, err = t.conn.Read(text[len(text):cap(text)])
			text = text[:len(text)+n]
		}
		if err != nil && !errors.Is(err, errNoInput) {
			p.own().inErr = err
		}
		if len(text) > 0 {
			p.arrived(text, netip.AddrPort{}, 0)
		}
	}
	p.pool().Put(scratch)
	t.under.in = nil
	if p.phase == open && !p.out.Empty() {
		p.touch()
		if p.out.Len() > t.sealed+maxAlerts {
			p.fail("write", ErrFull)
		}
	}
}

// encrypt queues the next chunk of plain text for the socket or, after the last,
// the alert that ends the stream.
func (t *tlsLayer) encrypt() {
	p := t.port
	var err error
	switch {
	case t.notified || p.err != nil:
	case !t.plain.Empty():
		c := t.plain.Pop()
		t.sealed += len(c.Data)
		_, err = t.conn.Write(c.Data)
		p.pool().Put(c)
	case p.closing || p.writeClosed:
		_ = t.conn.CloseWrite() // It fails only after an alert that ended the stream.
		t.notified = true
	}
	if err != nil {
		p.fail("write", err)
	}
}

// queue takes encrypted bytes for the socket.
func (t *tlsLayer) queue(b []byte) {
	if p := t.port; !t.notified && p.err == nil {
		p.out.Write(p.pool(), b, p.sending)
	}
}
