//go:build linux && (amd64 || arm64)

package filecalls

import (
	"encoding/binary"
	"io"
	"math"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/simdisk"
)

// transfer reads or writes at an offset, and moves the offset on.
type transfer func(f *File, spans []span, offset *int64) (int, error)

func (f *File) read(a Args) (int, error)  { return f.readSpans([]span{{a[1], a[2]}}, &f.offset) }
func (f *File) write(a Args) (int, error) { return f.writeSpans([]span{{a[1], a[2]}}, &f.offset) }
func (f *File) pread(a Args) (int, error) { return f.readSpans([]span{{a[1], a[2]}}, new(int64(a[3]))) }
func (f *File) pwrite(a Args) (int, error) {
	return f.writeSpans([]span{{a[1], a[2]}}, new(int64(a[3])))
}
func (f *File) readv(a Args) (int, error)  { return f.vectored((*File).readSpans, a, &f.offset) }
func (f *File) writev(a Args) (int, error) { return f.vectored((*File).writeSpans, a, &f.offset) }
func (f *File) preadv(a Args) (int, error) { return f.vectored((*File).readSpans, a, new(int64(a[3]))) }
func (f *File) pwritev(a Args) (int, error) {
	return f.vectored((*File).writeSpans, a, new(int64(a[3])))
}

func (f *File) vectored(do transfer, a Args, offset *int64) (int, error) {
	spans, err := f.process.loadSpans(a[1], a[2])
	if err != nil {
		return 0, err
	}
	return do(f, spans, offset)
}

func checkTransfer(offset int64, length int, allowed bool) error {
	switch {
	case offset < 0:
		return unix.EINVAL
	case !allowed:
		return unix.EBADF
	case offset > math.MaxInt64-int64(length):
		return unix.EINVAL
	}
	return nil
}

func (f *File) readSpans(spans []span, offset *int64) (n int, err error) {
	p := f.process
	if err := checkTransfer(*offset, total(spans), f.readable()); err != nil {
		return 0, err
	}
	b := p.host.scratch(total(spans))
	if f.isDevice() {
		n = f.readDevice(b)
	} else if n, err = f.file.Read(b, *offset); err != nil {
		return 0, err
	}
	if err := copySpans(spans, b[:n], p.guest.Store); err != nil {
		return 0, err
	}
	*offset += int64(n)
	return n, nil
}

func (f *File) writeSpans(spans []span, offset *int64) (int, error) {
	p := f.process
	if err := checkTransfer(*offset, total(spans), f.writable()); err != nil {
		return 0, err
	}
	if f.isDevice() {
		return f.writeDevice(total(spans))
	}
	b, at := p.host.scratch(total(spans)), *offset
	if err := copySpans(spans, b, p.guest.Load); err != nil {
		return 0, err
	}
	if f.flags&unix.O_APPEND != 0 {
		at = simdisk.End // even for pwrite, as on Linux
	}
	n, next, err := f.file.Write(b, at)
	if n == 0 {
		return 0, err
	}
	*offset = next // A short write is no error: the next write meets it.
	switch {
	case f.flags&unix.O_SYNC == unix.O_SYNC:
		return n, f.file.Sync(simdisk.All)
	case f.syncsWrites():
		return n, f.file.Sync(simdisk.Data)
	}
	return n, nil
}

// syncsWrites is also true of O_SYNC, which includes the bit of O_DSYNC.
func (f *File) syncsWrites() bool { return f.flags&unix.O_DSYNC != 0 }

func (f *File) lseek(a Args) (int, error) {
	i, err := f.file.Stat()
	if err != nil || f.isDevice() {
		return 0, err
	}
	offset := int64(a[1])
	switch whence := uint32(a[2]); whence {
	case io.SeekStart:
	case io.SeekCurrent:
		offset += f.offset
	case io.SeekEnd:
		offset += i.Size
	case unix.SEEK_DATA, unix.SEEK_HOLE: // Linux lets a file system show no holes.
		if offset < 0 || offset >= i.Size {
			return 0, unix.ENXIO
		}
		if whence == unix.SEEK_HOLE {
			offset = i.Size
		}
	default:
		return 0, unix.EINVAL
	}
	if offset < 0 {
		return 0, unix.EINVAL
	}
	f.offset = offset
	return int(offset), nil
}

// getdents uses the file's offset as an index into its listing.
func (f *File) getdents(a Args) (int, error) {
	if f.offset == 0 || f.listing == nil {
		var err error
		if f.listing, err = f.file.List(); err != nil {
			return 0, err
		}
	}
	var b []byte
	for ; f.offset < int64(len(f.listing)); f.offset++ {
		longer := appendDirent(b, f.listing[f.offset], f.offset+1)
		if len(longer) > int(uint32(a[2])) && len(b) == 0 {
			return 0, unix.EINVAL
		}
		if len(longer) > int(uint32(a[2])) {
			break
		}
		b = longer
	}
	return len(b), f.process.guest.Store(a[1], b)
}

// appendDirent adds a struct linux_dirent64.
func appendDirent(b []byte, e simdisk.Entry, next int64) []byte {
	const header, alignment, typeShift = 19, 8, 12
	zeros := alignment - (header+len(e.Name))%alignment
	b = binary.NativeEndian.AppendUint64(b, e.Inode)
	b = binary.NativeEndian.AppendUint64(b, uint64(next))
	b = binary.NativeEndian.AppendUint16(b, uint16(header+len(e.Name)+zeros))
	b = append(append(b, byte(modeBits(e.Mode)>>typeShift)), e.Name...)
	return append(b, make([]byte, zeros)...)
}

func (p *Process) truncate(a Args) (int, error) {
	if int64(a[1]) < 0 {
		return 0, unix.EINVAL
	}
	return p.onPath(workingFolder, a[0], 0, func(f *File) (int, error) {
		if f.kind.IsDir() {
			return 0, unix.EISDIR
		}
		return 0, f.change(func() error { return f.file.Truncate(int64(a[1])) })
	})
}

func (f *File) ftruncate(a Args) (int, error) {
	if !f.writable() || f.isDevice() {
		return 0, unix.EINVAL
	}
	return 0, f.file.Truncate(int64(a[1]))
}

func (f *File) fallocate(a Args) (int, error) {
	mode, offset, length := uint32(a[1]), int64(a[2]), int64(a[3])
	switch {
	case offset < 0 || length <= 0:
		return 0, unix.EINVAL
	case mode&^unix.FALLOC_FL_KEEP_SIZE != 0 && mode != unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE:
		return 0, unix.EOPNOTSUPP
	case !f.writable():
		return 0, unix.EBADF
	case f.isDevice():
		return 0, unix.ENODEV
	case mode&unix.FALLOC_FL_PUNCH_HOLE != 0:
		return 0, f.file.Punch(offset, length)
	}
	return 0, f.file.Allocate(offset, length, mode != 0)
}

func sync(reach simdisk.Reach) func(*File, Args) (int, error) {
	return func(f *File, _ Args) (int, error) {
		if !f.isOnDisk() {
			return 0, unix.EINVAL
		}
		return 0, f.file.Sync(reach)
	}
}

func (p *Process) syncAll(Args) (int, error) { return 0, p.host.view.SyncAll() }

func (f *File) syncfs(Args) (int, error) { return 0, f.view.SyncAll() }
