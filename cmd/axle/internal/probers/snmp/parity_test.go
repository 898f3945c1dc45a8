package snmp_test

import (
	"compress/bzip2"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/engine"
	"github.com/axle/axle/cmd/axle/internal/fakeagent"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
	"github.com/axle/axle/cmd/axle/internal/web"
	"github.com/axle/axle/internal/testserver"
)

// A pair is axle and the real snmp_exporter, with the same files: the exporter's own snmp.yml and testdata/rare.yml.
type pair struct {
	ours, theirs string
	files        []string
}

func newPair(t *testing.T, o snmp.Options, flags ...string) pair {
	t.Helper()
	program, address := testserver.Program(t, "snmp_exporter"), testserver.ClosedAddr(t)
	rare, err := filepath.Abs("testdata/rare.yml")
	if err != nil {
		t.Fatal(err)
	}
	o.Files = []string{filepath.Join(filepath.Dir(program), "snmp.yml"), rare}
	if _, err := os.Stat(o.Files[0]); err != nil && os.Getenv("CI") != "true" {
		t.Skip("snmp_exporter has no snmp.yml beside it")
	}
	testserver.Command(t, address, program, append(flags, "--config.file="+o.Files[0], "--config.file="+rare, "--web.listen-address="+address)...)
	c := config.Empty(tableOf(t, o))
	if err := c.Fallback.Set("127.0.0.1"); err != nil {
		t.Fatal(err)
	}
	e, err := engine.Start(c, engine.Options{Logger: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))})
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(web.New(web.Options{Engine: e}))
	t.Cleanup(func() {
		server.Close()
		if err := e.Close(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return pair{server.URL, "http://" + address, o.Files}
}

// An answer is what /snmp gave. The key of a series has its type and help text.
type answer struct {
	status int
	text   string
	series map[string]float64
}

var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

func scrape(t *testing.T, base, query string) answer {
	t.Helper()
	response, err := client.Get(base + "/snmp?" + query)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	a := answer{response.StatusCode, string(body), map[string]float64{}}
	if a.status != http.StatusOK {
		return a
	}
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(a.text))
	if err != nil {
		t.Fatalf("%s: %v", response.Request.URL, err)
	}
	for name, f := range families {
		ownMetric := strings.HasPrefix(name, "snmp_scrape_")
		for _, m := range f.Metric {
			key, value := name+" "+f.GetType().String(), m.GetGauge().GetValue()+m.GetCounter().GetValue()
			for _, l := range m.Label {
				key += " " + l.GetName() + "=" + strconv.Quote(l.GetValue())
			}
			if !ownMetric {
				key += " # " + f.GetHelp()
			} else if strings.HasSuffix(name, "_seconds") {
				value = 0
			}
			if _, twice := a.series[key]; twice || m.TimestampMs != nil {
				t.Errorf("%s: %s stands twice or has a timestamp", response.Request.URL, key)
			}
			a.series[key] = value
		}
	}
	return a
}

func (a answer) complaint() string {
	if a.status == http.StatusOK {
		return ""
	}
	return fmt.Sprintf("%.500q", a.text)
}

func (a answer) agreesOn(key string, b answer) bool {
	x, inA := a.series[key]
	y, inB := b.series[key]
	return inA == inB && (x == y || math.IsNaN(x) && math.IsNaN(y))
}

func differences(a, b answer) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a.series)), maps.Keys(b.series))
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return a.agreesOn(key, b) })
}

func report(t *testing.T, query string, keys []string, ours, theirs answer) {
	t.Helper()
	for _, key := range keys[:min(len(keys), 4)] {
		x, inOurs := ours.series[key]
		y, inTheirs := theirs.series[key]
		t.Errorf("%s: one of %d differences: %.300s: axle %v (%t), snmp_exporter %v (%t)", query, len(keys), key, x, inOurs, y, inTheirs)
	}
}

// same demands that both read the device, and alike. It returns how many series they gave.
func (p pair) same(t *testing.T, query string) int {
	t.Helper()
	ours, theirs := scrape(t, p.ours, query), scrape(t, p.theirs, query)
	if ours.status != http.StatusOK || theirs.status != http.StatusOK {
		t.Errorf("%s: axle %d %s\nsnmp_exporter %d %s", query, ours.status, ours.complaint(), theirs.status, theirs.complaint())
		return 0
	}
	report(t, query, differences(ours, theirs), ours, theirs)
	return len(ours.series)
}

func TestParityWithSNMPExporter(t *testing.T) {
	t.Parallel()
	p := newPair(t, snmp.Options{})
	modules := describe(t, p.files)
	names := slices.Sorted(maps.Keys(modules))

	t.Run("generated agents", func(t *testing.T) {
		series := 0
		for seed := range uint64(size(1, 6)) {
			for _, name := range names {
				t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
					query := "module=" + name + "&target=" + serve(t, newAgent(generate(modules[name], seed)))
					n := p.same(t, query+"&auth="+[...]string{"public_v2", "public_v1", "monitor"}[seed%3])
					series += n
					if n <= 5 {
						t.Errorf("the agent gave only %d series", n)
					}
				})
			}
		}
		t.Logf("%d modules, %d series", len(names), series)
	})
	t.Run("rare types", func(t *testing.T) {
		for seed := range uint64(size(30, 300)) {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				address := serve(t, newAgent(generate(modules["rare"], seed)))
				p.same(t, "module=rare,rare_filter&target="+address+"&auth="+[...]string{"public_v2", "public_v1"}[seed%2])
			})
		}
	})
	t.Run("recordings", func(t *testing.T) {
		for _, path := range recordings(t) {
			series, address := 0, serve(t, newAgent(readRecording(t, path)))
			for _, name := range names {
				series += p.same(t, "module="+name+"&target="+address)
			}
			series += p.same(t, "auth=public_v1&module=system,if_mib&target="+address)
			t.Logf("%s: %d series", filepath.Base(path), series)
		}
	})
	t.Run("built-in modules", func(t *testing.T) { testBuiltIn(t, p) })
	t.Run("snmpd", func(t *testing.T) { testLiveParity(t, p) })
	t.Run("statuses", func(t *testing.T) { testStatuses(t, p) })
}

func TestParityWithCountersThatDoNotWrap(t *testing.T) {
	testserver.Slow(t)
	t.Parallel()
	p := newPair(t, snmp.Options{KeepCounters: true}, "--no-snmp.wrap-large-counters")
	p.same(t, "target="+serve(t, newAgent(generate(describe(t, p.files)["if_mib"], 1))))
}

// testLiveParity lets a series differ only for a while, as the machine's figures change between two walks.
func testLiveParity(t *testing.T, p pair) {
	const modules = "&module=system,if_mib&module=ip_mib,hrSystem,hrStorage,hrDevice,ucd_la_table,ucd_memory,ucd_system_stats"
	address := startSNMPD(t).address
	for _, query := range []string{"target=" + address + modules, "target=tcp://" + address + modules, "auth=public_v1&target=" + address + modules} {
		var always []string
		var ours, theirs answer
		for round := 0; round == 0 || round < 10 && len(always) > 0; round++ {
			theirs, ours = scrape(t, p.theirs, query), scrape(t, p.ours, query)
			later := scrape(t, p.theirs, query)
			if len(ours.series) < 100 || len(theirs.series) < 100 {
				t.Fatalf("%s: axle: %.300s\nsnmp_exporter: %.700s", query, ours.text, theirs.text)
			}
			always = slices.DeleteFunc(differences(ours, theirs), func(key string) bool {
				value, found := ours.series[key]
				a, b := theirs.series[key], later.series[key]
				return ours.agreesOn(key, later) || found && a != b && min(a, b) <= value && value <= max(a, b) || round > 0 && !slices.Contains(always, key)
			})
		}
		report(t, query, always, ours, theirs)
	}
}

// stillSwitch serves a switch whose counters do not move.
func stillSwitch(t *testing.T) (parameter string) {
	objects := fakeagent.Switch(8)
	for i := range objects {
		objects[i].PerSecond = 0
	}
	return "target=" + serve(t, newAgent(objects))
}

func testBuiltIn(t *testing.T, p pair) {
	target := stillSwitch(t)
	withoutHelp := func(a answer) answer {
		series := map[string]float64{}
		for key, value := range a.series {
			if key, _, ofDevice := strings.Cut(key, " # "); ofDevice {
				series[key] = value
			}
		}
		return answer{series: series}
	}
	ours, theirs := withoutHelp(scrape(t, p.ours, target+"&module=interfaces")), withoutHelp(scrape(t, p.theirs, target))
	report(t, "interfaces", differences(ours, theirs), ours, theirs)
	if len(ours.series) == 0 {
		t.Error("no series")
	}
}

func testStatuses(t *testing.T, p pair) {
	target := stillSwitch(t)
	for _, query := range []string{"", "&module=", "&module=system,,system&module=if_mib", "&auth=", "&snmp_context=a&snmp_engineid=zz"} {
		p.same(t, target+query)
	}
	closed := testserver.ClosedAddr(t)
	for query, status := range map[string]int{
		"": 400, "target=": 400, target + "&" + target: 400, target + "&module=none": 400, target + "&auth=none": 400,
		target + "&auth=public_v2&auth=public_v2": 400, target + "&snmp_context=a&snmp_context=b": 400, target + "&snmp_engineid=00&snmp_engineid=00": 400,
		"target=127.0.0.1:port": 500, "target=sctp://" + closed: 500, "target=tcp://" + closed: 500, "module=rare&target=" + closed: 500,
		target + "&auth=stranger": 500,
	} {
		if ours, theirs := scrape(t, p.ours, query), scrape(t, p.theirs, query); ours.status != status || theirs.status != status {
			t.Errorf("%s: want %d; axle %d %.100s, snmp_exporter %d %.100s", query, status, ours.status, ours.text, theirs.status, theirs.text)
		}
	}
}

// readRecording reads snmpsim's format. It leaves out the values that a program would make.
func readRecording(t *testing.T, path string) (objects []fakeagent.Object) {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var in io.Reader = file
	if strings.HasSuffix(path, ".bz2") {
		in = bzip2.NewReader(file)
	}
	text, err := io.ReadAll(in)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		fields := strings.SplitN(strings.TrimRight(line, "\r\n"), "|", 3)
		if len(fields) < 3 || strings.HasPrefix(line, "#") || strings.Contains(fields[1], ":") {
			continue
		}
		value, err := recordedValue(fields[1], fields[2])
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		objects = append(objects, fakeagent.Object{Binding: codec.Binding{Name: oid(fields[0]), Value: value}})
	}
	return fakeagent.Sort(objects)
}

func recordedValue(tag, text string) (v codec.Value, err error) {
	tag, inHex := strings.CutSuffix(tag, "x")
	number, _ := strconv.Atoi(tag)
	v.Type = codec.Type(number)
	switch {
	case inHex:
		v.Data, err = hex.DecodeString(text)
	case v.Type == codec.Integer:
		n, err := strconv.ParseInt(text, 10, 64)
		return fakeagent.Integer(n), err
	case v.IsInteger():
		n, err := strconv.ParseUint(text, 10, 64)
		return fakeagent.Unsigned(v.Type, n), err
	case v.Type == codec.ObjectIdentifier:
		v.Data, err = codec.ParseOID(text)
	case v.Type == codec.IPAddress && len(text) > 4:
		address, err := netip.ParseAddr(text)
		return codec.Value{Type: v.Type, Data: address.AsSlice()}, err
	default:
		v.Data = []byte(text)
	}
	return v, err
}
