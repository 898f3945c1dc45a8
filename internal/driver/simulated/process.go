package simulated

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/axle/axle/internal/driver"
)

// Process gives ordinary goroutines blocking sockets. To the world it is one
// more loop: goroutines touch only its endpoints, and its turn carries what
// they ask for to the kernel, and the kernel's answers back.
type Process struct {
	driver *Driver
	cancel context.CancelFunc

	mu       sync.Mutex // guards the endpoints too, and is never held across a wait
	dead     bool
	touched  []*endpoint // have something for the kernel
	byNumber []*endpoint
}

// Go starts a process on the machine, which starts again if it crashed. Fn
// runs when the world next does. Its context ends with the process.
func (m *Machine) Go(fn func(context.Context, *Process)) {
	ctx, cancel := context.WithCancel(context.Background())
	p := &Process{driver: m.open(processStarted), cancel: cancel}
	p.driver.loop = p
	m.world.Unblock(func() {
		if !p.dead {
			go fn(ctx, p)
		}
	})
}

// EndProcesses crashes the machines that have processes.
func (w *World) EndProcesses() {
	for _, d := range slices.Clone(w.drivers) {
		if _, ok := d.loop.(*Process); ok && !d.crashed {
			d.machine.Crash()
		}
	}
}

// Addr returns the machine's IPv4 address.
func (p *Process) Addr() netip.Addr { return p.driver.machine.v4 }

// Rest implements Loop. The timers of goroutines are the bubble's.
func (*Process) Rest() time.Duration { return driver.Never }

// Running implements Loop.
func (p *Process) Running() bool { return p.driver.stepping }

// Step implements Loop.
func (p *Process) Step() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	d := p.driver
	d.woken.Store(false)
	for _, e := range p.touched {
		e.touched = false
		e.flush()
	}
	p.touched = slices.Delete(p.touched, 0, len(p.touched))
	if !d.hasNews() {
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

// Kill implements Loop. Every call on the process's sockets fails from now on.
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
