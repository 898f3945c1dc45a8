package store

import (
	"bytes"
	"errors"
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
	defer func() { _ = db.Close() }() // It was only read.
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
