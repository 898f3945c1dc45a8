package mib

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// A syntax is the way in which an index, or the bytes of a value, become the text of a label.
type syntax uint8

const (
	octetString syntax = iota
	displayString
	integer
	enumerated
	macAddress
	ipv4Address
	ipv6Address

	// These follow a number that says which of the above they are.
	inetAddress
	inetAddressWithoutSize
	lldpPortID
)

var syntaxes = map[string]syntax{
	"": octetString, "OctetString": octetString, "DisplayString": displayString,
	"gauge": integer, "counter": integer, "Integer": integer, "Integer32": integer,
	"EnumAsInfo": enumerated, "PhysAddress48": macAddress, "InetAddressIPv4": ipv4Address, "InetAddressIPv6": ipv6Address,
	"InetAddress": inetAddress, "InetAddressMissingSize": inetAddressWithoutSize, "LldpPortId": lldpPortID,
}

// syntaxNamed takes a type that has no syntax of its own for an OctetString.
func syntaxNamed(b setting.Block, name string) syntax {
	s, known := syntaxes[name]
	if _, isForm := forms[name]; !known && !isForm {
		names := slices.AppendSeq(slices.Collect(maps.Keys(forms)), maps.Keys(syntaxes))
		slices.Sort(names)
		b.Warnf("type", "type %.40q is not known, and counts as OctetString%s", name, setting.Suggest(name, slices.Compact(names)[1:]))
	}
	return s
}

func (s syntax) varies() bool { return s >= inetAddress }

// variant returns the syntax that a number chooses, where s varies.
func (s syntax) variant(number int64) (_ syntax, known bool) {
	switch {
	case s == lldpPortID && number == 3:
		return macAddress, true
	case s == lldpPortID && (number == 1 || number == 2 || number == 5 || number == 7):
		return displayString, true
	case s != lldpPortID && number == 1:
		return ipv4Address, true
	case s != lldpPortID && number == 2:
		return ipv6Address, true
	}
	return octetString, false
}

// An Index is one of the parts that name a row of a table.
type Index struct {
	Label     string `yaml:"labelname"`
	Type      string `yaml:"type"`
	FixedSize int    `yaml:"fixed_size"`
	Implied   bool   `yaml:"implied"`
	Enum      Enum   `yaml:",inline"`

	syntax syntax
}

// Verify implements setting.Verifier.
func (x *Index) Verify(b setting.Block) {
	b.Require("an index", "labelname", "type")
	if x.FixedSize < 0 {
		b.Errorf("fixed_size", "fixed_size must not be negative")
	}
	x.syntax = syntaxNamed(b, x.Type)
}

// longestIndex is the greatest length that an index may claim.
const longestIndex = 1 << 16

// An indexReader takes the parts of an index from its numbers.
type indexReader struct {
	arcs    []uint32
	used    int
	tooLong bool
}

// take makes up for missing numbers with zeros, since some devices leave out those at the end.
func (r *indexReader) take(n int64) []uint32 {
	if n > longestIndex {
		r.tooLong, n = true, 0
	}
	start := r.used
	r.used += int(n)
	r.arcs = append(r.arcs, make([]uint32, max(r.used-len(r.arcs), 0))...)
	return r.arcs[start:r.used]
}

func (r *indexReader) takeBytes(n int64) []byte {
	arcs := r.take(n)
	data := make([]byte, len(arcs))
	for i, arc := range arcs {
		data[i] = byte(arc)
	}
	return data
}

func (r *indexReader) read(x *Index) string {
	switch x.syntax {
	case integer:
		return strconv.FormatUint(uint64(r.take(1)[0]), 10)
	case enumerated:
		return x.Enum.name(int64(r.take(1)[0]))
	case macAddress:
		return hexGroups(r.take(6), 1)
	case ipv6Address:
		return hexGroups(r.take(16), 2)
	case ipv4Address:
		a := r.take(4)
		return fmt.Sprintf("%d.%d.%d.%d", a[0], a[1], a[2], a[3])
	case octetString, displayString:
		size := int64(x.FixedSize)
		if x.Implied {
			size = int64(len(r.arcs) - r.used)
		}
		if size == 0 {
			size = int64(r.take(1)[0])
		}
		return bytesText(r.takeBytes(size), x.syntax)
	default:
		return r.readVarying(x.syntax)
	}
}

// readVarying gives a variant that it does not know in hexadecimal, with the numbers that lead it.
func (r *indexReader) readVarying(s syntax) string {
	start := r.used
	variant, known := s.variant(int64(r.take(1)[0]))
	size := int64(len(r.arcs) - start)
	if s != inetAddressWithoutSize {
		size = int64(r.take(1)[0]) + 2
	}
	if known {
		return r.read(&Index{syntax: variant})
	}
	r.used = start
	return bytesText(r.takeBytes(size), octetString)
}

// hexGroups writes two digits or more for each number, and a colon between groups.
func hexGroups(arcs []uint32, perGroup int) string {
	text := make([]byte, 0, 48)
	for i, arc := range arcs {
		if i > 0 && i%perGroup == 0 {
			text = append(text, ':')
		}
		if arc < 0x10 {
			text = append(text, '0')
		}
		text = strconv.AppendUint(text, uint64(arc), 16)
	}
	return strings.ToUpper(string(text))
}

func bytesText(data []byte, s syntax) string {
	switch {
	case s == displayString:
		return strings.ToValidUTF8(string(data), "\uFFFD")
	case s == octetString && len(data) == 0:
		return ""
	case s == octetString:
		return fmt.Sprintf("0x%X", data)
	}
	r := indexReader{arcs: make([]uint32, len(data))}
	for i, b := range data {
		r.arcs[i] = uint32(b)
	}
	return r.read(&Index{syntax: s})
}

// valueText returns a value as the text of a label. The syntax matters only to a string of bytes.
func valueText(v codec.Value, s syntax) string {
	f, floatSize := v.Float()
	switch {
	case v.Type == codec.Integer:
		return strconv.FormatInt(v.Int(), 10)
	case v.IsInteger():
		return strconv.FormatUint(uint64(v.Int()), 10)
	case floatSize > 0:
		return strconv.FormatFloat(f, 'f', -1, floatSize)
	case v.Type == codec.ObjectIdentifier:
		return v.OID().String()
	case isBytes(v):
		return bytesText(v.Data, s)
	}
	if address, ok := netip.AddrFromSlice(v.Data); ok && v.Type == codec.IPAddress {
		return address.Unmap().String()
	}
	return ""
}

func isBytes(v codec.Value) bool {
	_, floatSize := v.Float()
	return v.Type == codec.OctetString || v.Type == codec.Opaque && floatSize == 0
}
