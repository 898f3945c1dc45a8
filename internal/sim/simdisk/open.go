package simdisk

import (
	"io/fs"
	"syscall"
)

// Mode is how a file is opened.
type Mode struct {
	Write                       bool // which a directory refuses
	Create, Exclusive, Truncate bool
	Perm                        fs.FileMode // of a file that is created
	DirectoryOnly               bool
	// Handle opens only a place in the tree, as O_PATH does. That may be a symbolic link.
	Handle bool
}

// Open opens a file or a directory.
func (v *View) Open(p Path, m Mode) (f *File, err error) {
	err = v.do(func(d *Disk) error {
		n, err := d.open(p, m)
		if err == nil {
			n.opens++
			f = &File{view: v, node: n}
		}
		return err
	})
	return f, err
}

func (d *Disk) open(p Path, m Mode) (*node, error) {
	if m.Create {
		w, err := d.findToCreate(p, m.Exclusive)
		if err != nil {
			return nil, err
		}
		if w.found == nil {
			n := d.newNode(m.Perm)
			d.create("create", w.entry, n)
			return n, nil
		}
	}
	n, err := d.findExisting(p)
	switch {
	case err != nil:
		return nil, err
	case m.DirectoryOnly && !n.isDirectory():
		return nil, syscall.ENOTDIR
	case n.isLink() && !m.Handle:
		return nil, syscall.ELOOP
	case n.Mode&fs.ModeSocket != 0 && !m.Handle:
		return nil, syscall.ENXIO
	case n.isDirectory() && (m.Write || m.Create || m.Truncate):
		return nil, syscall.EISDIR
	case m.Truncate:
		d.truncate(n, 0)
	}
	return n, nil
}

func (d *Disk) findToCreate(p Path, exclusive bool) (*walk, error) {
	w, err := d.findName(p)
	for err == nil {
		switch {
		case w.wantsDirectory && w.isPlain():
			return nil, syscall.EISDIR
		case w.found != nil && exclusive:
			return nil, syscall.EEXIST
		case w.found == nil || !w.found.isLink() || p.NoFollow:
			return w, nil
		}
		err = w.followOnce()
	}
	return nil, err
}

func (d *Disk) truncate(n *node, size int64) {
	d.resize(n, size)
	d.host.NoteDisk(Call{Op: "truncate", Name: n.at.path()})
}
