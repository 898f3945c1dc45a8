package simulated

import (
	"hash/crc32"
	"time"

	"github.com/axle/axle/disk"
	"github.com/axle/axle/internal/sim/simdisk"
)

// Disk returns a view of the machine's disk, which works until the next crash.
// Any goroutine may call it.
func (m *Machine) Disk() disk.FS { return m.disk.FS() }

// DiskFaults implements simdisk.Host.
func (m *Machine) DiskFaults() simdisk.Faults { return *m.world.diskFaults.Load() }

// Pause implements simdisk.Host. The world times it, so that offloads whose
// pauses end together still run one at a time.
func (m *Machine) Pause(d time.Duration, cut <-chan struct{}) {
	w, over := m.world, make(chan struct{})
	w.ask(func() { w.after(d, func() { w.Unblock(func() { close(over) }) }) })
	wait := func() {
		select {
		case <-over:
		case <-cut:
		}
	}
	if !w.needsCaller() {
		wait()
	} else if err := m.await(wait); err != nil {
		panic(err) // A loop panicked meanwhile, and the disk's errors are no place to say so.
	}
}

// NoteDisk implements simdisk.Host.
func (m *Machine) NoteDisk(c simdisk.Call) {
	w := m.world
	e := event{kind: diskChanged, subject: m, size: len(c.Data), text: c.Op + " " + c.Name}
	switch {
	case c.Fault != nil:
		e.kind, e.text = diskFailed, e.text+": "+c.Fault.Error()
	case c.Op == "sync":
		e.kind, e.text = diskSynced, c.Name
	case c.Data != nil:
		e.kind, e.text = diskWritten, c.Name
	}
	sum := crc32.Update(crc32.Checksum([]byte(c.Op+c.Name), castagnoli), castagnoli, c.Data)
	w.tell(func() {
		w.record(e)
		w.history.mix(uint64(sum))
	})
}

// Now implements simdisk.Host.
func (m *Machine) Now() time.Time { return time.Now().Add(time.Duration(m.clockStep.Load())) }
