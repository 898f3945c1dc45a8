//go:build linux && (amd64 || arm64)

package bridge

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/gotree/programs/protocol"
	"github.com/axle/axle/internal/sim/trace"
	"github.com/axle/axle/internal/sim/world"
)

// Process is a program that runs on a host. It is the subject of its events.
type Process struct {
	Host  *world.Host
	PID   int      // as the program sees it
	Args  []string // with the program's name
	Env   []string
	Files Descriptors
	// Handlers starts with read, write, close, dup, fcntl and their like.
	Handlers Handlers
	// Missing answers the calls that have no handler.
	Missing Handler
	// Lacks is told of what the program asks for and Linux has, but not the simulator.
	Lacks func(what string)

	guest *world.Guest
	core  *core
	child *child
	pace  pace

	request protocol.Request
	pending bool // the request has not been answered
	reply   protocol.Reply
	busy    time.Duration // what the reply adds to the clock
	events  []protocol.Event
	current *Call             // for the next call, unless it is a repeated one
	waiting map[uintptr]*Call // by caller

	scratch, realCalls uintptr // as Hello gave them
	mapped             uintptr // how much address space Map has used
	gathered           []byte
	oneBuffer          [1]Buffer

	confined, stopped, ended bool
	end                      End
	atEnd                    []func()
}

// End is how a process ended.
type End struct {
	Status int  // 128+n after signal n
	Power  bool // its host crashed
	// Err is set if the fault is the simulator's or the machine's, not the program's.
	Err error
}

// Start starts the executable on the host, which starts again if it crashed. The
// process first runs when the world next does.
func Start(h *world.Host, executable string, args, env []string) (*Process, error) {
	c, err := spawn(executable, args, env)
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", executable, err)
	}
	const firstPID, mostFiles = 100, 1 << 20
	p := &Process{
		Host: h, Args: args, Env: env, Files: Descriptors{Limit: mostFiles}, Handlers: descriptorCalls(),
		guest: h.Start(world.Program), child: c, pace: drawPace(h.World.Rand), waiting: map[uintptr]*Call{},
	}
	p.core = joinCore(h.World)
	p.PID = firstPID + int(h.World.NewID())
	p.Handlers[protocol.Hello], p.Handlers[protocol.Started] = hello, started
	h.World.Record(trace.Event{Kind: trace.ProgramStarted, Subject: h.Label, Text: p.describe()})
	p.guest.Serve(runner{p})
	p.guest.Enlist()
	return p, nil
}

// Name is the program's, without a directory.
func (p *Process) Name() string { return path.Base(p.Args[0]) }

// describe gives the start of the command line.
func (p *Process) describe() string {
	return fmt.Sprintf("%.100s", strings.Join(append([]string{p.Name()}, p.Args[1:]...), " "))
}

// Born is when the process started, on the world's clock.
func (p *Process) Born() time.Duration { return p.guest.Born() }

// Signal hands a signal to the runtime, which sends Unhandled unless the program
// has asked for the signal or ignores it.
func (p *Process) Signal(s unix.Signal) {
	p.post(protocol.Event{Kind: protocol.Signal, Flags: uint32(s)})
}

// SetStopped holds the process as SIGSTOP does, or lets it go on.
func (p *Process) SetStopped(stopped bool) {
	p.stopped = stopped
	p.guest.Plan()
}

// AtEnd has fn called when the process ends, in the order of these calls. Its
// descriptors are still open then, and its memory is there unless it died of a
// real signal. After a crash, that is before the disk loses anything.
func (p *Process) AtEnd(fn func()) { p.atEnd = append(p.atEnd, fn) }

// Ended returns how the process ended, if it has.
func (p *Process) Ended() (End, bool) { return p.end, p.ended }

// Exit ends the process at once, unless it has ended. A handler may call it.
func (p *Process) Exit(e End) {
	if p.ended {
		return
	}
	p.ended, p.end = true, e
	if !e.Power {
		p.Host.World.Record(trace.Event{Kind: trace.ProgramEnded, Subject: p.Host.Label, Size: e.Status, Text: fmt.Sprint(p.Name(), " with status ", e.Status)})
	}
	for _, caller := range slices.Sorted(maps.Keys(p.waiting)) {
		p.waiting[caller].stopWaiting()
	}
	for _, fn := range p.atEnd {
		fn()
	}
	p.Files.closeAll()
	if !p.child.reaped {
		p.child.end()
	}
	leaveCore(p.Host.World)
	p.guest.Close()
	p.events, p.waiting, p.gathered = nil, nil, nil
}

// vanished ends a process whose real one has died, as at the hands of the OOM killer.
func (p *Process) vanished() {
	status := p.child.end()
	e := End{Status: status.ExitStatus(), Err: fmt.Errorf("the real process exited with status %d", status.ExitStatus())}
	if status.Signaled() {
		e = End{Status: 128 + int(status.Signal()), Err: fmt.Errorf("the real process died of a signal: %v", status.Signal())}
	}
	p.Exit(e)
}

func hello(c *Call) (int, error) {
	c.scratch, c.realCalls = c.Args[1], c.Args[2]
	if err := Store(c.Process, c.Args[0], c.pace.Settings); err != nil {
		c.Exit(End{Status: 1, Err: fmt.Errorf("this machine forbids process_vm_writev on a child process: %w", err)})
	}
	return 0, nil
}

func started(c *Call) (int, error) {
	if err := c.confine(); err != nil {
		c.Exit(End{Status: 1, Err: err})
	}
	return 0, nil
}
