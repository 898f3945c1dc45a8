//go:build linux && (amd64 || arm64)

package program

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/bridge"
	"github.com/axle/axle/internal/sim/filecalls"
	"github.com/axle/axle/internal/sim/pollcalls"
	"github.com/axle/axle/internal/sim/socketcalls"
	"github.com/axle/axle/internal/sim/world"
)

// Process is a program that runs on a host, or has run there.
type Process struct {
	*bridge.Process
	executable *Executable
	options    Options
	output     output
	random     *rand.ChaCha8 // for getrandom
	limits     map[int]unix.Rlimit
}

// Start starts the program on the host, which starts again if it crashed. The process
// first runs when the world next does.
func Start(h *world.Host, e *Executable, o Options) (*Process, error) {
	env := o.Env
	if e.Race {
		// Otherwise a process that is killed would take its races with it.
		env = append(slices.Clone(env), "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	}
	b, err := bridge.Start(h, e.Path, append([]string{"/usr/bin/" + e.Name}, o.Args...), env)
	if err != nil {
		return nil, err
	}
	var seed [32]byte
	copy(seed[:], bridge.BytesOf([]uint64{h.World.Seed(), h.World.Seed()}))
	p := &Process{Process: b, executable: e, options: o, random: rand.NewChaCha8(seed), limits: map[int]unix.Rlimit{}}
	b.Missing, b.Lacks = p.missing, o.Lacks
	p.openStandardFiles()
	p.attachOwnCalls()
	pollcalls.Attach(b)
	socketcalls.Attach(b)
	if err := filecalls.Attach(b, filecalls.Options{Folder: o.Dir, GOROOT: e.GOROOT}); err != nil {
		b.Exit(bridge.End{Status: 1})
		return nil, fmt.Errorf("making its working directory %s: %w", cmp.Or(o.Dir, "/"), err)
	}
	attachOldCalls(b.Handlers)
	b.AtEnd(func() {
		p.output.lines.Flush(h.World.Elapsed())
		end, _ := b.Ended()
		o.Ended(End(end))
	})
	return p, nil
}

// PowerOff ends the process as a crash does, but leaves its host alone.
func (p *Process) PowerOff() { p.Exit(bridge.End{Status: 128 + int(unix.SIGKILL), Power: true}) }

// Inspect lets a debugger attach, and returns the real process's id and its
// goroutines. It changes nothing in the run.
func (p *Process) Inspect() (pid int, goroutines string) {
	p.AllowDebugger()
	return p.RealPID(), p.Stacks()
}
