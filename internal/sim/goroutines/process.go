package goroutines

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/sim/loops"
	"github.com/axle/axle/internal/sim/world"
)

// Process gives ordinary goroutines blocking sockets. To the world it is one
// more loop: goroutines touch only its endpoints, and its turn carries what
// they ask for to the kernel, and the kernel's answers back.
type Process struct {
	host   *world.Host
	driver *loops.Driver
	cancel context.CancelFunc

	mu       sync.Mutex // guards the endpoints too, and is never held across a wait
	dead     bool
	touched  []*endpoint // have something for the kernel
	byNumber []*endpoint
}

// Go starts a process on the host, which starts again if it crashed. Fn
// runs when the world next does. Its context ends with the process.
func Go(h *world.Host, fn func(context.Context, *Process)) {
	ctx, cancel := context.WithCancel(context.Background())
	p := &Process{host: h, driver: loops.Open(h, world.Goroutines), cancel: cancel}
	p.driver.Guest().Serve(p)
	h.World.Unblock(func() {
		if !p.dead {
			go fn(ctx, p)
		}
	})
}

// Addr returns the host's IPv4 address.
func (p *Process) Addr() netip.Addr { return p.host.V4 }

// Rest implements world.Runner. The timers of goroutines are the bubble's.
func (*Process) Rest() time.Duration { return driver.Never }

// Running implements world.Runner.
func (p *Process) Running() bool { return p.driver.Guest().Stepping() }

// Step implements world.Runner.
func (p *Process) Step() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	d := p.driver
	if err := d.Guest().Wait(driver.Poll); err != nil {
		return err
	}
	for _, e := range p.touched {
		e.touched = false
		e.flush()
	}
	p.touched = slices.Delete(p.touched, 0, len(p.touched))
	if !d.HasNews() {
		return nil
	}
	if err := d.Wait(driver.Poll); err != nil {
		return err
	}
	for c := (driver.Completion{}); d.Next(&c); {
		e := p.byNumber[c.Socket]
		e.complete(&c)
		e.flush()
	}
	return nil
}

// Kill implements world.Runner. Every call on the process's sockets fails from now on.
func (p *Process) Kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dead = true
	p.cancel()
	for _, e := range slices.Concat(p.touched, p.byNumber) {
		if e != nil {
			e.changed.Broadcast()
		}
	}
	p.touched, p.byNumber = nil, nil
	_ = p.driver.Close() // It never fails.
}
