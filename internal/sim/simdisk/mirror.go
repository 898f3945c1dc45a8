package simdisk

import (
	"bytes"
	"slices"
)

// Mirror is real memory that holds a copy of a file while programs have it
// mapped. The disk writes every change through to it.
type Mirror interface {
	Read(b []byte, offset int64)
	Write(b []byte, offset int64) // grows the mirror if need be
	Resize(size int64)
	// NextData skips a hole. It reports false if only holes are left.
	NextData(offset int64) (int64, bool)
	Close()
}

// mirroring is a file's state while it is mapped.
type mirroring struct {
	mirror   Mirror
	mappings int
	writable bool // a program may have stored to the mirror
}

// Map returns the file's mirror, which create makes if there is none. The mirror
// lasts until each Map has had its Unmap, or until a crash.
func (f *File) Map(create func() Mirror) (m Mirror, err error) {
	err = f.do(func(d *Disk, n *node) error {
		if n.mirror == nil {
			n.mirror = create()
			n.mirror.Resize(n.size)
			for number, page := range n.pages { // in any order
				n.mirror.Write(part(page, 0, max(n.size-number*PageSize, 0)), number*PageSize)
			}
			d.mirrored = append(d.mirrored, n)
		}
		n.mappings++
		m = n.mirror
		return nil
	})
	return m, err
}

// AllowStores says that a mapping of the file is shared and writable. The disk
// then compares the mirror with the file whenever a difference could matter.
func (f *File) AllowStores() {
	_ = f.do(func(_ *Disk, n *node) error { // After a crash there is no mirror.
		n.writable = true
		return nil
	})
}

// Unmap undoes one Map. The file must still be open.
func (f *File) Unmap() {
	_ = f.do(func(d *Disk, n *node) error { // A crash has undone it already.
		n.mappings--
		if n.mappings == 0 {
			d.dropMirror(n)
		}
		return nil
	})
}

func (d *Disk) dropMirror(n *node) {
	d.absorb(n, 0, n.size)
	n.mirror.Close()
	n.mirroring = mirroring{}
	d.mirrored = slices.DeleteFunc(d.mirrored, func(other *node) bool { return other == n })
}

// absorb takes what programs have stored in the pages of a range as writes.
func (d *Disk) absorb(n *node, offset, length int64) {
	if !n.writable || length <= 0 {
		return
	}
	const batch = 16 * PageSize
	var known [PageSize]byte
	end := min((offset+length+PageSize-1)/PageSize*PageSize, n.size)
	offset -= offset % PageSize
	buffer := make([]byte, max(min(batch, end-offset), 0))
	for ; offset < end; offset += batch {
		var more bool
		offset, more = n.mirror.NextData(offset)
		if !more || offset >= end {
			return
		}
		mapped := part(buffer, 0, end-offset)
		n.mirror.Read(mapped, offset)
		for at, size := range split(offset, int64(len(mapped)), PageSize) {
			n.pages.read(known[:size], at)
			if page := mapped[at-offset:][:size]; !bytes.Equal(page, known[:size]) {
				d.edit(n, func() { n.put(page, at) })
			}
		}
	}
}
