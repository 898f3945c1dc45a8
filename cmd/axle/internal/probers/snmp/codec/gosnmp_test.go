package codec

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"net"
	"slices"
	"testing"

	"github.com/gosnmp/gosnmp"
	"pgregory.net/rapid"
)

// describe writes a response of version 1 or 2c as describeTheirs does. It is empty if a value is of a kind that the two name differently.
func describe(m *Message) string {
	text := fmt.Sprintf("%d %q %x %d", m.Version, m.Community, byte(m.PDU.Type), m.PDU.ID)
	for _, b := range m.PDU.Bindings {
		var value any
		f, floatSize := b.Float()
		switch {
		case !b.Valid() || !comparableOID(b.Name):
			return ""
		case b.Type == Integer:
			value = b.Int()
		case b.IsInteger():
			value = uint64(b.Int())
		case b.Type == OctetString:
			value = b.Data
		case b.Type == ObjectIdentifier && comparableOID(b.OID()):
			value = "." + b.OID().String()
		case b.Type == IPAddress && len(b.Data) > 0:
			value = net.IP(b.Data).String()
		case floatSize == 32:
			value, b.Type = float32(f), floatTag
		case floatSize == 64:
			value, b.Type = f, doubleTag
		case b.Type != Null && b.Type != IPAddress && !b.Absent():
			return ""
		}
		text += fmt.Sprintf("; .%v %x %v", b.Name, byte(b.Type), value)
	}
	return text
}

// comparableOID leaves out OIDs from 2.40 on, whose first byte gosnmp divides by 40 all the same.
func comparableOID(o OID) bool { return o[0] < 120 }

func describeTheirs(p *gosnmp.SnmpPacket) string {
	text := fmt.Sprintf("%d %q %x %d", p.Version, p.Community, byte(p.PDUType), int32(p.RequestID))
	for _, v := range p.Variables {
		text += fmt.Sprintf("; %s %x %v", v.Name, byte(v.Type), v.Value)
	}
	return text
}

// decodeTheirs takes a panic for a refusal, as gosnmp's own client does.
func decodeTheirs(data []byte) (p *gosnmp.SnmpPacket, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return (&gosnmp.GoSNMP{Version: gosnmp.Version2c}).SnmpDecodePacket(bytes.Clone(data))
}

func oids(t *rapid.T) OID {
	arcs := rapid.SliceOfN(rapid.Uint32(), 0, 40).Draw(t, "arcs")
	return OID{rapid.ByteMax(119).Draw(t, "first")}.Append(arcs...)
}

func values(t *rapid.T) Value {
	switch kind := rapid.SampledFrom([]Type{
		Integer, OctetString, Null, ObjectIdentifier, IPAddress, Counter32, Gauge32, TimeTicks, Opaque, Counter64, UInteger32, NoSuchObject, NoSuchInstance, EndOfMIBView,
	}).Draw(t, "type"); kind {
	case Integer:
		return Value{kind, AppendInt(nil, int64(rapid.Int32().Draw(t, "n")))}
	case Counter32, Gauge32, TimeTicks, UInteger32:
		return Value{kind, AppendUint(nil, uint64(rapid.Uint32().Draw(t, "n")))}
	case Counter64:
		return Value{kind, AppendUint(nil, rapid.Uint64().Draw(t, "n"))}
	case OctetString:
		return Value{kind, bytes.Repeat(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"), rapid.IntRange(1, 60).Draw(t, "times"))}
	case ObjectIdentifier:
		return Value{kind, oids(t)}
	case IPAddress:
		return Value{kind, rapid.SliceOfN(rapid.Byte(), 4, 4).Draw(t, "address")}
	case Opaque:
		if rapid.Bool().Draw(t, "double") {
			return Value{kind, binary.BigEndian.AppendUint64([]byte{extensionTag, byte(doubleTag), 8}, math.Float64bits(rapid.Float64().Draw(t, "f")))}
		}
		return Value{kind, binary.BigEndian.AppendUint32([]byte{extensionTag, byte(floatTag), 4}, math.Float32bits(rapid.Float32().Draw(t, "f")))}
	default:
		return Value{Type: kind}
	}
}

func responses(t *rapid.T) *Message {
	return &Message{
		Version: rapid.SampledFrom([]Version{V1, V2c}).Draw(t, "version"), Community: []byte(rapid.StringN(0, 20, 100).Draw(t, "community")),
		PDU: PDU{Type: Response, ID: rapid.Int32Min(0).Draw(t, "id"), Bindings: rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Binding {
			return Binding{oids(t), values(t)}
		}), 1, 12).Draw(t, "bindings")},
	}
}

func TestResponsesMeanTheSameToGoSNMP(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sent := responses(t)
		data := sent.Append(nil, nil)
		var ours Message
		if _, err := ours.Decode(data); err != nil {
			t.Fatal(err)
		}
		theirs, err := decodeTheirs(data)
		if want := describe(sent); err != nil || want == "" || describe(&ours) != want || describeTheirs(theirs) != want {
			t.Fatalf("%v\nsent   %s\nours   %s\ntheirs %s", err, want, describe(&ours), describeTheirs(theirs))
		}
		if size, _ := MessageSize(data); size != len(data) {
			t.Fatalf("a message of %d bytes is said to have %d", len(data), size)
		}
		cut := rapid.IntRange(0, len(data)-1).Draw(t, "cut")
		if _, err := ours.Decode(data[:cut]); err == nil {
			t.Fatalf("the first %d of %d bytes passed for a message", cut, len(data))
		}
	})
}

// agree demands that what both decoders take means the same to them, and that what ours takes survives encoding.
func agree(t rapid.TB, data []byte) {
	var ours, again Message
	id, hasID := IDOf(data)
	_, _ = MessageSize(data)
	_ = DigestIn(data)
	ciphertext, err := ours.Decode(data)
	if err != nil {
		return
	}
	if !hasID || id != ours.PDU.ID && id != ours.Header.ID {
		t.Fatalf("%x: IDOf gives %d, %t", data, id, hasID)
	}
	text := describe(&ours)
	if _, err := again.Decode(ours.Append(nil, ciphertext)); err != nil || describe(&again) != text {
		t.Fatalf("%x: %v\nfirst %s\nagain %s", data, err, text, describe(&again))
	}
	if ours.Version == V3 || ours.PDU.Type != Response || text == "" {
		return
	}
	if theirs, err := decodeTheirs(data); err == nil && describeTheirs(theirs) != text {
		t.Fatalf("%x\nours   %s\ntheirs %s", data, text, describeTheirs(theirs))
	}
}

func TestDamagedResponsesMeanTheSameToGoSNMP(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := responses(t).Append(nil, nil)
		for range 20 {
			damaged := bytes.Clone(data)
			damaged[rapid.IntRange(0, len(data)-1).Draw(t, "place")] = rapid.Byte().Draw(t, "byte")
			agree(t, damaged)
		}
	})
}

func FuzzDecode(f *testing.F) {
	for seed := range 20 {
		m := rapid.Custom(responses).Example(seed)
		m.PDU.Bindings = m.PDU.Bindings[:min(len(m.PDU.Bindings), 2)]
		if seed%5 == 0 {
			m.Version, m.Header = V3, Header{ID: 7, Flags: Flags(seed % 4), EngineID: []byte("engine"), User: []byte("user")}
		}
		f.Add(m.Append(nil, []byte("secret")))
	}
	f.Add([]byte("0\x1b\x02\x01\x00\x04\x00\xa2\x14\x02\x01\x00\x02\x01\x00\x02\x01\x000\x090\x07\x06\x02\x80\x00\x02\x01\x00")) // a padded first number
	f.Fuzz(func(t *testing.T, data []byte) { agree(t, data) })
}

func TestOIDsKeepTheirNumbersAndOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := oids(t)
		b := slices.Clone(a[:1]).Append(a.AppendArcs(nil)[1:rapid.IntRange(1, len(a.AppendArcs(nil))).Draw(t, "shared")]...)
		b = b.Append(rapid.SliceOfN(rapid.Uint32(), 0, 3).Draw(t, "rest")...)
		if got, want := Compare(a, b), slices.Compare(a.AppendArcs(nil), b.AppendArcs(nil)); got != want {
			t.Fatalf("%v and %v compare as %d", a, b, got)
		}
		if parsed, err := ParseOID(a.String()); err != nil || !bytes.Equal(parsed, a) {
			t.Fatalf("%v is read as %v: %v", a, parsed, err)
		}
	})
}

func TestDecodingDoesNotAllocate(t *testing.T) {
	var m Message
	data := rapid.Custom(responses).Example(1).Append(nil, nil)
	if n := testing.AllocsPerRun(10, func() { _, _ = m.Decode(data) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
