//go:build linux && (amd64 || arm64)

package filecalls

import (
	"io/fs"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/bridge"
	"github.com/axle/axle/internal/sim/simdisk"
)

// specialBits pairs Go's bits of a mode with Linux's.
var specialBits = map[fs.FileMode]uint32{fs.ModeSetuid: unix.S_ISUID, fs.ModeSetgid: unix.S_ISGID, fs.ModeSticky: unix.S_ISVTX}

// permissions converts the bits of a mode that chmod sets.
func permissions(bits uintptr) fs.FileMode {
	mode := fs.FileMode(bits) & fs.ModePerm
	for special, bit := range specialBits {
		if uint32(bits)&bit != 0 {
			mode |= special
		}
	}
	return mode
}

func modeBits(mode fs.FileMode) uint32 {
	bits := uint32(mode.Perm())
	for special, bit := range specialBits {
		if mode&special != 0 {
			bits |= bit
		}
	}
	switch {
	case mode.IsDir():
		return bits | unix.S_IFDIR
	case mode&fs.ModeSymlink != 0:
		return bits | unix.S_IFLNK
	case mode&fs.ModeSocket != 0:
		return bits | unix.S_IFSOCK
	case mode&fs.ModeDevice != 0:
		return bits | unix.S_IFCHR
	}
	return bits | unix.S_IFREG
}

// set converts to a field whose width differs between architectures.
func set[T uint32 | uint64 | int32 | int64](field *T, value int) { *field = T(value) }

const blockSize = 512 // the unit of st_blocks

func blocks(i simdisk.Info) int64 {
	return (i.Usage + simdisk.PageSize - 1) / simdisk.PageSize * (simdisk.PageSize / blockSize)
}

// deviceNumbers are those of the file system that the file is on.
func (f *file) deviceNumbers() (major, minor uint32) {
	if f.isOnDisk() {
		return 8, 1
	}
	return 0, 5
}

func timespec(t time.Time) unix.Timespec {
	return unix.Timespec{Sec: t.Unix(), Nsec: int64(t.Nanosecond())}
}

func (p *process) fstatat(a args) (int, error) {
	return p.onPath(a[0], a[1], a[3], func(f *file) (int, error) { return f.fstat(args{1: a[2]}) })
}

func (f *file) fstat(a args) (int, error) {
	i, err := f.disk.Stat()
	if err != nil {
		return 0, err
	}
	s := unix.Stat_t{
		Dev: unix.Mkdev(f.deviceNumbers()), Ino: i.Inode, Mode: modeBits(i.Mode), Uid: i.Owner, Gid: i.Group,
		Size: i.Size, Blksize: simdisk.PageSize, Blocks: blocks(i),
		Atim: timespec(i.Accessed), Mtim: timespec(i.Modified), Ctim: timespec(i.Changed),
	}
	set(&s.Nlink, i.Links)
	if f.kind.IsDir() && !f.isOnDisk() {
		s.Size = 0 // Libraries take the size of /proc/self/fd for its count, unless it is 0.
	}
	return 0, bridge.Store(f.process.Process, a[1], s)
}

// fstatOther describes a descriptor that is not a file's.
func fstatOther(c *bridge.Call, d *bridge.Description) (int, error) {
	return 0, bridge.Store(c.Process, c.Args[1], unix.Stat_t{Mode: d.Type | 0o600, Nlink: 1, Ino: 1 + uint64(c.Int(0)), Blksize: simdisk.PageSize})
}

func (p *process) statx(a args) (int, error) {
	stamp := func(t time.Time) unix.StatxTimestamp {
		return unix.StatxTimestamp{Sec: t.Unix(), Nsec: uint32(t.Nanosecond())}
	}
	return p.onPath(a[0], a[1], a[2], func(f *file) (int, error) {
		i, err := f.disk.Stat()
		if err != nil {
			return 0, err
		}
		s := unix.Statx_t{
			Mask: unix.STATX_BASIC_STATS, Ino: i.Inode, Mode: uint16(modeBits(i.Mode)), Nlink: uint32(i.Links), Uid: i.Owner, Gid: i.Group,
			Size: uint64(i.Size), Blksize: simdisk.PageSize, Blocks: uint64(blocks(i)),
			Atime: stamp(i.Accessed), Mtime: stamp(i.Modified), Ctime: stamp(i.Changed),
		}
		s.Dev_major, s.Dev_minor = f.deviceNumbers()
		return 0, bridge.Store(p.Process, a[4], s)
	})
}

func (p *process) statfs(a args) (int, error) {
	return p.onPath(workingDirectory, a[0], 0, func(f *file) (int, error) { return f.fstatfs(a) })
}

func (f *file) fstatfs(a args) (int, error) {
	const inodes = 1 << 24
	size, free, err := f.view.Space()
	if err != nil {
		return 0, err
	}
	s := unix.Statfs_t{Type: unix.TMPFS_MAGIC, Bsize: simdisk.PageSize, Frsize: simdisk.PageSize, Namelen: simdisk.LongestName}
	if f.isOnDisk() {
		s.Type, s.Files, s.Ffree = unix.EXT4_SUPER_MAGIC, inodes, inodes
		s.Blocks, s.Bfree, s.Bavail = uint64(size/simdisk.PageSize), uint64(free/simdisk.PageSize), uint64(free/simdisk.PageSize)
	} else if strings.HasPrefix(f.disk.Path(), "/proc") {
		s.Type = unix.PROC_SUPER_MAGIC
	}
	return 0, bridge.Store(f.process.Process, a[1], s)
}

func (p *process) faccessat(a args) (int, error) {
	a[3] = 0
	return p.faccessat2(a)
}

// faccessat2 answers as for root, who may do all but run what nobody may run.
func (p *process) faccessat2(a args) (int, error) {
	if uint32(a[2])&^(unix.R_OK|unix.W_OK|unix.X_OK) != 0 {
		return 0, unix.EINVAL
	}
	return p.onPath(a[0], a[1], a[3], func(f *file) (int, error) {
		i, err := f.disk.Stat()
		if err == nil && a[2]&unix.X_OK != 0 && !i.Mode.IsDir() && i.Mode&0o111 == 0 {
			err = unix.EACCES
		}
		return 0, err
	})
}

// change refuses to change one of the system's files.
func (f *file) change(do func() error) error {
	if !f.isOnDisk() {
		return unix.EROFS
	}
	return do()
}

func (p *process) fchmodat(a args) (int, error) {
	a[3] = 0
	return p.fchmodat2(a)
}

func (p *process) fchmodat2(a args) (int, error) {
	return p.onPath(a[0], a[1], a[3], func(f *file) (int, error) { return f.fchmod(args{1: a[2]}) })
}

func (f *file) fchmod(a args) (int, error) {
	if f.kind == fs.ModeSymlink {
		return 0, unix.EOPNOTSUPP
	}
	return 0, f.change(func() error { return f.disk.Chmod(permissions(a[1])) })
}

func (p *process) fchownat(a args) (int, error) {
	return p.onPath(a[0], a[1], a[4], func(f *file) (int, error) { return f.fchown(args{1: a[2], 2: a[3]}) })
}

func (f *file) fchown(a args) (int, error) {
	return 0, f.change(func() error { return f.disk.Chown(int32(a[1]), int32(a[2])) })
}

func (p *process) utimensat(a args) (int, error) {
	given := [2]unix.Timespec{{Nsec: unix.UTIME_NOW}, {Nsec: unix.UTIME_NOW}}
	if a[2] != 0 {
		if err := bridge.LoadSlice(p.Process, a[2], given[:]); err != nil {
			return 0, err
		}
	}
	var times [2]time.Time
	for i, t := range given {
		switch {
		case t.Nsec == unix.UTIME_OMIT:
		case t.Nsec == unix.UTIME_NOW:
			times[i] = p.host.view.Now()
		case t.Nsec < 0 || t.Nsec >= int64(time.Second):
			return 0, unix.EINVAL
		default:
			times[i] = time.Unix(t.Unix())
		}
	}
	setTimes := func(f *file) (int, error) {
		return 0, f.change(func() error { return f.disk.SetTimes(times[0], times[1]) })
	}
	if a[1] != 0 {
		return p.onPath(a[0], a[1], a[3], setTimes)
	}
	f, err := p.directoryOf(a[0]) // With no path it is futimens.
	if err != nil {
		return 0, err
	}
	return setTimes(f)
}
