package port_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/port"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

// patience is how long a test waits for what must happen.
const patience = 20 * time.Second

// rig is a loop that the test's goroutine drives, with peers on the standard library.
type rig struct {
	*testing.T
	loop *axle.Loop
}

func newRig(t *testing.T) *rig { return newRigWith(t, axle.Options{}) }

func newRigWith(t *testing.T, o axle.Options) *rig {
	t.Helper()
	o.SlowTurn = -1
	l, err := axle.New(o)
	if err != nil {
		t.Fatal(err)
	}
	return rigOn(t, l)
}

func rigOn(t *testing.T, l *axle.Loop) *rig {
	r := &rig{t, l}
	t.Cleanup(func() {
		r.must(l.Close())
		if !port.SharedStateIsZero() {
			t.Error("a port wrote to the state that they all share")
		}
	})
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) wantErr(what string, got, want error) {
	r.Helper()
	if !errors.Is(got, want) {
		r.Fatalf("%s: got error %v, want %v", what, got, want)
	}
}

// runFor runs the loop, for a test that something does not happen.
func (r *rig) runFor(d time.Duration) {
	r.Helper()
	_, err := port.Wait(context.Background(), r.loop, d)
	r.wantErr("running the loop", err, port.ErrWaitTimeout)
}

func (r *rig) until(what string, cond func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !cond(); r.runFor(200 * time.Microsecond) {
		if time.Now().After(deadline) {
			r.Fatalf("timed out waiting for %s", what)
		}
	}
}

// async runs a peer's blocking calls beside the loop. The function it returns
// runs the loop until they are done.
func (r *rig) async(fn func() error) (join func()) {
	done := make(chan error, 1)
	go func() { done <- fn() }()
	return func() {
		r.Helper()
		r.until("the peer", func() bool { return len(done) > 0 })
		r.must(<-done)
	}
}

func (r *rig) write(p *port.Port, s string) {
	r.Helper()
	r.queue(p, []byte(s))
}

func (r *rig) queue(p *port.Port, b []byte) {
	r.Helper()
	_, err := p.Write(b)
	r.must(err)
}

func (r *rig) send(c net.Conn, s string) {
	r.Helper()
	_, err := io.WriteString(c, s)
	r.must(err)
}

// readAll reads a peer's connection to its end, while the loop runs.
func (r *rig) readAll(c net.Conn) (data []byte, err error) {
	r.Helper()
	r.async(func() error {
		data, err = io.ReadAll(c)
		return nil
	})()
	return data, err
}

// receive checks that c gives want and then a clean end, without keeping a copy.
func receive(c net.Conn, want []byte) error {
	piece := make([]byte, 64<<10)
	for {
		n, err := c.Read(piece)
		if !bytes.HasPrefix(want, piece[:n]) {
			return fmt.Errorf("the peer got wrong bytes with %d to go", len(want))
		}
		want = want[n:]
		if errors.Is(err, io.EOF) && len(want) == 0 {
			return nil
		} else if err != nil {
			return fmt.Errorf("the peer got %w with %d bytes to go", err, len(want))
		}
	}
}

// expectAll is receive, while the loop runs.
func (r *rig) expectAll(c net.Conn, want []byte) {
	r.Helper()
	r.async(func() error { return receive(c, want) })()
}

// expect reads want from a peer's connection, while the loop runs.
func (r *rig) expect(c net.Conn, want string) {
	r.Helper()
	got := make([]byte, len(want))
	r.async(func() error {
		_, err := io.ReadFull(c, got)
		return err
	})()
	if string(got) != want {
		r.Fatalf("the peer read %.40q, want %.40q", got, want)
	}
}

func (r *rig) own(c io.Closer) { r.Cleanup(func() { _ = c.Close() }) }

func (r *rig) netListen(network, address string) net.Listener {
	r.Helper()
	ln, err := net.Listen(network, address)
	r.must(err)
	r.own(ln)
	return ln
}

func (r *rig) netAccept(ln net.Listener) (c net.Conn) {
	r.Helper()
	r.async(func() (err error) {
		c, err = ln.Accept()
		return err
	})()
	r.own(c)
	return c
}

func (r *rig) netDial(to net.Addr) net.Conn {
	r.Helper()
	c, err := net.Dial(to.Network(), to.String())
	r.must(err)
	r.own(c)
	return c
}

func (r *rig) listen(network, address string, h port.Handler, o port.Options) *port.Port {
	r.Helper()
	p, err := port.Listen(r.loop, network, address, h, o)
	r.must(err)
	return p
}

func (r *rig) needIPv6() {
	ln, err := net.Listen("tcp6", "[::1]:0")
	if err != nil {
		r.Skipf("no IPv6 loopback: %v", err)
	}
	r.must(ln.Close())
}

// witness records what one port hears, and checks that it ends exactly once.
type witness struct {
	*port.Port
	rig   *rig
	kinds []port.Kind
	last  *port.Event
	react port.Handler
}

func (w *witness) handle(e port.Event) bool {
	if w.last != nil {
		w.rig.Errorf("heard %v after the last event, %v", e.Kind, w.last.Kind)
	}
	w.Port, w.kinds = e.Port, append(w.kinds, e.Kind)
	if e.Kind == port.Close || e.Kind == port.Failed {
		w.last = &e
	}
	return w.react != nil && w.react(e)
}

func (w *witness) count(k port.Kind) (n int) {
	for _, heard := range w.kinds {
		if heard == k {
			n++
		}
	}
	return n
}

func (w *witness) await(k port.Kind) {
	w.rig.Helper()
	w.rig.until(k.String(), func() bool { return w.count(k) > 0 || w.last != nil })
	if w.count(k) == 0 {
		w.rig.Fatalf("heard %v (%v), want %v", w.kinds, w.last.Err, k)
	}
}

func (w *witness) awaitData(want string) {
	w.rig.Helper()
	w.rig.until("data", func() bool { return len(w.Data()) >= len(want) || w.last != nil })
	if string(w.Data()) != want {
		w.rig.Fatalf("Data is %.40q (error %v), want %.40q", w.Data(), w.Err(), want)
	}
}

func (w *witness) wantKinds(want ...port.Kind) {
	w.rig.Helper()
	if !slices.Equal(w.kinds, want) {
		w.rig.Fatalf("heard %v (error %v), want %v", w.kinds, w.Err(), want)
	}
}

func (r *rig) dial(network, address string, o port.Options) *witness {
	w := &witness{rig: r}
	w.Port = port.Dial(r.loop, network, address, w.handle, o)
	return w
}

// pair returns a connected TCP port and its peer.
func (r *rig) pair(o port.Options) (*witness, *net.TCPConn) {
	r.Helper()
	ln := r.netListen("tcp", "127.0.0.1:0")
	w := r.dial("tcp", ln.Addr().String(), o)
	peer, _ := r.netAccept(ln).(*net.TCPConn)
	w.await(port.Connect)
	return w, peer
}

// server returns a listener, and a function that waits for its next port.
func (r *rig) server(network, address string, o port.Options) (*port.Port, func() *witness) {
	r.Helper()
	var accepted []*witness
	var ln *port.Port
	ln = r.listen(network, address, func(e port.Event) bool {
		if e.Port == ln {
			return false
		}
		w := &witness{rig: r}
		accepted = append(accepted, w)
		e.Port.SetHandler(w.handle)
		return w.handle(e)
	}, o)
	return ln, func() *witness {
		r.Helper()
		r.until("a connection", func() bool { return len(accepted) > 0 })
		w := accepted[0]
		accepted = accepted[1:]
		return w
	}
}

func echo(e port.Event) bool {
	switch p := e.Port; e.Kind {
	case port.Accept:
		_ = p.SetReceiving(true)
	case port.Read:
		if _, err := p.Write(p.Data()); err != nil {
			p.Abort()
		}
		p.Consume(len(p.Data()))
	}
	return false
}

func reset(c *net.TCPConn) error { return errors.Join(c.SetLinger(0), c.Close()) }

// flood is more than the kernel's buffers of a loopback connection hold.
var flood = sync.OnceValue(func() []byte {
	b := make([]byte, 12<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
})

// logBook is a log that may be read while it is written.
type logBook struct {
	mu   sync.Mutex
	text []byte
}

func (b *logBook) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.text = append(b.text, p...)
	return len(p), nil
}

func (b *logBook) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.text)
}
