package simdisk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"
)

var errWriteAtAppending = errors.New("invalid use of WriteAt on file opened with O_APPEND")

// file is an open file or folder. The disk's lock guards it.
type file struct {
	view   *view
	node   *node
	name   string
	flag   int
	offset int64
	closed bool
}

// ifOpen guards a call's effect.
func (f *file) ifOpen(effect func() error) func() error {
	return func() error {
		if f.closed {
			return fs.ErrClosed
		}
		return effect()
	}
}

func (f *file) do(op string, effect func() error) error {
	return f.view.do(op, f.name, f.ifOpen(effect))
}

func (f *file) writable() bool { return f.flag&(os.O_WRONLY|os.O_RDWR) != 0 }

func (f *file) Read(b []byte) (n int, err error) {
	err = f.do("read", func() error {
		n, err = f.read(b, f.offset)
		f.offset += int64(n)
		return err
	})
	if err == nil && n == 0 && len(b) > 0 {
		return 0, io.EOF
	}
	return n, err
}

func (f *file) ReadAt(b []byte, offset int64) (n int, err error) {
	err = f.do("read", func() error {
		n, err = f.read(b, offset)
		return err
	})
	if err == nil && n < len(b) {
		return n, io.EOF
	}
	return n, err
}

func (f *file) read(b []byte, offset int64) (int, error) {
	switch {
	case offset < 0:
		return 0, syscall.EINVAL
	case f.flag&os.O_WRONLY != 0:
		return 0, syscall.EBADF
	case f.node.mode.IsDir():
		return 0, syscall.EISDIR
	}
	return copy(b, f.node.data[min(offset, int64(len(f.node.data))):]), nil
}

func (f *file) Write(b []byte) (n int, err error) {
	err = f.do("write", func() error {
		if f.flag&os.O_APPEND != 0 {
			f.offset = int64(len(f.node.data))
		}
		n, err = f.write(b, f.offset)
		f.offset += int64(n)
		return err
	})
	return n, err
}

func (f *file) WriteAt(b []byte, offset int64) (n int, err error) {
	err = f.do("write", func() error {
		if f.flag&os.O_APPEND != 0 {
			return errWriteAtAppending
		}
		n, err = f.write(b, offset)
		return err
	})
	return n, err
}

// write takes as much as there is room for.
func (f *file) write(b []byte, offset int64) (int, error) {
	v := f.view
	switch {
	case offset < 0:
		return 0, syscall.EINVAL
	case !f.writable():
		return 0, syscall.EBADF
	}
	n := int(min(int64(len(b)), max(int64(len(f.node.data))+v.free()-offset, 0)))
	if n > 0 {
		v.change(f.node, change{offset, slices.Clone(b[:n])})
		v.host.NoteDisk(Call{Op: "write", Name: f.name, Data: b[:n]})
		if f.flag&os.O_SYNC != 0 {
			v.sync(f.node)
		}
	}
	if n < len(b) {
		return n, f.full("write")
	}
	return n, nil
}

func (f *file) full(op string) error {
	f.view.host.NoteDisk(Call{Op: op, Name: f.name, Fault: syscall.ENOSPC})
	return syscall.ENOSPC
}

func (f *file) Seek(offset int64, whence int) (position int64, err error) {
	err = f.view.atOnce("seek", f.name, f.ifOpen(func() error {
		origins := [...]int64{io.SeekStart: 0, io.SeekCurrent: f.offset, io.SeekEnd: int64(len(f.node.data))}
		if whence < 0 || whence >= len(origins) || origins[whence]+offset < 0 {
			return syscall.EINVAL
		}
		f.offset = origins[whence] + offset
		position = f.offset
		return nil
	}))
	return position, err
}

func (f *file) Truncate(size int64) error {
	return f.do("truncate", func() error {
		switch {
		case size < 0 || !f.writable():
			return syscall.EINVAL
		case size-int64(len(f.node.data)) > f.view.free():
			return f.full("truncate")
		}
		f.view.change(f.node, change{offset: size})
		f.view.host.NoteDisk(Call{Op: "truncate", Name: f.name})
		return nil
	})
}

func (f *file) Sync() error {
	return f.do("sync", func() error {
		f.view.sync(f.node)
		f.view.host.NoteDisk(Call{Op: "sync", Name: f.name})
		return nil
	})
}

func (f *file) Close() error {
	return f.view.atOnce("close", f.name, f.ifOpen(func() error {
		f.closed = true
		f.view.drop(f.node)
		return nil
	}))
}
