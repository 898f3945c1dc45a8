package simdisk

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"
)

var errWriteAtAppending = errors.New("invalid use of WriteAt on file opened with O_APPEND")

// treeFile is an open file with the methods and errors of [os.File].
type treeFile struct {
	tree tree
	file *File
	name string
	flag int

	mu     sync.Mutex // never held across a wait
	offset int64
	closed bool
}

func (f *treeFile) ifOpen(effect func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return fs.ErrClosed
	}
	return effect()
}

func (f *treeFile) call(op string, effect func() error) error {
	return f.tree.call(op, f.name, func() error { return f.ifOpen(effect) })
}

func (f *treeFile) writable() bool { return f.flag&(os.O_WRONLY|os.O_RDWR) != 0 }

func (f *treeFile) Read(b []byte) (n int, err error) {
	err = f.call("read", func() error {
		n, err = f.read(b, f.offset)
		f.offset += int64(n)
		return err
	})
	if err == nil && n == 0 && len(b) > 0 {
		return 0, io.EOF
	}
	return n, err
}

func (f *treeFile) ReadAt(b []byte, offset int64) (n int, err error) {
	err = f.call("read", func() error {
		n, err = f.read(b, offset)
		return err
	})
	if err == nil && n < len(b) {
		return n, io.EOF
	}
	return n, err
}

func (f *treeFile) read(b []byte, offset int64) (int, error) {
	switch {
	case offset < 0:
		return 0, syscall.EINVAL
	case f.flag&os.O_WRONLY != 0:
		return 0, syscall.EBADF
	}
	return f.file.Read(b, offset)
}

func (f *treeFile) Write(b []byte) (n int, err error) {
	err = f.call("write", func() error {
		offset := f.offset
		if f.flag&os.O_APPEND != 0 {
			offset = End
		}
		n, offset, err = f.write(b, offset)
		if n > 0 {
			f.offset = offset
		}
		return err
	})
	return n, err
}

func (f *treeFile) WriteAt(b []byte, offset int64) (n int, err error) {
	err = f.call("write", func() error {
		switch {
		case f.flag&os.O_APPEND != 0:
			return errWriteAtAppending
		case offset < 0:
			return syscall.EINVAL
		}
		n, _, err = f.write(b, offset)
		return err
	})
	return n, err
}

func (f *treeFile) write(b []byte, offset int64) (n int, next int64, err error) {
	if !f.writable() {
		return 0, offset, syscall.EBADF
	}
	n, next, err = f.file.Write(b, offset)
	if n > 0 && f.flag&os.O_SYNC != 0 {
		err = cmp.Or(f.file.Sync(posix), err)
	}
	return n, next, err
}

func (f *treeFile) Seek(offset int64, whence int) (position int64, err error) {
	err = f.ifOpen(func() error {
		i, err := f.file.Stat()
		if err != nil {
			return err
		}
		origins := [...]int64{io.SeekStart: 0, io.SeekCurrent: f.offset, io.SeekEnd: i.Size}
		if whence < 0 || whence >= len(origins) || origins[whence]+offset < 0 {
			return syscall.EINVAL
		}
		f.offset = origins[whence] + offset
		position = f.offset
		return nil
	})
	return position, pathError("seek", f.name, err)
}

// Truncate takes the space that it adds, as on a file system without holes.
func (f *treeFile) Truncate(size int64) error {
	return f.call("truncate", func() error {
		i, err := f.file.Stat()
		switch {
		case err != nil:
			return err
		case !f.writable():
			return syscall.EINVAL
		case size > i.Size:
			return f.file.Allocate(i.Size, size-i.Size, false)
		}
		return f.file.Truncate(size)
	})
}

func (f *treeFile) Sync() error { return f.call("sync", func() error { return f.file.Sync(posix) }) }

func (f *treeFile) Close() error {
	return pathError("close", f.name, f.ifOpen(func() error {
		f.closed = true
		return f.file.Close()
	}))
}
