package loops

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/sim/kernel"
	"github.com/axle/axle/internal/sim/trace"
	"github.com/axle/axle/internal/sim/world"
)

const completionsPerTurn = 16 // of one socket

// Driver is one process on a host.
type Driver struct {
	guest  *world.Guest
	world  *world.World
	kernel *kernel.Kernel

	sockets []*socket // by number
	vacant  []driver.Socket
	due     []*socket // have something to complete
	batch   []*socket // were due at the last Wait
	cursor  int

	received []byte // what Completion.Data points into
}

var _ driver.Driver = (*Driver)(nil)

// Open returns a new driver on the host, which starts again if it crashed.
func Open(h *world.Host, kind world.GuestKind) *Driver {
	d := &Driver{guest: h.Start(kind), world: h.World, kernel: kernel.Of(h)}
	d.guest.HasNews = d.HasNews
	if kind == world.Loop {
		d.world.Note(trace.Started, h.Label, 0)
	} else {
		d.world.Note(trace.ProcessStarted, h.Label, 0)
	}
	return d
}

// Guest is the driver's process, as the world knows it.
func (d *Driver) Guest() *world.Guest { return d.guest }

// Serve has the world run the driver's loop whenever nobody else does.
func (d *Driver) Serve(r world.Runner) {
	d.guest.Serve(r)
	d.guest.Enlist()
}

// Epoch implements driver.Driver.
func (d *Driver) Epoch() time.Time { return d.world.Epoch().Add(d.guest.Born()) }

// Now reads the wall clock of the driver's host. Any goroutine may call it.
func (d *Driver) Now() time.Time { return d.kernel.Now() }

// Wait implements driver.Driver. Unless the world is running this turn, it
// drives the world meanwhile.
func (d *Driver) Wait(deadline time.Duration) error {
	if err := d.guest.Wait(deadline); err != nil {
		return err
	}
	d.batch = append(slices.Delete(d.batch, 0, d.cursor), d.due...)
	d.cursor = 0
	clear(d.due)
	d.due = d.due[:0]
	if w := d.world; len(d.batch) == 0 {
		w.Note(trace.Turned, d.kernel.Label, 0)
	} else if w.Faults().Split {
		w.Rand.Shuffle(len(d.batch), func(i, j int) { d.batch[i], d.batch[j] = d.batch[j], d.batch[i] })
	}
	return nil
}

// HasNews reports that a socket may have something to complete.
func (d *Driver) HasNews() bool { return len(d.due) > 0 || d.cursor < len(d.batch) }

// Next implements driver.Driver.
func (d *Driver) Next(c *driver.Completion) bool {
	split := d.world.Faults().Split
	if split {
		clear(d.received) // Whoever kept the last completion's data sees it go.
	}
	for !d.guest.Crashed() && d.cursor < len(d.batch) {
		s := d.batch[d.cursor]
		if !s.released && s.taken < completionsPerTurn && s.isDue() && (s.taken == 0 || !split || d.world.Coin()) {
			s.taken++
			*c = driver.Completion{Socket: s.number}
			s.complete(c)
			return true
		}
		d.batch[d.cursor] = nil
		d.cursor++
		s.taken, s.listed = 0, false
		s.SocketChanged()
	}
	return false
}

// lend copies b to where it stays until the next completion.
func (d *Driver) lend(b []byte) []byte {
	d.received = append(d.received[:0], b...)
	return d.received[:len(b):len(b)]
}

// Submit implements driver.Driver. Nothing is held back, but the loop is about
// to be left to the world, which must look at what it has to do.
func (d *Driver) Submit() { d.guest.Enlist() }

// Wake implements driver.Driver.
func (d *Driver) Wake() { d.guest.Wake() }

// Offload implements driver.Driver.
func (d *Driver) Offload(work func(), finish func() (again bool)) {
	d.kernel.Offload(work, finish)
}

// Resolve implements driver.Driver.
func (d *Driver) Resolve(ctx context.Context, network, host string) ([]netip.Addr, error) {
	return d.world.Resolve(ctx, network, host)
}

// LookUpPort implements driver.Driver. It keeps to Go's own resolver, since the
// C library's shares a channel between bubbles, which is fatal.
func (*Driver) LookUpPort(ctx context.Context, network, service string) (int, error) {
	return (&net.Resolver{PreferGo: true}).LookupPort(ctx, network, service)
}

// Close implements driver.Driver.
func (d *Driver) Close() error {
	if d.guest.Closed() {
		return nil
	}
	d.guest.Close()
	for number, s := range d.sockets {
		if s != nil {
			d.Release(driver.Socket(number), false)
		}
	}
	d.due, d.batch, d.cursor = nil, nil, 0
	if !d.guest.Crashed() {
		d.world.Note(trace.Ended, d.kernel.Label, 0)
	}
	return nil
}
