package kv

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"github.com/hashicorp/raft"

	"github.com/axle/axle/disk"
)

// log is raft's LogStore and StableStore. It reads from memory, and appends each
// change to a file first: a line with a checksum and a record in JSON.
type log struct {
	*raft.InmemStore
	ctx  context.Context
	file disk.File
	// turn is a lock. Under plain go test the clock would stop while a goroutine
	// waited for a sync.Mutex that is held across the disk's delay.
	turn chan struct{}
}

type record struct {
	Entries    []*raft.Log `json:",omitempty"`
	Delete     []uint64    `json:",omitempty"` // the first index and the last
	Key, Value []byte      `json:",omitempty"`
	Number     *uint64     `json:",omitempty"` // in place of Value
}

func openLog(ctx context.Context, d disk.FS) (*log, error) {
	file, err := d.OpenFile("log", os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = file.Close() }) // All that counts has been synced.
	folder, err := d.OpenFile(".", os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(folder.Sync(), folder.Close()); err != nil {
		return nil, err
	}
	l := &log{raft.NewInmemStore(), ctx, file, make(chan struct{}, 1)}
	return l, l.load()
}

// load applies the file's records, and cuts off the one that a crash has torn.
func (l *log) load() error {
	text, err := io.ReadAll(l.file)
	if err != nil {
		return err
	}
	var sound int64
	for line := range bytes.Lines(text) {
		var r record
		_, body, _ := bytes.Cut(bytes.TrimSpace(line), []byte(" "))
		if !bytes.Equal(line, frame(body)) || json.Unmarshal(body, &r) != nil {
			break
		}
		if err := l.apply(r); err != nil {
			return err
		}
		sound += int64(len(line))
	}
	return errors.Join(l.file.Truncate(sound), l.file.Sync())
}

func frame(body []byte) []byte { return fmt.Appendf(nil, "%08x %s\n", crc32.ChecksumIEEE(body), body) }

func (l *log) append(r record) error {
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	body, err := json.Marshal(r)
	if err == nil {
		_, err = l.file.Write(frame(body))
	}
	if err == nil {
		err = l.file.Sync()
	}
	// Raft panics if it cannot save its term. After a simulated crash its
	// goroutines run on, and that panic would end the test.
	if err != nil && (r.Number == nil || l.ctx.Err() == nil) {
		return err
	}
	return l.apply(r)
}

func (l *log) apply(r record) error {
	switch {
	case r.Delete != nil:
		return l.InmemStore.DeleteRange(r.Delete[0], r.Delete[1])
	case r.Number != nil:
		return l.InmemStore.SetUint64(r.Key, *r.Number)
	case r.Key != nil:
		return l.InmemStore.Set(r.Key, r.Value)
	default:
		return l.InmemStore.StoreLogs(r.Entries)
	}
}

func (l *log) StoreLog(entry *raft.Log) error      { return l.StoreLogs([]*raft.Log{entry}) }
func (l *log) StoreLogs(entries []*raft.Log) error { return l.append(record{Entries: entries}) }
func (l *log) DeleteRange(first, last uint64) error {
	return l.append(record{Delete: []uint64{first, last}})
}
func (l *log) Set(key, value []byte) error          { return l.append(record{Key: key, Value: value}) }
func (l *log) SetUint64(key []byte, n uint64) error { return l.append(record{Key: key, Number: &n}) }
