package sim

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/internal/sim/program"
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
	reached   bool
	directory string // for the files that the user is told of
	halts     chan halt
	released  *os.File // is at its end once the run may go on
}

// halt describes a run that is held.
type halt struct {
	text    string
	targets []debuggee
}

// debuggee is a real process that a debugger may attach to.
type debuggee struct {
	pid        int
	executable *program.Executable // nil for the test itself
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
	s := &stopper{stopPoint: p, directory: t.TempDir(), halts: make(chan halt, 1), released: released}
	go func() {
		defer release.Close()
		if h, ok := <-s.halts; ok {
			if err := s.wait(h); err != nil {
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

// describeHost gives the goroutines of a host, and the processes that they are in.
func (r *run) describeHost(host string) (h halt) {
	var text strings.Builder
	w := r.world
	for _, p := range w.programsOn(host) {
		e := p.command.Program.executable
		pid, goroutines := p.process.Inspect()
		fmt.Fprintf(&text, "\nThe goroutines of %s on %s:\n\n%s\n", e.Name, host, cmp.Or(strings.TrimSpace(goroutines), "It has not begun to run."))
		h.targets = append(h.targets, debuggee{pid, e})
	}
	hasProgram := len(h.targets) > 0
	hasLoop := slices.ContainsFunc(w.loops, func(l *loop) bool { return l.host == host && !l.Closed() })
	if hasLoop {
		section(&text, "Coroutines that wait", w.waitingCoroutines())
	}
	if w.hasProcesses && !hasProgram {
		fmt.Fprint(&text, "\nThe goroutines of the run, on all hosts:\n")
		for _, g := range goroutinesOf(r.bubble) {
			fmt.Fprintf(&text, "\n%s\n", g.stack)
		}
	}
	if hasLoop || !hasProgram {
		h.targets = append(h.targets, debuggee{pid: os.Getpid()})
	}
	h.text = cmp.Or(text.String(), fmt.Sprintf("No program, coroutine or goroutine runs on %s.\n", host))
	return h
}

// wait shows the halt, and returns once a debugger has attached or the user says so.
func (s *stopper) wait(h halt) error {
	var commands strings.Builder
	for _, d := range h.targets {
		fmt.Fprintf(&commands, "    %s\n", d.command(s.directory))
	}
	marker := filepath.Join(s.directory, "held")
	if err := os.WriteFile(marker, nil, 0o600); err != nil {
		return err
	}
	showAtOnce(fmt.Sprintf("%s\nTo debug, run this in another terminal, set breakpoints, and continue:\n%sTo go on without a debugger:\n    rm %s\n",
		h.text, &commands, marker))
	for !slices.ContainsFunc(h.targets, debuggee.hasDebugger) {
		if _, err := os.Stat(marker); err != nil {
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
	return nil
}

// command attaches Delve, with a script that it writes into the directory.
func (d debuggee) command(directory string) string {
	if d.executable == nil {
		return fmt.Sprintf("dlv attach %d    # the test, with its loops and goroutines", d.pid)
	}
	path := filepath.Join(directory, fmt.Sprint(d.pid))
	script, err := d.executable.DelveScript()
	if err == nil {
		err = os.WriteFile(path, []byte(script), 0o600)
	}
	if err != nil {
		return fmt.Sprintf("dlv attach %d    # %s, whose source was not found: %v", d.pid, d.executable.Name, err)
	}
	return fmt.Sprintf("dlv attach %d --init %s    # %s", d.pid, path, d.executable.Name)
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

// hasDebugger is false where there is no /proc. A program counts only once the
// debugger has stopped it, or it could run on first.
func (d debuggee) hasDebugger() bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.pid))
	return tracedState.Match(status) || d.executable == nil && tracer.Match(status)
}
