package kernel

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
	"github.com/axle/axle/internal/sim/trace"
	"github.com/axle/axle/internal/sim/world"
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
	id     uint64
	world  *world.World
	kernel *Kernel
	path   string
	other  *device

	unplugged bool
	line      driver.Line
	users     []*Serial
	in, out   []byte
	leaving   int         // how much of out is on the wire
	alarm     world.Alarm // for its arrival
}

func (v *device) String() string { return v.kernel.String() + " serial " + v.path }

func (v *device) Identity() uint64 { return v.id }

func (v *device) Host() *trace.Host { return v.kernel.Label }

// Cable joins two devices, each of which it makes unless it is there.
func Cable(a *Kernel, pathA string, b *Kernel, pathB string) error {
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

func (k *Kernel) plugIn(path string) *device {
	if k.devices[path] == nil {
		v := &device{id: k.World.NewID(), world: k.World, kernel: k, path: path}
		v.alarm.Ring = v.arrive
		k.devices[path] = v
		k.World.Note(trace.PluggedIn, v, 0)
	}
	return k.devices[path]
}

// Unplug takes a device away, if it is there, and hangs up on those that have it open.
func (k *Kernel) Unplug(path string) {
	if v := k.devices[path]; v != nil {
		delete(k.devices, path)
		k.World.Note(trace.Unplugged, v, 0)
		v.unplugged = true
		v.discard()
		v.notifyUsers()
	}
}

func (v *device) discard() {
	v.in, v.out, v.leaving = nil, nil, 0
	v.world.Clear(&v.alarm)
}

func (v *device) notifyUsers() {
	for _, s := range v.users {
		s.notify()
	}
}

// isOpen reports that a process which has not crashed has the device open.
func (v *device) isOpen() bool {
	return !v.unplugged && slices.ContainsFunc(v.users, func(s *Serial) bool { return !s.crashed() })
}

// transmit puts the next bytes on the wire, for as long as the line's speed takes.
func (v *device) transmit() {
	if v.leaving > 0 || len(v.out) == 0 {
		return
	}
	w := v.world
	v.leaving = w.Piece(v.kernel.toward(v.other.kernel), min(len(v.out), serialFIFO))
	bits := 1 + v.line.DataBits + v.line.StopBits
	if v.line.Parity != driver.NoParity {
		bits++
	}
	w.Set(&v.alarm, saturate.Add(w.Elapsed(), time.Duration(v.leaving*bits)*time.Second/time.Duration(v.line.Baud)))
}

func (v *device) arrive() {
	if !v.isOpen() {
		v.discard()
		return
	}
	b := v.out[:v.leaving]
	v.out, v.leaving = v.out[v.leaving:], 0
	if r := v.other; r.isOpen() && v.kernel.Reaches(r.kernel.Host) && len(r.in)+len(b) <= serialInput {
		r.receive(b, v.line)
	} else {
		v.world.Note(trace.LostBytes, v, len(b))
	}
	v.transmit()
	v.notifyUsers()
}

// receive takes bytes off the wire. Sent with other settings, they read as noise.
func (v *device) receive(b []byte, sentWith driver.Line) {
	w := v.world
	sentWith.StopBits = v.line.StopBits // A receiver looks only at the first.
	for _, c := range b {
		if sentWith != v.line {
			c = byte(w.Rand.Uint64())
		}
		v.in = append(v.in, c&(0xff>>(8-v.line.DataBits)))
	}
	w.Note(trace.Delivered, v, len(b))
	v.notifyUsers()
}

// Serial is an open device.
type Serial struct {
	handle
	device *device
}

// OpenSerial opens a device, and gives it the settings.
func (k *Kernel) OpenSerial(path string, line driver.Line) (*Serial, error) {
	v := k.devices[path]
	if v == nil {
		return nil, os.NewSyscallError("open", syscall.ENOENT)
	}
	if !v.isOpen() {
		v.discard()
	}
	s := &Serial{handle: k.newHandle(netip.AddrPort{}), device: v}
	v.line, v.users = line, append(v.users, s)
	k.World.Note(trace.Connected, v, 0)
	return s, nil
}

// HasInput implements Socket.
func (s *Serial) HasInput() bool { return len(s.device.in) > 0 || s.device.unplugged }

// CanSend reports that half of the output buffer is free.
func (s *Serial) CanSend() bool { return len(s.device.out) <= serialOutput/2 }

// Read takes some of the input, which the line must have.
func (s *Serial) Read() ([]byte, error) {
	v := s.device
	if v.unplugged {
		return nil, driver.ErrUnplugged
	}
	n := s.world.Piece(v.other.kernel.toward(v.kernel), len(v.in))
	b := v.in[:n]
	v.in = v.in[n:]
	s.world.Note(trace.Read, v, n)
	return b, nil
}

// Write takes as much of b as there is room for.
func (s *Serial) Write(b []byte) (int, error) {
	w, v := s.world, s.device
	if v.unplugged || s.crashed() {
		return 0, os.NewSyscallError("write", syscall.EIO)
	}
	n := min(len(b), serialOutput-len(v.out))
	v.out = append(v.out, b[:n]...)
	w.Note(trace.Wrote, v, n)
	w.History.MixWritten(b[:n])
	v.transmit()
	return n, nil
}

// Settled reports that all has been sent.
func (s *Serial) Settled() bool { return len(s.device.out) == 0 }

// Close implements Socket.
func (s *Serial) Close(bool) {
	v := s.device
	v.users = slices.DeleteFunc(v.users, func(other *Serial) bool { return other == s })
	s.world.Note(trace.Closed, v, 0)
	if !v.isOpen() {
		v.discard()
	}
}
