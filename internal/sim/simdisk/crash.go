package simdisk

import (
	"fmt"
	"maps"
	"path"
	"slices"
)

const sector = 512

// fate is what a crash leaves of the changes that were not synced.
type fate int

const (
	allKept fate = iota
	noneKept
	startKept // up to some byte of some change
	someKept  // each sector of a change, or not
	fates
)

// Crash fails the disk's views and files for good, and decides what survives. It
// returns the files and folders that lost something. To the disk's users, what
// alongside does happens at the same instant.
func (d *Disk) Crash(alongside func()) (damaged []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	alongside()
	if d.view == nil {
		return nil
	}
	close(d.view.cut)
	d.view = nil
	switch fate(d.rand.IntN(int(fates))) {
	case allKept:
		d.commit(func(int, move) bool { return true })
	case startKept, someKept:
		d.commit(func(int, move) bool { return d.rand.IntN(len(d.journal)+1) == 0 })
	}
	d.journal, d.used = nil, 0
	r := recovery{Disk: d, seen: map[*node]bool{}}
	r.restore(d.top, ".")
	return r.damaged
}

type recovery struct {
	*Disk
	seen    map[*node]bool
	damaged []string
}

// restore makes a node, and all below it, look as it does on the device.
func (r *recovery) restore(n *node, name string) {
	r.seen[n], n.users = true, 1
	r.tear(n)
	if !slices.Equal(n.data, n.durableData) {
		r.damaged = append(r.damaged, fmt.Sprintf("file %q", name))
	} else if !maps.Equal(n.entries, n.durableEntries) {
		r.damaged = append(r.damaged, fmt.Sprintf("folder %q", name))
	}
	n.data, n.changes, n.dirty = slices.Clone(n.durableData), nil, 0
	r.used += int64(len(n.data))
	for _, child := range slices.Sorted(maps.Keys(n.durableEntries)) {
		if c := n.durableEntries[child]; r.seen[c] {
			delete(n.durableEntries, child) // Renames of folders survived out of order, and made a cycle.
		} else {
			r.restore(c, path.Join(name, child))
		}
	}
	n.entries = maps.Clone(n.durableEntries)
}

// tear writes to the device what survives of a file's changes.
func (d *Disk) tear(n *node) {
	if len(n.changes) == 0 {
		return
	}
	switch fate(d.rand.IntN(int(fates))) {
	case allKept:
		n.writeBack(len(n.changes))
	case startKept:
		n.writeBack(d.rand.IntN(len(n.changes)))
		if c := n.changes[0]; len(c.data) > 1 {
			c.data = c.data[:1+d.rand.IntN(len(c.data)-1)]
			n.durableData = c.applyTo(n.durableData)
		}
	case someKept:
		for _, c := range n.changes {
			d.scatter(n, c)
		}
	}
}

func (d *Disk) scatter(n *node, c change) {
	for first := true; first || len(c.data) > 0; first = false {
		size := min(int64(len(c.data)), sector-c.offset%sector)
		if d.rand.IntN(2) == 0 {
			n.durableData = change{c.offset, c.data[:size]}.applyTo(n.durableData)
		}
		c = change{c.offset + size, c.data[size:]}
	}
}
