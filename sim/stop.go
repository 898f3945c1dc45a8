package sim

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// stopPoint is what $AXLE_STOP holds, such as "a@12.5s". The zero value is none.
type stopPoint struct {
	host string
	at   time.Duration
}

func parseStopPoint(text string) (stopPoint, bool) {
	host, when, _ := strings.Cut(text, "@")
	at, err := time.ParseDuration(strings.TrimSpace(when))
	p := stopPoint{strings.TrimSpace(host), at}
	return p, err == nil && at >= 0 && p.host != ""
}

// stopper holds one run at a stop point. The world's goroutine only blocks on a
// pipe meanwhile, which moves neither the clock nor the order of goroutines. The
// waiting in real time is done outside the bubble.
type stopper struct {
	stopPoint
	reached  bool
	halts    chan halt
	released *os.File // is at its end once the run may go on
}

// halt describes a run that is held.
type halt struct {
	text string
	pids []int // the real processes that a debugger may attach to
}

// newStopper returns nil if there is no stop point.
func newStopper(t *testing.T, p stopPoint) *stopper {
	if p.host == "" {
		return nil
	}
	released, release, err := os.Pipe()
	if err != nil {
		t.Fatalf("sim: $%s: %v", stopVariable, err)
	}
	s := &stopper{stopPoint: p, halts: make(chan halt, 1), released: released}
	go func() {
		defer release.Close()
		if h, ok := <-s.halts; ok {
			if err := h.wait(); err != nil {
				t.Errorf("sim: $%s: %v", stopVariable, err)
			}
		}
	}()
	return s
}

func (s *stopper) arm(r *run) {
	if s == nil {
		return
	}
	const rounding = time.Microsecond / 2 // of the times that reports print
	r.world.net.Break(s.at-rounding, func() {
		s.reached = true
		r.watchdog.watched.Store(nil) // A person at a debugger may take any time.
		host := r.world.net.Find(s.host)
		if host == nil {
			r.world.t.Errorf("sim: $%s: at %v there is no host %q, only %q", stopVariable, s.at, s.host, r.world.net.Names())
			return
		}
		h := r.describeHost(host.String())
		h.text = fmt.Sprintf("sim: seed %d is held just before %v.\n%s", r.replay.seed, s.at, h.text)
		s.halts <- h
		_, _ = io.Copy(io.Discard, s.released) // Whatever ends it, the run goes on.
	})
}

func (s *stopper) close(t *testing.T) {
	if s == nil {
		return
	}
	close(s.halts)
	_ = s.released.Close() // It was only read.
	if !s.reached {
		t.Errorf("sim: $%s: the run ended before %v", stopVariable, s.at)
	}
}

// describeHost gives the goroutines of a host, and the commands that attach Delve.
func (r *run) describeHost(host string) (h halt) {
	var stacks, commands strings.Builder
	w := r.world
	for _, p := range w.programsOn(host) {
		name := p.command.Program.executable.Name
		pid, goroutines := p.process.Inspect()
		fmt.Fprintf(&stacks, "\nThe goroutines of %s on %s:\n\n%s\n", name, host, cmp.Or(strings.TrimSpace(goroutines), "It has not begun to run."))
		fmt.Fprintf(&commands, "    dlv attach %d    # %s\n", pid, name)
		h.pids = append(h.pids, pid)
	}
	hasLoop := slices.ContainsFunc(w.loops, func(l *loop) bool { return l.host == host && !l.Closed() })
	if hasLoop {
		section(&stacks, "Coroutines that wait", w.waitingCoroutines())
	}
	if w.hasProcesses && len(h.pids) == 0 {
		fmt.Fprint(&stacks, "\nThe goroutines of the run, on all hosts:\n")
		for _, g := range goroutinesOf(r.bubble) {
			fmt.Fprintf(&stacks, "\n%s\n", g.stack)
		}
	}
	if hasLoop || len(h.pids) == 0 {
		fmt.Fprintf(&commands, "    dlv attach %d    # the test, with its loops and goroutines\n", os.Getpid())
		h.pids = append(h.pids, os.Getpid())
	}
	if stacks.Len() == 0 {
		fmt.Fprintf(&stacks, "No program, coroutine or goroutine runs on %s.\n", host)
	}
	h.text = fmt.Sprintf("%s\nTo debug, run this in another terminal, set breakpoints, and continue:\n%s", &stacks, &commands)
	return h
}

// wait shows the halt, and returns once a debugger has attached or the user says so.
func (h halt) wait() error {
	marker, err := os.CreateTemp("", "axle-stop")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(marker.Name()) }() // The user may have removed it.
	if err := marker.Close(); err != nil {
		return err
	}
	showAtOnce(fmt.Sprintf("%sTo go on without a debugger:\n    rm %s\n", h.text, marker.Name()))
	for !slices.ContainsFunc(h.pids, isDebugged) {
		if _, err := os.Stat(marker.Name()); err != nil {
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
	return nil
}

// showAtOnce prefers the terminal, since go test without -v keeps output until the end.
func showAtOnce(text string) {
	out := os.Stderr
	if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
		defer terminal.Close()
		if !testing.Verbose() {
			out = terminal
		}
	}
	fmt.Fprint(out, text)
}

var (
	tracedState = regexp.MustCompile(`(?m)^State:\s+t `)
	tracer      = regexp.MustCompile(`(?m)^TracerPid:\s+[1-9]`)
)

// isDebugged is false where there is no /proc. A program counts only once the
// debugger has stopped it, or it could run on first.
func isDebugged(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return tracedState.Match(status) || pid == os.Getpid() && tracer.Match(status)
}
