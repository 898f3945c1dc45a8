package simdisk

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"
	"time"
)

// node is a file, a directory or a symbolic link.
type node struct {
	inode uint64
	attributes
	durable attributes

	at           entry // its latest name, which for a directory is its only one
	links, opens int
	moves        int // those of the journal that move it

	contents
	mirroring
	entries, durableEntries map[string]*node
	target                  string
}

// attributes are what chmod, chown and utimes set.
type attributes struct {
	Mode                        fs.FileMode
	Owner, Group                uint32
	Accessed, Modified, Changed time.Time
}

// Info is what stat tells.
type Info struct {
	attributes
	Inode       uint64
	Links       int
	Size, Usage int64
}

func (d *Disk) newNode(mode fs.FileMode) *node {
	d.lastInode++
	now := d.host.Now()
	n := &node{inode: d.lastInode, attributes: attributes{Mode: mode, Accessed: now, Modified: now, Changed: now}}
	n.durable = n.attributes
	if mode.IsDir() {
		n.entries, n.durableEntries = map[string]*node{}, map[string]*node{}
	} else {
		n.pages = pages{}
	}
	return n
}

func (n *node) isDirectory() bool { return n.Mode.IsDir() }

func (n *node) isLink() bool { return n.Mode&fs.ModeSymlink != 0 }

func (d *Disk) touch(n *node) {
	n.Modified = d.host.Now()
	n.Changed = n.Modified
}

func (n *node) info() Info {
	i := Info{n.attributes, n.inode, n.links, n.size + int64(len(n.target)), n.usage()}
	if n.isDirectory() && n.links > 0 {
		i.Links, i.Size, i.Usage = 2, PageSize, PageSize
		for _, child := range n.entries { // in any order
			if child.isDirectory() {
				i.Links++
			}
		}
	}
	return i
}

// release frees a file's space once it has no name and is not open.
func (d *Disk) release(n *node) {
	if n.links+n.opens == 0 {
		d.used -= n.usage()
		d.journal.noteFreed(n.usage())
	}
}

// entry is a name in a directory.
type entry struct {
	directory *node
	name      string
}

// node returns what has the name, or nil.
func (e entry) node() *node {
	switch e.name {
	case "", ".":
		return e.directory
	case "..":
		return cmp.Or(e.directory.at.directory, e.directory)
	}
	return e.directory.entries[e.name]
}

// isPlain reports that the entry is one that can be made and removed.
func (e entry) isPlain() bool { return e.name != "" && e.name != "." && e.name != ".." }

// path leads from the top to the entry, without a slash in front.
func (e entry) path() string {
	var names []string
	for ; e.directory != nil; e = e.directory.at {
		names = append(names, e.name)
	}
	slices.Reverse(names)
	return cmp.Or(strings.Join(names, "/"), ".")
}

// isWithin reports that n is the directory, or lies below it.
func (n *node) isWithin(directory *node) bool {
	for n != nil && n != directory {
		n = n.at.directory
	}
	return n != nil
}
