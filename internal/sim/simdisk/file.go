package simdisk

import (
	"cmp"
	"hash/fnv"
	"io/fs"
	"path"
	"slices"
	"syscall"
	"time"
)

// File is an open file or directory. Its offset, and whether it may be read or
// written, are the business of whoever opened it.
type File struct {
	view   *View
	node   *node
	closed bool
}

func (f *File) do(effect func(*Disk, *node) error) error {
	return f.view.do(func(d *Disk) error {
		if f.closed {
			return syscall.EBADF
		}
		return effect(d, f.node)
	})
}

// Inode returns a number that no other file of the disk has ever had.
func (f *File) Inode() uint64 { return f.node.inode }

// Path returns the file's latest name, from the top and with a slash in front.
func (f *File) Path() string {
	f.view.disk.mu.Lock()
	defer f.view.disk.mu.Unlock()
	return path.Join("/", f.node.at.path())
}

// Close frees the file's space if it has no name and is not open elsewhere.
func (f *File) Close() error {
	return f.do(func(d *Disk, n *node) error {
		f.closed = true
		n.opens--
		d.release(n)
		return nil
	})
}

// Stat describes the file.
func (f *File) Stat() (i Info, err error) {
	err = f.do(func(_ *Disk, n *node) error {
		i = n.info()
		return nil
	})
	return i, err
}

// Read reads less than len(b) only at the end of the file.
func (f *File) Read(b []byte, offset int64) (count int, err error) {
	err = f.do(func(d *Disk, n *node) error {
		if n.isDirectory() {
			return syscall.EISDIR
		}
		count = d.read(n, b, offset)
		return nil
	})
	return count, err
}

// End is the offset at which Write appends.
const End = -1

// Write writes as much as there is room for, and fails if that is not all. It
// also returns the offset that follows what it wrote.
func (f *File) Write(b []byte, offset int64) (count int, next int64, err error) {
	err = f.do(func(d *Disk, n *node) error {
		if offset == End {
			offset = n.size
		}
		if len(b) == 0 {
			return nil
		}
		if offset > largestFile-int64(len(b)) {
			return syscall.EFBIG
		}
		name := n.at.path()
		count = d.write(n, b, offset)
		if count > 0 {
			d.host.NoteDisk(Call{Op: "write", Name: name, Data: b[:count]})
		}
		if count < len(b) {
			return d.fail("write", name, syscall.ENOSPC)
		}
		return nil
	})
	return count, offset + int64(count), err
}

// Truncate sets the file's size. What it adds is a hole, which takes no space.
func (f *File) Truncate(size int64) error {
	return f.doInRange(0, size, func(d *Disk, n *node) error {
		d.truncate(n, size)
		return nil
	})
}

// Allocate gives a range its space, so that no write to it finds the disk full.
func (f *File) Allocate(offset, length int64, keepSize bool) error {
	return f.doInRange(offset, length, func(d *Disk, n *node) error {
		if err := d.reserve(n, offset, length, keepSize); err != nil {
			return d.fail("allocate", n.at.path(), err)
		}
		d.host.NoteDisk(Call{Op: "allocate", Name: n.at.path()})
		return nil
	})
}

// Punch makes a range a hole.
func (f *File) Punch(offset, length int64) error {
	return f.doInRange(offset, length, func(d *Disk, n *node) error {
		d.punch(n, offset, length)
		d.host.NoteDisk(Call{Op: "punch a hole in", Name: n.at.path()})
		return nil
	})
}

func (f *File) doInRange(offset, length int64, effect func(*Disk, *node) error) error {
	return f.do(func(d *Disk, n *node) error {
		switch {
		case offset < 0 || length < 0:
			return syscall.EINVAL
		case offset > largestFile-length:
			return syscall.EFBIG
		}
		return effect(d, n)
	})
}

// Reach is how much a sync makes durable.
type Reach int

const (
	// posix is all that every system promises of fsync: a file's contents and
	// attributes, or a directory's entries.
	posix Reach = iota
	// Data is Linux's fdatasync: the contents, and the name with which a new file was made.
	Data
	// All is Linux's fsync: the attributes too, and every change to the file's names.
	All
)

// Sync makes the file durable.
func (f *File) Sync(reach Reach) error { return f.SyncRange(0, largestFile, reach) }

// SyncRange is Sync, but leaves out what was stored through mappings outside a range.
func (f *File) SyncRange(offset, length int64, reach Reach) error {
	return f.do(func(d *Disk, n *node) error {
		d.absorb(n, offset, length)
		n.forgetChanges(len(n.changes))
		if reach != Data {
			n.durable = n.attributes
		}
		if n.isDirectory() || n.moves > 0 && reach != posix {
			d.journal.commit(func(_ int, m move) bool {
				return m.from.directory == n || m.to.directory == n || m.node == n && (reach == All || reach == Data && m.from.directory == nil)
			})
		}
		d.host.NoteDisk(Call{Op: "sync", Name: n.at.path()})
		return nil
	})
}

// Chmod sets the bits of the mode that are not its type.
func (f *File) Chmod(mode fs.FileMode) error {
	return f.set("chmod", func(a *attributes) { a.Mode = a.Mode.Type() | mode })
}

// Chown leaves an id that is negative as it is.
func (f *File) Chown(owner, group int32) error {
	return f.set("chown", func(a *attributes) {
		if owner >= 0 {
			a.Owner = uint32(owner)
		}
		if group >= 0 {
			a.Group = uint32(group)
		}
	})
}

// SetTimes leaves a time that is zero as it is.
func (f *File) SetTimes(accessed, modified time.Time) error {
	return f.set("set the times of", func(a *attributes) {
		a.Accessed, a.Modified = cmp.Or(accessed, a.Accessed), cmp.Or(modified, a.Modified)
	})
}

func (f *File) set(op string, change func(*attributes)) error {
	return f.do(func(d *Disk, n *node) error {
		change(&n.attributes)
		n.Changed = d.host.Now()
		d.host.NoteDisk(Call{Op: op, Name: n.at.path()})
		return nil
	})
}

// Entry is one of a directory's.
type Entry struct {
	Name string
	Info
	rank uint64
}

// List returns a directory's entries, "." and ".." among them. As on ext4, their
// order is that of a hash which differs from disk to disk.
func (f *File) List() (list []Entry, err error) {
	err = f.do(func(d *Disk, n *node) error {
		switch {
		case !n.isDirectory():
			return syscall.ENOTDIR
		case n.links == 0:
			return syscall.ENOENT
		}
		add := func(name string) { list = append(list, Entry{name, entry{n, name}.node().info(), d.rank(name)}) }
		add(".")
		add("..")
		for name := range n.entries { // in any order
			add(name)
		}
		return nil
	})
	slices.SortFunc(list, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.Name, b.Name)) })
	return list, err
}

func (d *Disk) rank(name string) uint64 {
	const odd = 0x9fb21c651e98df25
	h := fnv.New64a()
	h.Write([]byte(name))
	return (h.Sum64() ^ d.salt) * odd
}
