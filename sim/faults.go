package sim

import (
	"errors"
	"fmt"
	"time"

	"github.com/axle/axle/internal/sim/world"
)

// Faults describe the whole network, loopback included, and the disks. The zero
// value is a perfect world, in which nothing takes time. Chances run from 0 to 1.
type Faults struct {
	_ [0]func()

	// Latency is how long a packet travels, one way, and Jitter the most that
	// is added to that at random. Streams keep their order; datagrams may not.
	Latency, Jitter time.Duration
	// Split cuts streams at random places, in writing, on the way and in
	// reading. It also shuffles the order in which a turn serves its sockets.
	Split bool
	// Buffer is how many bytes a socket holds in each direction; default
	// 256 KiB. A stream's writer waits for room, and a datagram that finds
	// others and no room is lost.
	Buffer int
	// Sockets is how many a loop may have open; default no limit. Beyond it,
	// dialling, listening and accepting fail with syscall.EMFILE.
	Sockets int
	// Refuse is the chance that an attempt to connect to one TCP address is
	// refused although something listens there.
	Refuse float64
	// Reset is the chance, for each piece of a TCP stream that arrives, that
	// both ends are reset instead.
	Reset float64
	// Loss is the chance that a datagram is lost.
	Loss float64
	// Reorder is the chance that a datagram is held back, for up to its own
	// travelling time and 10ms more, so that later ones overtake it.
	Reorder float64
	// OffloadDelay is the most that is added, at random, to the time that an
	// offload takes. Name look-ups and the steps of a TLS handshake are offloads.
	OffloadDelay time.Duration
	// DiskDelay is how long each call on a disk takes, apart from Seek and Close.
	DiskDelay time.Duration
	// DiskError is the chance that such a call fails with syscall.EIO, and does nothing.
	DiskError float64
	// DiskSize is how many bytes the files of one host may hold; default 1 GiB.
	// Beyond it, writes fail with syscall.ENOSPC.
	DiskSize int64
}

// SetFaults replaces the faults, for what happens from now on. A negative
// value, or a chance above 1, fails the test. Call it from the test or a loop's
// callback.
func (w *World) SetFaults(f Faults) {
	w.t.Helper()
	w.net.SetFaults(w.checked(f))
}

// SetLinkFaults gives the packets that go from one host to another faults of
// their own, in place of those of [World.SetFaults]. Fields that are not about
// packets, such as Sockets, have no effect here. Call it from the test or a
// loop's callback.
func (w *World) SetLinkFaults(from, to string, f Faults) {
	w.t.Helper()
	w.net.SetLinkFaults(w.machine(from), w.machine(to), w.checked(f))
}

func (w *World) checked(f Faults) world.Faults {
	w.t.Helper()
	if err := f.check(); err != nil {
		w.t.Fatal(err)
	}
	return world.Faults{
		Latency: f.Latency, Jitter: f.Jitter, Split: f.Split, Buffer: f.Buffer, Sockets: f.Sockets,
		Refuse: f.Refuse, Reset: f.Reset, Loss: f.Loss, Reorder: f.Reorder, OffloadDelay: f.OffloadDelay,
		DiskDelay: f.DiskDelay, DiskError: f.DiskError, DiskSize: f.DiskSize,
	}
}

func (f Faults) check() error {
	return errors.Join(
		checkAmount("Latency", f.Latency), checkAmount("Jitter", f.Jitter), checkAmount("OffloadDelay", f.OffloadDelay),
		checkAmount("Buffer", f.Buffer), checkAmount("Sockets", f.Sockets),
		checkAmount("DiskDelay", f.DiskDelay), checkAmount("DiskSize", f.DiskSize), checkChance("DiskError", f.DiskError),
		checkChance("Refuse", f.Refuse), checkChance("Reset", f.Reset),
		checkChance("Loss", f.Loss), checkChance("Reorder", f.Reorder))
}

func checkAmount[T int | ~int64](field string, v T) error {
	if v < 0 {
		return fmt.Errorf("sim: Faults.%s is %v; it must not be negative", field, v)
	}
	return nil
}

func checkChance(field string, p float64) error {
	if p >= 0 && p <= 1 {
		return nil
	}
	return fmt.Errorf("sim: Faults.%s is %v; it must be a chance from 0 to 1", field, p)
}

// Partition stops all packets between two hosts, in both directions, those on
// their way too. Datagrams are lost. TCP keeps trying as long as Linux would,
// so a connection survives a partition that its ports' timeouts outlast. Call
// it from the test or a loop's callback.
func (w *World) Partition(a, b string) {
	w.t.Helper()
	w.net.Partition(w.machine(a), w.machine(b))
}

// Block is [World.Partition] in one direction. No TCP connection can be made
// either way, but one that exists still carries bytes the other way until its
// keep-alive gives up. Call it from the test or a loop's callback.
func (w *World) Block(from, to string) {
	w.t.Helper()
	w.net.Block(w.machine(from), w.machine(to))
}

// Heal undoes [World.Partition], and [World.Block] in both directions. What TCP
// was holding leaves at once. Call it from the test or a loop's callback.
func (w *World) Heal(a, b string) {
	w.t.Helper()
	w.net.Heal(w.machine(a), w.machine(b))
}

// Reset resets both ends of every TCP connection between two hosts, as a
// firewall might. Call it from the test or a loop's callback.
func (w *World) Reset(a, b string) {
	w.t.Helper()
	w.net.Reset(w.machine(a), w.machine(b))
}

// Stall keeps a host's loops and programs from running for d, as a long pause
// of their process would. Its kernel still takes connections and fills its buffers.
// The sockets of [World.Go] stand still too, but its goroutines and timers go on.
// Call it from the test or a loop's callback.
func (w *World) Stall(name string, d time.Duration) {
	w.t.Helper()
	w.machine(name).Stall(d)
}

// StepClock moves a host's wall clock forwards or back, for good. Loop.Now,
// calendars and a program's time.Now follow it. Timers do not, nor does time.Now
// in the test's own process, which all hosts share. Call it from the test or a loop's callback.
func (w *World) StepClock(host string, d time.Duration) {
	w.t.Helper()
	w.machine(host).StepClock(d)
}

// Crash cuts a host's power. Its peers are told nothing, and it answers nothing
// until [World.Host], [World.Go] or [World.Exec] starts it again, after which it
// resets their connections. Its programs are killed, and its disk loses what was
// not synced, or part of it.
//
// From this instant its old sockets, Nets and files fail and change nothing. Go
// cannot kill a goroutine, so those of [World.Go] run on, clean-up included.
//
// Its loops are closed, so ports and coroutines hear their last events, but
// nothing that they do reaches the network. A loop that is in a turn finishes
// that first, and one that the test is running returns an error. Call it from
// the test or a loop's callback.
func (w *World) Crash(name string) {
	w.t.Helper()
	w.machine(name).Crash()
}

func (w *World) machine(name string) *world.Host {
	w.t.Helper()
	m := w.net.Find(name)
	if m == nil {
		w.t.Fatalf("sim: there is no host %q yet; World.Host, World.Go or World.Exec adds one", name)
	}
	return m
}
