package expo

import (
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

func TestCountersHaveTheirTypeAndTheTimeOfReading(t *testing.T) {
	octets, uptime := &probe.Desc{Name: "octets", Help: "In.", Counter: true}, &probe.Desc{Name: "uptime", Help: "Up."}
	s := NewScrape(2, func(i int) Target { return Target{"c", "ab"[i : i+1], probe.Labels("port", "mine")} })
	s.Add([]probe.Sample{{Desc: uptime, Value: 7}}, []probe.Column{
		{Desc: octets, Labels: [][]probe.Label{probe.Labels("port", "1"), nil}, Values: []float64{10, 20}, ReadAt: []int64{1000, 1001}},
	})
	s.Add([]probe.Sample{{Desc: octets, Value: 30, ReadAt: 1002}, {Desc: uptime, Value: 8}}, nil)
	var text strings.Builder
	const want = `# HELP uptime Up.
# TYPE uptime gauge
uptime{check="c",target="a",port="mine"} 7
uptime{check="c",target="b",port="mine"} 8
# HELP octets In.
# TYPE octets counter
octets{check="c",target="b",port="mine"} 30 1002
octets{check="c",target="a",exported_port="mine",port="1"} 10 1000
octets{check="c",target="a",port="mine"} 20 1001
`
	if err := s.Write(&text); err != nil || text.String() != want {
		t.Errorf("the scrape is (%v):\n%s", err, &text)
	}
}

func TestLongLabelsCostAScrapeNoMemory(t *testing.T) {
	const targets = 500
	target, samples := Target{"c", "t", probe.Labels("long", strings.Repeat("x", 64<<10))}, []probe.Sample{{Desc: &probe.Desc{Name: "m"}}}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s := NewScrape(targets, func(int) Target { return target })
	for range targets {
		s.Add(samples, nil)
	}
	err := s.Write(io.Discard)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; err != nil || allocated > 1<<20 {
		t.Errorf("32 MiB of text took %d bytes (%v)", allocated, err)
	}
}
