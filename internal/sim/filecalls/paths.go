//go:build linux && (amd64 || arm64)

package filecalls

import (
	"io/fs"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/simdisk"
)

// place is a path on the host's disk, or among the system's files.
type place struct {
	view *simdisk.View
	path simdisk.Path
}

// locate finds out where a path leads that starts in the directory with a descriptor.
// On the disk, the call under way takes its chance of failing.
func (p *process) locate(directory, address, flags uintptr) (place, error) {
	name, err := p.Path(address)
	if err != nil {
		return place{}, err
	}
	at, err := p.locateName(directory, simdisk.Path{Name: name, NoFollow: flags&unix.AT_SYMLINK_NOFOLLOW != 0})
	if err == nil && at.view == p.host.view {
		err = at.view.MayFail(p.diskWork.op, name)
	}
	return at, err
}

func (p *process) locateName(directory uintptr, to simdisk.Path) (place, error) {
	if !path.IsAbs(to.Name) && to.Name != "" {
		from, err := p.directoryOf(directory)
		if err != nil {
			return place{}, err
		}
		if from.isOnDisk() {
			to.From = from.disk
		} else {
			to.Name = path.Join(from.disk.Path(), to.Name)
		}
	}
	if absolute, missing := p.host.view.Missing(to); missing {
		if view := p.systemView(absolute); view != nil {
			return place{view, simdisk.Path{Name: absolute, NoFollow: to.NoFollow}}, nil
		}
	}
	return place{p.host.view, to}, nil
}

func (p *process) directoryOf(fd uintptr) (*file, error) {
	if int32(fd) == unix.AT_FDCWD {
		return p.directory, nil
	}
	f, err := p.fileOf(fd)
	if err == nil && f == nil {
		err = unix.ENOTDIR
	}
	return f, err
}

// locateToChange is locate for a call that makes, removes or renames the last name.
func (p *process) locateToChange(directory, address uintptr) (simdisk.Path, error) {
	at, err := p.locate(directory, address, unix.AT_SYMLINK_NOFOLLOW)
	if err == nil && at.view != p.host.view && !strings.HasPrefix(at.path.Name, "/etc/") {
		err = unix.EROFS
	}
	return at.path, err
}

// workingDirectory is AT_FDCWD as an argument.
const workingDirectory = uintptr(uint32(1<<32 + unix.AT_FDCWD))

// onPath gives a call the file that a path names, or the directory's own descriptor
// with AT_EMPTY_PATH.
func (p *process) onPath(directory, address, flags uintptr, do func(*file) (int, error)) (int, error) {
	if flags&unix.AT_EMPTY_PATH != 0 {
		if name, err := p.Path(address); err == nil && name == "" {
			f, err := p.directoryOf(directory)
			if err != nil {
				return 0, err
			}
			return do(f)
		}
	}
	at, err := p.locate(directory, address, flags)
	if err != nil {
		return 0, err
	}
	f, err := p.open(at, simdisk.Mode{Handle: true}, unix.O_PATH)
	if err != nil {
		return 0, err
	}
	defer f.release()
	return do(f)
}

func (p *process) mkdirat(a args) (int, error) {
	to, err := p.locateToChange(a[0], a[1])
	if err != nil {
		return 0, err
	}
	return 0, p.host.view.Mkdir(to, permissions(a[2]&^p.umask)&(fs.ModePerm|fs.ModeSticky))
}

func (p *process) unlinkat(a args) (int, error) {
	to, err := p.locateToChange(a[0], a[1])
	switch {
	case a[2]&^unix.AT_REMOVEDIR != 0:
		return 0, unix.EINVAL
	case err != nil:
		return 0, err
	case a[2] == unix.AT_REMOVEDIR:
		return 0, p.host.view.Rmdir(to)
	}
	return 0, p.host.view.Unlink(to)
}

func (p *process) renameat(a args) (int, error) {
	a[4] = 0
	return p.renameat2(a)
}

func (p *process) renameat2(a args) (int, error) {
	if a[4]&^unix.RENAME_NOREPLACE != 0 {
		return 0, unix.EINVAL
	}
	from, err := p.locateToChange(a[0], a[1])
	if err != nil {
		return 0, err
	}
	to, err := p.locateToChange(a[2], a[3])
	if err != nil {
		return 0, err
	}
	return 0, p.host.view.Rename(from, to, a[4] == 0)
}

func (p *process) linkat(a args) (int, error) {
	if a[4]&^unix.AT_SYMLINK_FOLLOW != 0 {
		return 0, unix.EINVAL
	}
	from, err := p.locateToChange(a[0], a[1])
	if err != nil {
		return 0, err
	}
	to, err := p.locateToChange(a[2], a[3])
	if err != nil {
		return 0, err
	}
	from.NoFollow = a[4] == 0
	return 0, p.host.view.Link(from, to)
}

func (p *process) symlinkat(a args) (int, error) {
	target, err := p.Path(a[0])
	if err != nil {
		return 0, err
	}
	to, err := p.locateToChange(a[1], a[2])
	if err != nil {
		return 0, err
	}
	return 0, p.host.view.Symlink(target, to)
}

func (p *process) readlinkat(a args) (int, error) {
	size := int(int32(a[3]))
	if size <= 0 {
		return 0, unix.EINVAL
	}
	at, err := p.locate(a[0], a[1], unix.AT_SYMLINK_NOFOLLOW)
	if err != nil {
		return 0, err
	}
	target, err := at.view.Readlink(at.path)
	if err != nil {
		return 0, err
	}
	size = min(size, len(target))
	return size, p.Put(a[2], []byte(target[:size]))
}

func (p *process) getcwd(a args) (int, error) {
	name := p.directory.disk.Path() + "\x00"
	if i, err := p.directory.disk.Stat(); err != nil || i.Links == 0 {
		return 0, unix.ENOENT
	}
	if uintptr(len(name)) > a[1] {
		return 0, unix.ERANGE
	}
	return len(name), p.Put(a[0], []byte(name))
}

func (p *process) chdir(a args) (int, error) {
	return p.onPath(workingDirectory, a[0], 0, func(f *file) (int, error) { return f.fchdir(a) })
}

func (f *file) fchdir(args) (int, error) {
	if !f.kind.IsDir() {
		return 0, unix.ENOTDIR
	}
	f.holders++
	f.process.directory.release()
	f.process.directory = f
	return 0, nil
}

func (p *process) setUmask(a args) (int, error) {
	old := p.umask
	p.umask = a[0] & 0o777
	return int(old), nil
}
