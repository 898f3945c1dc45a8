package simulated

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/saturate"
)

// What a serial device holds, about as on Linux. Input beyond that is lost.
const (
	serialOutput = 4 << 10
	serialInput  = 64 << 10
	serialFIFO   = 16 // the most bytes that arrive together
)

// device is one end of a serial cable. All who have it open share its buffers
// and its settings.
type device struct {
	id      uint64
	machine *Machine
	path    string
	other   *device

	unplugged bool
	line      driver.Line
	users     []*serial
	in, out   []byte
	leaving   int   // how much of out is on the wire
	alarm     alarm // for its arrival
}

func (v *device) String() string { return v.machine.name + " serial " + v.path }

func (v *device) identity() uint64 { return v.id }

// Cable joins two devices, each of which it makes unless it is there.
func (w *World) Cable(a *Machine, pathA string, b *Machine, pathB string) error {
	x, y := a.devices[pathA], b.devices[pathB]
	switch {
	case pathA == "" || pathB == "" || a == b && pathA == pathB:
		return errors.New("a cable needs two devices, each with a path")
	case x != nil && x.other != y && !x.other.unplugged:
		return fmt.Errorf("%v has a cable already, to %v", x, x.other)
	case y != nil && y.other != x && !y.other.unplugged:
		return fmt.Errorf("%v has a cable already, to %v", y, y.other)
	}
	x, y = a.plugIn(pathA), b.plugIn(pathB)
	x.other, y.other = y, x
	return nil
}

func (m *Machine) plugIn(path string) *device {
	if m.devices[path] == nil {
		v := &device{id: m.world.newID(), machine: m, path: path}
		v.alarm.ring = v.arrive
		m.devices[path] = v
		m.world.note(pluggedIn, v, 0)
	}
	return m.devices[path]
}

// Unplug takes a device away, if it is there, and hangs up on those that have it open.
func (m *Machine) Unplug(path string) {
	if v := m.devices[path]; v != nil {
		delete(m.devices, path)
		m.world.note(unplugged, v, 0)
		v.unplugged = true
		v.discard()
		v.notifyUsers()
	}
}

func (v *device) discard() {
	v.in, v.out, v.leaving = nil, nil, 0
	v.machine.world.alarms.clear(&v.alarm)
}

func (v *device) notifyUsers() {
	for _, s := range v.users {
		notify(s)
	}
}

// isOpen reports that a process which has not crashed has the device open.
func (v *device) isOpen() bool {
	return !v.unplugged && slices.ContainsFunc(v.users, func(s *serial) bool { return !s.driver.crashed })
}

// transmit puts the next bytes on the wire, for as long as the line's speed takes.
func (v *device) transmit() {
	if v.leaving > 0 || len(v.out) == 0 {
		return
	}
	w := v.machine.world
	v.leaving = w.piece(v.machine.toward(v.other.machine), min(len(v.out), serialFIFO))
	bits := 1 + v.line.DataBits + v.line.StopBits
	if v.line.Parity != driver.NoParity {
		bits++
	}
	w.alarms.set(&v.alarm, saturate.Add(w.now(), time.Duration(v.leaving*bits)*time.Second/time.Duration(v.line.Baud)))
}

func (v *device) arrive() {
	if !v.isOpen() {
		v.discard()
		return
	}
	b := v.out[:v.leaving]
	v.out, v.leaving = v.out[v.leaving:], 0
	if r := v.other; r.isOpen() && v.machine.reaches(r.machine) && len(r.in)+len(b) <= serialInput {
		r.receive(b, v.line)
	} else {
		v.machine.world.note(lostBytes, v, len(b))
	}
	v.transmit()
	v.notifyUsers()
}

// receive takes bytes off the wire. Sent with other settings, they read as noise.
func (v *device) receive(b []byte, sentWith driver.Line) {
	w := v.machine.world
	sentWith.StopBits = v.line.StopBits // A receiver looks only at the first.
	for _, c := range b {
		if sentWith != v.line {
			c = byte(w.rand.Uint64())
		}
		v.in = append(v.in, c&(0xff>>(8-v.line.DataBits)))
	}
	w.note(delivered, v, len(b))
	v.notifyUsers()
}

// serial is an open device.
type serial struct {
	handle
	device   *device
	announce bool // Connected is due
	blocked  bool // a send is pending
}

func (d *Driver) openSerial(path string, line driver.Line) (driver.Socket, error) {
	v := d.machine.devices[path]
	if v == nil {
		return -1, os.NewSyscallError("open", syscall.ENOENT)
	}
	if !v.isOpen() {
		v.discard()
	}
	s := &serial{handle: d.machine.newHandle(netip.AddrPort{}), device: v, announce: true}
	v.line, v.users = line, append(v.users, s)
	d.world.note(connected, v, 0)
	number := d.adopt(s)
	notify(s)
	return number, nil
}

func (s *serial) hasInput() bool { return len(s.device.in) > 0 || s.device.unplugged }

func (s *serial) canResume() bool { return s.blocked && len(s.device.out) <= serialOutput/2 }

func (s *serial) isDue() bool { return s.announce || s.canResume() || s.wants() && s.hasInput() }

func (s *serial) complete(c *driver.Completion) {
	w, v := s.machine.world, s.device
	switch {
	case s.announce:
		s.announce, c.Op = false, driver.Connected
		return
	case s.canResume():
		s.blocked, c.Op = false, driver.Writable
		return
	case v.unplugged:
		c.Err = driver.ErrUnplugged
	default:
		n := w.piece(v.other.machine.toward(v.machine), len(v.in))
		c.Data, v.in = w.lend(v.in[:n]), v.in[n:]
		w.note(read, v, n)
	}
	c.Op = driver.Received
	s.tookInput(c)
}

func (s *serial) send(b []byte) (int, error) {
	w, v := s.machine.world, s.device
	switch {
	case s.blocked:
		panic("simulated driver: Send while a send is pending")
	case v.unplugged || s.driver.crashed:
		return 0, os.NewSyscallError("write", syscall.EIO)
	}
	n := min(len(b), serialOutput-len(v.out))
	v.out = append(v.out, b[:n]...)
	w.note(wrote, v, n)
	w.history.mixBytes(b[:n])
	v.transmit()
	if s.blocked = n < len(b); s.blocked {
		return n, driver.ErrPending
	}
	return n, nil
}

func (s *serial) settled() bool { return !s.blocked && len(s.device.out) == 0 }

func (s *serial) release(bool) {
	v := s.device
	v.users = slices.DeleteFunc(v.users, func(other *serial) bool { return other == s })
	s.machine.world.note(closed, v, 0)
	if !v.isOpen() {
		v.discard()
	}
}
