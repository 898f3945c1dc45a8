package simdisk

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/axle/axle/disk"
)

const longestName = 255

func split(name string) ([]string, error) {
	clean := path.Clean(name)
	if name == "" || !fs.ValidPath(clean) || strings.Contains(name, "\x00") {
		return nil, fs.ErrInvalid
	}
	parts := strings.Split(clean, "/")
	if slices.ContainsFunc(parts, func(part string) bool { return len(part) > longestName }) {
		return nil, syscall.ENAMETOOLONG
	}
	return parts, nil
}

// find returns where a name belongs, and what is there, if anything. The top
// belongs nowhere.
func (d *Disk) find(name string) (at entry, n *node, err error) {
	parts, err := split(name)
	if err != nil {
		return entry{}, nil, err
	}
	if n = d.top; parts[0] == "." {
		return entry{}, n, nil
	}
	for _, part := range parts {
		if n == nil {
			return entry{}, nil, syscall.ENOENT
		}
		if !n.mode.IsDir() {
			return entry{}, nil, syscall.ENOTDIR
		}
		at = entry{n, part}
		n = at.node()
	}
	return at, n, nil
}

func (d *Disk) findExisting(name string) (entry, *node, error) {
	at, n, err := d.find(name)
	if err == nil && n == nil {
		err = syscall.ENOENT
	}
	return at, n, err
}

func (v *view) OpenFile(name string, flag int, perm fs.FileMode) (f disk.File, err error) {
	const exclusive = os.O_CREATE | os.O_EXCL
	err = v.do("open", name, func() error {
		at, n, err := v.find(name)
		switch {
		case err != nil:
			return err
		case n == nil && flag&os.O_CREATE == 0:
			return syscall.ENOENT
		case n == nil:
			n = newNode(perm.Perm())
			v.move(move{node: n, to: at})
			v.host.NoteDisk(Call{Op: "create", Name: name})
		case flag&exclusive == exclusive:
			return syscall.EEXIST
		case n.mode.IsDir() && flag&(os.O_WRONLY|os.O_RDWR|os.O_CREATE|os.O_TRUNC) != 0:
			return syscall.EISDIR
		case flag&os.O_TRUNC != 0:
			v.change(n, change{})
			v.host.NoteDisk(Call{Op: "truncate", Name: name})
		}
		n.users++
		f = &file{view: v, node: n, name: name, flag: flag}
		return nil
	})
	return f, err
}

func (v *view) Rename(from, to string) error {
	if err := v.do("rename", from, func() error { return v.rename(from, to) }); err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: errors.Unwrap(err)}
	}
	return nil
}

func (d *Disk) rename(from, to string) error {
	source, n, err := d.findExisting(from)
	if err != nil {
		return err
	}
	target, replaced, err := d.find(to)
	switch {
	case err != nil:
		return err
	case replaced != nil && replaced.mode.IsDir():
		return syscall.EEXIST // Package os refuses this itself.
	case replaced == n:
		return nil
	case n == d.top:
		return syscall.EINVAL
	case strings.HasPrefix(path.Clean(to), path.Clean(from)+"/"):
		return syscall.EINVAL
	case replaced != nil && n.mode.IsDir():
		return syscall.ENOTDIR
	}
	d.move(move{n, source, target})
	d.host.NoteDisk(Call{Op: "rename", Name: from + " to " + to})
	return nil
}

func (v *view) Remove(name string) error {
	return v.do("remove", name, func() error {
		at, n, err := v.findExisting(name)
		switch {
		case err != nil:
			return err
		case n == v.top:
			return fs.ErrInvalid
		case len(n.entries) > 0:
			return syscall.ENOTEMPTY
		}
		v.move(move{node: n, from: at})
		v.host.NoteDisk(Call{Op: "remove", Name: name})
		return nil
	})
}

func (v *view) MkdirAll(name string, perm fs.FileMode) error {
	return v.do("mkdir", name, func() error {
		parts, err := split(name)
		if err != nil || parts[0] == "." {
			return err
		}
		n := v.top
		for i, part := range parts {
			at := entry{n, part}
			if n = at.node(); n == nil {
				n = newNode(fs.ModeDir | perm.Perm())
				v.move(move{node: n, to: at})
				v.host.NoteDisk(Call{Op: "mkdir", Name: path.Join(parts[:i+1]...)})
			} else if !n.mode.IsDir() {
				return syscall.ENOTDIR
			}
		}
		return nil
	})
}

func (v *view) ReadDir(name string) (list []fs.DirEntry, err error) {
	err = v.do("open", name, func() error {
		_, n, err := v.findExisting(name)
		if err != nil {
			return err
		}
		if !n.mode.IsDir() {
			return syscall.ENOTDIR
		}
		for _, child := range slices.Sorted(maps.Keys(n.entries)) {
			list = append(list, fs.FileInfoToDirEntry(n.entries[child].describe(child)))
		}
		return nil
	})
	return list, err
}

func (v *view) Stat(name string) (i fs.FileInfo, err error) {
	err = v.do("stat", name, func() error {
		at, n, err := v.findExisting(name)
		if err == nil {
			i = n.describe(path.Base(at.name))
		}
		return err
	})
	return i, err
}

func (n *node) describe(name string) info { return info{name, int64(len(n.data)), n.mode, n.modified} }

type info struct {
	name     string
	size     int64
	mode     fs.FileMode
	modified time.Time
}

func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return i.size }
func (i info) Mode() fs.FileMode  { return i.mode }
func (i info) ModTime() time.Time { return i.modified }
func (i info) IsDir() bool        { return i.mode.IsDir() }
func (info) Sys() any             { return nil }
