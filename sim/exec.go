package sim

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/axle/axle/internal/sim/program"
	"github.com/axle/axle/internal/sim/trace"
	"github.com/axle/axle/internal/sim/world"
)

// Command says what [World.Exec] starts.
type Command struct {
	_ [0]func()

	// Program is from [Build].
	Program *Program
	// Args are without the program's name. Env has the form "NAME=value", and is all
	// the environment that the program gets.
	Args, Env []string
	// Dir is the working directory on the host's disk, which is made if it is
	// missing; default the root.
	Dir string
	// MayFail lets the process end in any way without failing the test.
	MayFail bool
}

// Process is a program that [World.Exec] has started. Its methods are for the test's
// goroutine and for the callbacks of its loops.
type Process struct {
	world   *World
	host    *world.Host
	command Command
	process *program.Process

	sent    []syscall.Signal // by the test or by Chaos
	ended   bool
	end     program.End
	endedAt time.Duration
	history *trace.Mark // as it was at a bad end
	waited  bool        // Wait has returned its status
}

// Exec starts a program on a host, which it adds, or starts again after a crash, as
// [World.Host] does. The program first runs when the world next does, and ends with
// the run at the latest. It is a real process whose every system call the simulator
// answers, so it sees the host's network, disk and clock, and nothing of the machine.
// It replays from the seed under plain go test.
//
// A panic, a data race or a status other than 0 fails the test at the end of the run,
// unless a signal or a crash from the test or from [World.Chaos] caused it,
// [Process.Wait] returned the status, or MayFail is set. Call Exec from the test or a
// loop's callback.
func (w *World) Exec(host string, c Command) *Process {
	w.t.Helper()
	if c.Program == nil {
		w.t.Fatal("sim: World.Exec was given no Program; Build makes one")
	}
	p := &Process{world: w, host: w.add(host), command: c}
	started, err := program.Start(p.host, c.Program.executable, program.Options{
		Args: c.Args, Env: c.Env, Dir: c.Dir, Find: p.findNeighbour, Lacks: p.noteLack, Ended: p.noteEnd,
	})
	if err != nil {
		w.t.Fatalf("sim: %s: %v", p.name(), err)
	}
	p.process = started
	w.programs.add(p)
	return p
}

func (p *Process) name() string {
	return fmt.Sprintf("%s on host %s", p.command.Program.executable.Name, p.host)
}

// Signal sends a signal, as kill does. [os.Kill] ends the process at once, and its host
// keeps what it has not synced. A signal to a process that has ended does nothing.
func (p *Process) Signal(s os.Signal) {
	const lastSignal = 64
	p.world.t.Helper()
	number, ok := s.(syscall.Signal)
	if !ok || number < 1 || number > lastSignal {
		p.world.t.Fatalf("sim: Process.Signal: %v is no signal of Linux", s)
	}
	if !p.ended && !slices.Contains(p.sent, number) {
		p.sent = append(p.sent, number)
	}
	p.process.Signal(number)
}

// Wait runs the world until the process has ended, and returns its status: 128+n after
// signal n, and 137 after a crash. If the limit passes first, it returns an error that
// wraps [os.ErrDeadlineExceeded], and the process runs on. Its other errors are those of
// [World.Run]. Call it on the test's goroutine.
func (p *Process) Wait(limit time.Duration) (status int, err error) {
	if !p.ended {
		if err := p.world.net.RunUntil(limit, func() bool { return p.ended }); err != nil {
			return 0, fmt.Errorf("sim: %w", err)
		}
	}
	if !p.ended {
		return 0, fmt.Errorf("sim: %s still runs after %v: %w", p.name(), limit, os.ErrDeadlineExceeded)
	}
	p.waited, p.history = true, nil
	return p.end.Status, nil
}

// Output returns what the process has written to standard output and standard error,
// in order. Of a long output it has the latest 4 MiB at least.
func (p *Process) Output() string { return p.process.Output() }

func (p *Process) findNeighbour(pid int) *program.Process {
	for _, other := range p.world.programsOn(p.host.String()) {
		if other.process.PID == pid {
			return other.process
		}
	}
	return nil
}
