package simdisk

import (
	"cmp"
	"io/fs"
	"math/rand/v2"
	"sync"
	"syscall"
	"time"

	"github.com/axle/axle/disk"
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

	mu      sync.Mutex // never held across a wait
	rand    *rand.Rand
	top     *node
	journal []move // changes to folders that are not yet durable, oldest first
	used    int64
	view    *view
}

// view is the disk as it is seen between two crashes.
type view struct {
	*Disk
	cut chan struct{} // closed by the crash
}

// New returns an empty disk, whose chance comes from r.
func New(h Host, r *rand.Rand) *Disk {
	return &Disk{host: h, rand: r, top: newNode(fs.ModeDir | 0o755)}
}

// FS returns a view that works until the next crash.
func (d *Disk) FS() disk.FS {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.view == nil {
		d.view = &view{d, make(chan struct{})}
	}
	return d.view
}

// do makes a call take its time and its chance of failing, and then effect.
func (v *view) do(op, name string, effect func() error) error {
	f := v.host.DiskFaults()
	if f.Delay > 0 {
		v.host.Pause(f.Delay, v.cut)
	}
	return v.atOnce(op, name, func() error {
		if f.Error > 0 && v.rand.Float64() < f.Error {
			v.host.NoteDisk(Call{Op: op, Name: name, Fault: syscall.EIO})
			return syscall.EIO
		}
		return effect()
	})
}

// atOnce is do for a call that does not reach the device.
func (v *view) atOnce(op, name string, effect func() error) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	var err error = syscall.EIO
	if v.view == v {
		err = effect()
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: name, Err: err}
	}
	return nil
}

func (d *Disk) free() int64 { return max(cmp.Or(d.host.DiskFaults().Size, defaultSize)-d.used, 0) }
