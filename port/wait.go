package port

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"slices"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/core"
	"github.com/axle/axle/internal/driver"
)

// Forever is a timeout for [Wait] that never expires.
const Forever time.Duration = math.MaxInt64

var (
	// ErrWaitTimeout means that no port woke in time. The ports are unharmed. It
	// matches os.ErrDeadlineExceeded.
	ErrWaitTimeout = fmt.Errorf("port: no port woke: %w", os.ErrDeadlineExceeded)
	// ErrStopped means that the loop's Stop ended a Wait.
	ErrStopped = errors.New("port: the loop was stopped during Wait")

	errAllEnded = fmt.Errorf("port: Wait on ports that have all ended: %w", net.ErrClosed)
	errForeign  = errors.New("port: Wait on a port that is nil or of another loop")
)

// maxRetained is how many ended and woken ports a listener remembers while no
// Wait lists it. Without a bound, a program that never waits would keep them all.
const maxRetained = 4096

// waiter is one call of Wait.
type waiter struct {
	woken bool
	live  []*Port // the listed ports, from the first that can still wake
}

// Wait runs the loop until the handler of a listed port returns true, and returns
// that port; of several, the first listed. Timers and all other ports are served
// meanwhile. A listener stands for the ports it accepted, in the order they woke.
//
// A port stays woken until a Wait returns it, so no wake-up is lost. (Between
// Waits, a listener may forget all but the latest 4,096 of its woken ports that
// have ended.) Wait finishes its turn, but a listed port that has woken hears
// nothing more until the loop runs again, so its Data is as its handler left it.
//
// A timeout of zero or less polls once, and expiry is [ErrWaitTimeout]. With no
// ports, Wait lasts the whole timeout. If every listed port has ended and none is
// woken, the error matches net.ErrClosed. Otherwise it ends as Run does, but
// with [ErrStopped] after Stop.
//
// It is for the goroutine that owns the loop. Inside a callback it returns
// axle.ErrRunning.
func Wait(ctx context.Context, l *axle.Loop, timeout time.Duration, ports ...*Port) (*Port, error) {
	if err := await(ctx, (*core.Loop)(l), timeout, ports); err != nil {
		return nil, err
	}
	return ports[slices.IndexFunc(ports, (*Port).hasWoken)].takeWoken(), nil
}

// WaitAll is [Wait], but returns every listed port that is woken, in order. It
// does not wait for the rest. It is for the goroutine that owns the loop.
func WaitAll(ctx context.Context, l *axle.Loop, timeout time.Duration, ports ...*Port) ([]*Port, error) {
	if err := await(ctx, (*core.Loop)(l), timeout, ports); err != nil {
		return nil, err
	}
	var woken []*Port
	for _, p := range ports {
		for p.hasWoken() {
			woken = append(woken, p.takeWoken())
		}
	}
	return woken, nil
}

// await returns nil exactly when one of ports has woken.
func await(ctx context.Context, l *core.Loop, timeout time.Duration, ports []*Port) error {
	switch {
	case l.Running():
		return core.ErrRunning
	case slices.ContainsFunc(ports, func(p *Port) bool { return p == nil || p.loop != l }):
		return errForeign
	case slices.ContainsFunc(ports, (*Port).hasWoken):
		return nil
	}
	w := &waiter{live: ports}
	setWaiter(ports, w)
	defer setWaiter(ports, nil)
	deadline := driver.Poll
	if timeout > 0 {
		deadline = l.Deadline(timeout)
	}
	allEnded := func() bool { return len(ports) > 0 && !w.anyLive() }
	stopped, err := l.RunUntil(ctx, deadline, func() bool { return w.woken || allEnded() })
	switch {
	case err != nil:
		return err
	case stopped:
		return ErrStopped
	case w.woken:
		return nil
	case allEnded():
		return errAllEnded
	}
	return ErrWaitTimeout
}

func setWaiter(ports []*Port, w *waiter) {
	for _, p := range ports {
		p.own().waiter = w
	}
}

func (w *waiter) anyLive() bool {
	for ; len(w.live) > 0; w.live = w.live[1:] {
		if p := w.live[0]; p.phase != over || p.listens() && p.setup.listener.children > 0 {
			return true
		}
	}
	return false
}

// listedBy returns the Wait that lists the port or its listener, or nil.
func (p *Port) listedBy() *waiter {
	if p.waiter == nil && p.setup.listener != nil {
		return p.setup.listener.port.waiter
	}
	return p.waiter
}

// held reports that the port must hear nothing until the loop runs again.
func (p *Port) held() bool { return p.woken && p.listedBy() != nil || p.loop.Halted() }

func (p *Port) wake() {
	if w := p.listedBy(); w != nil {
		w.woken = true
	}
	if !p.woken && p.setup.listener != nil && !p.listens() {
		p.own().inLine = p.setup.listener.woken.PushBack(p)
	}
	p.woken = true
}

func (p *Port) hasWoken() bool { return p.woken || p.listens() && p.setup.listener.woken.Len() > 0 }

// takeWoken returns the woken port that p stands for, no longer woken.
func (p *Port) takeWoken() *Port {
	if p.listens() && p.setup.listener.woken.Len() > 0 {
		p, _ = p.setup.listener.woken.Front().Value.(*Port)
	}
	p.unwake()
	return p
}

func (p *Port) unwake() {
	if p.inLine != nil {
		p.setup.listener.woken.Remove(p.inLine)
		p.own().inLine = nil
	}
	p.woken = false
}

// forgetEnded drops the oldest woken ports that are over and unlisted, once there
// are too many. Waiting until there are twice as many keeps the cost constant.
func (n *listener) forgetEnded() {
	if n.port.waiter != nil || n.woken.Len() < 2*(n.children+maxRetained) {
		return
	}
	for e := n.woken.Front(); e != nil && n.woken.Len() > n.children+maxRetained; {
		p, _ := e.Value.(*Port)
		e = e.Next()
		if p.phase == over && p.waiter == nil {
			p.unwake()
		}
	}
}
