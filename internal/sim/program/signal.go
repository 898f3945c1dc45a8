//go:build linux && (amd64 || arm64)

package program

import (
	"cmp"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/bridge"
	"github.com/axle/axle/internal/sim/trace"
)

// lastSignal is the highest number that a signal has.
const lastSignal = 64

// Signal is kill(2), for a number from 1 to 64. It does nothing once the process has ended.
func (p *Process) Signal(s unix.Signal) {
	if _, ended := p.Ended(); ended {
		return
	}
	text := fmt.Sprint(signalName(s), " for ", p.Name())
	p.Host.World.Record(trace.Event{Kind: trace.Signalled, Subject: p.Host.Label, Size: int(s), Text: text})
	switch s {
	case unix.SIGKILL:
		p.dieOf(s)
	case unix.SIGSTOP:
		p.SetStopped(true)
	case unix.SIGCONT:
		p.SetStopped(false)
		p.Process.Signal(s)
	default:
		p.Process.Signal(s)
	}
}

func signalName(s unix.Signal) string {
	return cmp.Or(unix.SignalName(s), fmt.Sprint("signal ", int(s)))
}

func (p *Process) dieOf(s unix.Signal) { p.Exit(bridge.End{Status: 128 + int(s)}) }

// unhandled does what package os/signal describes for a program that has not asked
// for the signal.
func (p *Process) unhandled(c *bridge.Call) (int, error) {
	s, fatal := unix.Signal(c.Int(0)), c.Args[1] == 1
	switch s {
	case unix.SIGHUP, unix.SIGINT, unix.SIGTERM:
		fatal = true
	case unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU:
		p.SetStopped(true)
	case unix.SIGQUIT, unix.SIGILL, unix.SIGTRAP, unix.SIGABRT, unix.SIGSTKFLT, unix.SIGSYS, unix.SIGBUS, unix.SIGFPE, unix.SIGSEGV:
		if !fatal {
			p.output.print(p.Host.World.Elapsed(), fmt.Appendf(nil, "%s: %v\n%s", signalName(s), s, p.Stacks()))
			p.Exit(bridge.End{Status: 2})
		}
	}
	if fatal {
		p.dieOf(s)
	}
	return 0, nil
}

// kill reaches the programs of the same host, each of which is a group of its own.
func (p *Process) kill(pid, signal int) (int, error) {
	if signal < 0 || signal > lastSignal {
		return 0, unix.EINVAL
	}
	target := p
	if pid != 0 {
		target = p.options.Find(max(pid, -pid))
	}
	if target == nil {
		return 0, unix.ESRCH
	}
	if signal != 0 {
		target.Signal(unix.Signal(signal))
	}
	return 0, nil
}
