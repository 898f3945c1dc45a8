package torture

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
)

var (
	firstSeed = flag.Uint64("first", 1, "the first seed")
	seeds     = flag.Int("seeds", 0, "how many seeds to try; 0: a few")
	repeats   = flag.Int("repeats", 1, "how often to replay each seed, for each GOMAXPROCS")
)

// seedCount returns the flag's number or else the usual one, which is lower
// under the race detector.
func seedCount(usual int) int {
	switch {
	case *seeds > 0:
		return *seeds
	case raceDetector:
		return max(usual/10, 2)
	}
	return usual
}

// storm is one run of the workload in a simulated world.
type storm struct {
	*workload
	dice
	base   sim.Faults // those that do no harm
	gentle bool       // it has no others
}

func runStorm(t *testing.T, w *sim.World, outcomes map[string]int) (story uint64) {
	referee := w.Host("referee", axle.Options{}).Rand()
	s := &storm{dice: dice{rand.New(rand.NewPCG(referee.Uint64(), 0))}}
	s.gentle = s.oneIn(3)
	s.base = sim.Faults{Split: !s.oneIn(4), Buffer: oneOf(s.dice, 256<<10, s.size(64<<10)), OffloadDelay: s.span(20 * ms)}
	// A handshake must fit through the buffers well within its timeout. Each bufferful
	// costs it a round trip and an offload.
	s.base.OffloadDelay = min(s.base.OffloadDelay, time.Duration(s.base.Buffer)*ms)
	most := min(20*ms, time.Duration(s.base.Buffer)*50*time.Microsecond)
	s.base.Latency, s.base.Jitter = s.span(most), s.span(most)
	s.workload = &workload{t: t, world: w, virtual: true, harmless: true, outcomes: outcomes, maxBytes: min(20*s.base.Buffer, 700<<10)}
	if s.base.Latency == 0 || s.base.Buffer < 256 {
		s.slack = ms // With so many turns at one instant, they begin to take time.
	}
	w.SetFaults(s.base)
	s.hosts = make([]*host, 1+s.IntN(3))
	for i := range s.hosts {
		s.boot(i)
	}

	for range 25 {
		s.advance(s.pause())
		if s.oneIn(3) {
			s.disturb()
		}
	}
	if !s.oneIn(3) {
		s.calmDown()
	}
	for _, i := range s.Perm(len(s.hosts)) {
		s.end(s.hosts[i])
	}
	return s.story
}

func (s *storm) boot(i int) {
	name := string(rune('a' + i))
	h := s.newHost(name, s.dice, func(o axle.Options) *axle.Loop { return s.world.Host(name, o) })
	s.hosts[i] = h
	left := 60 / len(s.hosts)
	h.start(10*ms+s.span(20*ms), func() bool { left--; return left >= 0 })
}

// advance lets time pass, in one of the ways that drive a world.
func (s *storm) advance(d time.Duration) {
	for until := time.Now().Add(d); !s.t.Failed(); {
		h, left := oneOf(s.dice, s.hosts...), time.Until(until)
		switch way := s.IntN(4); {
		case h.closing || way < 2:
			h.tolerate(s.world.Run(left))
		case way == 2:
			h.tolerate(h.wait(left))
		default:
			ctx, cancel := context.WithTimeout(s.t.Context(), left)
			if err := h.loop.Run(ctx); !errors.Is(err, context.DeadlineExceeded) {
				h.tolerate(err)
			}
			cancel()
		}
		if !time.Now().Before(until) {
			return
		}
	}
}

func (s *storm) disturb() {
	i := s.IntN(len(s.hosts))
	a, b := s.hosts[i], oneOf(s.dice, s.hosts...)
	if s.gentle || s.oneIn(6) {
		if !a.closing && s.oneIn(2) {
			a.stalled = true
			s.world.Stall(a.name, s.span(time.Second))
		}
		return
	}
	s.harmless = false
	switch choice := s.IntN(8); {
	case a.closing:
		s.boot(i)
	case choice == 0:
		s.world.Reset(a.name, b.name)
	case choice == 1:
		s.end(a)
	case choice < 4:
		s.world.Partition(a.name, b.name)
	case choice == 4:
		s.world.Heal(a.name, b.name)
	default:
		f := s.base
		chance := func(most float64) float64 { return oneOf(s.dice, 0, most*s.Float64()) }
		f.Refuse, f.Reset, f.Loss, f.Reorder = chance(0.5), chance(0.02), chance(0.5), chance(0.5)
		f.Sockets, f.Latency = oneOf(s.dice, 0, 0, s.size(16)), oneOf(s.dice, f.Latency, s.span(400*ms))
		s.world.SetFaults(f)
	}
}

// calmDown gives all that has begun the time to end by itself, in some runs with
// the partitions left standing.
func (s *storm) calmDown() {
	s.world.SetFaults(s.base)
	heal := !s.oneIn(4)
	for _, a := range s.hosts {
		if !a.closing {
			a.rest()
		}
		for _, b := range s.hosts {
			if heal {
				s.world.Heal(a.name, b.name)
			}
		}
	}
	s.advance(time.Hour)
	for _, h := range s.hosts {
		if !h.closing {
			h.checkIdle()
			s.checkSockets(h)
		}
	}
}

// checkSockets fails if an idle host has a socket beyond those of its services.
func (s *storm) checkSockets(h *host) {
	s.world.SetFaults(sim.Faults{Sockets: h.services.ports + 1})
	defer s.world.SetFaults(s.base)
	if _, err := port.Listen(h.loop, "tcp", ":0", nil, port.Options{}); err != nil {
		h.failf("after a long rest a socket is left open: %v", err)
	}
}

// end ends a host by Close, Shutdown or a crash.
func (s *storm) end(h *host) {
	if h.closing {
		return
	}
	h.closing, s.harmless = true, false
	h.pulse.Cancel()
	switch s.IntN(3) {
	case 0:
		h.crashed = true
		s.world.Crash(h.name)
	case 1:
		h.tolerate(h.loop.Close())
	default:
		ctx, cancel := context.WithTimeout(s.t.Context(), oneOf(s.dice, s.pause(), time.Hour))
		defer cancel()
		err := h.loop.Shutdown(ctx)
		s.saw(fmt.Sprint("shutdown in time ", err == nil))
		if !errors.Is(err, context.DeadlineExceeded) {
			h.tolerate(err)
		}
	}
	h.checkClosed()
}

func TestMixedWorkloadKeepsItsInvariants(t *testing.T) {
	outcomes, runs := map[string]int{}, seedCount(300)
	sim.Test(t, sim.Options{Seed: *firstSeed, Runs: runs, SeedCrypto: true}, func(t *testing.T, w *sim.World) {
		runStorm(t, w, outcomes)
	})
	logOutcomes(t, outcomes)
	if runs < 300 || os.Getenv("AXLE_SEED") != "" {
		return
	}
	for _, outcome := range []string{
		"all delivered", "EOF", "handshake", "handshake failed", "reset", "refused", "peer given up", "no descriptors",
		"dial timeout", "read timeout", "write timeout", "handshake timeout", "read limit", "write queue full",
		"Wait woken", "panic", "timer", "run", "eviction", "offload done", "offload cancelled", "offload panicked",
		"group done", "group cut short", "stream echoed", "stream deadline", "datagram", "task succeeded", "task failed", "task restarted",
		"counter expired true", "counter expired false", "shutdown in time true", "shutdown in time false",
		"unix datagram", "member found", "echo reply", "line delivered", "line unplugged", "fetched",
	} {
		if outcomes[outcome] == 0 {
			t.Errorf("the workload never reached %q", outcome)
		}
	}
}

func logOutcomes(t *testing.T, outcomes map[string]int) {
	for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
		t.Logf("%9d %s", outcomes[outcome], outcome)
	}
}

func TestOneSeedGivesOneHistory(t *testing.T) {
	type history struct{ digest, story uint64 }
	replay := func() (all []history) {
		sim.Test(t, sim.Options{Seed: *firstSeed, Runs: seedCount(30), SeedCrypto: true}, func(t *testing.T, w *sim.World) {
			story := runStorm(t, w, map[string]int{})
			all = append(all, history{w.Digest(), story})
		})
		return all
	}
	first := replay()
	for i, h := range first {
		if slices.ContainsFunc(first[:i], func(other history) bool { return other.digest == h.digest }) {
			t.Errorf("seed %d has the digest of an earlier one", *firstSeed+uint64(i))
		}
	}
	t.Logf("digests: %x", first[:min(len(first), 4)])
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, procs := range []int{1, 2} {
		runtime.GOMAXPROCS(procs)
		for range *repeats {
			for i, h := range replay() {
				if h != first[i] {
					t.Fatalf("with GOMAXPROCS %d, seed %d gave %x and then %x", procs, *firstSeed+uint64(i), first[i], h)
				}
			}
		}
	}
}
