package simdisk

import (
	"slices"
	"syscall"
)

const (
	// largestFile is ext4's limit.
	largestFile = 1 << 44
	// When a file's unsynced changes take more memory than this, the oldest become
	// durable unasked, as a kernel writes them back.
	mostDirty = 64 << 20
	// pieceOverhead is what a piece counts for against mostDirty, beside its bytes.
	pieceOverhead = 96
)

// contents are a file's bytes as they are now, with the way back to what is
// durable. So a sync only forgets, and a crash undoes.
type contents struct {
	pages   pages
	size    int64
	changes []change // since the last sync, oldest first
	dirty   int
}

// change is what a file was before a write to one page, or a change of size.
type change struct {
	size   int64
	pieces []piece
	// frees says that the change gave space back. A file system does that all at
	// once, and a later write goes to other blocks.
	frees bool
}

func (c change) cost() int {
	cost := pieceOverhead
	for _, p := range c.pieces {
		cost += len(p.data) + pieceOverhead
	}
	return cost
}

func (c *contents) remember(before change) {
	c.changes, c.dirty = append(c.changes, before), c.dirty+before.cost()
	for c.dirty > mostDirty {
		c.forgetChanges(1)
	}
}

// forgetChanges makes the oldest changes durable.
func (c *contents) forgetChanges(count int) {
	for _, old := range c.changes[:count] {
		c.dirty -= old.cost()
	}
	clear(c.changes[:count])
	c.changes = c.changes[count:]
}

// usage returns the space that the file takes. Its last page counts only as far
// as the file reaches, so that a tiny disk fills up to the byte.
func (c *contents) usage() int64 {
	return usage(len(c.pages), c.size, c.pages.has(c.size))
}

func usage(pages int, size int64, hasLastPage bool) int64 {
	if size%PageSize == 0 || !hasLastPage {
		return int64(pages) * PageSize
	}
	return int64(pages-1)*PageSize + size%PageSize
}

// growth returns the space that a write within one page would add.
func (c *contents) growth(offset, length int64) int64 {
	pages, size := len(c.pages), max(c.size, offset+length)
	if !c.pages.has(offset) {
		pages++
	}
	return usage(pages, size, size/PageSize == offset/PageSize || c.pages.has(size)) - c.usage()
}

// put writes within one page.
func (c *contents) put(b []byte, offset int64) {
	length := int64(len(b))
	c.remember(change{size: c.size, pieces: []piece{c.pages.save(offset, length)}})
	c.pages.put(offset, length, b)
	c.size = max(c.size, offset+length)
}

// edit keeps the disk's accounts and the file's times across a change to its contents.
func (d *Disk) edit(n *node, change func()) {
	before := n.usage()
	change()
	d.used += n.usage() - before
	d.touch(n)
}

func (d *Disk) read(n *node, b []byte, offset int64) int {
	b = b[:min(int64(len(b)), max(n.size-offset, 0))]
	d.absorb(n, offset, int64(len(b)))
	n.pages.read(b, offset)
	return len(b)
}

// write takes as much as there is room for.
func (d *Disk) write(n *node, b []byte, offset int64) (written int) {
	d.absorb(n, offset, int64(len(b)))
	room := d.free()
	d.edit(n, func() {
		for at, length := range split(offset, int64(len(b)), PageSize) {
			room -= n.growth(at, length)
			if room < 0 && (at+length+room <= n.size || length+room <= 0) {
				return
			}
			length += min(room, 0)
			n.put(b[written:][:length], at)
			written += int(length)
			if room < 0 {
				return
			}
		}
	})
	if n.mirror != nil {
		n.mirror.Write(b[:written], offset)
	}
	return written
}

// resize leaves a hole if the file grows.
func (d *Disk) resize(n *node, size int64) {
	d.absorb(n, size, n.size-size)
	d.edit(n, func() {
		if size < n.size {
			n.remember(change{size: n.size, pieces: n.pages.discard(size, largestFile), frees: true})
		} else if size > n.size {
			n.remember(change{size: n.size})
		}
		n.size = size
	})
	if n.mirror != nil {
		n.mirror.Resize(size)
	}
}

// reserve gives a range its space, or none of it if there is too little.
func (d *Disk) reserve(n *node, offset, length int64, keepSize bool) error {
	if length > d.free()+n.usage() {
		return syscall.ENOSPC
	}
	var holes []int64
	for at := range split(offset, length, PageSize) {
		if !n.pages.has(at) {
			holes = append(holes, at/PageSize)
		}
	}
	size := n.size
	if !keepSize {
		size = max(size, offset+length)
	}
	hasLastPage := n.pages.has(size) || slices.Contains(holes, size/PageSize)
	if usage(len(n.pages)+len(holes), size, hasLastPage)-n.usage() > d.free() {
		return syscall.ENOSPC
	}
	d.edit(n, func() {
		for _, number := range holes {
			n.pages[number] = nil
		}
	})
	d.resize(n, size)
	return nil
}

func (d *Disk) punch(n *node, offset, length int64) {
	d.absorb(n, offset, length)
	d.edit(n, func() {
		was := n.pages.discard(offset, offset+length)
		n.remember(change{size: n.size, pieces: was, frees: true})
		if n.mirror != nil {
			for _, p := range was {
				n.mirror.Write(make([]byte, len(trimZeros(p.data))), p.offset)
			}
		}
	})
}
