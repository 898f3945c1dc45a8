package fakeagent

import (
	"fmt"
	"slices"

	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
)

// Text returns an OctetString.
func Text(text string) codec.Value { return codec.Value{Type: codec.OctetString, Data: []byte(text)} }

// Integer returns an Integer.
func Integer(n int64) codec.Value {
	return codec.Value{Type: codec.Integer, Data: codec.AppendInt(nil, n)}
}

// Unsigned returns a counter, a gauge or TimeTicks.
func Unsigned(t codec.Type, n uint64) codec.Value {
	return codec.Value{Type: t, Data: codec.AppendUint(nil, n)}
}

// The parents of a switch's objects.
var (
	system     = codec.OID{0x2b, 6, 1, 2, 1, 1}
	interfaces = codec.OID{0x2b, 6, 1, 2, 1, 2}
	ifEntry    = codec.OID{0x2b, 6, 1, 2, 1, 2, 2, 1}
	ifXEntry   = codec.OID{0x2b, 6, 1, 2, 1, 31, 1, 1, 1}
	example    = codec.OID{0x2b, 6, 1, 4, 1}.Append(32473) // the enterprise that RFC 5612 sets aside
)

// OctetsPerSecond is what port 1 of a Switch receives. Port n receives n times that, and sends half as much.
const OctetsPerSecond = 250_000

// Switch returns the objects of a switch, with every column of both tables of interfaces. Of each
// eight ports the sixth has errors and discards, the seventh is down and the eighth is turned off.
func Switch(ports int) []Object {
	var objects []Object
	addRow := func(parent codec.OID, row uint32, columns []Object) {
		for i, o := range columns {
			o.Name = slices.Clone(parent).Append(uint32(i+1), row)
			objects = append(objects, o)
		}
	}
	addRow(system, 0, []Object{
		fixed(Text("A simulated switch")), fixed(codec.Value{Type: codec.ObjectIdentifier, Data: example}), growing(codec.TimeTicks, 0, 100),
		fixed(Text("noc@example.org")), fixed(Text("switch.example")), fixed(Text("Rack 1")), fixed(Integer(2)),
	})
	addRow(interfaces, 0, []Object{fixed(Integer(int64(ports)))})
	for n := uint32(1); int(n) <= ports; n++ {
		p := newSwitchPort(n)
		addRow(ifEntry, n, p.entry())
		addRow(ifXEntry, n, p.extension())
	}
	addRow(example, 0, []Object{fixed(Integer(1))}) // so that the MIB does not end with the tables
	return Sort(objects)
}

func fixed(v codec.Value) Object { return Object{Binding: codec.Binding{Value: v}} }

func growing(t codec.Type, start, perSecond uint64) Object {
	if t != codec.Counter64 {
		start = uint64(uint32(start))
	}
	return Object{codec.Binding{Value: Unsigned(t, start)}, perSecond}
}

type switchPort struct {
	number        uint32
	wanted, state int64
	in, errors    uint64 // each second
}

func newSwitchPort(n uint32) switchPort {
	const up, down = 1, 2
	p := switchPort{number: n, wanted: up, state: up, in: OctetsPerSecond * uint64(n)}
	switch n % 8 {
	case 6:
		p.errors = 3
	case 7:
		p.state, p.in = down, 0
	case 0:
		p.wanted, p.state, p.in = down, down, 0
	}
	return p
}

// counter has run for a day when the agent starts.
func counter(t codec.Type, perSecond uint64) Object { return growing(t, 86_400*perSecond, perSecond) }

func (p switchPort) entry() []Object {
	const ethernet, small = 6, codec.Counter32
	out, none := p.in/2, counter(small, 0)
	return []Object{
		fixed(Integer(int64(p.number))), fixed(Text(fmt.Sprint("GigabitEthernet1/0/", p.number))), fixed(Integer(ethernet)), fixed(Integer(1500)),
		fixed(Unsigned(codec.Gauge32, 1e9)), fixed(Text(string([]byte{2, 0, 0, 0, byte(p.number >> 8), byte(p.number)}))),
		fixed(Integer(p.wanted)), fixed(Integer(p.state)), fixed(Unsigned(codec.TimeTicks, 0)),
		counter(small, p.in), counter(small, p.in/800), counter(small, p.in/50_000), counter(small, p.errors/3), counter(small, p.errors), none,
		counter(small, out), counter(small, out/800), counter(small, out/50_000), none, none,
		fixed(Unsigned(codec.Gauge32, 0)), fixed(codec.Value{Type: codec.ObjectIdentifier, Data: []byte{0}}),
	}
}

func (p switchPort) extension() []Object {
	const small, large = codec.Counter32, codec.Counter64
	out := p.in / 2
	return []Object{
		fixed(Text(fmt.Sprint("Gi1/0/", p.number))),
		counter(small, p.in/100_000), counter(small, p.in/100_000), counter(small, out/100_000), counter(small, out/100_000),
		counter(large, p.in), counter(large, p.in/800), counter(large, p.in/100_000), counter(large, p.in/100_000),
		counter(large, out), counter(large, out/800), counter(large, out/100_000), counter(large, out/100_000),
		fixed(Integer(1)), fixed(Unsigned(codec.Gauge32, 1000)), fixed(Integer(2)), fixed(Integer(1)),
		fixed(Text(fmt.Sprint("server ", p.number))), fixed(Unsigned(codec.TimeTicks, 0)),
	}
}
