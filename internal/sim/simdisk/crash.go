package simdisk

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// sector is what a device writes whole or not at all.
const sector = 512

// survival is what a crash leaves of the changes that were not synced.
type survival int

const (
	allKept survival = iota
	noneKept
	startKept // up to some sector of some change
	someKept  // each sector as it was at some moment
	fates
)

// Crash fails the disk's view and files for good, and decides what survives. It
// returns the files and directories that lost something. To the disk's users, what
// alongside does happens at the same instant; it must not use the disk.
func (d *Disk) Crash(alongside func()) (damaged []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	alongside()
	if d.view == nil {
		return nil
	}
	close(d.view.cut)
	d.view = nil
	for len(d.mirrored) > 0 {
		d.dropMirror(d.mirrored[0])
	}
	switch j := &d.journal; survival(d.rand.IntN(int(fates))) {
	case allKept:
		j.commitAll()
	case startKept, someKept:
		j.commit(func(int, move) bool { return d.rand.IntN(len(j.moves)+1) == 0 })
	}
	d.journal, d.used = journal{}, 0
	r := recovery{Disk: d, seen: map[*node]bool{}}
	r.restore(d.top, entry{})
	return r.damaged
}

type recovery struct {
	*Disk
	seen    map[*node]bool
	damaged []string
}

// restore makes a node, and all below it, look as it does on the device.
func (r *recovery) restore(n *node, at entry) {
	if r.seen[n] {
		n.links++
		return
	}
	r.seen[n] = true
	n.at, n.links, n.opens, n.moves = at, 1, 0, 0
	if n.attributes != n.durable && r.rand.IntN(2) == 0 {
		n.attributes = n.durable
	}
	n.durable = n.attributes
	if n.tear(r.rand) {
		r.damaged = append(r.damaged, fmt.Sprintf("file %q", at.path()))
	} else if !maps.Equal(n.entries, n.durableEntries) {
		r.damaged = append(r.damaged, fmt.Sprintf("directory %q (%s)", at.path(), n.unsyncedNames()))
	}
	r.used += n.usage()
	n.entries = maps.Clone(n.durableEntries)
	for _, name := range slices.Sorted(maps.Keys(n.entries)) {
		r.restore(n.entries[name], entry{n, name})
	}
}

// unsyncedNames lists the first few entries of a directory that are not as on the device.
func (n *node) unsyncedNames() string {
	const most = 5
	names := slices.AppendSeq(slices.Collect(maps.Keys(n.entries)), maps.Keys(n.durableEntries))
	names = slices.DeleteFunc(names, func(name string) bool { return n.entries[name] == n.durableEntries[name] })
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) > most {
		names = append(names[:most], "...")
	}
	return strings.Join(names, ", ")
}

// tear undoes the changes that did not reach the device, and reports whether
// that made a difference.
func (c *contents) tear(r *rand.Rand) (damaged bool) {
	count := len(c.changes)
	if count == 0 {
		return false
	}
	// The size reaches the device apart from the data. If it is ahead, the file ends in zeros.
	sized := min(r.IntN(2*count), count)
	switch survival(r.IntN(int(fates))) {
	case noneKept:
		damaged = c.undo(0, func(int, int64) bool { return false })
	case startKept:
		last, end := r.IntN(count), r.Int64N(PageSize)
		if r.IntN(2) == 0 {
			sized = last
		}
		damaged = c.undo(sized, func(i int, offset int64) bool { return i < last || i == last && offset%PageSize < end })
	case someKept:
		damaged = c.undo(sized, func(int, int64) bool { return r.IntN(2) == 0 })
	}
	c.changes, c.dirty = nil, 0
	return damaged
}

// undo gives the file the size that it had before the change numbered sized. It
// takes each sector back, change by change, until reached says that the device has
// the sector as that change left it. No sector is on the other side, from the size,
// of a change that freed space.
func (c *contents) undo(sized int, reached func(i int, offset int64) bool) (damaged bool) {
	allLost := len(c.changes)
	if i := slices.IndexFunc(c.changes[sized:], func(c change) bool { return c.frees }); i >= 0 {
		allLost = sized + i
	}
	size := c.size
	if sized < len(c.changes) {
		size = c.changes[sized].size
	}
	settled := map[int64]bool{}
	for i, old := range slices.Backward(c.changes) {
		if old.frees && i < sized {
			break
		}
		for _, p := range old.pieces {
			for at, length := range split(p.offset, p.length, sector) {
				if settled[at/sector] || i < allLost && reached(i, at) {
					settled[at/sector] = true
					continue
				}
				was := part(p.data, at-p.offset, length)
				damaged = damaged || !bytes.Equal(trimZeros(was), trimZeros(c.pages.stored(at, length)))
				c.pages.put(at, length, was)
			}
		}
	}
	damaged = damaged || size != c.size
	c.size = size
	c.pages.discard(size, largestFile)
	return damaged
}

func trimZeros(b []byte) []byte { return bytes.TrimRight(b, "\x00") }
