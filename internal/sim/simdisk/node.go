package simdisk

import (
	"io/fs"
	"time"
)

// Beyond these, the oldest changes become durable unasked, as a kernel writes
// them back.
const (
	mostDirty = 64 << 20
	mostMoves = 1 << 16
	// What a change counts for against mostDirty, beside its bytes.
	changeOverhead = 64
)

// node is a file or a folder, both as it is seen and as it is on the device.
type node struct {
	mode     fs.FileMode
	modified time.Time
	users    int // its name, and the open files

	data, durableData []byte
	changes           []change // lead from durableData to data
	dirty             int

	entries, durableEntries map[string]*node
}

func newNode(mode fs.FileMode) *node {
	n := &node{mode: mode, modified: time.Now()}
	if mode.IsDir() {
		n.entries, n.durableEntries = map[string]*node{}, map[string]*node{}
	}
	return n
}

// change writes data at an offset or, with no data, makes that the file's size.
type change struct {
	offset int64
	data   []byte
}

func (c change) applyTo(b []byte) []byte {
	if short := c.offset + int64(len(c.data)) - int64(len(b)); short > 0 {
		b = append(b, make([]byte, short)...)
	}
	if len(c.data) == 0 {
		return b[:c.offset]
	}
	copy(b[c.offset:], c.data)
	return b
}

func (d *Disk) change(n *node, c change) {
	before := len(n.data)
	n.data, n.modified = c.applyTo(n.data), time.Now()
	d.used += int64(len(n.data) - before)
	n.changes, n.dirty = append(n.changes, c), n.dirty+len(c.data)+changeOverhead
	for n.dirty > mostDirty {
		n.writeBack(1)
	}
}

// writeBack makes the oldest changes durable.
func (n *node) writeBack(count int) {
	for _, c := range n.changes[:count] {
		n.durableData = c.applyTo(n.durableData)
		n.dirty -= len(c.data) + changeOverhead
	}
	clear(n.changes[:count])
	n.changes = n.changes[count:]
}

// drop frees a file's space once it has no name and is not open.
func (d *Disk) drop(n *node) {
	if n.users--; n.users == 0 {
		d.used -= int64(len(n.data))
	}
}

// entry is a name in a folder.
type entry struct {
	folder *node
	name   string
}

func (e entry) node() *node { return e.folder.entries[e.name] }

// move creates (with no from), removes (with no to) or renames, all or nothing.
type move struct {
	node     *node
	from, to entry
}

func (d *Disk) move(m move) {
	m.node.users++
	if m.from.folder != nil {
		delete(m.from.folder.entries, m.from.name)
		d.drop(m.node)
	}
	if m.to.folder == nil {
		d.drop(m.node)
	} else {
		if replaced := m.to.node(); replaced != nil {
			d.drop(replaced)
		}
		m.to.folder.entries[m.to.name] = m.node
	}
	if d.journal = append(d.journal, m); len(d.journal) > mostMoves {
		d.commit(func(i int, _ move) bool { return i < mostMoves/2 })
	}
}

// commit makes the chosen moves durable, with the earlier ones in their folders,
// on which they may depend.
func (d *Disk) commit(chosen func(i int, m move) bool) {
	folders, due := map[*node]bool{}, make([]bool, len(d.journal))
	for i := len(d.journal) - 1; i >= 0; i-- {
		m := d.journal[i]
		if due[i] = chosen(i, m) || folders[m.from.folder] || folders[m.to.folder]; due[i] {
			folders[m.from.folder], folders[m.to.folder] = true, true
			delete(folders, nil)
		}
	}
	var rest []move
	for i, m := range d.journal {
		if due[i] {
			m.commit()
		} else {
			rest = append(rest, m)
		}
	}
	d.journal = rest
}

func (m move) commit() {
	if m.from.folder != nil {
		delete(m.from.folder.durableEntries, m.from.name)
	}
	if m.to.folder != nil {
		m.to.folder.durableEntries[m.to.name] = m.node
	}
}

func (d *Disk) sync(n *node) {
	if n.mode.IsDir() {
		d.commit(func(_ int, m move) bool { return m.from.folder == n || m.to.folder == n })
	} else {
		n.writeBack(len(n.changes))
	}
}
