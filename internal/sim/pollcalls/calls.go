//go:build linux && (amd64 || arm64)

package pollcalls

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/bridge"
)

// Attach gives a process the calls.
func Attach(p *bridge.Process) {
	h := p.Handlers
	h[unix.SYS_EPOLL_CREATE1], h[unix.SYS_EPOLL_CTL] = createEpoll, bridge.WithFile(controlEpoll)
	h[unix.SYS_EPOLL_PWAIT] = func(c *bridge.Call) (int, error) { return waitEpoll(c, Milliseconds(c.Int(3))) }
	h[unix.SYS_EPOLL_PWAIT2] = withTimeout(3, waitEpoll)
	h[unix.SYS_PPOLL], h[unix.SYS_PSELECT6] = withTimeout(2, Poll), withTimeout(4, Select)
	h[unix.SYS_PIPE2], h[unix.SYS_EVENTFD2] = createPipe, createEventfd
	h[unix.SYS_TIMERFD_CREATE] = createTimerfd
	h[unix.SYS_TIMERFD_SETTIME], h[unix.SYS_TIMERFD_GETTIME] = bridge.WithFile(setTimerfd), bridge.WithFile(getTimerfd)
}

// Forever is the timeout of a call that has none.
const Forever time.Duration = -1

// Milliseconds converts a timeout as poll(2) takes it.
func Milliseconds(n int) time.Duration { return max(time.Duration(n)*time.Millisecond, Forever) }

// withTimeout makes a handler for a call that has a struct timespec, or null, as an argument.
func withTimeout(argument int, handle func(*bridge.Call, time.Duration) (int, error)) bridge.Handler {
	return func(c *bridge.Call) (int, error) {
		if c.Args[argument] == 0 {
			return handle(c, Forever)
		}
		timeout, err := c.Duration(c.Args[argument])
		if err != nil {
			return 0, err
		}
		return handle(c, timeout)
	}
}

// wait returns nil once the timeout has passed.
func wait(c *bridge.Call, timeout time.Duration, queues ...*bridge.Queue) error {
	if timeout == Forever {
		return c.Wait(queues...)
	}
	return c.WaitFor(timeout, queues...)
}

// notifier is the part of a pollable file that holds its queue.
type notifier struct{ queue bridge.Queue }

func (n *notifier) Queue() *bridge.Queue { return &n.queue }

// unwritable is the part of a file that takes no writes.
type unwritable struct{}

func (unwritable) Write(*bridge.Call, []byte) (int, error) { return 0, unix.EINVAL }
