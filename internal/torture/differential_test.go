package torture

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
)

// script is a seeded series of port operations on one loop. It waits for events
// only where the outcome would otherwise depend on timing, and its choices do
// not depend on outcomes, so any driver must give the same transcript.
type script struct {
	dice
	t          *testing.T
	loop       *axle.Loop
	folder     string // for unix sockets
	closedAddr string // where nothing listens
	lastID     int
	pairs      []*pair
	transcript []string
}

// pair is a connection with both of its ends.
type pair struct {
	name, network string
	secure        bool
	a, b          *side
}

// side is one end, which reads all the time.
type side struct {
	script   *script
	port     *port.Port
	halfOpen bool
	key      int

	written, received int
	sum               uint32
	hoards            bool
	heard             []string // all but Read and Wrote, whose number may vary
}

const (
	scriptWriteLimit = 1 << 20
	scriptReadLimit  = 300 << 10
)

func (s *script) note(format string, args ...any) {
	s.transcript = append(s.transcript, fmt.Sprintf(format, args...))
}

func (s *script) until(what string, done func() bool) {
	for deadline := time.Now().Add(time.Minute); !done(); {
		stop := s.loop.After(time.Until(deadline), s.loop.Stop)
		if err := s.loop.Run(s.t.Context()); err != nil || !stop.Cancel() {
			s.t.Fatalf("%s: no %s (%v) after:\n%s", s.loop.Backend(), what, err, strings.Join(s.transcript, "\n"))
		}
	}
}

func (s *script) newSide() *side {
	s.lastID++
	return &side{script: s, key: s.lastID, halfOpen: s.oneIn(2)}
}

func (e *side) options() port.Options {
	return port.Options{HalfOpen: e.halfOpen, WriteLimit: scriptWriteLimit, ReadLimit: scriptReadLimit}
}

func (e *side) handle(event port.Event) bool {
	e.port = event.Port
	switch event.Kind {
	case port.Read:
		if b := e.port.Data(); !e.hoards {
			e.received, e.sum = e.received+len(b), crc32.Update(e.sum, crc32.IEEETable, b)
			e.port.Consume(len(b))
		}
	case port.Wrote:
	case port.Failed:
		e.heard = append(e.heard, "Failed: "+classify(event.Err))
	default:
		e.heard = append(e.heard, event.Kind.String())
		_ = e.port.SetReceiving(true) // It may have ended.
	}
	e.script.loop.Stop()
	return false
}

func (e *side) count(kind string) (n int) {
	for _, heard := range e.heard {
		if strings.HasPrefix(heard, kind) {
			n++
		}
	}
	return n
}

func (e *side) over() bool { return e.count("Close")+e.count("Failed") > 0 }

func (e *side) write(n int) error {
	n, err := e.port.Write(pattern(e.key, e.written, n))
	e.written += n
	return err
}

func (e *side) String() string {
	return fmt.Sprintf("wrote %d, received %d (%08x), holds %d, heard %q", e.written, e.received, e.sum, len(e.port.Data()), e.heard)
}

func (s *script) open() {
	p := &pair{network: oneOf(s.dice, "tcp4", "tcp4", "unix"), secure: s.oneIn(4), a: s.newSide(), b: s.newSide()}
	p.name = fmt.Sprint(p.network, "#", s.lastID)
	address, near, far := "127.0.0.1:0", p.a.options(), p.b.options()
	if p.network == "unix" {
		address = filepath.Join(s.folder, fmt.Sprint(s.lastID))
	}
	if p.secure {
		near.TLS, far.TLS = tlsConfig(0), tlsConfig(0)
	}
	var listener *port.Port
	listener = must(port.Listen(s.loop, p.network, address, func(e port.Event) bool {
		return e.Port != listener && p.b.handle(e)
	}, far))
	p.a.port = port.Dial(s.loop, p.network, listener.LocalAddr().String(), p.a.handle, near)
	s.note("%s: early write: %v", p.name, p.a.write(s.size(1000)-1))
	s.until("connection", func() bool { return len(p.a.heard) > 0 && len(p.b.heard) > 0 })
	listener.Close()
	s.pairs = append(s.pairs, p)
}

// settle waits until each end has all that the other wrote.
func (s *script) settle(p *pair) {
	s.until("delivery", func() bool {
		return p.a.received == p.b.written && p.b.received == p.a.written && p.a.port.Queued()+p.b.port.Queued() == 0
	})
}

func (s *script) write(p *pair, e *side) {
	n := s.size(scriptWriteLimit / 2)
	if e.port.Queued()+n > scriptWriteLimit {
		s.settle(p)
	}
	s.note("%s: write %d: %v", p.name, n, e.write(n))
}

func (s *script) step() {
	if len(s.pairs) == 0 || len(s.pairs) < 4 && s.oneIn(4) {
		s.open()
		return
	}
	p := oneOf(s.dice, s.pairs...)
	e, other := p.a, p.b
	if s.oneIn(2) {
		e, other = other, e
	}
	switch s.IntN(12) {
	case 0:
		_, err := e.port.Write(make([]byte, scriptWriteLimit+1))
		s.note("%s: write past the limit: %v", p.name, err)
	case 1:
		s.upgrade(p)
	case 2:
		oneOf(s.dice, s.exchangeDatagrams, s.dialNobody)()
	case 3, 4, 5:
		s.end(p, e, other)
	default:
		s.write(p, e)
	}
}

func (s *script) upgrade(p *pair) {
	s.settle(p)
	errA, errB := p.a.port.StartTLS(tlsConfig(0)), p.b.port.StartTLS(tlsConfig(0))
	s.note("%s: StartTLS refused: %t, %t", p.name, errA != nil, errB != nil)
	if !p.secure {
		p.secure = true
		s.until("handshake", func() bool { return p.a.count("Connect") == 2 && p.b.count("Connect") == 1 })
	}
}

// end ends the connection from e's side.
func (s *script) end(p *pair, e, other *side) {
	s.settle(p)
	switch s.IntN(4) {
	case 0:
		s.write(p, e)
		s.note("%s: Close: %v", p.name, e.port.Close())
	case 1:
		s.write(p, e)
		s.note("%s: CloseWrite: %v, and then Write: %s", p.name, e.port.CloseWrite(), classify(e.write(1)))
		if other.halfOpen {
			s.until("EOF", func() bool { return other.count("EOF") > 0 })
			s.write(p, other)
		}
	case 2:
		s.note("%s: Abort", p.name)
		e.port.Abort()
	default:
		other.hoards = true
		s.note("%s: write past the peer's read limit: %v", p.name, e.write(scriptReadLimit+1))
		s.until("failure", other.over)
		e.port.Abort()
		s.until("last event", e.over)
		e.heard = nil // It is a race between its own Abort and the peer's end.
	}
	if !other.hoards {
		s.until("end", func() bool { return other.over() || other.count("EOF") > 0 })
		other.port.Close()
		s.until("last events", func() bool { return e.over() && other.over() })
	}
	s.note("%s: one end %v; the other %v; then Write: %s", p.name, e, other, classify(other.write(1)))
	s.pairs = slices.DeleteFunc(s.pairs, func(q *pair) bool { return q == p })
}

func (s *script) dialNobody() {
	e := s.newSide()
	network, address := "tcp4", s.closedAddr
	if s.oneIn(2) {
		network, address = "unix", filepath.Join(s.folder, "nobody")
	}
	e.port = port.Dial(s.loop, network, address, e.handle, port.Options{})
	s.until("failure", e.over)
	s.note("dial %s to nobody: %v, no such file: %t", network, e, errors.Is(e.port.Err(), os.ErrNotExist))
}

// exchangeDatagrams sends them one at a time, so that none is lost, and ends by
// a timeout.
func (s *script) exchangeDatagrams() {
	echo := must(port.Listen(s.loop, "udp4", "127.0.0.1:0", func(e port.Event) bool {
		if e.Kind == port.Read {
			must(e.Port.WriteToAddrPort(e.Port.Data(), e.From))
		}
		return false
	}, port.Options{}))
	defer echo.Close()
	_ = echo.SetReceiving(true) // It is open.
	e := s.newSide()
	e.port = port.Dial(s.loop, "udp4", echo.LocalAddr().String(), func(event port.Event) bool {
		if event.Kind == port.Read {
			e.heard = append(e.heard, fmt.Sprint("Read ", len(event.Port.Data())))
		}
		return e.handle(event)
	}, port.Options{})
	for i := range s.size(5) {
		s.note("datagram: %v", e.write(oneOf(s.dice, 0, s.size(8000))))
		s.until("echo", func() bool { return e.count("Read") > i })
	}
	s.note("oversized datagram: %s", classify(e.write(66000)))
	e.port.Close()
	s.until("last event", e.over)

	silent := s.newSide()
	silent.port = port.Dial(s.loop, "udp4", echo.LocalAddr().String(), silent.handle, port.Options{ReadTimeout: ms})
	s.until("timeout", silent.over)
	s.note("datagrams: %v; silence: %v", e, silent)
}

func (s script) play(t *testing.T, l *axle.Loop, seed uint64) []string {
	s.t, s.loop, s.dice = t, l, dice{rand.New(rand.NewPCG(seed, 0))}
	defer l.Close()
	for range 40 {
		s.step()
	}
	for len(s.pairs) > 0 {
		s.end(s.pairs[0], s.pairs[0].a, s.pairs[0].b)
	}
	return s.transcript
}

// eachDriver runs test for each real driver that can open here.
func eachDriver(t *testing.T, test func(*testing.T, axle.Backend)) {
	for _, backend := range []axle.Backend{axle.Epoll, axle.IOUring, axle.Portable} {
		t.Run(string(backend), func(t *testing.T) {
			l, err := axle.New(axle.Options{Backend: backend})
			if err != nil {
				t.Skip(err)
			}
			l.Close()
			test(t, backend)
		})
	}
}

func TestRealDriversAgreeWithTheSimulator(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the simulator's sockets follow Linux")
	}
	folder := must(os.MkdirTemp("", "axle")) // The name of t.TempDir can be too long for a socket.
	t.Cleanup(func() {
		if err := os.Remove(folder); err != nil {
			t.Errorf("a unix listener left its file behind: %v", err)
		}
	})
	s := script{folder: folder, closedAddr: testserver.ClosedAddr(t)}
	simulate := func(seed uint64, f sim.Faults) (transcript []string) {
		sim.Test(t, sim.Options{Seed: seed}, func(t *testing.T, w *sim.World) {
			w.SetFaults(f)
			transcript = s.play(t, w.Host("host", axle.Options{}), seed)
		})
		return transcript
	}
	var want [][]string
	for i := range uint64(seedCount(8)) {
		seed := *firstSeed + i
		want = append(want, simulate(seed, sim.Faults{}))
		compare(t, seed, simulate(seed, sim.Faults{Split: true, Jitter: ms, Buffer: 10_000}), want[i])
	}
	eachDriver(t, func(t *testing.T, backend axle.Backend) {
		for i := range want {
			seed := *firstSeed + uint64(i)
			compare(t, seed, s.play(t, must(axle.New(axle.Options{Backend: backend})), seed), want[i])
		}
	})
}

func compare(t *testing.T, seed uint64, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("seed %d, after:\n%s\ngot:\n%s\non a perfect simulated network:\n%s",
				seed, strings.Join(got[max(i-5, 0):i], "\n"), got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("seed %d: %d lines, and on a perfect simulated network %d", seed, len(got), len(want))
	}
}
