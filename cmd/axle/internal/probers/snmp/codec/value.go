package codec

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// Type is the BER tag of a value or of a PDU.
type Type byte

// The types of value.
const (
	Integer          Type = 0x02
	OctetString      Type = 0x04
	Null             Type = 0x05
	ObjectIdentifier Type = 0x06
	IPAddress        Type = 0x40
	Counter32        Type = 0x41
	Gauge32          Type = 0x42
	TimeTicks        Type = 0x43
	Opaque           Type = 0x44
	Counter64        Type = 0x46
	UInteger32       Type = 0x47

	NoSuchObject   Type = 0x80
	NoSuchInstance Type = 0x81
	EndOfMIBView   Type = 0x82
)

// The tags of the floating-point numbers that net-snmp and others wrap in an Opaque.
const (
	extensionTag      = 0x9f
	floatTag     Type = 0x78
	doubleTag    Type = 0x79
)

// A Value is an object's value as it was sent. The other methods make sense only if it is Valid.
type Value struct {
	Type Type
	Data []byte
}

// Absent reports whether the agent sent an exception in place of a value.
func (v Value) Absent() bool { return v.Type >= NoSuchObject && v.Type <= EndOfMIBView }

// Valid reports whether the data is a value of the type. Any data is valid for a type that is not known.
func (v Value) Valid() bool {
	size := len(v.Data)
	switch v.Type {
	case Integer, UInteger32:
		return size >= 1 && size <= 8
	case Counter32, Gauge32, TimeTicks, Counter64:
		return size <= 8 || size == 9 && v.Data[0] == 0
	case IPAddress:
		return size == 0 || size == 4 || size == 16
	case ObjectIdentifier:
		return v.OID() != nil
	case Opaque:
		data, want := v.wrappedFloat()
		return size > 0 && len(data) == want
	default:
		return true
	}
}

// IsInteger reports whether Int has the value.
func (v Value) IsInteger() bool {
	switch v.Type {
	case Integer, UInteger32, Counter32, Gauge32, TimeTicks, Counter64:
		return true
	default:
		return false
	}
}

// Int returns a whole number, or 0 for another value. The bits of any type but Integer are those of a uint64.
func (v Value) Int() (n int64) {
	if !v.IsInteger() || len(v.Data) == 0 {
		return 0
	}
	if (v.Type == Integer || v.Type == UInteger32) && v.Data[0] >= 0x80 {
		n = -1
	}
	for _, b := range v.Data {
		n = n<<8 | int64(b)
	}
	if v.Type == TimeTicks || v.Type == UInteger32 {
		return int64(uint32(n))
	}
	return n
}

// Float returns the number in an Opaque and its size, 32 or 64. For any other value the size is 0.
func (v Value) Float() (f float64, size int) {
	switch data, _ := v.wrappedFloat(); len(data) {
	case 4:
		return float64(math.Float32frombits(binary.BigEndian.Uint32(data))), 32
	case 8:
		return math.Float64frombits(binary.BigEndian.Uint64(data)), 64
	}
	return 0, 0
}

// wrappedFloat returns the bytes of the number in an Opaque, and how many its tag calls for.
func (v Value) wrappedFloat() (data []byte, want int) {
	if v.Type != Opaque || len(v.Data) < 3 || v.Data[0] != extensionTag {
		return nil, 0
	}
	r := reader{rest: v.Data[1:]}
	switch Type(v.Data[1]) {
	case floatTag:
		return r.next().Data, 4
	case doubleTag:
		return r.next().Data, 8
	default:
		return nil, 0
	}
}

// OID returns the value of an ObjectIdentifier.
func (v Value) OID() OID { return decodeOID(v.Data) }

// AppendInt appends the data of an Integer.
func AppendInt(b []byte, n int64) []byte {
	return appendDigits(b, uint64(n), bits.Len64(uint64(n^n>>63))/8+1)
}

// AppendUint appends the data of a counter, a gauge or TimeTicks.
func AppendUint(b []byte, n uint64) []byte { return appendDigits(b, n, bits.Len64(n)/8+1) }

func appendDigits(b []byte, n uint64, size int) []byte {
	for shift := 8 * (size - 1); shift >= 0; shift -= 8 {
		b = append(b, byte(n>>shift))
	}
	return b
}
