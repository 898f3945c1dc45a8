package simdisk

import (
	"path"
	"strings"
	"syscall"
)

// Linux's limits.
const (
	LongestName = 255
	LongestPath = 4095
	mostLinks   = 40 // that one look-up follows
)

// Path is a name as the calls that end in "at" take it.
type Path struct {
	From *File // where a relative name starts; nil for the top
	Name string
	// NoFollow means a symbolic link itself, if the name ends in one. The calls that
	// make, remove and rename names never follow it.
	NoFollow bool
}

// walk is one look-up.
type walk struct {
	top   *node
	links int

	entry                 // the last name
	wantsDirectory bool   // a slash followed it
	found          *node  // what is there, if anything
	rest           string // what was left when a directory on the way was missing
}

// findName looks up all but the last name of a path.
func (d *Disk) findName(p Path) (*walk, error) {
	w, from := &walk{top: d.top}, d.top
	switch {
	case p.Name == "":
		return w, syscall.ENOENT
	case len(p.Name) > LongestPath:
		return w, syscall.ENAMETOOLONG
	case p.From != nil:
		from = p.From.node
	}
	return w, w.descend(from, p.Name)
}

// find looks a path up. What it names need not exist, but its directory must.
func (d *Disk) find(p Path) (*walk, error) {
	w, err := d.findName(p)
	if err == nil && (!p.NoFollow || w.wantsDirectory) {
		err = w.follow()
	}
	if err == nil && w.found != nil && w.wantsDirectory && !w.found.isDirectory() {
		err = syscall.ENOTDIR
	}
	return w, err
}

func (d *Disk) findExisting(p Path) (*node, error) {
	w, err := d.find(p)
	if err == nil && w.found == nil {
		err = syscall.ENOENT
	}
	return w.found, err
}

func (w *walk) descend(from *node, name string) error {
	if strings.HasPrefix(name, "/") {
		from = w.top
	}
	wantsDirectory := strings.HasSuffix(name, "/")
	for {
		first, rest, _ := strings.Cut(strings.TrimLeft(name, "/"), "/")
		switch {
		case !from.isDirectory():
			return syscall.ENOTDIR
		case len(first) > LongestName:
			return syscall.ENAMETOOLONG
		}
		w.entry, w.wantsDirectory = entry{from, first}, wantsDirectory
		w.found = w.node()
		if from.links == 0 && w.isPlain() {
			return syscall.ENOENT
		}
		if strings.Trim(rest, "/") == "" {
			return nil
		}
		err := w.follow()
		if err == nil && w.found == nil {
			err = syscall.ENOENT
		}
		if err != nil {
			w.rest = path.Join(w.rest, rest)
			return err
		}
		from, name = w.found, rest
	}
}

// follow goes on for as long as the last name is a symbolic link.
func (w *walk) follow() error {
	for w.found != nil && w.found.isLink() {
		if err := w.followOnce(); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) followOnce() error {
	w.links++
	if w.links > mostLinks {
		return syscall.ELOOP
	}
	wantsDirectory := w.wantsDirectory
	err := w.descend(w.directory, w.found.target)
	w.wantsDirectory = w.wantsDirectory || wantsDirectory
	return err
}

// Missing returns the absolute path that p leads to, if nothing is there on the disk.
func (v *View) Missing(p Path) (absolute string, missing bool) {
	_ = v.do(func(d *Disk) error { // The call that comes next meets any error again.
		if w, _ := d.find(p); w.directory != nil && w.found == nil {
			absolute, missing = path.Join("/", w.path(), w.rest), true
		}
		return nil
	})
	return absolute, missing
}
