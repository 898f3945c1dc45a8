//go:build linux && (amd64 || arm64)

package bridge

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/saturate"
	"github.com/axle/axle/internal/sim/gotree/programs/protocol"
	"github.com/axle/axle/internal/sim/world"
)

// A Handler carries out a system call. Its error is, or wraps, a [unix.Errno], or
// else is the result of [Call.Wait] or its like.
type Handler func(c *Call) (int, error)

// Handlers are found by the number of the system call.
type Handlers map[uintptr]Handler

// Call is a system call under way. It is valid until its handler has returned
// something other than a wait.
//
// A handler never blocks. To hold up its goroutine, it returns what Wait, WaitFor
// or Take returns. It is then called again, from its start and with the same
// Call, so it must do nothing before the wait that it may not do twice. Addresses
// in Args may differ by then, since stacks move.
type Call struct {
	*Process
	Trap uintptr
	Args [6]uintptr
	// Done is for the handler to count what it has done before a wait.
	Done int

	caller   uintptr
	repeated bool
	watches  []*Watch
	alarm    world.Alarm
	deadline time.Duration
	timed    bool // the deadline is set
	waiting  bool // and has not been woken
}

var errWait = errors.New("the call waits")

// Int returns an argument that is a C int, such as a descriptor or flags.
func (c *Call) Int(i int) int { return int(int32(c.Args[i])) }

// FromGoroutine reports false for a call by the runtime itself, or by assembly code.
func (c *Call) FromGoroutine() bool { return c.caller != 0 }

// Wait holds the goroutine up until one of the queues is notified.
func (c *Call) Wait(queues ...*Queue) error {
	for _, q := range queues {
		c.watches = append(c.watches, q.Watch(func(uint32) { c.wake() }))
	}
	c.waiting = true
	return errWait
}

// WaitFor is Wait with a limit, which counts from the call's first WaitFor or
// Take. It returns nil once the limit has passed.
func (c *Call) WaitFor(limit time.Duration, queues ...*Queue) error {
	w := c.Host.World
	if !c.timed {
		c.timed, c.deadline = true, saturate.Add(w.Elapsed(), limit)
	}
	if c.isOverdue() {
		return nil
	}
	c.alarm.Ring = c.wake
	w.Set(&c.alarm, c.deadline)
	return c.Wait(queues...)
}

func (c *Call) isOverdue() bool { return c.timed && c.Host.World.Elapsed() >= c.deadline }

// Take makes the call take time, in which other goroutines run. It returns nil
// once that time has passed. That costs two more round trips than Busy.
func (c *Call) Take(d time.Duration) error { return c.WaitFor(d) }

// Retry has the handler called again after d, each time that it is returned.
func (c *Call) Retry(d time.Duration) error {
	c.timed = false
	return c.WaitFor(d)
}

// Busy makes the call return later by d. No other goroutine runs meanwhile.
func (c *Call) Busy(d time.Duration) { c.busy += d }

func (c *Call) wake() {
	if !c.waiting {
		return
	}
	c.waiting = false
	if c.caller == 0 {
		c.guest.Plan()
	} else {
		c.post(protocol.Event{Kind: protocol.Wake, Token: c.caller})
	}
}

func (c *Call) stopWaiting() {
	for _, w := range c.watches {
		w.Stop()
	}
	c.watches, c.waiting = nil, false
	c.Host.World.Clear(&c.alarm)
}

// errnoOf returns 0 for no error.
func errnoOf(err error) unix.Errno {
	if err == nil {
		return 0
	}
	errno, ok := errors.AsType[unix.Errno](err)
	if !ok {
		panic(err) // A handler has broken its contract.
	}
	return errno
}
