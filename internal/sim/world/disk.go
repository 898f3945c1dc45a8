package world

import (
	"time"

	"github.com/axle/axle/disk"
	"github.com/axle/axle/internal/sim/simdisk"
	"github.com/axle/axle/internal/sim/trace"
)

// Disk returns a view of the host's disk, which works until the next crash.
// Any goroutine may call it.
func (h *Host) Disk() disk.FS { return h.disk.FS() }

// DiskView is Disk with Linux's verbs, for programs.
func (h *Host) DiskView() *simdisk.View { return h.disk.View() }

// DiskFaults implements simdisk.Host.
func (h *Host) DiskFaults() simdisk.Faults { return *h.World.diskFaults.Load() }

// Pause implements simdisk.Host. The world times it, so that offloads whose
// pauses end together still run one at a time.
func (h *Host) Pause(d time.Duration, cut <-chan struct{}) {
	w, over := h.World, make(chan struct{})
	w.Ask(func() { w.Later(d, func() { w.Unblock(func() { close(over) }) }) })
	wait := func() {
		select {
		case <-over:
		case <-cut:
		}
	}
	if !w.NeedsCaller() {
		wait()
	} else if err := h.Await(wait); err != nil {
		panic(err) // A loop panicked meanwhile, and the disk's errors are no place to say so.
	}
}

// diskPhrases tell of the calls that change a disk, apart from writes and syncs.
var diskPhrases = map[string]string{
	"create": "creates", "mkdir": "makes the directory", "link": "makes the link", "symlink": "makes the symbolic link",
	"remove": "removes", "rename": "renames", "truncate": "sets the size of", "allocate": "reserves space for",
	"punch a hole in": "punches a hole in", "chmod": "sets the mode of", "chown": "sets the owner of", "set the times of": "sets the times of",
}

// NoteDisk implements simdisk.Host.
func (h *Host) NoteDisk(c simdisk.Call) {
	w := h.World
	e := trace.Event{Kind: trace.DiskChanged, Subject: h.Label, Size: len(c.Data), Text: c.Op + " " + c.Name}
	switch {
	case c.Fault != nil:
		e.Kind, e.Text = trace.DiskFailed, e.Text+": "+c.Fault.Error()
	case c.Op == "sync":
		e.Kind, e.Text = trace.DiskSynced, c.Name
	case c.Data != nil:
		e.Kind, e.Text = trace.DiskWritten, c.Name
	default:
		e.Text = diskPhrases[c.Op] + " " + c.Name
	}
	sum := trace.Checksum([]byte(c.Op+c.Name))<<32 | trace.Checksum(c.Data)
	w.tell(func() {
		w.Record(e)
		w.History.Mix(sum)
		switch {
		case e.Kind == trace.DiskWritten:
			h.Pass(Moment{Sync, false})
		case e.Kind == trace.DiskSynced:
			h.Pass(Moment{Sync, true})
			h.Pass(Moment{Rename, false})
		case e.Kind == trace.DiskChanged && c.Op == "rename":
			h.Pass(Moment{Rename, true})
		}
	})
}
