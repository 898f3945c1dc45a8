package codec

import (
	"errors"
	"math/bits"
	"slices"
)

const sequence Type = 0x30

// ErrMalformed is the error for whatever is not a well-formed message.
var ErrMalformed = errors.New("the message is not well-formed SNMP")

// A reader takes BER elements from the front of its input. After a mistake it gives only empty ones.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) fail() { r.rest, r.failed = nil, true }

func (r *reader) err() error {
	if r.failed {
		return ErrMalformed
	}
	return nil
}

// longestElement is more than any message holds, and keeps a length from overflowing.
const longestElement = 1 << 22

// header takes the type and length of an element. The length may be padded with zeros, as many agents do.
func (r *reader) header() (t Type, length int) {
	if len(r.rest) < 2 {
		r.fail()
		return 0, 0
	}
	t, length, r.rest = Type(r.rest[0]), int(r.rest[1]), r.rest[2:]
	if length < 0x80 {
		return t, length
	}
	size := length - 0x80
	if size == 0 || size > len(r.rest) {
		r.fail()
		return 0, 0
	}
	length = 0
	for _, b := range r.rest[:size] {
		length = min(length<<8|int(b), longestElement)
	}
	r.rest = r.rest[size:]
	return t, length
}

func (r *reader) next() Value {
	t, length := r.header()
	if length > len(r.rest) {
		r.fail()
		return Value{}
	}
	v := Value{t, r.rest[:length:length]}
	r.rest = r.rest[length:]
	return v
}

func (r *reader) expect(t Type) []byte {
	v := r.next()
	if v.Type != t {
		r.fail()
	}
	return v.Data
}

// enter goes into a sequence, whose own length it ignores: some agents get that wrong.
func (r *reader) enter() {
	if t, _ := r.header(); t != sequence {
		r.fail()
	}
}

// narrow goes into an element, and drops whatever follows the element.
func (r *reader) narrow(t Type) {
	if data := r.expect(t); !r.failed {
		r.rest = data
	}
}

func (r *reader) int32() int32 {
	v := Value{Integer, r.expect(Integer)}
	if !v.Valid() {
		r.fail()
	}
	return int32(v.Int())
}

// open begins an element, whose contents start at the returned place.
func open(b []byte, t Type) (_ []byte, start int) {
	return append(b, byte(t), 0), len(b) + 2
}

// finish writes the length of the element that open began.
func finish(b []byte, start int) []byte {
	length := len(b) - start
	if length < 0x80 {
		b[start-1] = byte(length)
		return b
	}
	digits := [...]byte{byte(length >> 16), byte(length >> 8), byte(length)}
	size := (bits.Len(uint(length)) + 7) / 8
	b[start-1] = 0x80 | byte(size)
	return slices.Insert(b, start, digits[len(digits)-size:]...)
}

func appendElement(b []byte, t Type, data []byte) []byte {
	b, start := open(b, t)
	return finish(append(b, data...), start)
}

func appendInt32(b []byte, n int32) []byte {
	b, start := open(b, Integer)
	return finish(AppendInt(b, int64(n)), start)
}

// MessageSize returns the size of the message that a stream begins with, or 0 if that is not known yet.
func MessageSize(stream []byte) (int, error) {
	if len(stream) < 2 || stream[1] > 0x80 && len(stream) < 2+int(stream[1]-0x80) {
		return 0, nil
	}
	r := reader{rest: stream}
	t, length := r.header()
	if t != sequence || length == longestElement {
		return 0, ErrMalformed
	}
	return len(stream) - len(r.rest) + length, nil
}
