package health

import (
	"encoding/binary"
	"time"
)

// An encoder appends the fields of a stored form: numbers as varints, and strings after their length.
type encoder []byte

func (e encoder) number(n int64) encoder           { return binary.AppendVarint(e, n) }
func (e encoder) string(s string) encoder          { return append(e.number(int64(len(s))), s...) }
func (e encoder) time(t time.Time) encoder         { return e.number(unixMilli(t)) }
func (e encoder) duration(d time.Duration) encoder { return e.number(d.Milliseconds()) }

// A decoder reads what an encoder wrote. Once it has failed, every field is zero.
type decoder struct {
	text   string
	failed bool
}

func (d *decoder) number() int64 {
	n, size := binary.Varint([]byte(d.text[:min(len(d.text), binary.MaxVarintLen64)]))
	if size <= 0 {
		d.text, d.failed = "", true
		return 0
	}
	d.text = d.text[size:]
	return n
}

// count reads the number of things that follow, each of which takes a byte or more.
func (d *decoder) count() int {
	n := d.number()
	if n < 0 || n > int64(len(d.text)) {
		d.text, d.failed = "", true
		return 0
	}
	return int(n)
}

// string shares the memory of the text.
func (d *decoder) string() (s string) {
	n := d.count()
	s, d.text = d.text[:n], d.text[n:]
	return s
}

func (d *decoder) time() time.Time         { return timeOf(d.number()) }
func (d *decoder) duration() time.Duration { return time.Duration(d.number()) * time.Millisecond }
