package snmp_test

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/axle/axle/cmd/axle/internal/fakeagent"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
)

// A description is a module as its file has it. It is read apart from the prober, so that it shares none of its mistakes.
type description struct {
	Get     []string
	Metrics []column
}

type column struct {
	Name, OID, Type  string
	Enum             map[int]string `yaml:"enum_values"`
	Pattern          string         `yaml:"datetime_pattern"`
	Extracts         map[string]any `yaml:"regex_extracts"`
	Indexes, Lookups []column

	Labelname string
	Labels    []string // of a lookup
	FixedSize int      `yaml:"fixed_size"`
	Implied   bool
}

// failsTheExporter is true of an enum that is its own index, which devices do not
// return, and of a column that a lookup has given rows with a shorter index.
func (m column) failsTheExporter() bool {
	return strings.HasPrefix(m.Type, "Enum") && slices.ContainsFunc(m.Indexes, func(x column) bool { return x.Labelname == m.Name }) ||
		slices.ContainsFunc(m.Lookups, func(l column) bool { return l.OID == m.OID && len(l.Labels) < len(m.Indexes) })
}

func describe(t *testing.T, paths []string) map[string]description {
	var file struct{ Modules map[string]description }
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err == nil {
			err = yaml.Unmarshal(text, &file)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return file.Modules
}

// A generator fills an agent. Its indexes and values are odd, but no two rows get the same labels, which fails snmp_exporter.
type generator struct {
	*rand.Rand
	serial  uint32
	rows    map[string][]row // by the form of a table's index
	objects map[string]codec.Value
}

func generate(d description, seed uint64) []fakeagent.Object {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 161)), rows: map[string][]row{}, objects: map[string]codec.Value{}}
	metrics, lookedUp := g.oneForEachName(d.Metrics), map[string]bool{}
	for _, m := range metrics {
		for _, r := range g.rowsOf(m.Indexes) {
			g.fillLookups(m, r.parts)
		}
		for _, l := range m.Lookups {
			lookedUp[l.OID] = true
		}
	}
	for i, m := range metrics {
		for _, r := range g.rowsOf(m.Indexes) {
			switch name := oid(m.OID).Append(r.index...); {
			case m.failsTheExporter(), lookedUp[m.OID] && len(r.index) != len(slices.Concat(r.parts...)):
			case i == 0 && (m.Extracts != nil || m.Type == "gauge"): // so that each module gives something
				g.put(name, fakeagent.Integer(120))
			case i == 0 || g.IntN(10) > 0:
				g.put(name, g.value(m))
			}
		}
	}
	for _, name := range d.Get {
		g.put(oid(name), fakeagent.Integer(7))
	}
	var objects []fakeagent.Object
	for name, value := range g.objects {
		objects = append(objects, fakeagent.Object{Binding: codec.Binding{Name: codec.OID(name), Value: value}})
	}
	return fakeagent.Sort(objects)
}

// put keeps the first value of an object, and returns it.
func (g *generator) put(name codec.OID, v codec.Value) codec.Value {
	if _, taken := g.objects[string(name)]; !taken {
		g.objects[string(name)] = v
	}
	return g.objects[string(name)]
}

func (g *generator) next() uint32 {
	g.serial++
	return g.serial
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// oneForEachName chooses where a module has a metric for each generation of a product. No device has both.
func (g *generator) oneForEachName(metrics []column) []column {
	metrics, seen := slices.Clone(metrics), map[string]bool{}
	if g.IntN(2) == 0 {
		slices.Reverse(metrics)
	}
	return slices.DeleteFunc(metrics, func(m column) bool {
		twice := seen[m.Name]
		seen[m.Name] = true
		return twice
	})
}

// A row has the numbers for each part of its index, and the index as the agent sends it.
type row struct {
	parts [][]uint32
	index []uint32
}

func (g *generator) rowsOf(indexes []column) []row {
	if indexes == nil {
		return []row{{[][]uint32{{0}}, []uint32{0}}}
	}
	form := fmt.Sprint(indexes)
	if g.rows[form] == nil {
		for n := range 1 + g.Uint32N(3) {
			g.rows[form] = append(g.rows[form], g.newRow(indexes, n))
		}
	}
	return g.rows[form]
}

func (g *generator) newRow(indexes []column, n uint32) (r row) {
	for _, x := range indexes {
		r.parts = append(r.parts, g.index(x, n))
	}
	r.index = slices.Concat(r.parts...)
	switch last := r.parts[len(r.parts)-1]; {
	case n > 0 && g.IntN(4) == 0: // longer than the module expects
		r.index = append(r.index, 9, 100)
	case len(last) > 5 && g.IntN(4) == 0: // without a zero at its end
		r.index, last[len(last)-1] = r.index[:len(r.index)-1], 0
	}
	return r
}

// index returns a part of the index of a table's nth row, which differs from that of the other rows.
func (g *generator) index(x column, n uint32) []uint32 {
	numbers := func(size int) []uint32 {
		arcs := []uint32{'a' + n}
		for len(arcs) < size {
			arcs = append(arcs, pick(g, 0, '\n', '"', '\\', 127, 'A'+g.Uint32N(26)))
			if x.Type != "DisplayString" && x.Type != "LldpPortId" {
				arcs[len(arcs)-1] = pick(g, 0, 255, 256, 70_000, g.Uint32N(256))
			}
		}
		return arcs
	}
	sized := func(size int) []uint32 { return append([]uint32{uint32(size)}, numbers(size)...) }
	switch x.Type {
	case "PhysAddress48":
		return numbers(6)
	case "InetAddressIPv4":
		return numbers(4)
	case "InetAddressIPv6":
		return numbers(16)
	case "InetAddress":
		return pick(g, append([]uint32{1}, sized(4)...), append([]uint32{2}, sized(16)...), append([]uint32{4}, sized(20)...), []uint32{0, 0})
	case "InetAddressMissingSize":
		return pick(g, append([]uint32{1}, numbers(4)...), append([]uint32{2}, numbers(16)...), append([]uint32{16}, numbers(3)...))
	case "LldpPortId":
		return pick(g, append([]uint32{3}, sized(6)...), append([]uint32{4}, sized(5)...), append([]uint32{5, 4}, sized(3)...))
	case "OctetString", "DisplayString":
		switch {
		case x.FixedSize > 0:
			return numbers(x.FixedSize)
		case x.Implied:
			return numbers(1 + g.IntN(6))
		case n == 2:
			return []uint32{0}
		}
		return sized(1 + g.IntN(12))
	}
	return []uint32{pick(g, n, 1+n*4+3, 126+n*64, 16_383+n, math.MaxInt32-n, math.MaxUint32-n)}
}

// fillLookups leaves out some values, unless the row could then not be told from another.
func (g *generator) fillLookups(m column, parts [][]uint32) {
	keys, needed := map[string][]uint32{}, false
	for i, x := range m.Indexes {
		keys[x.Labelname] = parts[i]
		needed = needed || slices.ContainsFunc(m.Lookups, func(l column) bool { return l.Labelname == x.Labelname })
	}
	for _, l := range m.Lookups {
		if len(l.Labels) == 0 || !needed && parts[0][0]%5 == 4 {
			continue
		}
		name := oid(l.OID)
		for _, label := range l.Labels {
			name = name.Append(keys[label]...)
		}
		value := fakeagent.Integer(int64(g.next()))
		if l.Type != "gauge" && l.Type != "EnumAsInfo" {
			value = fakeagent.Text(fmt.Sprint(g.next(), " ", g.text()))
		}
		keys[l.Labelname] = []uint32{uint32(g.put(name, value).Int())}
	}
}

func (g *generator) bytes(size int) string {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(g.Uint32())
	}
	return string(data)
}

func (g *generator) text() string {
	return pick(g, "", "plain", "a \"quoted\" \\ text\r\non two lines", "Zürich 東京", "caf\xe9\xff\xfe", "ends\x00", " <b>{a=1}</b> ", g.bytes(g.IntN(20)), strings.Repeat("long ", 60))
}

func (g *generator) number() codec.Value {
	float := func(tag byte, data []byte) codec.Value {
		return codec.Value{Type: codec.Opaque, Data: append([]byte{0x9f, tag, byte(len(data))}, data...)}
	}
	f := pick(g, 0, 0.1, -1e30, 1e-7, math.Inf(1), math.NaN(), g.NormFloat64())
	return pick(g,
		fakeagent.Integer(pick(g, 0, -1, -129, math.MinInt32, math.MaxInt32, 1<<40, g.Int64N(1000))),
		fakeagent.Unsigned(pick(g, codec.Counter32, codec.Gauge32, codec.TimeTicks, codec.UInteger32), pick(g, 0, 128, math.MaxUint32, uint64(g.Uint32()))),
		fakeagent.Unsigned(codec.Counter64, pick(g, 1<<53-1, 1<<53+1, math.MaxUint64, g.Uint64())),
		codec.Value{Type: pick(g, codec.Counter32, codec.Gauge32), Data: []byte{0xff, 0xff, 0xff, 0xfe}}, // without the zero that BER demands
		float(0x78, binary.BigEndian.AppendUint32(nil, math.Float32bits(float32(f)))),
		float(0x79, binary.BigEndian.AppendUint64(nil, math.Float64bits(f))),
	)
}

func (g *generator) anything() codec.Value {
	return pick(g, g.number(), fakeagent.Text(g.text()), fakeagent.Text("42"), codec.Value{Type: codec.Null},
		codec.Value{Type: codec.ObjectIdentifier, Data: pick(g, oid("0.0"), oid("2.39.3"), oid("1.3.6.1.4.1.4294967295"))},
		codec.Value{Type: codec.IPAddress, Data: []byte(g.bytes(pick(g, 0, 4, 16)))},
		codec.Value{Type: codec.Opaque, Data: []byte("opaque")},
	)
}

func (g *generator) value(m column) codec.Value {
	odd := g.IntN(8) == 0
	switch m.Type {
	case "Bits":
		return fakeagent.Text(g.bytes(g.IntN(4)))
	case "NTPTimeStamp":
		return fakeagent.Text(g.bytes(8))
	case "DateAndTime":
		day := string([]byte{7, byte(g.Uint32()), byte(g.IntN(14)), byte(g.IntN(33)), byte(g.IntN(25)), byte(g.IntN(61)), byte(g.IntN(61)), byte(g.IntN(25))})
		return pick(g, fakeagent.Text(day), fakeagent.Text(day+pick(g, "+\x05\x1e", "-\x0b\x00", "\x00\x00\x00", "+\x63\x00")), g.anything())
	case "ParseDateAndTime":
		return fakeagent.Text(pick(g, "", "never", strings.NewReplacer("%m", "02", "%d", "29", "%Y", "2024", "%y", "24", "%H", "23", "%M", "59", "%S", "01").Replace(m.Pattern)))
	}
	switch {
	case strings.HasPrefix(m.Type, "Enum") && odd:
		return fakeagent.Integer(-77)
	case odd:
		return g.anything()
	case len(m.Enum) > 0:
		return fakeagent.Integer(int64(pick(g, slices.Sorted(maps.Keys(m.Enum))...)))
	case slices.Contains([]string{"gauge", "counter", "Float", "Double"}, m.Type):
		return g.number()
	case m.Extracts != nil:
		return fakeagent.Text(pick(g, "12.5", "230.1 V", "-3", "1e3", "0x10", "NaN", "OK", "Online", "1.2.3", "45 C", g.text()))
	case strings.HasSuffix(m.Type, "String"):
		return fakeagent.Text(g.text())
	}
	return fakeagent.Text(g.bytes(pick(g, 0, 4, 4, 6, 6, 16, 20)))
}
