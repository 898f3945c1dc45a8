//go:build linux && (amd64 || arm64)

package bridge

import (
	"slices"

	"golang.org/x/sys/unix"
)

// File is what a descriptor refers to. Where a call would have to wait, a file
// that is [Pollable] fails with EAGAIN, and the bridge waits if it should.
type File interface {
	// Read returns up to most bytes, or none at the end. They need only be valid
	// until the next call on the file.
	Read(c *Call, most int) ([]byte, error)
	// Write takes some of b, and must not keep it.
	Write(c *Call, b []byte) (int, error)
	// Close is called once the last descriptor is closed, also when the process ends.
	Close()
}

// Pollable is a file that epoll can watch.
type Pollable interface {
	File
	// Poll returns the events of poll(2) that hold now.
	Poll() uint32
	// Queue is notified of the events as they come about.
	Queue() *Queue
}

// Limited is a file that can say how much of a write it would take now, which
// saves copying the rest.
type Limited interface{ Room() int }

// Flusher is a file that is told whenever any descriptor of it is closed, which
// is when Linux drops a process's fcntl locks.
type Flusher interface{ Flush() }

// Description is an open file, which the duplicates of a descriptor share.
type Description struct {
	File
	// Flags are those of F_GETFL: the access mode, O_APPEND, O_NONBLOCK and so on.
	Flags int
	// Type is the S_IFMT part of its mode, for fstat. It is 0 for epoll and its like.
	Type uint32

	references int
}

// IsOpen reports that some descriptor still refers to the file.
func (d *Description) IsOpen() bool { return d.references > 0 }

type descriptor struct {
	description *Description // nil if the number is free
	closeOnExec bool
	watch       *Watch // the runtime's
}

// Descriptors is a process's table of them.
type Descriptors struct {
	// Limit is RLIMIT_NOFILE's present value.
	Limit int

	table     []descriptor
	firstFree int // no lower number is free
}

// Open gives a file the lowest free descriptor. The flags are those of open(2).
// At the limit it closes the file, and fails with EMFILE.
func (t *Descriptors) Open(f File, fileType uint32, flags int) (int, error) {
	const onlyAtOpen = unix.O_CLOEXEC | unix.O_CREAT | unix.O_EXCL | unix.O_NOCTTY | unix.O_TRUNC
	fd, err := t.add(&Description{File: f, Flags: flags &^ onlyAtOpen, Type: fileType}, 0, flags&unix.O_CLOEXEC != 0)
	if err != nil {
		f.Close()
	}
	return fd, err
}

// Duplicate gives an open file the lowest free descriptor too.
func (t *Descriptors) Duplicate(fd int, closeOnExec bool) (int, error) {
	d, err := t.Get(fd)
	if err != nil {
		return 0, err
	}
	return t.add(d, 0, closeOnExec)
}

// IsFull reports that Open would fail.
func (t *Descriptors) IsFull() bool { return t.free(0) >= t.Limit }

// free returns the lowest free number from least on.
func (t *Descriptors) free(least int) int {
	for t.firstFree < len(t.table) && t.table[t.firstFree].description != nil {
		t.firstFree++
	}
	fd := max(least, t.firstFree)
	for fd < len(t.table) && t.table[fd].description != nil {
		fd++
	}
	return fd
}

func (t *Descriptors) add(d *Description, least int, closeOnExec bool) (int, error) {
	fd := t.free(least)
	if fd >= t.Limit {
		return 0, unix.EMFILE
	}
	if fd >= len(t.table) {
		t.table = append(t.table, make([]descriptor, fd+1-len(t.table))...)
	}
	d.references++
	t.table[fd] = descriptor{description: d, closeOnExec: closeOnExec}
	return fd, nil
}

// Get fails with EBADF if the descriptor is not open.
func (t *Descriptors) Get(fd int) (*Description, error) {
	if fd < 0 || fd >= len(t.table) || t.table[fd].description == nil {
		return nil, unix.EBADF
	}
	return t.table[fd].description, nil
}

// Numbers lists the open descriptors, in order.
func (t *Descriptors) Numbers() (open []int) {
	for fd, entry := range t.table {
		if entry.description != nil {
			open = append(open, fd)
		}
	}
	return open
}

// Close is close(2).
func (t *Descriptors) Close(fd int) error {
	d, err := t.Get(fd)
	if err != nil {
		return err
	}
	if w := t.table[fd].watch; w != nil {
		w.Stop()
	}
	t.table[fd], t.firstFree = descriptor{}, min(t.firstFree, fd)
	if f, ok := d.File.(Flusher); ok {
		f.Flush()
	}
	d.references--
	if d.references == 0 {
		d.Close()
	}
	return nil
}

func (t *Descriptors) closeAll() {
	for _, fd := range slices.Backward(t.Numbers()) {
		_ = t.Close(fd) // It is open.
	}
}
