//go:build linux && (amd64 || arm64)

package bridge

import (
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/saturate"
	"github.com/axle/axle/internal/sim/gotree/programs/protocol"
)

// Uptime is what a program's monotonic clock adds to the world's.
const Uptime = time.Minute

// runner is a process as the world runs it. The program's clock runs ahead while
// it works, so each request waits until the world's clock has caught up with it.
type runner struct{ *Process }

// Running implements world.Runner.
func (p runner) Running() bool { return p.guest.Stepping() }

// Kill implements world.Runner.
func (p runner) Kill() { p.Exit(End{Status: 128 + int(unix.SIGKILL), Power: true}) }

// Rest implements world.Runner.
func (p runner) Rest() time.Duration {
	at := p.due()
	if at == driver.Never {
		return at
	}
	return max(at-p.guest.Born(), driver.Poll)
}

// due returns when the request can be answered, on the world's clock.
func (p *Process) due() time.Duration {
	r := &p.request
	switch {
	case p.stopped:
		return driver.Never
	case !p.pending:
		return 0
	case r.Trap != protocol.Idle:
		if r.Caller == 0 && p.waiting[0] != nil && p.waiting[0].waiting {
			return driver.Never
		}
	case len(p.events) > 0:
	case r.Args[0] == 0:
		return driver.Never
	default:
		return time.Duration(max(int64(r.Args[0]), r.Now)) - Uptime
	}
	return time.Duration(r.Now) - Uptime
}

// Step implements world.Runner.
func (p runner) Step() error {
	for w := p.Host.World; !p.ended && p.mayAnswer(w.Elapsed()); {
		switch {
		case p.pending:
			p.answer()
		case p.child.receive(&p.request):
			p.pending = true
		default:
			p.vanished()
		}
	}
	return nil
}

// mayAnswer reports that the world's clock has caught up with the request, or need not.
// Moving that clock costs as much as the call does. A call that only looks can do
// without, if nothing is going to happen until its time.
func (p *Process) mayAnswer(now time.Duration) bool {
	const mostAhead = 100 * time.Microsecond
	due := p.due()
	return due <= now || due-now <= mostAhead && onlyLooks(p.request.Trap) && p.Host.World.IsQuietUntil(due)
}

func onlyLooks(trap uintptr) bool {
	switch trap {
	case protocol.Idle, protocol.Watch, unix.SYS_READ, unix.SYS_FCNTL, unix.SYS_GETRANDOM, unix.SYS_GETPID,
		unix.SYS_SOCKET, unix.SYS_GETSOCKOPT, unix.SYS_SETSOCKOPT, unix.SYS_GETSOCKNAME, unix.SYS_GETPEERNAME:
		return true
	}
	return false
}

// post queues an event for the runtime's next Idle.
func (p *Process) post(e protocol.Event) {
	if p.ended {
		return
	}
	if last := len(p.events) - 1; last >= 0 && p.events[last] == e && e.Kind == protocol.Ready {
		return
	}
	p.events = append(p.events, e)
	if len(p.events) == 1 {
		p.guest.Plan()
	}
}

// answer replies to the request, unless the whole process has to wait.
func (p *Process) answer() {
	r, reply := &p.request, &p.reply
	if r.Trap == protocol.Idle {
		r.Now = int64(p.due() + Uptime) // The world's clock may not have got there.
		n := copy(reply.Events[:], p.events)
		p.events = slices.Delete(p.events, 0, n)
		reply.Count = uint32(n)
		p.send(protocol.Done, 0, 0)
		return
	}
	value, err := p.call()
	switch {
	case p.ended:
	case !errors.Is(err, errWait):
		p.Host.World.History.Mix(uint64(value)<<8 ^ uint64(errnoOf(err)))
		p.send(protocol.Done, value, errnoOf(err))
	case r.Caller != 0:
		p.send(protocol.Wait, 0, 0)
	}
}

// call runs the request's handler.
func (p *Process) call() (value int, err error) {
	c := p.callFor(&p.request)
	if !c.repeated {
		c.reachMoment(false)
	}
	if p.ended {
		return 0, nil
	}
	handle := p.Handlers[c.Trap]
	if handle == nil {
		handle = p.Missing
	}
	p.busy += callTime
	value, err = handle(c)
	switch {
	case p.ended:
		c.stopWaiting()
	case errors.Is(err, errWait):
		if c == p.current {
			p.current = nil
		}
		c.repeated, p.waiting[c.caller] = true, c
	case err == nil:
		c.reachMoment(true)
	}
	return value, err
}

// callFor returns the call that the request repeats, or else a new one.
func (p *Process) callFor(r *protocol.Request) *Call {
	c := p.waiting[r.Caller]
	if c != nil {
		delete(p.waiting, r.Caller)
		c.stopWaiting()
	} else {
		if p.current == nil {
			p.current = new(Call)
		}
		c = p.current
		*c = Call{Process: p, Trap: r.Trap, caller: r.Caller}
	}
	c.Args = r.Args
	return c
}

func (p *Process) send(op protocol.Op, value int, errno unix.Errno) {
	w, r, reply := p.Host.World, &p.request, &p.reply
	w.History.Mix(uint64(r.Trap) ^ uint64(r.Caller)<<16)
	w.History.Mix(uint64(r.Now))
	now := saturate.Add(max(w.Elapsed()+Uptime, time.Duration(r.Now)), p.busy)
	reply.Op, reply.Value, reply.Errno = op, uintptr(value), uintptr(errno)
	reply.Now, reply.Horizon = int64(now), int64(now+wakeLatency)
	reply.PointTime, reply.Quantum = p.pace.nextPointTime(r), quantum
	reply.Wall = w.Epoch().UnixNano() + int64(p.Host.ClockStep()-Uptime)
	if len(p.events) > 0 {
		reply.Horizon, reply.Quantum = 0, 0
	}
	p.core.share(p.child)
	p.child.send(reply)
	p.pending, p.busy, reply.Count = false, 0, 0
}
