package torture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/fsm"
	"github.com/axle/axle/http1"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sched"
	"github.com/axle/axle/stream"
)

// services last as long as their host.
type services struct {
	echo, secureEcho, ping, unixPing, web string // addresses
	server                                *http1.Server
	transport                             *http1.Transport
	ports                                 int
	scheduler                             *sched.Scheduler
	evicted                               map[sched.ID]func()
	root                                  *fsm.Object
}

const (
	echoTimeout = 20 * time.Second
	runTimeout  = 100 * ms
)

var keptAlive = port.Options{KeepAlive: 5 * time.Second}

func (h *host) serve() {
	s := &h.services
	s.root, s.evicted = fsm.NewRoot(h.loop, h.name), map[sched.ID]func(){}
	var err error
	s.scheduler, err = sched.New(sched.Options{
		Loop: h.loop, Timeout: runTimeout, CleanupPeriod: 50 * ms,
		OnEvict: func(i sched.Info) { s.evicted[i.ID]() },
	})
	h.tolerate(err)

	s.echo = h.offer(7, func(at string) (*port.Port, error) { return stream.Serve(h.loop, "tcp", at, keptAlive, h.serveEcho) })
	s.secureEcho = h.offer(8, func(at string) (*port.Port, error) {
		return stream.Serve(h.loop, "tcp", at, keptAlive, func(co *coro.Co, c *stream.Conn) error {
			if _, err := c.Write([]byte("+")); err != nil {
				return err
			}
			if err := c.StartTLS(tlsConfig(0)); err != nil {
				return err
			}
			return h.serveEcho(co, c)
		})
	})
	s.ping = h.offer(7, func(at string) (*port.Port, error) {
		return port.Listen(h.loop, "udp", at, h.servePing, port.Options{})
	})
	h.serveDevices()
	h.serveWeb()
}

// offer listens, on a well-known port if that is simulated, and returns the address.
func (h *host) offer(wellKnown int, listen func(at string) (*port.Port, error)) string {
	at := "127.0.0.1:0"
	if h.virtual {
		at = fmt.Sprint(":", wellKnown)
	}
	p, err := listen(at)
	if !h.offered(err) {
		return h.name + at
	}
	_ = p.SetReceiving(true) // A stream listener needs none.
	_, number, _ := net.SplitHostPort(p.LocalAddr().String())
	return net.JoinHostPort(h.name, number)
}

// offered counts a service's listener, unless opening it failed.
func (h *host) offered(err error) bool {
	if err == nil {
		h.services.ports++
	} else if !h.virtual || !errors.Is(err, syscall.EMFILE) {
		h.t.Fatal(err)
	}
	return err == nil
}

func (h *host) serveEcho(_ *coro.Co, c *stream.Conn) error {
	defer h.owe("the end of a served coroutine")()
	_, err := io.CopyBuffer(c, c, make([]byte, h.size(8192)+h.maxBytes/64))
	if err != nil {
		c.Abort()
	}
	return err
}

func (h *host) servePing(e port.Event) bool {
	switch e.Kind {
	case port.Read:
		_, _ = e.Port.WriteToAddrPort(e.Port.Data(), e.From) // It may be lost anyway.
	case port.Failed:
		if !h.closing {
			h.failf("a listener for datagrams failed: %v", e.Err)
		}
	default:
	}
	return false
}

// excused reports that a fault may be the reason for err.
func (h *host) excused(err error) bool { return !h.harmless || errors.Is(err, syscall.EMFILE) }

// echo has one coroutine write to a stream while another reads it back.
func (h *host) echo() {
	x := &exchange{host: h, sent: pattern(h.newID(), 0, h.size(h.maxBytes)), secure: h.oneIn(4)}
	pay, cancelled := h.owe("the end of a dialling coroutine"), false
	co := coro.Spawn(h.loop, func(c *coro.Co) error {
		defer pay()
		err := c.Within(echoTimeout, func() error { return x.run(c) })
		if err == nil {
			h.saw("stream echoed")
		} else if !cancelled && !h.excused(err) {
			h.failf("echo of %d bytes: %v", len(x.sent), err)
		}
		return nil
	})
	if h.oneIn(4) {
		h.loop.After(h.pause(), func() {
			cancelled = true
			stop := func() { co.Cancel(nil) }
			if x.conn != nil {
				stop = oneOf(h.dice, stop, x.conn.Abort, func() { x.conn.Close() }, func() { _ = x.conn.SetWriteDeadline(time.Now()) })
			}
			h.call(stop)
		})
	}
}

type exchange struct {
	host   *host
	conn   *stream.Conn
	sent   []byte
	secure bool // by StartTLS
}

func (x *exchange) run(c *coro.Co) error {
	h, sent, o := x.host, x.sent, keptAlive
	address := h.peer().services.echo
	if x.secure {
		address = h.peer().services.secureEcho
	}
	o.WriteLimit = oneOf(h.dice, 0, 1+len(sent)/h.size(16))
	conn, err := stream.Dial(c, "tcp4", address, o)
	if err != nil {
		return err
	}
	defer oneOf(h.dice, conn.Abort, func() { conn.Close() })()
	x.conn = conn
	if x.secure {
		if _, err := conn.Peek(1); err != nil {
			return err
		}
		conn.Consume(1)
		if err := conn.StartTLS(tlsConfig(0)); err != nil {
			return err
		}
	}
	return coro.WithGroup(c, func(g *coro.Group) error {
		g.Spawn(func(*coro.Co) error {
			for piece := range slices.Chunk(sent, 1+len(sent)/h.size(8)) {
				if _, err := conn.Write(piece); err != nil {
					return err
				}
			}
			return conn.CloseWrite()
		})
		return h.readBack(conn, sent)
	})
}

// readBack reads under short deadlines, which must cost no byte.
func (h *host) readBack(conn *stream.Conn, want []byte) error {
	b := make([]byte, 1+len(want)/h.size(32))
	for deadlines := h.size(8); ; deadlines-- {
		var deadline time.Time
		if deadlines > 1 {
			deadline = time.Now().Add(h.pause())
		}
		_ = conn.SetReadDeadline(deadline) // Read will tell.
		n, err := conn.Read(b)
		h.calledBack("a coroutine")
		if !bytes.HasPrefix(want, b[:n]) {
			h.failf("a stream echoed other bytes, with %d to come", len(want))
			return io.ErrNoProgress
		}
		want = want[n:]
		switch {
		case errors.Is(err, io.EOF) && len(want) == 0:
			return nil
		case errors.Is(err, os.ErrDeadlineExceeded) && !deadline.IsZero() && !time.Now().Before(deadline):
			h.saw("stream deadline")
		case err != nil:
			return err
		}
	}
}

// ping sends datagrams, which may be lost but never changed or doubled.
func (h *host) ping() { h.sendDatagrams("udp4", h.peer().services.ping, "datagram") }

func (h *host) sendDatagrams(network, address, outcome string) {
	key, pay := h.newID(), h.owe("a datagram port's last event")
	unanswered := map[uint16]int{} // their sizes
	p := port.Dial(h.loop, network, address, func(e port.Event) bool {
		h.calledBack("a handler")
		switch b := e.Port.Data(); e.Kind {
		case port.Read:
			n := binary.BigEndian.Uint16(b)
			size, ok := unanswered[n]
			delete(unanswered, n)
			if !ok || !bytes.Equal(b[2:], pattern(key, int(n), size)) {
				h.failf("datagram %d came back twice, or changed", n)
			}
			h.saw(outcome)
		case port.Close, port.Failed:
			pay()
		default:
		}
		return false
	}, port.Options{ReadTimeout: 1 + h.pause()})
	for n := range uint16(h.size(16)) {
		unanswered[n] = h.size(2000) - 1
		_, _ = p.Write(append(binary.BigEndian.AppendUint16(nil, n), pattern(key, int(n), unanswered[n])...)) // It may be lost anyway.
	}
	// The port ends by its ReadTimeout, or earlier.
	h.loop.After(h.pause(), func() { _ = p.SetReceiving(true) })
	if h.oneIn(2) {
		h.loop.After(h.pause(), oneOf(h.dice, p.Abort, func() { p.Close() }))
	}
}
