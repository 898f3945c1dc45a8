package store

import (
	"bytes"
	"encoding/binary"
	"io"

	bolt "go.etcd.io/bbolt"
)

// A page of bbolt's has a header and then its elements. A branch's element holds the place and the
// size of its key, and its child's ID. A leaf's element has flags before the place and the size.
const (
	metaPages               = 2
	headerSize, elementSize = 16, 16
	leafFlagsSize           = 4
)

// A pageWalk visits the pages that are in use.
type pageWalk struct {
	tx             *bolt.Tx
	file           io.ReaderAt
	pageSize, size int64
	seen           map[int64]bool
}

// checkPages finds the damage that neither guard nor the checksums catch. bbolt follows a loop among its
// pages until memory runs out. A wrong key in a branch or a wrong list of free pages spoils what is written later.
func checkPages(tx *bolt.Tx, file io.ReaderAt) error {
	w := pageWalk{tx, file, int64(tx.DB().Info().PageSize), tx.Size(), map[int64]bool{}}
	if _, err := w.visit(int64(tx.Cursor().Bucket().Root())); err != nil {
		return err
	}
	bucket := tx.Bucket(bucketName)
	if bucket == nil {
		return damaged("it holds none of axle's data")
	}
	if bucket.Root() != 0 { // A small bucket has no page of its own.
		if _, err := w.visit(int64(bucket.Root())); err != nil {
			return err
		}
	}
	return w.checkFreePages()
}

// claim notes a page and those that it overflows into as used.
func (w *pageWalk) claim(id int64, overflow int) error {
	var header [headerSize]byte // It begins with the page's ID.
	if _, err := w.file.ReadAt(header[:], id*w.pageSize); err != nil || int64(binary.NativeEndian.Uint64(header[:])) != id {
		return damaged("page %d has another's ID, or is cut off", id)
	}
	for part := id; part <= id+int64(overflow); part++ {
		if w.seen[part] || part >= w.size/w.pageSize {
			return damaged("page %d is used twice, or runs beyond the end", id)
		}
		w.seen[part] = true
	}
	return nil
}

// visit checks a page and all below it, and returns its first key.
func (w *pageWalk) visit(id int64) (firstKey []byte, err error) {
	if id < metaPages || id >= w.size/w.pageSize {
		return nil, damaged("it has no page %d", id)
	}
	page, err := w.tx.Page(int(id))
	if err != nil {
		return nil, err
	}
	if page.Type != "branch" && page.Type != "leaf" || page.Count == 0 {
		return nil, damaged("page %d is of the type %s, with %d elements", id, page.Type, page.Count)
	}
	if err := w.claim(id, page.OverflowCount); err != nil {
		return nil, err
	}
	elements := id*w.pageSize + headerSize
	if page.Type == "leaf" {
		firstKey, _, err = w.readElement(elements, leafFlagsSize)
		return firstKey, err
	}
	for i := int64(page.Count) - 1; i >= 0 && err == nil; i-- {
		firstKey, err = w.visitChild(elements + i*elementSize)
	}
	return firstKey, err
}

// visitChild takes the offset of a branch's element, whose key must be its child's first.
func (w *pageWalk) visitChild(offset int64) (key []byte, err error) {
	key, child, err := w.readElement(offset, 0)
	if err != nil {
		return nil, err
	}
	firstKey, err := w.visit(child)
	if err == nil && !bytes.Equal(key, firstKey) {
		return nil, damaged("page %d is listed under the wrong key", child)
	}
	return key, err
}

// readElement returns an element's key and, if it is a branch's, its child.
func (w *pageWalk) readElement(offset int64, flagsSize int) (key []byte, child int64, err error) {
	var element [elementSize]byte
	if _, err := w.file.ReadAt(element[:], offset); err != nil {
		return nil, 0, damaged("%w", err)
	}
	place, size := binary.NativeEndian.Uint32(element[flagsSize:]), binary.NativeEndian.Uint32(element[flagsSize+4:])
	key = make([]byte, min(size, bolt.MaxKeySize))
	if _, err := w.file.ReadAt(key, offset+int64(place)); err != nil {
		return nil, 0, damaged("%w", err)
	}
	return key, int64(binary.NativeEndian.Uint64(element[8:])), nil
}

// checkFreePages makes sure that the pages listed as free are exactly those that nothing uses.
func (w *pageWalk) checkFreePages() error {
	free := 0
	for id := int64(metaPages); id < w.size/w.pageSize; id++ {
		if w.seen[id] {
			continue
		}
		page, err := w.tx.Page(int(id))
		switch {
		case err != nil:
		case page.Type == "free":
			free++
		case page.Type == "freelist":
			err = w.claim(id, page.OverflowCount)
		default:
			err = damaged("page %d is neither used nor free", id)
		}
		if err != nil {
			return err
		}
	}
	if listed := w.tx.DB().Stats().FreePageN; listed != free {
		return damaged("it lists %d pages as free, of which only %d are", listed, free)
	}
	return nil
}
