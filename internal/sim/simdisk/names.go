package simdisk

import (
	"errors"
	"io/fs"
	"strings"
	"syscall"
)

// findFree looks up a name that is about to be made.
func (d *Disk) findFree(p Path, forDirectory bool) (entry, error) {
	w, err := d.findName(p)
	switch {
	case err != nil:
	case w.found != nil:
		err = syscall.EEXIST
	case w.wantsDirectory && !forDirectory:
		err = syscall.ENOENT
	}
	return w.entry, err
}

func (d *Disk) create(op string, at entry, n *node) {
	d.move(move{node: n, to: at})
	d.host.NoteDisk(Call{Op: op, Name: at.path()})
}

// Mkdir makes a directory.
func (v *View) Mkdir(p Path, perm fs.FileMode) error {
	return v.do(func(d *Disk) error {
		at, err := d.findFree(p, true)
		if err == nil {
			d.create("mkdir", at, d.newNode(fs.ModeDir|perm))
		}
		return err
	})
}

// MkdirAll makes a directory, and those above it, unless they exist.
func (v *View) MkdirAll(name string, perm fs.FileMode) error {
	var p Path
	for part := range strings.SplitSeq(name, "/") {
		p.Name += "/" + part
		if err := v.Mkdir(p, perm); err != nil && !errors.Is(err, syscall.EEXIST) {
			return err
		}
	}
	p.Name += "/"
	_, err := v.Stat(p)
	return err
}

// Provide makes a directory that is missing, as if it had been there since the disk was made.
func (v *View) Provide(name string, perm fs.FileMode) error {
	if _, missing := v.Missing(Path{Name: "/" + name}); !missing {
		return nil
	}
	if err := v.MkdirAll(name, perm); err != nil {
		return err
	}
	return v.do(func(d *Disk) error {
		n, err := d.findExisting(Path{Name: name})
		d.journal.commit(func(_ int, m move) bool { return m.node == n })
		return err
	})
}

// Symlink makes p a symbolic link.
func (v *View) Symlink(target string, p Path) error {
	return v.do(func(d *Disk) error {
		if target == "" {
			return syscall.ENOENT
		}
		at, err := d.findFree(p, false)
		if err == nil {
			n := d.newNode(fs.ModeSymlink | fs.ModePerm)
			n.target = target
			d.create("symlink", at, n)
		}
		return err
	})
}

// Readlink returns a symbolic link's target.
func (v *View) Readlink(p Path) (target string, err error) {
	p.NoFollow = true
	err = v.do(func(d *Disk) error {
		n, err := d.findExisting(p)
		if err != nil {
			return err
		}
		target = n.target
		if !n.isLink() {
			return syscall.EINVAL
		}
		return nil
	})
	return target, err
}

// Link gives a file another name.
func (v *View) Link(existing, p Path) error {
	return v.do(func(d *Disk) error {
		n, err := d.findExisting(existing)
		if err != nil {
			return err
		}
		at, err := d.findFree(p, false)
		if err != nil {
			return err
		}
		if n.isDirectory() {
			return syscall.EPERM
		}
		d.create("link", at, n)
		return nil
	})
}

// Unlink removes a name that is not a directory's.
func (v *View) Unlink(p Path) error {
	return v.remove(p, func(w *walk) error {
		switch {
		case w.found.isDirectory():
			return syscall.EISDIR
		case w.wantsDirectory:
			return syscall.ENOTDIR
		}
		return nil
	})
}

// Rmdir removes an empty directory.
func (v *View) Rmdir(p Path) error {
	return v.remove(p, func(w *walk) error {
		switch {
		case w.name == "":
			return syscall.EBUSY
		case w.name == ".":
			return syscall.EINVAL
		case !w.found.isDirectory():
			return syscall.ENOTDIR
		case w.name == ".." || len(w.found.entries) > 0:
			return syscall.ENOTEMPTY
		}
		return nil
	})
}

func (v *View) remove(p Path, check func(*walk) error) error {
	return v.do(func(d *Disk) error {
		w, err := d.findName(p)
		if err != nil {
			return err
		}
		if w.found == nil {
			return syscall.ENOENT
		}
		if err := check(w); err != nil {
			return err
		}
		d.move(move{node: w.found, from: w.entry})
		d.host.NoteDisk(Call{Op: "remove", Name: w.path()})
		return nil
	})
}

// Rename moves a name. It replaces what has the new name, if replace is set.
func (v *View) Rename(from, to Path, replace bool) error {
	return v.do(func(d *Disk) error {
		source, err := d.findName(from)
		if err != nil {
			return err
		}
		target, err := d.findName(to)
		if err != nil {
			return err
		}
		if err := checkRename(source, target, replace); err != nil || source.found == target.found {
			return err
		}
		d.host.NoteDisk(Call{Op: "rename", Name: source.path() + " to " + target.path()})
		d.move(move{source.found, source.entry, target.entry})
		return nil
	})
}

// checkRename makes Linux's checks, in Linux's order.
func checkRename(source, target *walk, replace bool) error {
	n, replaced := source.found, target.found
	switch {
	case !source.isPlain(), !target.isPlain() && replace:
		return syscall.EBUSY
	case !target.isPlain():
		return syscall.EEXIST
	case n == nil:
		return syscall.ENOENT
	case replaced != nil && !replace:
		return syscall.EEXIST
	case !n.isDirectory() && (source.wantsDirectory || target.wantsDirectory):
		return syscall.ENOTDIR
	case target.directory.isWithin(n):
		return syscall.EINVAL
	case replaced == nil || replaced == n:
		return nil
	case source.directory.isWithin(replaced):
		return syscall.ENOTEMPTY
	case n.isDirectory() && !replaced.isDirectory():
		return syscall.ENOTDIR
	case !n.isDirectory() && replaced.isDirectory():
		return syscall.EISDIR
	case len(replaced.entries) > 0:
		return syscall.ENOTEMPTY
	}
	return nil
}

// Stat describes what a path names.
func (v *View) Stat(p Path) (i Info, err error) {
	err = v.do(func(d *Disk) error {
		n, err := d.findExisting(p)
		if err == nil {
			i = n.info()
		}
		return err
	})
	return i, err
}
