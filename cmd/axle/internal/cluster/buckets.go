package cluster

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math/bits"
)

// A list is divided into buckets by the first bits of its addresses' hashes. Their number is a power of two.
const (
	bucketBits  = 12
	mostBuckets = 1 << bucketBits
)

func bucketOf(hash uint64, buckets int) int {
	return int(hash >> (64 - bits.TrailingZeros(uint(buckets))))
}

// sums has, for each bucket of a list, the exclusive or of its items. It is stored as base64 of big-endian numbers.
type sums []uint64

func sumsOf(items []uint64, buckets int) sums {
	s := make(sums, buckets)
	for _, item := range items {
		s.toggle(item)
	}
	return s
}

// toggle adds an item that the sums lack, and removes one that they have.
func (s sums) toggle(item uint64) { s[bucketOf(item, len(s))] ^= item }

// MarshalText implements encoding.TextMarshaler.
func (s sums) MarshalText() ([]byte, error) {
	raw, err := binary.Append(nil, binary.BigEndian, []uint64(s))
	return base64.StdEncoding.AppendEncode(nil, raw), err
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *sums) UnmarshalText(text []byte) error {
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil || len(raw) < 8 || len(raw) > 8*mostBuckets || bits.OnesCount(uint(len(raw))) != 1 {
		return errors.New("not the sums of a list")
	}
	*s = make(sums, len(raw)/8)
	_, err = binary.Decode(raw, binary.BigEndian, []uint64(*s))
	return err
}

// A bucketSet has a bit for each bucket, from the lowest bit of the first byte. It is nil if it is empty.
type bucketSet []byte

func (s bucketSet) has(bucket int) bool { return bucket/8 < len(s) && s[bucket/8]>>(bucket%8)&1 != 0 }

// with may change s.
func (s bucketSet) with(bucket, buckets int) bucketSet {
	if s == nil {
		s = make(bucketSet, (buckets+7)/8)
	}
	s[bucket/8] |= 1 << (bucket % 8)
	return s
}
