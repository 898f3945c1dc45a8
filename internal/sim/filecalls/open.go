//go:build linux && (amd64 || arm64)

package filecalls

import (
	"io/fs"
	"path"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/bridge"
	"github.com/axle/axle/internal/sim/simdisk"
)

// file is an open file, which descriptors share when they are duplicated.
type file struct {
	process     *process
	description *bridge.Description
	view        *simdisk.View
	disk        *simdisk.File
	kind        fs.FileMode
	offset      int64
	listing     []simdisk.Entry // a directory's, as it was when its reading began
	holders     int             // the descriptors, as one; each mapping; the working directory
}

func (p *process) openat(a args) (int, error) {
	flags := int(int32(a[2])) | largeFile
	if flags&unix.O_PATH != 0 {
		flags &= unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	}
	has := func(bits int) bool { return flags&bits == bits }
	mode := simdisk.Mode{
		Write:  flags&unix.O_ACCMODE != unix.O_RDONLY,
		Create: has(unix.O_CREAT), Exclusive: has(unix.O_EXCL), Truncate: has(unix.O_TRUNC),
		Perm: permissions(a[3] &^ p.umask), DirectoryOnly: has(unix.O_DIRECTORY), Handle: has(unix.O_PATH),
	}
	var lookUp uintptr
	switch {
	case has(unix.O_TMPFILE):
		return 0, unix.EOPNOTSUPP
	case mode.Create && mode.DirectoryOnly:
		return 0, unix.EINVAL
	case has(unix.O_NOFOLLOW), mode.Create && mode.Exclusive:
		lookUp = unix.AT_SYMLINK_NOFOLLOW
	}
	at, err := p.locate(a[0], a[1], lookUp)
	if err != nil {
		return 0, err
	}
	if at.view != p.host.view {
		if fd, ok := p.descriptorNamed(at.path.Name); ok {
			return p.Files.Duplicate(fd, has(unix.O_CLOEXEC))
		}
		at, err = p.checkSystemOpen(at, mode)
		if err != nil {
			return 0, err
		}
	}
	f, err := p.open(at, mode, flags)
	if err != nil {
		return 0, err
	}
	fd, err := p.Files.Open(f, modeBits(f.kind), flags)
	if err == nil {
		f.description, err = p.Files.Get(fd)
	}
	return fd, err
}

// descriptorNamed recognises the paths that stand for a descriptor.
func (p *process) descriptorNamed(absolute string) (int, bool) {
	switch directory, name := path.Split(absolute); directory {
	case "/dev/":
		fd, ok := map[string]int{"stdin": 0, "stdout": 1, "stderr": 2}[name]
		return fd, ok
	case "/dev/fd/", "/proc/self/fd/", p.procDirectory() + "/fd/":
		fd, err := strconv.Atoi(name)
		return fd, err == nil
	}
	return 0, false
}

// checkSystemOpen lets only devices be written. A file in /etc is written on the
// disk, where it then hides the system's.
func (p *process) checkSystemOpen(at place, m simdisk.Mode) (place, error) {
	if !m.Write && !m.Create && !m.Truncate {
		return at, nil
	}
	if path.Dir(at.path.Name) == "/etc" {
		return place{p.host.view, at.path}, nil
	}
	if i, err := at.view.Stat(at.path); err != nil || i.Mode&fs.ModeDevice == 0 {
		return at, unix.EROFS
	}
	return at, nil
}

func (p *process) open(at place, m simdisk.Mode, flags int) (*file, error) {
	opened, err := at.view.Open(at.path, m)
	if err != nil {
		return nil, err
	}
	i, err := opened.Stat()
	return &file{process: p, view: at.view, disk: opened, kind: i.Mode.Type(), description: &bridge.Description{Flags: flags}, holders: 1}, err
}

func (f *file) isOnDisk() bool { return f.view == f.process.host.view }

func (f *file) isHandle() bool { return f.description.Flags&unix.O_PATH != 0 }

func (f *file) isDevice() bool { return f.kind&fs.ModeDevice != 0 }

func (f *file) readable() bool { return f.access() == unix.O_RDONLY || f.access() == unix.O_RDWR }

func (f *file) writable() bool { return f.access() == unix.O_WRONLY || f.access() == unix.O_RDWR }

func (f *file) access() int { return f.description.Flags & unix.O_ACCMODE }

// Flush implements bridge.Flusher. As POSIX has it, closing any descriptor of a
// file costs the process all its fcntl locks on that file.
func (f *file) Flush() {
	if !f.isHandle() {
		f.setLock(lock{owner: owner{process: f.process}, end: wholeFile, kind: unix.F_UNLCK})
	}
}

// Close implements bridge.File.
func (f *file) Close() { f.release() }

func (f *file) release() {
	f.holders--
	if f.holders == 0 {
		f.setLock(lock{owner: owner{file: f}, end: wholeFile, kind: unix.F_UNLCK})
		f.setLock(lock{owner: owner{file: f, flock: true}, end: wholeFile, kind: unix.F_UNLCK})
		_ = f.disk.Close() // It fails only after a crash.
	}
}
