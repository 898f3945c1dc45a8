package mib

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
)

// The most that one module may gather from a device. The first also bounds a poll's samples, and the second their labels.
const (
	MaxValues = 500_000
	MaxBytes  = 32 << 20
)

// ErrTooMuch is the error for a device that passes a bound.
var ErrTooMuch = probe.Failf(probe.Limit, "the device has more than %d values or %d MiB for one poll", MaxValues, MaxBytes>>20)

// Values are what a device has answered for one module. The zero Values are empty.
//
// Thousands of walks may wait for slow devices at once, so the values are packed tightly. Each has its type, and
// then as varints the time since the one before, how much of that one's name it shares, and the lengths of the
// rest of its name and of its data. Those two follow.
type Values struct {
	chunks      [][]byte // which are never copied to grow; those beyond the length are spare
	count, size int      // size is that of the names and data when unpacked
	lastName    codec.OID
	lastRead    int64
}

const (
	chunkSize     = 2048
	longestHeader = 1 + 4*binary.MaxVarintLen64
)

// Reset empties v, and keeps its room.
func (v *Values) Reset() { *v = Values{chunks: v.chunks[:0], lastName: v.lastName[:0]} }

// Len returns how many values were added.
func (v *Values) Len() int { return v.count }

// Fits reports whether Add can take a binding.
func Fits(b *codec.Binding) bool { return len(b.Name)+len(b.Data) <= math.MaxUint16 && b.Valid() }

// Add copies a binding that Fits, and that was read at a time in Unix milliseconds.
func (v *Values) Add(b *codec.Binding, readAt int64) error {
	if v.count == MaxValues || v.size > MaxBytes {
		return ErrTooMuch
	}
	shared := 0
	for shared < min(len(b.Name), len(v.lastName)) && b.Name[shared] == v.lastName[shared] {
		shared++
	}
	rest := b.Name[shared:]
	chunk := v.chunkFor(longestHeader + len(rest) + len(b.Data))
	packed := append(*chunk, byte(b.Type))
	for _, n := range [...]int64{readAt - v.lastRead, int64(shared), int64(len(rest)), int64(len(b.Data))} {
		packed = binary.AppendVarint(packed, n)
	}
	*chunk = append(append(packed, rest...), b.Data...)
	v.lastName, v.lastRead = append(v.lastName[:shared], rest...), readAt
	v.count++
	v.size += len(b.Name) + len(b.Data)
	return nil
}

// chunkFor returns the last chunk, after adding one if that has no room.
func (v *Values) chunkFor(size int) *[]byte {
	n := len(v.chunks)
	if n > 0 && cap(v.chunks[n-1])-len(v.chunks[n-1]) >= size {
		return &v.chunks[n-1]
	}
	v.chunks = slices.Grow(v.chunks, 1)[:n+1]
	v.chunks[n] = slices.Grow(v.chunks[n][:0], max(size, chunkSize))
	return &v.chunks[n]
}

// all yields each value with the time at which it was read. Its name is valid until the next.
func (v *Values) all(yield func(codec.Binding, int64) bool) {
	var name codec.OID
	var readAt int64
	for _, packed := range v.chunks {
		number := func() int64 {
			n, size := binary.Varint(packed)
			packed = packed[size:]
			return n
		}
		for len(packed) > 0 {
			kind := codec.Type(packed[0])
			packed = packed[1:]
			passed, shared, rest, size := number(), number(), number(), number()
			name, readAt = append(name[:shared], packed[:rest]...), readAt+passed
			if !yield(codec.Binding{Name: name, Value: codec.Value{Type: kind, Data: packed[rest:][:size]}}, readAt) {
				return
			}
			packed = packed[rest+size:]
		}
	}
}
