package simdisk

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/axle/axle/disk"
)

// tree is a view with the names and errors of [disk.FS].
type tree struct{ *View }

// FS returns the disk as loops and goroutines see it until the next crash.
func (d *Disk) FS() disk.FS { return tree{d.View()} }

// call makes a call take its time and its chance of failing, and then effect.
func (t tree) call(op, name string, effect func() error) error {
	if delay := t.Faults().Delay; delay > 0 {
		t.disk.host.Pause(delay, t.cut)
	}
	err := t.MayFail(op, name)
	if err == nil {
		err = effect()
	}
	return pathError(op, name, err)
}

func (t tree) callAt(op, name string, effect func(Path) error) error {
	return t.call(op, name, func() error {
		p, err := clean(name)
		if err != nil {
			return err
		}
		return effect(p)
	})
}

func pathError(op, name string, err error) error {
	if err != nil {
		return &fs.PathError{Op: op, Path: name, Err: err}
	}
	return nil
}

func clean(name string) (Path, error) {
	p := Path{Name: path.Clean(name)}
	if name == "" || !fs.ValidPath(p.Name) || strings.Contains(name, "\x00") {
		return p, fs.ErrInvalid
	}
	return p, nil
}

func (t tree) OpenFile(name string, flag int, perm fs.FileMode) (f disk.File, err error) {
	err = t.callAt("open", name, func(p Path) error {
		has := func(bits int) bool { return flag&bits != 0 }
		opened, err := t.Open(p, Mode{
			Write:  has(os.O_WRONLY | os.O_RDWR),
			Create: has(os.O_CREATE), Exclusive: has(os.O_EXCL), Truncate: has(os.O_TRUNC), Perm: perm.Perm(),
		})
		if err == nil {
			f = &treeFile{tree: t, file: opened, name: name, flag: flag}
		}
		return err
	})
	return f, err
}

func (t tree) Rename(from, to string) error {
	err := t.callAt("rename", from, func(source Path) error {
		if _, err := t.View.Stat(Path{Name: source.Name, NoFollow: true}); err != nil {
			return err
		}
		target, err := clean(to)
		if err != nil {
			return err
		}
		if i, err := t.View.Stat(Path{Name: target.Name, NoFollow: true}); err == nil && i.Mode.IsDir() {
			return syscall.EEXIST // Package os refuses this itself.
		}
		return t.View.Rename(source, target, true)
	})
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: errors.Unwrap(err)}
	}
	return nil
}

func (t tree) Remove(name string) error {
	return t.callAt("remove", name, func(p Path) error {
		if p.Name == "." {
			return fs.ErrInvalid
		}
		if err := t.Unlink(p); !errors.Is(err, syscall.EISDIR) {
			return err
		}
		return t.Rmdir(p)
	})
}

func (t tree) MkdirAll(name string, perm fs.FileMode) error {
	return t.callAt("mkdir", name, func(p Path) error { return t.View.MkdirAll(p.Name, perm.Perm()) })
}

func (t tree) ReadDir(name string) (list []fs.DirEntry, err error) {
	err = t.callAt("open", name, func(p Path) error {
		f, err := t.Open(p, Mode{DirectoryOnly: true})
		if err != nil {
			return err
		}
		entries, err := f.List()
		for _, e := range entries {
			if (entry{name: e.Name}).isPlain() {
				list = append(list, fs.FileInfoToDirEntry(fileInfo{e.Name, e.Info}))
			}
		}
		return errors.Join(err, f.Close())
	})
	slices.SortFunc(list, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return list, err
}

func (t tree) Stat(name string) (i fs.FileInfo, err error) {
	err = t.callAt("stat", name, func(p Path) error {
		found, err := t.View.Stat(p)
		if err == nil {
			i = fileInfo{path.Base(p.Name), found}
		}
		return err
	})
	return i, err
}

type fileInfo struct {
	name string
	info Info
}

func (i fileInfo) Name() string       { return i.name }
func (i fileInfo) Size() int64        { return i.info.Size }
func (i fileInfo) Mode() fs.FileMode  { return i.info.Mode }
func (i fileInfo) ModTime() time.Time { return i.info.Modified }
func (i fileInfo) IsDir() bool        { return i.info.Mode.IsDir() }
func (fileInfo) Sys() any             { return nil }
