//go:build linux && (amd64 || arm64)

package filecalls

import (
	"encoding/binary"
	"io"
	"math"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/bridge"
	"github.com/axle/axle/internal/sim/simdisk"
)

// Read implements bridge.File.
func (f *file) Read(c *bridge.Call, most int) ([]byte, error) {
	if f.isHandle() {
		return nil, unix.EBADF
	}
	if err := f.begin(c, looks("read")); err != nil {
		return nil, err
	}
	b, err := f.read(most, f.offset)
	f.offset += int64(len(b))
	return b, err
}

// Write implements bridge.File.
func (f *file) Write(c *bridge.Call, b []byte) (n int, err error) {
	if err := f.begin(c, changes("write")); err != nil {
		return 0, err
	}
	n, f.offset, err = f.write(b, f.offset)
	return n, err
}

// positioned is a read or a write at an offset, which leaves the file's own alone.
type positioned func(f *file, buffers []bridge.Buffer, offset int64) (int, error)

func withBuffer(do positioned) func(*file, args) (int, error) {
	return func(f *file, a args) (int, error) {
		return do(f, []bridge.Buffer{{Base: a[1], Len: max(int(a[2]), 0)}}, int64(a[3]))
	}
}

func withVector(do positioned) func(*file, args) (int, error) {
	return func(f *file, a args) (int, error) {
		buffers, err := f.process.Buffers(a[1], int(int32(a[2])))
		if err != nil {
			return 0, err
		}
		return do(f, buffers, int64(a[3]))
	}
}

func (f *file) readAt(buffers []bridge.Buffer, offset int64) (int, error) {
	b, err := f.read(bridge.Size(buffers), offset)
	if err != nil {
		return 0, err
	}
	return len(b), f.process.Scatter(buffers, b)
}

func (f *file) writeAt(buffers []bridge.Buffer, offset int64) (int, error) {
	b, err := f.process.Gather(buffers, bridge.Size(buffers))
	if err != nil {
		return 0, err
	}
	n, _, err := f.write(b, offset)
	return n, err
}

func checkTransfer(offset int64, length int, allowed bool) error {
	switch {
	case !allowed:
		return unix.EBADF
	case offset > math.MaxInt64-int64(length):
		return unix.EINVAL
	}
	return nil
}

// read returns bytes that the host's next read overwrites.
func (f *file) read(most int, offset int64) ([]byte, error) {
	if err := checkTransfer(offset, most, f.readable()); err != nil {
		return nil, err
	}
	h := f.process.host
	h.buffer = slices.Grow(h.buffer[:0], most)[:most]
	if f.isDevice() {
		return h.buffer[:f.readDevice(h.buffer)], nil
	}
	n, err := f.disk.Read(h.buffer, offset)
	return h.buffer[:n], err
}

// write also returns the offset that follows. A short write is no error: the next
// write meets the error.
func (f *file) write(b []byte, offset int64) (n int, next int64, err error) {
	if err := checkTransfer(offset, len(b), f.writable()); err != nil {
		return 0, offset, err
	}
	at := offset
	switch {
	case f.isDevice():
		n, err = f.writeDevice(len(b))
		return n, offset, err
	case f.description.Flags&unix.O_APPEND != 0:
		at = simdisk.End // even for pwrite, as on Linux
	}
	n, next, err = f.disk.Write(b, at)
	switch {
	case n == 0:
		return 0, offset, err
	case f.description.Flags&unix.O_SYNC == unix.O_SYNC:
		return n, next, f.disk.Sync(simdisk.All)
	case f.syncsWrites():
		return n, next, f.disk.Sync(simdisk.Data)
	}
	return n, next, nil
}

// syncsWrites is also true of O_SYNC, which includes the bit of O_DSYNC.
func (f *file) syncsWrites() bool { return f.description.Flags&unix.O_DSYNC != 0 }

func (f *file) lseek(a args) (int, error) {
	i, err := f.disk.Stat()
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
func (f *file) getdents(a args) (int, error) {
	if f.offset == 0 || f.listing == nil {
		var err error
		f.listing, err = f.disk.List()
		if err != nil {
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
	return len(b), f.process.Put(a[1], b)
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

func (p *process) truncate(a args) (int, error) {
	if int64(a[1]) < 0 {
		return 0, unix.EINVAL
	}
	return p.onPath(workingDirectory, a[0], 0, func(f *file) (int, error) {
		if f.kind.IsDir() {
			return 0, unix.EISDIR
		}
		return 0, f.change(func() error { return f.disk.Truncate(int64(a[1])) })
	})
}

func (f *file) ftruncate(a args) (int, error) {
	if !f.writable() || f.isDevice() {
		return 0, unix.EINVAL
	}
	return 0, f.disk.Truncate(int64(a[1]))
}

func (f *file) fallocate(a args) (int, error) {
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
		return 0, f.disk.Punch(offset, length)
	}
	return 0, f.disk.Allocate(offset, length, mode != 0)
}

func sync(reach simdisk.Reach) func(*file, args) (int, error) {
	return func(f *file, _ args) (int, error) {
		if !f.isOnDisk() {
			return 0, unix.EINVAL
		}
		return 0, f.disk.Sync(reach)
	}
}

func (p *process) syncAll(args) (int, error) { return 0, p.host.view.SyncAll() }

func (f *file) syncfs(args) (int, error) { return 0, f.view.SyncAll() }
