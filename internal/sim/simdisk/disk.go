package simdisk

import (
	"cmp"
	"io/fs"
	"math/rand/v2"
	"sync"
	"syscall"
	"time"
)

const defaultSize = 1 << 30

// Faults mirrors the fields of sim.Faults that are about disks.
type Faults struct {
	Delay time.Duration
	Error float64
	Size  int64
}

// Host is what a disk needs of its machine. Any goroutine may call it.
type Host interface {
	DiskFaults() Faults
	// Now reads the host's wall clock.
	Now() time.Time
	// Pause returns after d, or once cut is closed.
	Pause(d time.Duration, cut <-chan struct{})
	// NoteDisk records a call that changed the disk, or that a fault failed.
	NoteDisk(c Call)
}

// Call is what the history keeps of a call.
type Call struct {
	Op, Name string
	Data     []byte // of a write; valid only during NoteDisk
	Fault    error
}

// Disk is one host's. Any goroutine may use it.
type Disk struct {
	host Host
	salt uint64 // decides the order of every directory

	mu        sync.Mutex // never held across a wait
	rand      *rand.Rand
	top       *node
	lastInode uint64
	journal   journal
	used      int64
	mirrored  []*node
	view      *View
}

// View is the disk as it is seen between two crashes. After the crash, its calls
// and those of its files fail with EIO. Every error is a [syscall.Errno].
type View struct {
	// Kernel is for what programs share about files until the crash, such as their
	// locks. Only the goroutine that drives the world may use it.
	Kernel any

	disk *Disk
	cut  chan struct{} // closed by the crash
}

// New returns an empty disk, whose random numbers come from r.
func New(h Host, r *rand.Rand) *Disk {
	d := &Disk{host: h, rand: r, salt: r.Uint64(), lastInode: 1 + r.Uint64N(1<<20)}
	d.top = d.newNode(fs.ModeDir | 0o755)
	d.top.links = 1
	return d
}

// View returns the view that works until the next crash.
func (d *Disk) View() *View {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.view == nil {
		d.view = &View{disk: d, cut: make(chan struct{})}
	}
	return d.view
}

// do runs a call's effect under the disk's lock, unless the host has crashed.
func (v *View) do(effect func(*Disk) error) error {
	v.disk.mu.Lock()
	defer v.disk.mu.Unlock()
	if v.disk.view != v {
		return syscall.EIO
	}
	return effect(v.disk)
}

// Faults returns those that now apply to the disk.
func (v *View) Faults() Faults { return v.disk.host.DiskFaults() }

// Now reads the clock that stamps the files.
func (v *View) Now() time.Time { return v.disk.host.Now() }

// MayFail takes a call's chance of failing with EIO. The caller then makes the
// call only if the result is nil.
func (v *View) MayFail(op, name string) error {
	return v.do(func(d *Disk) error {
		if chance := v.Faults().Error; chance > 0 && d.rand.Float64() < chance {
			return d.fail(op, name, syscall.EIO)
		}
		return nil
	})
}

func (d *Disk) fail(op, name string, fault error) error {
	d.host.NoteDisk(Call{Op: op, Name: name, Fault: fault})
	return fault
}

// Space returns how many bytes the disk holds, and how many of them are free.
func (v *View) Space() (size, free int64, err error) {
	err = v.do(func(d *Disk) error {
		size, free = d.size(), d.free()
		return nil
	})
	return size, free, err
}

// SyncAll makes everything durable.
func (v *View) SyncAll() error {
	return v.do(func(d *Disk) error {
		d.journal.commitAll()
		d.syncTree(d.top)
		d.host.NoteDisk(Call{Op: "sync", Name: "the whole disk"})
		return nil
	})
}

func (d *Disk) syncTree(n *node) {
	d.absorb(n, 0, n.size)
	n.forgetChanges(len(n.changes))
	n.durable = n.attributes
	for _, child := range n.entries { // in any order
		d.syncTree(child)
	}
}

func (d *Disk) size() int64 { return cmp.Or(d.host.DiskFaults().Size, defaultSize) }

func (d *Disk) free() int64 { return max(d.size()-d.used, 0) }
