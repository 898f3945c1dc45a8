package store

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"github.com/axle/axle/cmd/axle/internal/health"
)

// formatVersion goes up only when an older release would misread the file. Every release reads all earlier versions.
const formatVersion = 1

// The file has one bucket. A batch's key is its number, as eight bytes with the highest first.
// Each value ends in a checksum of its key and its content, since bbolt checks neither.
var (
	bucketName = []byte("health")
	headKey    = []byte("\x00") // before every batch, so that batches are appended
)

var (
	errDamaged = errors.New("the file is damaged")
	errNewer   = errors.New("the file is from a newer release of axle")
)

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: "+format, append([]any{errDamaged}, args...)...)
}

// A head describes the log, and is written as JSON in every transaction.
type head struct {
	Version int    `json:"version"`
	First   uint64 `json:"first"` // the number of the oldest batch
	Next    uint64 `json:"next"`
	Bytes   int64  `json:"bytes"` // of all batches

	// These describe the last compaction.
	Compacted      time.Time `json:"compacted"`
	CompactedBytes int64     `json:"compacted_bytes"`

	Heartbeat health.Heartbeat `json:"heartbeat"`
}

func (h *head) encode() ([]byte, error) {
	text, err := json.Marshal(h)
	return seal(headKey, text), err
}

func decodeHead(value []byte) (h head, err error) {
	text, intact := unseal(headKey, value)
	if !intact {
		return h, damaged("its head is missing or has the wrong checksum")
	}
	err = json.Unmarshal(text, &h) // It fills what it can, and a later version's other fields may not fit.
	switch {
	case h.Version > formatVersion:
		return h, fmt.Errorf("%w: it has format %d, and this release reads up to %d", errNewer, h.Version, formatVersion)
	case err != nil:
		return h, damaged("its head: %w", err)
	}
	return h, nil
}

func batchKey(number uint64) []byte { return binary.BigEndian.AppendUint64(nil, number) }

func checksum(key, content []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, content)
}

func seal(key, content []byte) []byte {
	return binary.BigEndian.AppendUint32(content, checksum(key, content))
}

func unseal(key, value []byte) (content []byte, intact bool) {
	end := len(value) - crc32.Size
	if end < 0 {
		return nil, false
	}
	return value[:end], binary.BigEndian.Uint32(value[end:]) == checksum(key, value[:end])
}

// A batch is a series of fields, each after its length: a check's name, and then the ID and the value of each record.
type batch []byte

func appendField[Text string | []byte](b batch, field Text) batch {
	return append(binary.AppendUvarint(b, uint64(len(field))), field...)
}

// cutField returns the first field of a batch's text, and the rest.
func cutField(text string) (field, rest string, ok bool) {
	length, size := binary.Uvarint([]byte(text[:min(len(text), binary.MaxVarintLen64)]))
	if size <= 0 || length > uint64(len(text)-size) {
		return "", "", false
	}
	return text[size : size+int(length)], text[size+int(length):], true
}

// addBatch puts a batch's records in saved. They share the memory of text.
func addBatch(saved *health.Saved, text string) (ok bool) {
	check, text, ok := cutField(text)
	records := saved.Records[check]
	if records == nil {
		records = make(map[string]string, saved.Heartbeat.Checks[check].Targets)
		saved.Records[strings.Clone(check)] = records
	}
	for ok && text != "" {
		var id, value string
		id, text, _ = cutField(text)
		value, text, ok = cutField(text)
		records[id] = value
	}
	return ok
}
