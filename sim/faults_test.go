package sim_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
)

func failsWith(t *testing.T, p *tape, want error) {
	t.Helper()
	if !errors.Is(p.err, want) {
		t.Errorf("got %v, want %v", p.err, want)
	}
}

func numbers(n int) (all []string) {
	for i := range n {
		all = append(all, fmt.Sprintf("%04d", i))
	}
	return all
}

func TestJitterVariesDelayAndKeepsAStreamInOrder(t *testing.T) {
	play(t, sim.Faults{Latency: 10 * ms, Jitter: 5 * ms}, func(t *testing.T, s *scene) {
		near, far := s.connect(port.Options{})
		var delays []time.Duration
		for range 50 {
			sent := s.now()
			near.write("x")
			s.run(time.Second)
			delays = append(delays, far.at[port.Read]-sent)
		}
		if least, most := slices.Min(delays), slices.Max(delays); least < 10*ms || most > 15*ms || most-least < 3*ms {
			t.Errorf("delays run from %v to %v", least, most)
		}
		far.text = ""
		for _, n := range numbers(100) {
			near.write(n)
			s.run(ms / 10)
		}
		s.run(time.Second)
		equal(t, "text", far.text, strings.Join(numbers(100), ""))
	})
}

func TestSplitCutsAtEveryPlace(t *testing.T) {
	const text = "line\r\n.\r\n"
	cuts := map[int]bool{}
	sim.Test(t, sim.Options{Seed: 1, Runs: 60}, func(t *testing.T, w *sim.World) {
		s := newScene(t, w, sim.Faults{Split: true})
		near, far := s.connect(port.Options{})
		near.write(text)
		s.run(0)
		equal(t, "text", far.text, text)
		at := 0
		for _, piece := range far.pieces {
			at += len(piece)
			cuts[at] = true
		}
	})
	equal(t, "places", len(cuts), len(text))
}

func TestSmallBuffersSlowTheWriter(t *testing.T) {
	play(t, sim.Faults{Buffer: 100}, func(t *testing.T, s *scene) {
		near, far := s.connect(port.Options{})
		s.Stall("server", time.Second)
		near.write(strings.Repeat("x", 1000))
		s.run(ms)
		equal(t, "queued beyond the buffers of both ends", near.port.Queued(), 800)
		s.run(time.Second)
		equal(t, "received", len(far.text), 1000)
	})
}

func TestRefuseTurnsAShareAway(t *testing.T) {
	play(t, sim.Faults{Refuse: 0.5}, func(t *testing.T, s *scene) {
		s.listen(s.server, "tcp", ":80", port.Options{})
		refused := 0
		for range 100 {
			near := s.dial(s.client, "tcp4", "server:80", port.Options{})
			s.run(0)
			if near.err != nil {
				failsWith(t, near, syscall.ECONNREFUSED)
				refused++
			}
		}
		if refused < 30 || refused > 70 {
			t.Errorf("%d of 100 were refused", refused)
		}
	})
}

func TestResetFailsBothEnds(t *testing.T) {
	for name, reset := range map[string]func(*scene, *tape){
		"by a call": func(s *scene, _ *tape) { s.Reset("server", "client") },
		"by chance": func(s *scene, near *tape) { s.SetFaults(sim.Faults{Reset: 1}); near.write("x") },
	} {
		t.Run(name, func(t *testing.T) {
			play(t, sim.Faults{}, func(t *testing.T, s *scene) {
				near, far := s.connect(port.Options{})
				reset(s, near)
				s.run(0)
				failsWith(t, near, syscall.ECONNRESET)
				failsWith(t, far, syscall.ECONNRESET)
			})
		})
	}
}

func TestPartitionHoldsAStreamUntilItHeals(t *testing.T) {
	play(t, sim.Faults{Latency: 10 * ms}, func(t *testing.T, s *scene) {
		near, far := s.connect(port.Options{})
		near.write("on its way, ")
		s.run(5 * ms)
		s.Partition("client", "server")
		near.write("and after")
		third := s.dial(s.Host("third", axle.Options{}), "tcp", "server:80", port.Options{})
		s.run(time.Minute)
		equal(t, "during", far.text, "")
		equal(t, "a third host connects", third.heard(port.Connect), true)
		s.Heal("server", "client")
		s.run(10 * ms)
		equal(t, "after", far.text, "on its way, and after")
	})
}

func TestKernelGivesUpInALongPartition(t *testing.T) {
	play(t, sim.Faults{}, func(t *testing.T, s *scene) {
		near, far := s.connect(port.Options{})
		probing := s.dial(s.client, "tcp4", "server:80", port.Options{KeepAlive: time.Second})
		s.run(0)
		s.Partition("client", "server")
		dialling := s.dial(s.client, "tcp4", "server:80", port.Options{ConnectTimeout: -1})
		near.write("x")
		s.run(time.Hour)
		for p, after := range map[*tape]int{probing: 10, dialling: 127, near: 925} {
			failsWith(t, p, syscall.ETIMEDOUT)
			equal(t, "given up", p.at[port.Failed], time.Duration(1+after)*time.Second)
		}
		equal(t, "the silent end", far.err, nil)
	})
}

func TestCrashedHostIsSilentAndThenResets(t *testing.T) {
	play(t, sim.Faults{Latency: ms}, func(t *testing.T, s *scene) {
		near, far := s.connect(port.Options{})
		s.server.After(ms, func() { t.Error("a crashed host's timer fired") })
		far.write("unsent")
		s.Crash("server")
		equal(t, "its own port has ended", far.heard(port.Failed), true)
		equal(t, "Post", s.server.Post(func() {}), axle.ErrClosed)
		near.write("anybody there?")
		s.run(time.Minute)
		equal(t, "the peer noticed", near.heard(port.Read) || near.heard(port.Close) || near.heard(port.Failed), false)

		s.server = s.Host("server", axle.Options{})
		s.connect(port.Options{})
		failsWith(t, near, syscall.ECONNRESET)
	})
}

func TestHostMayCrashInItsOwnTurn(t *testing.T) {
	play(t, sim.Faults{}, func(t *testing.T, s *scene) {
		near, far := s.connect(port.Options{})
		s.server.Defer(func() { s.Crash("server"); far.write("too late") })
		s.run(time.Second)
		equal(t, "text", near.text, "")
		equal(t, "Post", s.server.Post(func() {}), axle.ErrClosed)

		s.client.After(time.Second, func() { s.Crash("client") })
		if err := s.client.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "crashed") {
			t.Errorf("Run gave %v", err)
		}
		s.run(0)
		equal(t, "Post", s.client.Post(func() {}), axle.ErrClosed)
	})
}

func TestCrashDoesNotWaitForOffloads(t *testing.T) {
	play(t, sim.Faults{}, func(t *testing.T, s *scene) {
		var got error
		axle.Offload(s.server, func(context.Context) (int, error) { time.Sleep(time.Hour); return 0, nil },
			func(_ int, err error) { got = err })
		s.run(0)
		s.Crash("server")
		equal(t, "time", s.now(), 0)
		equal(t, "error", got, context.Canceled)
	})
}

func TestStalledLoopRunsLateAndItsKernelGoesOn(t *testing.T) {
	play(t, sim.Faults{}, func(t *testing.T, s *scene) {
		far := s.listen(s.server, "tcp", ":80", port.Options{})
		var ticks []time.Duration
		s.server.Every(time.Second, func() { ticks = append(ticks, s.now()) })
		s.Stall("server", 3500*ms)
		near := s.dial(s.client, "tcp", "server:80", port.Options{})
		s.run(4 * time.Second)
		equal(t, "connected at once", near.heard(port.Connect) && near.at[port.Connect] == 0, true)
		equal(t, "accepted", far.at[port.Accept], 3500*ms)
		equal(t, "ticks", fmt.Sprint(ticks), "[3.5s 4s]")

		s.Stall("client", time.Minute)
		_, err := port.Wait(t.Context(), s.client, time.Second)
		equal(t, "Wait", err, port.ErrWaitTimeout)
		equal(t, "a loop that the test runs stalls too", s.now(), 64*time.Second)
	})
}

func TestSocketLimitHoldsConnectionsBack(t *testing.T) {
	play(t, sim.Faults{Sockets: 1}, func(t *testing.T, s *scene) {
		far := s.listen(s.Host("server", axle.Options{Logger: slog.New(slog.DiscardHandler)}), "tcp", ":80", port.Options{})
		s.dial(s.client, "tcp4", "server:80", port.Options{})
		second := s.dial(s.client, "tcp4", "server:80", port.Options{})
		s.run(time.Minute)
		failsWith(t, second, syscall.EMFILE)
		equal(t, "accepted at the limit", far.heard(port.Accept), false)
		s.SetFaults(sim.Faults{})
		s.run(time.Minute)
		equal(t, "accepted later", far.heard(port.Accept), true)
	})
}

func TestDatagramsAreLostAndReordered(t *testing.T) {
	for name, c := range map[string]struct {
		faults      sim.Faults
		partition   bool
		least, most int
		sorted      bool
	}{
		"perfect":   {sim.Faults{Latency: ms, Split: true}, false, 100, 100, true},
		"loss":      {sim.Faults{Loss: 0.3}, false, 50, 90, true},
		"reorder":   {sim.Faults{Reorder: 0.3}, false, 100, 100, false},
		"jitter":    {sim.Faults{Jitter: ms}, false, 100, 100, false},
		"buffer":    {sim.Faults{Buffer: 1000}, false, 1, 20, true},
		"partition": {sim.Faults{}, true, 0, 0, true},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, c.faults, func(t *testing.T, s *scene) {
				far := s.listen(s.server, "udp", ":53", port.Options{})
				near := s.dial(s.client, "udp", "server:53", port.Options{})
				if c.partition {
					s.Partition("client", "server")
				}
				for _, n := range numbers(100) {
					near.write(n)
				}
				s.run(time.Second)
				if n := len(far.pieces); n < c.least || n > c.most {
					t.Errorf("%d of 100 arrived", n)
				}
				equal(t, "in order", slices.IsSorted(far.pieces), c.sorted)
			})
		})
	}
}

func TestOffloadDelayMakesWorkTakeTime(t *testing.T) {
	play(t, sim.Faults{OffloadDelay: time.Second}, func(t *testing.T, s *scene) {
		var order []int
		for i := range 20 {
			axle.Offload(s.client, func(context.Context) (int, error) { return i, nil },
				func(i int, _ error) { order = append(order, i) })
		}
		s.run(0)
		equal(t, "done at once", len(order), 0)
		s.run(time.Second)
		equal(t, "done in time", len(order), 20)
		equal(t, "in order", slices.IsSorted(order), false)
	})
}
