package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/axle/axle/cmd/axle/internal/health"
)

const (
	// batchSize keeps batches small, since bbolt copies the last few whenever it appends one.
	batchSize = 16 << 10

	// transactionSize bounds what is held in memory, however many records have changed.
	transactionSize = 1 << 20
)

// A writer appends to the log of an open file. After an error it can only be closed.
type writer struct {
	path   string
	db     *bolt.DB
	opened fs.FileInfo
	head   head

	pending      []batch // the last may still grow
	pendingCheck string  // of the last
	pendingBytes int
	spare        []batch // the memory of full batches that have been written, so at most a transaction's
}

// openWriter makes the file if there is none.
func openWriter(path string) (w *writer, err error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := create(path); err != nil {
			return nil, err
		}
	}
	db, file, err := openDatabase(path, os.O_RDWR)
	if err != nil {
		return nil, err
	}
	w = &writer{path: path, db: db}
	err = guard(func() error {
		return db.View(func(tx *bolt.Tx) (err error) {
			w.head, err = decodeHead(tx.Bucket(bucketName).Get(headKey))
			return err
		})
	})
	if err == nil {
		w.opened, err = file.Stat()
	}
	if err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

// create gives the file its name only when it is whole, so that a crash cannot leave one that looks damaged.
func create(path string) error {
	folder, unfinished := filepath.Dir(path), path+".new"
	if err := makeFolder(folder); err != nil {
		return err
	}
	_ = os.Remove(unfinished) // mostly there is none; if one stays, opening fails
	db, _, err := openDatabase(unfinished, os.O_RDWR|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	w := &writer{db: db, head: head{Version: formatVersion, Compacted: time.Now()}}
	if err := errors.Join(w.commit(), db.Close()); err != nil {
		return err
	}
	if err := os.Rename(unfinished, path); err != nil {
		return err
	}
	syncFolder(folder)
	return nil
}

// makeFolder is os.MkdirAll, with names that outlast a power cut.
func makeFolder(folder string) error {
	parent := filepath.Dir(folder)
	if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) || parent == folder {
		return err
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.Mkdir(folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	syncFolder(parent)
	return nil
}

// syncFolder makes the names in a folder durable. Windows and some file systems cannot, which is no reason to store nothing.
func syncFolder(folder string) {
	if f, err := os.Open(folder); err == nil {
		_ = f.Sync()
		_ = f.Close()
	}
}

func (w *writer) close() { _ = guard(w.db.Close) } // Every transaction has been synced.

// checkName returns an error if the file has been removed or replaced, so that nobody would find what is written.
func (w *writer) checkName() error {
	if info, err := os.Stat(w.path); err != nil || !os.SameFile(info, w.opened) {
		return errors.New("the file has been removed or replaced")
	}
	return nil
}

// add queues a record, and commits if that makes enough for a transaction.
func (w *writer) add(r health.Stored) error {
	last := len(w.pending) - 1
	if last < 0 || r.Check != w.pendingCheck || len(w.pending[last]) >= batchSize {
		w.pending, w.pendingCheck = append(w.pending, appendField(w.emptyBatch(), r.Check)), r.Check
		w.pendingBytes += len(r.Check)
		last++
	}
	w.pending[last] = appendField(appendField(w.pending[last], r.ID), r.Value)
	w.pendingBytes += len(r.ID) + len(r.Value)
	if w.pendingBytes < transactionSize {
		return nil
	}
	return w.commit()
}

func (w *writer) emptyBatch() (b batch) {
	if last := len(w.spare) - 1; last >= 0 {
		b, w.spare = w.spare[last], w.spare[:last]
	}
	return b
}

// commit writes the queued records and the head.
func (w *writer) commit() error {
	err := w.update(w.putPending)
	for _, b := range w.pending {
		if cap(b) >= batchSize && len(w.spare) < transactionSize/batchSize {
			w.spare = append(w.spare, b[:0])
		}
	}
	w.pending, w.pendingBytes = nil, 0
	return err
}

func (w *writer) putPending(bucket *bolt.Bucket) error {
	for _, b := range w.pending {
		key := batchKey(w.head.Next)
		if err := bucket.Put(key, seal(key, b)); err != nil {
			return err
		}
		w.head.Next++
		w.head.Bytes += int64(len(b))
	}
	return nil
}

// dropBefore deletes the batches that the log had when its head was old.
func (w *writer) dropBefore(old *head, now time.Time) error {
	return w.update(func(bucket *bolt.Bucket) error {
		for ; w.head.First < old.Next; w.head.First++ {
			if err := bucket.Delete(batchKey(w.head.First)); err != nil {
				return err
			}
		}
		w.head.Bytes -= old.Bytes
		w.head.Compacted, w.head.CompactedBytes = now, w.head.Bytes
		return nil
	})
}

func (w *writer) update(change func(*bolt.Bucket) error) error {
	return guard(func() error {
		return w.db.Update(func(tx *bolt.Tx) error {
			bucket, err := tx.CreateBucketIfNotExists(bucketName)
			if err != nil {
				return damaged("%w", err)
			}
			bucket.FillPercent = 1 // Nothing is ever inserted between batches.
			if err := change(bucket); err != nil {
				return err
			}
			value, err := w.head.encode()
			if err != nil {
				return err
			}
			return bucket.Put(headKey, value)
		})
	})
}
