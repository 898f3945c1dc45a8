package codec

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
)

// An OID is an object identifier in its shortest BER encoding. So two OIDs are
// equal if their bytes are, and an index is appended by appending its bytes.
type OID []byte

// ParseOID reads numbers that are separated by dots, with or without a leading dot.
func ParseOID(text string) (OID, error) {
	var arcs []uint32
	for part := range strings.SplitSeq(strings.TrimPrefix(text, "."), ".") {
		arc, err := strconv.ParseUint(part, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("%.60q is not an OID in numbers, such as 1.3.6.1.2.1.2", text)
		}
		arcs = append(arcs, uint32(arc))
	}
	if len(arcs) < 2 || arcs[0] > 2 || arcs[0] < 2 && arcs[1] >= 40 || arcs[1] > math.MaxUint32-80 {
		return nil, fmt.Errorf("%.60q does not begin as an OID does, with two numbers such as 1.3", text)
	}
	return OID(nil).Append(40*arcs[0] + arcs[1]).Append(arcs[2:]...), nil
}

// UnmarshalText is ParseOID.
func (o *OID) UnmarshalText(text []byte) (err error) {
	*o, err = ParseOID(string(text))
	return err
}

// Append adds numbers to o, as the built-in append does.
func (o OID) Append(arcs ...uint32) OID {
	for _, arc := range arcs {
		for shift := (bits.Len32(arc) - 1) / 7 * 7; shift > 0; shift -= 7 {
			o = append(o, byte(arc>>shift)|0x80)
		}
		o = append(o, byte(arc)&0x7f)
	}
	return o
}

// AppendArcs appends the numbers in o, which is an index: the part of an OID that follows another OID.
func (o OID) AppendArcs(dst []uint32) []uint32 {
	var arc uint32
	for _, b := range o {
		arc = arc<<7 | uint32(b&0x7f)
		if b < 0x80 {
			dst, arc = append(dst, arc), 0
		}
	}
	return dst
}

// CutLast splits o before its last number.
func (o OID) CutLast() (parent, last OID) {
	i := len(o) - 1
	for i > 0 && o[i-1] >= 0x80 {
		i--
	}
	return o[:i:i], o[i:]
}

// String returns the numbers with dots between them.
func (o OID) String() string {
	var arcs [32]uint32
	text := make([]byte, 0, 128)
	for i, arc := range o.AppendArcs(arcs[:0]) {
		if i == 0 {
			first := min(arc/40, 2)
			text, arc = append(text, '0'+byte(first)), arc-40*first
		}
		text = strconv.AppendUint(append(text, '.'), uint64(arc), 10)
	}
	return string(text)
}

// Below reports whether o is in the subtree of root, and is not root itself.
func (o OID) Below(root OID) bool { return len(o) > len(root) && bytes.HasPrefix(o, root) }

// Compare orders OIDs as an agent does: by their numbers, from the left.
func Compare(a, b OID) int {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] { // of two numbers, the one with more bytes is the larger
			return cmp.Or(cmp.Compare(continuations(a[i:]), continuations(b[i:])), cmp.Compare(a[i], b[i]))
		}
	}
	return cmp.Compare(len(a), len(b))
}

func continuations(o OID) (n int) {
	for n < len(o) && o[n] >= 0x80 {
		n++
	}
	return n
}

// decodeOID returns nil unless data is an OID whose numbers fit 32 bits. Any but the first may be padded.
func decodeOID(data []byte) OID {
	var arc uint64
	padded := false
	for _, b := range data {
		if b < 0x80 {
			arc = 0
			continue
		}
		arc = (arc | uint64(b&0x7f)) << 7
		padded = padded || arc == 0
		if arc > math.MaxUint32 {
			return nil
		}
	}
	switch {
	case len(data) == 0 || data[0] == 0x80 || data[len(data)-1] >= 0x80:
		return nil
	case padded:
		return OID(nil).Append(OID(data).AppendArcs(nil)...)
	}
	return data
}
