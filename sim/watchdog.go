package sim

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// Seconds of real time without progress, after which the watchdog looks at the
// goroutines, and after which it speaks even if some are busy.
const (
	stuckAfter = 3
	busyAfter  = 15
)

// watchdog lives outside the bubbles, on the real clock.
type watchdog struct {
	watched atomic.Pointer[run]
	stopped chan struct{}
}

func startWatchdog() *watchdog {
	d := &watchdog{stopped: make(chan struct{})}
	go d.watch()
	return d
}

func (d *watchdog) stop() { d.stopped <- struct{}{} }

func (d *watchdog) watch() {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for s := (lackOfProgress{}); ; {
		select {
		case <-d.stopped:
			return
		case <-ticker.C:
		}
		exitIfOrphan()
		if r := d.watched.Load(); r == nil {
			s = lackOfProgress{}
		} else if progress := r.world.net.Progress(); r != s.run || progress != s.progress {
			s = lackOfProgress{run: r, progress: progress}
		} else {
			s.goOn()
		}
	}
}

// lackOfProgress is a time in which a run's world has done nothing.
type lackOfProgress struct {
	run      *run
	progress uint64
	seconds  int
	last     []goroutine
}

func (s *lackOfProgress) goOn() {
	s.seconds++
	if s.seconds < stuckAfter || s.seconds > busyAfter && s.seconds%busyAfter > 1 {
		return
	}
	all := goroutinesOf(s.run.bubble)
	if Exact() && slices.ContainsFunc(all, goroutine.doesIO) {
		// That goroutine holds the token, so the runnable ones only wait for it.
		all = slices.DeleteFunc(all, func(g goroutine) bool { return g.state == "runnable" })
	}
	stopsClock := func(g goroutine) bool { return !g.isIdle() }
	switch {
	case slices.ContainsFunc(all, stopsClock) && !slices.ContainsFunc(all, s.mayGoOn) && slices.Equal(all, s.last):
		s.explain(all)
		panic("sim: the simulated world is stuck")
	case s.seconds == busyAfter:
		s.explain(all)
	}
	s.last = all
}

// mayGoOn gives a system call longer than other waits, because a disk can be slow.
func (s *lackOfProgress) mayGoOn(g goroutine) bool {
	return g.isBusy() && (!g.doesIO() || s.seconds < busyAfter)
}

// doesIO leaves out the world's own calls, with which it waits for a program.
func (g goroutine) doesIO() bool {
	return (g.state == "IO wait" || g.state == "syscall") && !g.waitsForProgram()
}

func (g goroutine) waitsForProgram() bool { return strings.Contains(g.stack, "/internal/sim/bridge.") }

// isBusy reports that the goroutine may go on by itself, as when it runs or waits for the collector.
func (g goroutine) isBusy() bool {
	waits := func(prefix string) bool { return strings.HasPrefix(g.state, prefix) }
	return !g.isIdle() && !slices.ContainsFunc([]string{"sync.", "chan ", "select", "IO wait"}, waits)
}

func (g goroutine) isIdle() bool { return strings.HasSuffix(g.state, "(durable)") }

// cause says how the goroutine keeps the clock from moving, if it does.
func (g goroutine) cause() string {
	switch {
	case g.isIdle():
		return ""
	case strings.Contains(g.state, "Mutex"):
		return "A mutex is held across a wait, or for good. Under plain go test the clock stops while a goroutine waits for one; " +
			"under github.com/axle/axle/cmd/simtest it goes on"
	case g.doesIO():
		return "A goroutine does real I/O, which stops the clock. Give it a sim.Net or World.Disk, or run it with World.Exec"
	case g.isBusy():
		return "A goroutine computes or spins, which stops the clock. The run goes on"
	}
	return "A goroutine waits on something that was made outside the run, which stops the clock"
}

func (s *lackOfProgress) explain(all []goroutine) {
	fmt.Fprintf(os.Stderr, "sim: seed %d has made no progress for %d s of real time.\n", s.run.replay.seed, s.seconds)
	var causes []string
	for _, g := range all {
		if cause := g.cause(); cause != "" && !slices.Contains(causes, cause) {
			causes = append(causes, cause)
			section(os.Stderr, cause, describeWaits(slices.DeleteFunc(slices.Clone(all), func(g goroutine) bool { return g.cause() != cause })))
		}
	}
	section(os.Stderr, "Replay it with", fmt.Sprintf("    %s\n", s.run.replay))
	for _, g := range all {
		fmt.Fprintf(os.Stderr, "\n%s\n", g.stack)
	}
}
