package sim_test

import (
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

const ms = time.Millisecond

// scene is a world with two hosts.
type scene struct {
	*sim.World
	t              *testing.T
	client, server *axle.Loop
	began          time.Time
}

// play runs fn for a few fixed seeds.
func play(t *testing.T, f sim.Faults, fn func(t *testing.T, s *scene)) {
	t.Helper()
	sim.Test(t, sim.Options{Seed: 1, Runs: 3}, func(t *testing.T, w *sim.World) { fn(t, newScene(t, w, f)) })
}

func newScene(t *testing.T, w *sim.World, f sim.Faults) *scene {
	w.SetFaults(f)
	return &scene{w, t, w.Host("client", axle.Options{}), w.Host("server", axle.Options{}), time.Now()}
}

func (s *scene) run(d time.Duration) {
	s.t.Helper()
	if err := s.Run(d); err != nil {
		s.t.Fatal(err)
	}
}

func (s *scene) now() time.Duration { return time.Since(s.began) }

// tape records what the ports with its handler hear.
type tape struct {
	scene  *scene
	echo   bool
	port   *port.Port // the last that it heard from
	at     map[port.Kind]time.Duration
	pieces []string
	text   string
	err    error
}

func (s *scene) tape() *tape { return &tape{scene: s, at: map[port.Kind]time.Duration{}} }

func (p *tape) handle(e port.Event) bool {
	p.port, p.at[e.Kind] = e.Port, p.scene.now()
	switch e.Kind {
	case port.Accept, port.Connect:
		_ = e.Port.SetReceiving(true) // A port that has ended says so next.
	case port.Read:
		b := e.Port.Data()
		p.pieces, p.text = append(p.pieces, string(b)), p.text+string(b)
		if p.echo {
			_, _ = e.Port.Write(b) // likewise
		}
		e.Port.Consume(len(b))
	case port.Failed:
		p.err = e.Err
	}
	return e.Kind == port.Read
}

func (p *tape) heard(k port.Kind) bool {
	_, ok := p.at[k]
	return ok
}

func (p *tape) write(text string) {
	p.scene.t.Helper()
	if _, err := p.port.Write([]byte(text)); err != nil {
		p.scene.t.Fatal(err)
	}
}

func (s *scene) listen(l *axle.Loop, network, address string, o port.Options) *tape {
	s.t.Helper()
	p := s.tape()
	var err error
	p.port, err = port.Listen(l, network, address, p.handle, o)
	if err != nil {
		s.t.Fatal(err)
	}
	if network == "udp" {
		_ = p.port.SetReceiving(true) // It is open.
	}
	return p
}

func (s *scene) dial(l *axle.Loop, network, address string, o port.Options) *tape {
	p := s.tape()
	p.port = port.Dial(l, network, address, p.handle, o)
	return p
}

// connect returns both ends of a connection, a second from now.
func (s *scene) connect(o port.Options) (near, far *tape) {
	s.t.Helper()
	far, near = s.listen(s.server, "tcp", ":80", o), s.dial(s.client, "tcp4", "server:80", o)
	s.run(time.Second)
	if !near.heard(port.Connect) || !far.heard(port.Accept) {
		s.t.Fatalf("not connected: %v, %v", near.err, far.err)
	}
	return near, far
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
