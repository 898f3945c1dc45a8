package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/axle/axle/cmd/axle/internal/health"
)

// lockWait is how long an attempt to open the file waits for another process to let go of it.
const lockWait = 200 * time.Millisecond

var errLocked = errors.New("another process is using the file; give each poller its own --storage.path")

// guard turns bbolt's panics into errors. It panics on many kinds of damage, and
// faults where a file is shorter than its map.
func guard(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			err = damaged("%v", p)
		}
	}()
	return fn()
}

// openDatabase also returns the database's file, which closes with it.
func openDatabase(path string, flag int) (db *bolt.DB, file *os.File, err error) {
	options := &bolt.Options{
		Timeout: lockWait, ReadOnly: flag == os.O_RDONLY, PreLoadFreelist: true,
		OpenFile: func(string, int, os.FileMode) (_ *os.File, err error) {
			file, err = os.OpenFile(path, flag, 0o600)
			return file, err
		},
	}
	err = guard(func() (err error) {
		db, err = bolt.Open(path, 0o600, options)
		return err
	})
	_, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case err == nil || fromSystem:
	case errors.Is(err, bolterrors.ErrTimeout):
		err = errLocked
	case errors.Is(err, errDamaged):
		_ = file.Close() // bbolt did not get that far
	default:
		err = damaged("%w", err)
	}
	return db, file, err
}

// read checks the whole file and returns what it holds, without writing to it. A missing file holds nothing.
func read(path string) (saved health.Saved, err error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return saved, nil
	case err != nil:
		return saved, err
	case info.Size() == 0:
		return saved, damaged("it is empty")
	}
	db, file, err := openDatabase(path, os.O_RDONLY)
	if err != nil {
		return saved, err
	}
	defer db.Close()
	err = guard(func() error {
		return db.View(func(tx *bolt.Tx) (err error) {
			err = checkPages(tx, file)
			if err == nil {
				saved, err = readLog(tx.Bucket(bucketName))
			}
			return err
		})
	})
	if err != nil {
		return health.Saved{}, err
	}
	return saved, nil
}

func readLog(bucket *bolt.Bucket) (saved health.Saved, err error) {
	h, err := decodeHead(bucket.Get(headKey))
	if err != nil {
		return saved, err
	}
	saved = health.Saved{Records: map[string]map[string]string{}, Heartbeat: h.Heartbeat}
	cursor := bucket.Cursor()
	cursor.First()
	for number := h.First; number < h.Next; number++ {
		key, value := cursor.Next()
		content, intact := unseal(key, value)
		if !intact || !bytes.Equal(key, batchKey(number)) || !addBatch(&saved, string(content)) {
			return saved, damaged("batch %d is missing or has the wrong checksum", number)
		}
	}
	return saved, nil
}

// A pageWalk visits the pages that hold data.
type pageWalk struct {
	tx   *bolt.Tx
	file io.ReaderAt
	seen map[uint64]bool
}

// checkPages finds the damage that guard cannot catch. bbolt follows a loop among its pages
// until memory runs out, and overwrites a page that is wrongly listed as free.
func checkPages(tx *bolt.Tx, file io.ReaderAt) error {
	w := pageWalk{tx, file, map[uint64]bool{}}
	if err := w.visit(uint64(tx.Cursor().Bucket().Root())); err != nil {
		return err
	}
	bucket := tx.Bucket(bucketName)
	if bucket == nil {
		return damaged("it holds none of axle's data")
	}
	if bucket.Root() != 0 { // A small bucket has no page of its own.
		if err := w.visit(uint64(bucket.Root())); err != nil {
			return err
		}
	}
	return w.checkFreePages()
}

func (w *pageWalk) pageCount() uint64 { return uint64(w.tx.Size() / int64(w.tx.DB().Info().PageSize)) }

func (w *pageWalk) visit(id uint64) error {
	if id >= w.pageCount() {
		return damaged("page %d is beyond its end", id)
	}
	page, err := w.tx.Page(int(id))
	if err != nil {
		return err
	}
	if page.Type != "branch" && page.Type != "leaf" {
		return damaged("page %d is of the type %s", id, page.Type)
	}
	for part := id; part <= id+uint64(page.OverflowCount); part++ {
		if w.seen[part] || part >= w.pageCount() {
			return damaged("page %d is used twice, or runs beyond the end", id)
		}
		w.seen[part] = true
	}
	if page.Type == "leaf" {
		return nil
	}
	return w.visitChildren(id, page.Count)
}

// visitChildren reads a branch page. After a header, it has an element for each child, which ends in the child's ID.
func (w *pageWalk) visitChildren(id uint64, count int) error {
	const headerSize, elementSize = 16, 16
	elements := make([]byte, max(count, 1)*elementSize) // bbolt looks at the first in any case
	if _, err := w.file.ReadAt(elements, int64(id)*int64(w.tx.DB().Info().PageSize)+headerSize); err != nil {
		return damaged("page %d: %w", id, err)
	}
	for ; len(elements) > 0; elements = elements[elementSize:] {
		if err := w.visit(binary.NativeEndian.Uint64(elements[elementSize-8:])); err != nil {
			return err
		}
	}
	return nil
}

func (w *pageWalk) checkFreePages() error {
	const metaPages = 2
	free := 0
	for id := uint64(metaPages); id < w.pageCount(); id++ {
		if w.seen[id] {
			continue
		}
		if page, err := w.tx.Page(int(id)); err == nil && page.Type == "free" {
			free++
		}
	}
	if listed := w.tx.DB().Stats().FreePageN; listed != free {
		return damaged("it lists %d pages as free, of which only %d are", listed, free)
	}
	return nil
}
