package disk

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
)

// Dir returns the real tree of files under a folder. Like [os.DirFS], it follows
// symbolic links, also those that lead out of the folder.
func Dir(path string) FS { return dir(path) }

type dir string

// locate returns the system's path for a name.
func (d dir) locate(op, name string) (string, error) {
	local, err := filepath.Localize(path.Clean(name))
	if err != nil || name == "" {
		return "", &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	return filepath.Join(string(d), local), nil
}

func (d dir) OpenFile(name string, flag int, perm fs.FileMode) (File, error) {
	at, err := d.locate("open", name)
	if err != nil {
		return nil, err
	}
	f, err := os.OpenFile(at, flag, perm)
	if err != nil {
		return nil, err
	}
	if runtime.GOOS == "windows" {
		if info, err := f.Stat(); err == nil && info.IsDir() {
			return windowsFolder{f}, nil
		}
	}
	return f, nil
}

// windowsFolder is a folder on a system that refuses to sync one that was opened to be read.
type windowsFolder struct{ *os.File }

func (windowsFolder) Sync() error { return nil }

func (d dir) Rename(from, to string) error {
	source, badSource := d.locate("rename", from)
	target, badTarget := d.locate("rename", to)
	if err := cmp.Or(badSource, badTarget); err != nil {
		return err
	}
	return os.Rename(source, target)
}

func (d dir) Remove(name string) error {
	at, err := d.locate("remove", name)
	if err != nil {
		return err
	}
	if path.Clean(name) == "." {
		return &fs.PathError{Op: "remove", Path: name, Err: fs.ErrInvalid}
	}
	return os.Remove(at)
}

func (d dir) MkdirAll(name string, perm fs.FileMode) error {
	at, err := d.locate("mkdir", name)
	if err != nil {
		return err
	}
	return os.MkdirAll(at, perm)
}

func (d dir) ReadDir(name string) ([]fs.DirEntry, error) {
	at, err := d.locate("open", name)
	if err != nil {
		return nil, err
	}
	return os.ReadDir(at)
}

func (d dir) Stat(name string) (fs.FileInfo, error) {
	at, err := d.locate("stat", name)
	if err != nil {
		return nil, err
	}
	return os.Stat(at)
}
