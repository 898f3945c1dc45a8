package cluster

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// maxShards keeps the arithmetic of bucket far from overflow.
const maxShards = 1 << 16

// A Shard is one process's share of the targets. The zero Shard holds them all.
// It is a flag value, written I/N with I from 1 to N.
type Shard struct {
	index, count int // index counts from 0
}

// Set reads I/N.
func (s *Shard) Set(text string) error {
	left, right, _ := strings.Cut(text, "/")
	index, err1 := strconv.Atoi(left)
	count, err2 := strconv.Atoi(right)
	if err1 != nil || err2 != nil || index < 1 || index > count || count > maxShards {
		return fmt.Errorf("shard %q: want I/N with I from 1 to N, such as 1/3, and N at most %d", text, maxShards)
	}
	*s = Shard{index: index - 1, count: count}
	return nil
}

// String gives I/N, or nothing for the zero Shard.
func (s *Shard) String() string {
	if s.count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.index+1, s.count)
}

// Share implements Owner.
func (s *Shard) Share(*Check) Share { return Share{shard: *s} }

// Announce implements Owner. No other process needs to know.
func (*Shard) Announce([]*Check) time.Duration { return 0 }

// Changed implements Owner.
func (*Shard) Changed() <-chan struct{} { return nil }

// bucket is Lamping and Veach's jump consistent hash: going from n to n+1
// buckets moves one key in n+1, and only into the new bucket.
func bucket(key uint64, n int) int {
	var at int64
	for next := int64(0); next < int64(n); {
		at = next
		key = key*2862933555777941757 + 1
		next = (at + 1) << 31 / (int64(key>>33) + 1)
	}
	return int(at)
}

// Hash is FNV-1a with MurmurHash3's finishing mix, which FNV needs for names
// that differ in their last digit. It must never change: processes of different
// versions have to agree on who owns a target.
func Hash(name string) uint64 {
	h := uint64(14695981039346656037)
	for i := range len(name) {
		h = (h ^ uint64(name[i])) * 1099511628211
	}
	return mix(h)
}

func mix(h uint64) uint64 {
	h = (h ^ h>>33) * 0xff51afd7ed558ccd
	h = (h ^ h>>33) * 0xc4ceb9fe1a85ec53
	return h ^ h>>33
}
