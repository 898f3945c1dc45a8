package sim_test

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
)

// guestScene is a world that runs testdata/guest.
type guestScene struct {
	*scene
	program *sim.Program
}

func playGuests(t *testing.T, fn func(t *testing.T, s guestScene)) {
	t.Helper()
	program := sim.Build(t, "./testdata/guest", sim.BuildOptions{})
	play(t, sim.Faults{}, func(t *testing.T, s *scene) { fn(t, guestScene{s, program}) })
}

func (s guestScene) exec(host string, args ...string) *sim.Process {
	return s.Exec(host, sim.Command{Program: s.program, Args: args})
}

// ends checks a process's status, and returns its output.
func (s guestScene) ends(p *sim.Process, want int) string {
	s.t.Helper()
	if status, err := p.Wait(time.Minute); status != want || err != nil {
		s.t.Errorf("the program ended with %d and %v, want %d:\n%s", status, err, want, p.Output())
	}
	return p.Output()
}

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestProgramSeesItsHostAndNothingOfTheMachine(t *testing.T) {
	playGuests(t, func(t *testing.T, s guestScene) {
		p := s.Exec("db", sim.Command{Program: s.program, Args: []string{"identity"}, Env: []string{"A=b"}, Dir: "/var/db"})
		equal(t, "the output", s.ends(p, 0), "db /var/db [A=b] 1 [127.0.0.1/8 10.0.0.3/8 ::1/128 fd00::3/64] 2000\n")
	})
}

func TestWaitGivesHowAProgramEnded(t *testing.T) {
	playGuests(t, func(t *testing.T, s guestScene) {
		mentions(t, s.ends(s.exec("a", "exit", "7"), 7), "last words")
		mentions(t, s.ends(s.exec("a", "panic"), 2), "panic: planted")
		mentions(t, s.ends(s.exec("a", "nil"), 2), "nil pointer dereference")
		mentions(t, s.ends(s.exec("a", "deadlock"), 2), "all goroutines are asleep")
		mentions(t, s.ends(s.exec("a", "child"), 0), "cannot start child processes")
		mentions(t, s.ends(s.exec("a", "profile"), 0), "profiled")
		sleeper := s.exec("a", "sleep")
		if _, err := sleeper.Wait(time.Second); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("waiting for a sleeper: %v", err)
		}
		s.Crash("a")
		s.ends(sleeper, 137)
	})
}

func TestSignalsDoWhatTheyDoToAGoProgram(t *testing.T) {
	playGuests(t, func(t *testing.T, s guestScene) {
		statuses := map[syscall.Signal]int{syscall.SIGKILL: 137, syscall.SIGTERM: 143, syscall.SIGINT: 130, syscall.SIGQUIT: 2}
		for _, signal := range slices.Sorted(maps.Keys(statuses)) {
			p := s.exec("a", "sleep")
			s.run(time.Second)
			p.Signal(syscall.SIGPIPE) // which does nothing
			p.Signal(signal)
			if output := s.ends(p, statuses[signal]); signal == syscall.SIGQUIT {
				mentions(t, output, "SIGQUIT: quit", "time.Sleep")
			}
		}
		p := s.exec("a", "trap", "3")
		s.run(time.Second)
		p.Signal(syscall.SIGHUP)
		s.run(time.Second)
		p.Signal(syscall.SIGTERM)
		equal(t, "the output", s.ends(p, 3), "hangup\nterminated\n")
	})
}

func TestStallsAndClockStepsReachAProgram(t *testing.T) {
	playGuests(t, func(t *testing.T, s guestScene) {
		p := s.exec("a", "tick")
		s.run(1500 * ms)
		s.StepClock("a", time.Hour)
		s.run(time.Second)
		s.Stall("a", 5*time.Second)
		s.run(5500 * ms)
		equal(t, "the ticks", p.Output(), "1 00:00:01 true\n2 01:00:02 true\n7 01:00:07 true\n")
	})
}

func TestGoroutinesArePreemptedAtEachKindOfPoint(t *testing.T) {
	playGuests(t, func(t *testing.T, s guestScene) {
		for _, point := range []string{"nothing", "allocation", "atomic", "atomic type", "lock", "channel"} {
			lost := s.ends(s.exec("a", "interleave", point), 0)
			equal(t, "updates are lost around "+point, lost != "0", point != "nothing")
		}
	})
}

func TestSpinsThatWaitForTimeEnd(t *testing.T) {
	playGuests(t, func(_ *testing.T, s guestScene) { s.ends(s.exec("a", "wait"), 0) })
}

func TestBlockedCallSurvivesTheMoveOfItsStack(t *testing.T) {
	playGuests(t, func(t *testing.T, s guestScene) { equal(t, "what was read", s.ends(s.exec("a", "block"), 0), "moved") })
}

func TestProgramsDialWaitsForRoomInTheBacklog(t *testing.T) {
	playGuests(t, func(t *testing.T, s guestScene) { equal(t, "the seconds", s.ends(s.exec("a", "backlog"), 0), "0 0 3 ") })
}

func TestOutputKeepsItsEnd(t *testing.T) {
	program := sim.Build(t, "./testdata/guest", sim.BuildOptions{})
	sim.Test(t, sim.Options{Seed: 1}, func(t *testing.T, w *sim.World) {
		p := w.Exec("a", sim.Command{Program: program, Args: []string{"flood"}})
		equal(t, "the status", must(p.Wait(time.Minute)), 0)
		if output := p.Output(); len(output) < 4<<20 || len(output) > 8<<20 || !strings.HasSuffix(output, " 10239\n") {
			t.Errorf("%d bytes are kept", len(output))
		}
	})
}

func TestProgramsShareTheWorldWithLoopsAndGoroutines(t *testing.T) {
	playGuests(t, func(t *testing.T, s guestScene) {
		s.SetFaults(sim.Faults{Latency: ms, Split: true})
		for _, to := range [][3]string{{"tcp", ":80", "server:80"}, {"unix", "/echo", "/echo"}} {
			s.listen(s.server, to[0], to[1], port.Options{}).echo = true
			equal(t, "the echo over "+to[0], s.ends(s.exec("server", "dial", to[0], to[2]), 0), "hello")
		}
		s.Go("server", func(_ context.Context, n *sim.Net) {
			conn, b := must(n.ListenPacket("udp", ":53")), make([]byte, 10)
			if size, from, err := conn.ReadFrom(b); err == nil {
				must(conn.WriteTo(b[:size], from))
			}
		})
		equal(t, "the echo over udp", s.ends(s.exec("a", "dial", "udp", "server:53"), 0), "hello")

		// A host that is added later has a name at once.
		p := s.exec("a", "dial", "tcp6", "late:80")
		s.run(time.Second)
		s.listen(s.Host("late", axle.Options{}), "tcp", ":80", port.Options{}).echo = true
		equal(t, "the status", must(p.Wait(time.Second)), 0)

		s.exec("web", "serve")
		s.run(time.Second)
		var page []byte
		s.Go("client", func(ctx context.Context, n *sim.Net) {
			conn := must(n.DialContext(ctx, "tcp", "web:80"))
			must(io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n"))
			page = must(io.ReadAll(conn))
		})
		s.run(time.Second)
		mentions(t, string(page), "200 OK", "served")
	})
}
