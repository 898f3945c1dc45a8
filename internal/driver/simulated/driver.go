package simulated

import (
	"fmt"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/saturate"
)

// Loop is what the world needs in order to run a loop that nobody else runs.
type Loop interface {
	// Step runs one turn without waiting.
	Step() error
	// Rest returns the time on the loop's clock until which it has nothing to
	// do, and has a post wake the driver.
	Rest() time.Duration
	// Running reports that a turn of the loop is under way.
	Running() bool
	// Kill closes the loop without waiting for anything.
	Kill()
}

// Driver is one process on a machine.
type Driver struct {
	world   *World
	machine *Machine
	born    time.Duration // on the world's clock

	loop     Loop
	alarm    alarm // for the loop's next deadline
	listed   bool  // in the world's next round
	stepping bool
	crashed  bool

	woken, closed atomic.Bool

	sockets []socket // by number
	vacant  []driver.Socket
	due     []socket // have something to complete
	batch   []socket // were due at the last Wait
	cursor  int
}

var _ driver.Driver = (*Driver)(nil)

// Open returns a new driver on the machine, which starts again if it crashed.
func (m *Machine) Open() *Driver { return m.open(started) }

func (m *Machine) open(as kind) *Driver {
	w := m.world
	m.boot()
	d := &Driver{world: w, machine: m, born: w.now()}
	d.alarm.ring = d.enlist
	w.drivers = append(w.drivers, d)
	w.note(as, m, 0)
	return d
}

// Serve has the world run the driver's loop whenever nobody else does.
func (d *Driver) Serve(l Loop) {
	d.loop = l
	d.enlist()
}

func (d *Driver) endIfCrashed() {
	if d.crashed && d.loop != nil && !d.loop.Running() {
		d.loop.Kill()
	}
}

// Epoch implements driver.Driver.
func (d *Driver) Epoch() time.Time { return d.world.epoch.Add(d.born) }

// Wait implements driver.Driver. Unless the world is running this turn, it
// drives the world meanwhile.
func (d *Driver) Wait(deadline time.Duration) error {
	w := d.world
	if !d.stepping {
		if err := w.drive(d, saturate.Add(d.born, max(deadline, 0))); err != nil {
			return err
		}
	}
	if d.woken.Load() {
		d.woken.Store(false)
	}
	d.batch = append(slices.Delete(d.batch, 0, d.cursor), d.due...)
	d.cursor = 0
	clear(d.due)
	d.due = d.due[:0]
	if len(d.batch) == 0 {
		w.note(turned, d.machine, 0)
	} else if w.faults.Split {
		w.rand.Shuffle(len(d.batch), func(i, j int) { d.batch[i], d.batch[j] = d.batch[j], d.batch[i] })
	}
	return nil
}

func (d *Driver) hasNews() bool { return len(d.due) > 0 || d.cursor < len(d.batch) || d.woken.Load() }

// Next implements driver.Driver.
func (d *Driver) Next(c *driver.Completion) bool {
	w := d.world
	if w.faults.Split {
		clear(w.received) // Whoever kept the last completion's data sees it go.
	}
	for !d.crashed && d.cursor < len(d.batch) {
		s := d.batch[d.cursor]
		h := s.base()
		if h.driver != nil && h.taken < completionsPerTurn && s.isDue() && (h.taken == 0 || !w.faults.Split || w.coin()) {
			h.taken++
			*c = driver.Completion{Socket: h.number}
			s.complete(c)
			return true
		}
		d.batch[d.cursor] = nil
		d.cursor++
		h.taken, h.listed = 0, false
		notify(s)
	}
	return false
}

// Submit implements driver.Driver. Nothing is held back, but the loop is about
// to be left to the world, which must look at what it has to do.
func (d *Driver) Submit() { d.enlist() }

// Wake implements driver.Driver.
func (d *Driver) Wake() {
	if !d.closed.Load() && !d.woken.Swap(true) {
		d.world.stirred.Store(true)
		d.world.ringBell()
	}
}

func (d *Driver) socket(s driver.Socket) socket {
	if s < 0 || int(s) >= len(d.sockets) || d.sockets[s] == nil {
		panic(fmt.Sprintf("simulated driver: socket %d is not open", s))
	}
	return d.sockets[s]
}

func (d *Driver) stream(s driver.Socket) *stream {
	st, ok := d.socket(s).(*stream)
	if !ok {
		panic(fmt.Sprintf("simulated driver: socket %d is not a stream", s))
	}
	return st
}

// Local implements driver.Driver.
func (d *Driver) Local(s driver.Socket) netip.AddrPort { return d.socket(s).base().local }

// Receive implements driver.Driver.
func (d *Driver) Receive(number driver.Socket, on bool) {
	s := d.socket(number)
	h := s.base()
	h.overrun = !on && h.eager && h.wants() && s.hasInput()
	h.receiving = on
	notify(s)
}

// Send implements driver.Driver.
func (d *Driver) Send(s driver.Socket, b []byte, to netip.AddrPort) (int, error) {
	switch socket := d.socket(s).(type) {
	case *datagramSocket:
		return socket.send(b, to)
	case *serial:
		return socket.send(b)
	}
	return d.stream(s).send(b)
}

// Shutdown implements driver.Driver.
func (d *Driver) Shutdown(s driver.Socket) { d.stream(s).shutdown() }

// Settled implements driver.Driver.
func (d *Driver) Settled(s driver.Socket) bool {
	if line, ok := d.socket(s).(*serial); ok {
		return line.settled()
	}
	return d.stream(s).settled()
}

// Release implements driver.Driver.
func (d *Driver) Release(number driver.Socket, reset bool) {
	s := d.socket(number)
	d.sockets[number] = nil
	d.vacant = append(d.vacant, number)
	s.base().driver = nil
	s.release(reset)
}

// Close implements driver.Driver.
func (d *Driver) Close() error {
	if d.closed.Swap(true) {
		return nil
	}
	w := d.world
	for number, s := range d.sockets {
		if s != nil {
			d.Release(driver.Socket(number), false)
		}
	}
	d.due, d.batch, d.cursor = nil, nil, 0
	w.alarms.clear(&d.alarm)
	w.drivers = slices.DeleteFunc(w.drivers, func(other *Driver) bool { return other == d })
	if !d.crashed {
		w.note(ended, d.machine, 0)
	}
	return nil
}
