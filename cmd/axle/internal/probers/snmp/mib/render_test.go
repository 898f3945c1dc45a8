package mib

import (
	"errors"
	"os"
	"slices"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// rareModule has every type, index and kind of lookup.
func rareModule(t testing.TB) *Module {
	var report setting.Report
	var file struct {
		Auths   map[string]map[string]string `yaml:"auths"`
		Modules map[string]*Module           `yaml:"modules"`
	}
	text, err := os.ReadFile("../testdata/rare.yml")
	setting.Decode(&report, "rare.yml", text, &file, "the file")
	if err != nil || report.Errors() != nil {
		t.Fatal(err, report.Errors())
	}
	return file.Modules["rare"]
}

var valueTypes = []codec.Type{codec.Integer, codec.OctetString, codec.Counter64, codec.Opaque, codec.IPAddress, codec.ObjectIdentifier, codec.Null}

// valuesFrom cuts any bytes into values: for each a column, a type, the lengths of the index and of the data, and then those.
func valuesFrom(m *Module, data []byte) *Values {
	var columns []codec.OID
	for _, metric := range m.Metrics {
		columns = append(columns, metric.Object.OID)
		for _, lookup := range metric.layout.lookups {
			columns = append(columns, lookup.column)
		}
	}
	take := func(n byte) (taken []byte) {
		size := min(int(n), len(data))
		taken, data = data[:size], data[size:]
		return taken
	}
	values := new(Values)
	for len(data) >= 4 {
		head := take(4)
		name := slices.Clone(columns[int(head[0])%len(columns)]).Append(codec.OID(take(head[2] % 32)).AppendArcs(nil)...)
		b := codec.Binding{Name: name, Value: codec.Value{Type: valueTypes[int(head[1])%len(valueTypes)], Data: take(head[3] % 16)}}
		if Fits(&b) {
			_ = values.Add(&b, 1) // too few to pass a bound
		}
	}
	return values
}

// wantValidScrape demands what Prometheus does of a scrape.
func wantValidScrape(t rapid.TB, m *Module, data []byte) {
	var r Renderer
	r.Reset(Options{ZeroForText: len(data)%2 == 0})
	if err := r.Render(m, valuesFrom(m, data), new(Skipped)); err != nil && !errors.Is(err, ErrTooMuch) {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for _, c := range r.Columns() {
		for i := range c.Values {
			s := c.Sample(i)
			key := s.Desc.Name + " " + series(s).key()
			if seen[key] || slices.ContainsFunc(s.Labels, func(l probe.Label) bool { return !utf8.ValidString(l.Value) || !slices.Contains(m.Labels(), l.Name) }) {
				t.Fatalf("%q stands twice, or has a bad label", key)
			}
			seen[key] = true
		}
	}
}

func TestAnyValuesGiveAValidScrape(t *testing.T) {
	m := rareModule(t)
	rapid.Check(t, func(t *rapid.T) { wantValidScrape(t, m, rapid.SliceOfN(rapid.Byte(), 200, 2000).Draw(t, "data")) })
}

func FuzzRender(f *testing.F) {
	m := rareModule(f)
	f.Add([]byte("\x0e\x00\x07\x01\x01\x01\x04\x7f\x00\x00\x01\x2a"))
	f.Fuzz(func(t *testing.T, data []byte) { wantValidScrape(t, m, data) })
}
