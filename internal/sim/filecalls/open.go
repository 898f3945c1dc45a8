//go:build linux && (amd64 || arm64)

package filecalls

import (
	"io/fs"
	"path"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/simdisk"
)

// File is an open file, which descriptors share when they are duplicated.
type File struct {
	process *Process
	view    *simdisk.View
	file    *simdisk.File
	kind    fs.FileMode
	flags   uintptr
	offset  int64
	listing []simdisk.Entry // a folder's, as it was when its reading began
	holders int             // the descriptors, as one; each mapping; the working folder
}

const (
	// Flags that matter only to open itself.
	openOnly = unix.O_CREAT | unix.O_EXCL | unix.O_NOCTTY | unix.O_TRUNC | unix.O_CLOEXEC
	// Flags that F_SETFL changes.
	settable = unix.O_APPEND | unix.O_NONBLOCK | unix.O_DIRECT | unix.O_NOATIME
)

func (p *Process) openat(a Args) (int, error) {
	flags := a[2] | largeFile
	if flags&unix.O_PATH != 0 {
		flags &= unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	}
	has := func(bits uintptr) bool { return flags&bits == bits }
	mode := simdisk.Mode{
		Write:  flags&unix.O_ACCMODE != unix.O_RDONLY,
		Create: has(unix.O_CREAT), Exclusive: has(unix.O_EXCL), Truncate: has(unix.O_TRUNC),
		Perm: permissions(a[3] &^ p.umask), FolderOnly: has(unix.O_DIRECTORY), Handle: has(unix.O_PATH),
	}
	var lookUp uintptr
	switch {
	case has(unix.O_TMPFILE):
		return 0, unix.EOPNOTSUPP
	case mode.Create && mode.FolderOnly:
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
			return p.guest.Dup(fd, has(unix.O_CLOEXEC))
		}
		if at, err = p.checkSystemOpen(at, mode); err != nil {
			return 0, err
		}
	}
	f, err := p.open(at, mode, flags&^openOnly)
	if err != nil {
		return 0, err
	}
	fd, err := p.guest.Install(f, has(unix.O_CLOEXEC))
	if err != nil {
		f.release()
	}
	return fd, err
}

// descriptorNamed recognises the paths that stand for a descriptor.
func (p *Process) descriptorNamed(absolute string) (int, bool) {
	switch folder, name := path.Split(absolute); folder {
	case "/dev/":
		fd, ok := map[string]int{"stdin": 0, "stdout": 1, "stderr": 2}[name]
		return fd, ok
	case "/dev/fd/", "/proc/self/fd/", p.procFolder() + "/fd/":
		fd, err := strconv.Atoi(name)
		return fd, err == nil
	}
	return 0, false
}

// checkSystemOpen lets only devices be written. A file in /etc is written on the
// disk, where it then hides the system's.
func (p *Process) checkSystemOpen(at place, m simdisk.Mode) (place, error) {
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

func (p *Process) open(at place, m simdisk.Mode, flags uintptr) (*File, error) {
	file, err := at.view.Open(at.path, m)
	if err != nil {
		return nil, err
	}
	i, err := file.Stat()
	return &File{process: p, view: at.view, file: file, kind: i.Mode.Type(), flags: flags, holders: 1}, err
}

func (f *File) isOnDisk() bool { return f.view == f.process.host.view }

func (f *File) isDevice() bool { return f.kind&fs.ModeDevice != 0 }

func (f *File) readable() bool {
	return f.flags&unix.O_ACCMODE == unix.O_RDONLY || f.flags&unix.O_ACCMODE == unix.O_RDWR
}

func (f *File) writable() bool {
	return f.flags&unix.O_ACCMODE == unix.O_WRONLY || f.flags&unix.O_ACCMODE == unix.O_RDWR
}

// mayFail takes the chance that a fault fails the call under way.
func (f *File) mayFail() error {
	if c := f.process.call; c.cost != free && f.isOnDisk() && f.view.Faults().Error > 0 {
		return f.view.MayFail(c.op, f.file.Path())
	}
	return nil
}

// Flush is for whenever one of the file's descriptors is closed. As POSIX has it,
// the process loses all its fcntl locks on that file.
func (f *File) Flush() {
	if f.flags&unix.O_PATH == 0 {
		f.setLock(lock{owner: owner{process: f.process}, end: wholeFile, kind: unix.F_UNLCK})
	}
}

// Close is for when the file's last descriptor has been closed.
func (f *File) Close() {
	f.Flush()
	f.release()
}

func (f *File) release() {
	if f.holders--; f.holders == 0 {
		f.setLock(lock{owner: owner{file: f}, end: wholeFile, kind: unix.F_UNLCK})
		f.setLock(lock{owner: owner{file: f, flock: true}, end: wholeFile, kind: unix.F_UNLCK})
		_ = f.file.Close() // It fails only after a crash.
	}
}

func (f *File) fcntl(a Args) (int, error) {
	switch {
	case a[1] == unix.F_GETFL:
		return int(f.flags), nil
	case f.flags&unix.O_PATH != 0:
		return 0, unix.EBADF
	case a[1] == unix.F_SETFL:
		f.flags = f.flags&^settable | a[2]&settable
		return 0, nil
	}
	return 0, f.recordLock(a[1], a[2])
}
