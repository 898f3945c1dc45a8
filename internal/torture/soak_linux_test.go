package torture

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
)

var soakTime = flag.Duration("soak", 0, "how long to soak each real driver; 0: not at all")

const (
	soakChildVariable = "AXLE_SOAK_CHILD"
	soakRounds        = 10
)

// TestSoak runs the workload on each real driver, in a child process that it
// pauses and showers with signals.
func TestSoak(t *testing.T) {
	if *soakTime == 0 {
		t.Skip("it runs only with -soak")
	}
	if backend := os.Getenv(soakChildVariable); backend != "" {
		soak(t, axle.Backend(backend))
		return
	}
	eachDriver(t, func(t *testing.T, backend axle.Backend) {
		t.Parallel()
		limit := 2**soakTime + 5*time.Minute
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestSoak$", "-test.v",
			"-test.timeout="+limit.String(), "-soak="+soakTime.String())
		child.Env = append(os.Environ(), soakChildVariable+"="+string(backend))
		output := t.Output()
		child.Stdout, child.Stderr = output, output
		child.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		runtime.LockOSThread() // That signal comes when the thread that started the child ends.
		defer runtime.UnlockOSThread()
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		ended := make(chan error)
		go func() { ended <- child.Wait() }()
		signals, pauses, err := interrupt(child.Process, ended)
		t.Logf("%d signals, %d pauses, %v of CPU", signals, pauses, child.ProcessState.UserTime()+child.ProcessState.SystemTime())
		if err != nil {
			t.Errorf("the child: %v", err)
		}
	})
}

// interrupt interrupts the child's system calls, and now and then stops it for up
// to a second, until it has ended. Signals to a child that has just ended fail.
func interrupt(child *os.Process, ended <-chan error) (signals, pauses int, err error) {
	for {
		select {
		case err := <-ended:
			return signals, pauses, err
		case <-time.After(rand.N(20 * ms)):
		}
		if rand.N(400) == 0 {
			_ = child.Signal(syscall.SIGSTOP)
			time.Sleep(rand.N(time.Second))
			_ = child.Signal(syscall.SIGCONT)
			pauses++
			continue
		}
		// The kernel would give a signal for the process to its first thread.
		threads, _ := os.ReadDir("/proc/" + strconv.Itoa(child.Pid) + "/task")
		for _, thread := range threads {
			if id, err := strconv.Atoi(thread.Name()); err == nil && rand.N(3) == 0 && syscall.Tgkill(child.Pid, id, syscall.SIGWINCH) == nil {
				signals++
			}
		}
	}
}

// usage is what the process holds while its loop is idle.
type usage struct{ heapKiB, goroutines, descriptors int }

func measure() usage {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC() // The first only moves what sync.Pools hold.
	runtime.ReadMemStats(&m)
	return usage{int(m.HeapAlloc >> 10), runtime.NumGoroutine(), len(must(os.ReadDir("/proc/self/fd")))}
}

// soak runs the workload in rounds on one loop, and measures between them.
func soak(t *testing.T, backend axle.Backend) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGWINCH)
	// The resolver reads the hosts file while there are descriptors, and asks nobody.
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.ErrUnsupported
	}}
	must(net.LookupHost("localhost"))
	w := &workload{t: t, harmless: true, maxBytes: 700 << 10, outcomes: map[string]int{}}
	h := w.newHost("localhost", dice{rand.New(rand.NewPCG(rand.Uint64(), 0))}, func(o axle.Options) *axle.Loop {
		o.Backend = backend
		t.Logf("tick %v, %d workers", o.Tick, o.Workers)
		return must(axle.New(o))
	})
	w.hosts = []*host{h}
	var idle []usage
	for len(idle) < soakRounds && !t.Failed() {
		h.churn(*soakTime / soakRounds)
		h.awaitIdle()
		h.endWeb()
		h.awaitIdle()
		idle = append(idle, measure())
		h.serveWeb()
	}
	h.churn(time.Second)
	h.closing, h.harmless = true, false
	h.tolerate(h.loop.Close())
	h.checkClosed()
	logOutcomes(t, w.outcomes)
	t.Logf("when idle (heap in KiB, goroutines, descriptors): %v", idle)
	if !t.Failed() {
		checkFlat(t, idle)
	}
}

// endWeb shuts the server down, and with it the spare coroutines that it keeps.
func (h *host) endWeb() {
	h.services.ports--
	pay := h.owe("the end of an HTTP server")
	coro.Spawn(h.loop, func(c *coro.Co) error {
		defer pay()
		h.tolerate(h.services.server.Shutdown(c))
		return nil
	})
}

// churn runs the workload for d, now and then with too few descriptors.
func (h *host) churn(d time.Duration) {
	var usual syscall.Rlimit
	h.tolerate(syscall.Getrlimit(syscall.RLIMIT_NOFILE, &usual))
	setLimit := func(n uint64) {
		h.tolerate(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: min(n, usual.Cur), Max: usual.Max}))
	}
	defer setLimit(usual.Cur)
	defer h.rest()
	h.start(10*ms, func() bool { return h.loop.Stats().Ports < 200 })
	for until := time.Now().Add(d); time.Now().Before(until) && !h.t.Failed(); {
		setLimit(oneOf[uint64](h.dice, 512, 512, 512, 512, 24+h.Uint64N(64)))
		for next := time.Now().Add(300 * ms); time.Now().Before(next); {
			if h.oneIn(2) {
				h.tolerate(h.wait(h.pause()))
			} else {
				h.runFor(h.pause())
			}
		}
	}
}

func (h *host) runFor(d time.Duration) {
	ctx, cancel := context.WithTimeoutCause(h.t.Context(), d, errPlanned)
	defer cancel()
	h.tolerate(h.loop.Run(ctx))
}

func (h *host) awaitIdle() {
	for i := 0; i < 900 && !h.t.Failed(); i++ {
		h.runFor(100 * ms)
		if i == 50 {
			h.t.Logf("slow to come to rest: %+v, owing %v%s", h.loop.Stats(), h.debts, h.describeEnds())
		}
		if s := h.loop.Stats(); len(h.debts) == 0 && s.Timers+s.Queued == 0 && s.Ports == h.services.ports {
			h.runFor(100 * ms) // for the goroutines that are on their way out
			break
		}
	}
	h.checkIdle()
}

// checkFlat compares the last rounds with earlier ones, taking the least of
// each, since a goroutine may be caught on its way out. The first rounds fill
// the pools of buffers.
func checkFlat(t *testing.T, idle []usage) {
	for _, m := range []struct {
		name   string
		of     func(usage) int
		margin int
	}{
		{"KiB of heap", func(u usage) int { return u.heapKiB }, 2 << 10},
		{"goroutines", func(u usage) int { return u.goroutines }, 0},
		{"descriptors", func(u usage) int { return u.descriptors }, 0},
	} {
		least := func(rounds []usage) int {
			return m.of(slices.MinFunc(rounds, func(a, b usage) int { return m.of(a) - m.of(b) }))
		}
		if early, late := least(idle[2:5]), least(idle[len(idle)-2:]); late > early+m.margin {
			t.Errorf("%s grew from %d to %d", m.name, early, late)
		}
	}
}
