package icmp

import (
	"bytes"
	"maps"
	"math"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/probers/datagram"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
)

const target = "10.0.0.2"

func simulate(t *testing.T, w *sim.World, settings string) *probetest.Simulation {
	w.Host(target, axle.Options{})
	return probetest.Simulate(t, w, probetest.Module(t, table, module(settings)), target)
}

func socketsOf(env *probe.Env) []*socket {
	return slices.Collect(maps.Values(probe.PerLoop(env, func() sockets { return sockets{} })))
}

// rightReply returns the reply that the one awaited request would take.
func rightReply(s *socket) []byte {
	for key, r := range s.awaited {
		reply := bytes.Clone(r.ping.echo.fill(s.identifier, key.sequence, r.ping.token))
		reply[0] = r.ping.echo.replyType
		return reply
	}
	return nil
}

func TestRoundTripsAndJitterAreThoseOfTheNetwork(t *testing.T) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		const ms = time.Millisecond
		s := simulate(t, w, "count: 4, interval: 100ms")
		for i, latency := range []time.Duration{5 * ms, 20 * ms, 10 * ms, 15 * ms} {
			s.Loop.After(time.Duration(i*100-1)*ms, func() { w.SetFaults(sim.Faults{Latency: latency}) })
		}
		if err := w.Run(0); err != nil {
			t.Fatal(err)
		}
		result := s.Once(5 * time.Second)
		wantPackets(t, result, 4, 4)
		got := probetest.Series(t, result)
		for name, want := range map[string]float64{
			"probe_icmp_rtt_seconds{stat=min}": 0.010, "probe_icmp_rtt_seconds{stat=mean}": 0.025, "probe_icmp_rtt_seconds{stat=max}": 0.040,
			"probe_icmp_duration_seconds{phase=rtt}": 0.025, "probe_icmp_jitter_seconds": 0.020, "probe_duration_seconds": 0.330,
		} {
			if math.Abs(got[name]-want) > 0.0005 {
				t.Errorf("%s = %v, want %v", name, got[name], want)
			}
		}
	})
}

func TestLateReplyCountsForNoProbe(t *testing.T) {
	sim.Test(t, sim.Options{Runs: 5}, func(t *testing.T, w *sim.World) {
		w.SetFaults(sim.Faults{Latency: 750 * time.Millisecond}) // The reply comes in the middle of the next probe.
		s := simulate(t, w, "")
		cancel := s.Start(probe.Request{Module: probetest.Module(t, table, module("")), Target: target, Timeout: time.Minute}, func(probe.Result) {})
		if err := w.Run(time.Second); err != nil {
			t.Fatal(err)
		}
		cancel() // Unlike a timeout, this leaves the next probe the same socket.
		socket := socketsOf(s.Env)[0]
		probetest.WantReason(t, s.Once(time.Second), probe.Timeout, 0)
		if len(socket.awaited) > 0 {
			t.Errorf("%d requests are still awaited", len(socket.awaited))
		}
	})
}

func TestDoubledReplyCountsOnce(t *testing.T) {
	sim.Test(t, sim.Options{Runs: 5}, func(t *testing.T, w *sim.World) {
		w.SetFaults(sim.Faults{Latency: time.Millisecond})
		s := simulate(t, w, "count: 10")
		s.Loop.After(time.Millisecond/2, func() {
			socket := socketsOf(s.Env)[0]
			socket.Port.SetHandler(func(e port.Event) bool {
				if reply := bytes.Clone(e.Port.Data()); e.Kind == port.Read {
					for _, delay := range []time.Duration{0, 550 * time.Millisecond} { // the second while a lost one is awaited
						s.Loop.After(delay, func() { socket.received(reply, e.From, e.TTL) })
					}
				}
				return socket.Handle(e)
			})
		})
		s.Loop.After(450*time.Millisecond, func() { w.Partition("poller", target) })
		result := s.Once(5 * time.Second)
		probetest.WantReason(t, result, probe.None, 0)
		wantPackets(t, result, 10, 5)
	})
}

// A ping socket, which is what the simulator has, keeps most of these out. A raw one hands them all on.
func TestForeignReplyDoesNotCount(t *testing.T) {
	flip := func(at int) func([]byte) []byte { return func(b []byte) []byte { b[at] ^= 8; return b } }
	for name, tc := range map[string]struct {
		from   string
		change func([]byte) []byte
		want   probe.Reason
	}{
		"the right one":  {target, bytes.Clone, probe.None},
		"another sender": {"10.0.0.3", bytes.Clone, probe.Timeout},
		"a request":      {target, flip(0), probe.Timeout},
		"another code":   {target, flip(1), probe.Timeout},
		"another number": {target, flip(sequenceAt), probe.Timeout},
		"another token":  {target, flip(payloadAt), probe.Timeout},
		"another end":    {target, flip(payloadAt + defaultPayload - 1), probe.Timeout},
		"longer":         {target, func(b []byte) []byte { return append(b, 0) }, probe.Timeout},
		"no payload":     {target, func(b []byte) []byte { return b[:payloadAt] }, probe.Timeout},
		"half a header":  {target, func(b []byte) []byte { return b[:4] }, probe.Timeout},
	} {
		t.Run(name, func(t *testing.T) {
			sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
				s := simulate(t, w, "")
				w.Partition("poller", target)
				s.Loop.After(time.Millisecond, func() {
					socket := socketsOf(s.Env)[0]
					socket.received(tc.change(rightReply(socket)), netip.AddrPortFrom(netip.MustParseAddr(tc.from), 0), 64)
				})
				probetest.WantReason(t, s.Once(time.Second), tc.want, 0)
			})
		})
	}
}

func TestRequestsThatCouldNotBeAnsweredInTimeAreNotSent(t *testing.T) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		w.SetFaults(sim.Faults{Latency: 200 * time.Millisecond})
		s := simulate(t, w, "count: 100")
		wantPackets(t, s.Once(3050*time.Millisecond), 21, 21)
		wantPackets(t, s.Once(1050*time.Millisecond), 6, 6)
	})
}

func TestSocketIsKeptWhileUsedAndLeavesNothingBehind(t *testing.T) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		w.SetFaults(sim.Faults{Loss: 0.1, Sockets: 1}) // so that no probe loses all ten
		s := simulate(t, w, "count: 10")
		s.Once(time.Minute)
		first := socketsOf(s.Env)[0]
		for range 20 {
			s.Once(time.Minute)
		}
		if now := socketsOf(s.Env); len(now) != 1 || now[0] != first || len(first.awaited) > 0 {
			t.Errorf("the sockets are %v, and the first awaits %d replies", now, len(first.awaited))
		}
		w.SetFaults(sim.Faults{Sockets: 1})
		if err := w.Run(2 * datagram.IdleLife); err != nil || len(socketsOf(s.Env)) > 0 {
			t.Errorf("an idle socket is still there: %v", err)
		}
		wantPackets(t, s.Once(time.Minute), 10, 10)
	})
}

func TestStallOfThePollerIsNoLoss(t *testing.T) {
	for _, stall := range []time.Duration{2650 * time.Millisecond, 5 * time.Second} { // until just before the deadline, and beyond
		sim.Test(t, sim.Options{Runs: 3}, func(t *testing.T, w *sim.World) {
			w.SetFaults(sim.Faults{Latency: 40 * time.Millisecond})
			s := simulate(t, w, "")
			q := probe.Request{Module: probetest.Module(t, table, module("count: 10")), Target: target, Timeout: 3 * time.Second}
			var results []probe.Result
			for range 100 { // so that more replies wait than a turn reads
				s.Start(q, func(r probe.Result) { results = append(results, r) })
			}
			s.Loop.After(310*time.Millisecond, func() { w.Stall("poller", stall) })
			if err := w.Run(time.Minute); err != nil || len(results) != 100 {
				t.Fatalf("%d results: %v", len(results), err)
			}
			for _, r := range results {
				if r.Reason != probe.Local {
					wantPackets(t, r, 4, 4)
				}
			}
		})
	}
}

func TestReplacedSocketsAreBoundedAndCloseWithTheirLastProbe(t *testing.T) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		s := simulate(t, w, "")
		w.Partition("poller", target)
		patient := probe.Request{Module: probetest.Module(t, table, module("")), Target: target, Timeout: time.Minute}
		for i := range 3 * maxReplaced {
			s.Start(patient, func(probe.Result) {})
			probetest.WantReason(t, s.Once(time.Second), probe.Timeout, 0)
			if got, want := len(socketsOf(s.Env)), min(i+1, maxReplaced+1); got != want {
				t.Fatalf("%d sockets after %d timeouts, want %d", got, i+1, want)
			}
		}
		if err := w.Run(time.Minute); err != nil || len(socketsOf(s.Env)) > 0 {
			t.Errorf("%d sockets are left: %v", len(socketsOf(s.Env)), err)
		}
	})
}
