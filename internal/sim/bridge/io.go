//go:build linux && (amd64 || arm64)

package bridge

import (
	"cmp"
	"errors"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/gotree/programs/protocol"
)

// Controller is a file with commands of fcntl(2) beyond those that all files have.
type Controller interface {
	Fcntl(c *Call, command int) (int, error)
}

// Counter is a file that knows how many bytes wait in it, for FIONREAD and TIOCOUTQ.
type Counter interface{ Queued() (in, out int) }

// descriptorCalls are those that work on every kind of file.
func descriptorCalls() Handlers {
	return Handlers{
		unix.SYS_READ:   withBuffer(readInto),
		unix.SYS_WRITE:  withBuffer(writeFrom),
		unix.SYS_READV:  withVector(readInto),
		unix.SYS_WRITEV: withVector(writeFrom),
		unix.SYS_CLOSE:  func(c *Call) (int, error) { return 0, c.Files.Close(c.Int(0)) },
		unix.SYS_DUP:    WithFile(func(c *Call, d *Description) (int, error) { return c.Files.add(d, 0, false) }),
		unix.SYS_DUP3:   WithFile(dup3),
		unix.SYS_FCNTL:  WithFile(fcntl),
		unix.SYS_IOCTL:  WithFile(ioctl),
		protocol.Watch:  WithFile(watch),
	}
}

// WithFile makes a handler for a call whose first argument is a descriptor.
func WithFile(handle func(*Call, *Description) (int, error)) Handler {
	return func(c *Call) (int, error) {
		d, err := c.Files.Get(c.Int(0))
		if err != nil {
			return 0, err
		}
		return handle(c, d)
	}
}

func withBuffer(move func(*Call, *Description, []Buffer) (int, error)) Handler {
	return WithFile(func(c *Call, d *Description) (int, error) { return move(c, d, c.OneBuffer(1, 2)) })
}

func withVector(move func(*Call, *Description, []Buffer) (int, error)) Handler {
	return WithFile(func(c *Call, d *Description) (int, error) {
		buffers, err := c.Buffers(c.Args[1], c.Int(2))
		if err != nil {
			return 0, err
		}
		return move(c, d, buffers)
	})
}

// OneBuffer returns the buffer that two arguments describe.
func (c *Call) OneBuffer(address, length int) []Buffer {
	c.oneBuffer[0] = Buffer{Base: c.Args[address], Len: max(int(c.Args[length]), 0)}
	return c.oneBuffer[:]
}

// Blocks reports that a call on the file waits, and does not fail with EAGAIN.
func (d *Description) Blocks() bool { return d.Flags&unix.O_NONBLOCK == 0 }

// WaitIfBlocking turns EAGAIN into a wait for the file, if the file blocks and the
// call has not run out of time.
func (c *Call) WaitIfBlocking(d *Description, err error) error {
	if f, ok := d.File.(Pollable); ok && d.Blocks() && errors.Is(err, unix.EAGAIN) && !c.isOverdue() {
		return c.Wait(f.Queue())
	}
	return err
}

func readInto(c *Call, d *Description, buffers []Buffer) (int, error) {
	if d.Flags&unix.O_ACCMODE == unix.O_WRONLY {
		return 0, unix.EBADF
	}
	b, err := d.Read(c, Size(buffers))
	if err != nil {
		return 0, c.WaitIfBlocking(d, err)
	}
	return len(b), c.Scatter(buffers, b)
}

func writeFrom(c *Call, d *Description, buffers []Buffer) (int, error) {
	if d.Flags&unix.O_ACCMODE == unix.O_RDONLY {
		return 0, unix.EBADF
	}
	return c.WriteFrom(d, buffers)
}

// WriteFrom is writev(2). On a pollable file that blocks, it writes everything.
func (c *Call) WriteFrom(d *Description, buffers []Buffer) (int, error) {
	size := Size(buffers)
	_, pollable := d.File.(Pollable)
	for buffers = Skip(buffers, c.Done); ; {
		n, err := c.writeSome(d, buffers, size-c.Done)
		c.Done, buffers = c.Done+n, Skip(buffers, n)
		err = c.WaitIfBlocking(d, err)
		switch {
		case errors.Is(err, errWait) || err != nil && c.Done == 0:
			return 0, err
		case err != nil || c.Done == size || !pollable || !d.Blocks():
			return c.Done, nil
		}
	}
}

func (c *Call) writeSome(d *Description, buffers []Buffer, size int) (int, error) {
	if f, ok := d.File.(Limited); ok {
		size = min(size, f.Room()+1) // The file still sees that there is more.
	}
	b, err := c.Gather(buffers, size)
	if err != nil {
		return 0, err
	}
	return d.Write(c, b)
}

func dup3(c *Call, d *Description) (int, error) {
	to, flags := c.Int(1), c.Int(2)
	switch {
	case to == c.Int(0) || flags&^unix.O_CLOEXEC != 0:
		return 0, unix.EINVAL
	case to < 0 || to >= c.Files.Limit:
		return 0, unix.EBADF
	}
	_ = c.Files.Close(to) // It need not be open.
	return c.Files.add(d, to, flags != 0)
}

func fcntl(c *Call, d *Description) (int, error) {
	const changeable = unix.O_APPEND | unix.O_NONBLOCK | unix.O_ASYNC | unix.O_DIRECT | unix.O_NOATIME
	entry, command, argument := &c.Files.table[c.Int(0)], c.Int(1), c.Int(2)
	switch command {
	case unix.F_DUPFD, unix.F_DUPFD_CLOEXEC:
		if argument < 0 || argument >= c.Files.Limit {
			return 0, unix.EINVAL
		}
		return c.Files.add(d, argument, command == unix.F_DUPFD_CLOEXEC)
	case unix.F_GETFD:
		if entry.closeOnExec {
			return unix.FD_CLOEXEC, nil
		}
	case unix.F_SETFD:
		entry.closeOnExec = argument&unix.FD_CLOEXEC != 0
	case unix.F_GETFL:
		return d.Flags, nil
	case unix.F_SETFL:
		if d.Flags&unix.O_PATH != 0 {
			return 0, unix.EBADF
		}
		d.Flags = d.Flags&^changeable | argument&changeable
	default:
		if f, ok := d.File.(Controller); ok {
			return f.Fcntl(c, command)
		}
		return 0, unix.EINVAL
	}
	return 0, nil
}

func ioctl(c *Call, d *Description) (int, error) {
	const setNonBlocking = 0x5421 // FIONBIO
	f, counts := d.File.(Counter)
	switch request := c.Int(1); {
	case request == setNonBlocking:
		on, err := Load[int32](c.Process, c.Args[2])
		if err == nil && on == 0 {
			d.Flags &^= unix.O_NONBLOCK
		} else if err == nil {
			d.Flags |= unix.O_NONBLOCK
		}
		return 0, err
	case counts && request == unix.TIOCINQ:
		in, _ := f.Queued()
		return 0, Store(c.Process, c.Args[2], int32(in))
	case counts && request == unix.TIOCOUTQ:
		_, out := f.Queued()
		return 0, Store(c.Process, c.Args[2], int32(out))
	}
	return 0, unix.ENOTTY
}

// watch is the runtime's poller, which is edge-triggered and needs no descriptor.
func watch(c *Call, d *Description) (int, error) {
	f, ok := d.File.(Pollable)
	if !ok {
		return 0, unix.EPERM
	}
	p, token, entry := c.Process, c.Args[1], &c.Files.table[c.Int(0)]
	if entry.watch != nil {
		return 0, unix.EEXIST
	}
	ready := func(events uint32) {
		if events != 0 {
			p.post(protocol.Event{Kind: protocol.Ready, Flags: events, Token: token})
		}
	}
	entry.watch = f.Queue().Watch(ready)
	ready(f.Poll())
	return 0, nil
}

// OpenPair opens two descriptors or none, and stores their numbers as pipe(2) does.
func (c *Call) OpenPair(address uintptr, openFirst, openSecond func() (int, error)) error {
	first, firstErr := openFirst()
	second, secondErr := openSecond()
	err := cmp.Or(firstErr, secondErr)
	if err == nil {
		err = Store(c.Process, address, int32(first), int32(second))
	}
	if err != nil && firstErr == nil {
		_ = c.Files.Close(first) // It is open.
	}
	if err != nil && secondErr == nil {
		_ = c.Files.Close(second)
	}
	return err
}
