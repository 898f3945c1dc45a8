package web

import (
	"io"
	"slices"
	"strings"

	"github.com/axle/axle/cmd/axle/internal/engine"
	"github.com/axle/axle/cmd/axle/internal/expo"
	"github.com/axle/axle/cmd/axle/internal/health"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

// chunkSize is how much text is gathered before it is written.
const chunkSize = 64 << 10

// A scrape writes the latest samples of every target. The format wants all
// samples of a metric together, so it visits each target once, to sort its values
// by metric, and then writes them in order. Only a chunk of text is held at a time.
type scrape struct {
	targets  []scraped
	families []*family
	byName   map[string]*family

	series  strings.Builder
	samples []probe.Sample // of one target
	recent  []*family      // of the last target's samples; the next mostly has the same
	text    []byte
	out     io.Writer
	gone    bool // a write has failed
}

// scraped is a target at the start of the scrape, so that its samples agree.
type scraped struct {
	entry                   *engine.Entry
	series                  string
	lastRun                 float64 // in Unix seconds; 0: never
	passed, failed, skipped uint64
	health                  health.Health
}

// A family is a metric and its samples.
type family struct {
	*probe.Desc
	points []point
	labels [][]probe.Label // the first is empty
}

type point struct {
	target, labels int32 // places in scrape.targets and family.labels
	value          float64
}

func newScrape(table *engine.Table, out io.Writer) *scrape {
	s := &scrape{
		targets: make([]scraped, 0, table.Len()), byName: map[string]*family{},
		text: make([]byte, 0, chunkSize+chunkSize/8), out: out,
	}
	for entry := range table.All() {
		state := entry.State()
		t := scraped{entry, s.seriesOf(entry), 0, state.Passed, state.Failed, state.Skipped, state.Health}
		if state.Last != nil {
			t.lastRun = unixSeconds(state.Last.At)
		}
		s.sort(&state)
		s.targets = append(s.targets, t)
	}
	return s
}

// seriesOf returns the labels that all samples of a target have. Their texts share allocations.
func (s *scrape) seriesOf(entry *engine.Entry) string {
	text := entry.AppendSeries(s.text)
	if s.series.Cap()-s.series.Len() < len(text) {
		s.series.Reset()
		s.series.Grow(chunkSize)
	}
	s.series.Write(text)
	return s.series.String()[s.series.Len()-len(text):]
}

// sort adds the samples of the next target to their families.
func (s *scrape) sort(state *health.State) {
	s.samples = state.AppendSamples(s.samples[:0])
	for i := range s.samples {
		sample := &s.samples[i]
		f, p := s.familyOf(i, sample.Desc), point{target: int32(len(s.targets)), value: sample.Value}
		if len(sample.Labels) > 0 {
			p.labels, f.labels = int32(len(f.labels)), append(f.labels, sample.Labels)
		}
		if n := len(f.points); n == cap(f.points) && len(s.targets) >= 256 {
			// The targets to come are like those so far, and a guess at their samples saves copying.
			f.points = slices.Grow(f.points, min(n*(cap(s.targets)-len(s.targets))/len(s.targets)+1, 64*n))
		}
		f.points = append(f.points, p)
	}
}

// familyOf returns the family of a target's ith sample.
func (s *scrape) familyOf(i int, d *probe.Desc) *family {
	if i == len(s.recent) {
		s.recent = append(s.recent, nil)
	} else if s.recent[i].Desc == d {
		return s.recent[i]
	}
	f := s.byName[d.Name]
	if f == nil {
		f = &family{Desc: d, labels: make([][]probe.Label, 1)}
		s.byName[d.Name], s.families = f, append(s.families, f)
	}
	s.recent[i] = f
	return f
}

func (s *scrape) writeAll() {
	for _, f := range s.families {
		s.text = expo.AppendHeader(s.text, f.Name, f.Help, expo.Gauge)
		for _, p := range f.points {
			s.write(f.Name, &s.targets[p.target], f.labels[p.labels], p.value)
		}
	}
	s.writeHealth()
	s.writeRuns()
	s.flush()
}

func (s *scrape) writeHealth() {
	const up, lastRun = "axle_check_up", "axle_check_last_run_timestamp_seconds"
	s.text = expo.AppendHeader(s.text, up, "The target's health, after the check's fall and rise.", expo.Gauge)
	for i := range s.targets {
		if t := &s.targets[i]; t.health != health.Unknown {
			s.write(up, t, nil, truth(t.health == health.Up))
		}
	}
	s.text = expo.AppendHeader(s.text, lastRun, "When the run that gave the target's present samples ended.", expo.Gauge)
	for i := range s.targets {
		if t := &s.targets[i]; t.lastRun != 0 {
			s.write(lastRun, t, nil, t.lastRun)
		}
	}
}

func (s *scrape) writeRuns() {
	const name = "axle_check_runs_total"
	result := func(value string) []probe.Label { return []probe.Label{{Name: "result", Value: value}} }
	success, failure, skipped := result("success"), result("failure"), result("skipped")
	s.text = expo.AppendHeader(s.text, name, "Runs of the check on the target. Skipped ones are the poller's own shortage.", expo.Counter)
	for i := range s.targets {
		t := &s.targets[i]
		s.write(name, t, success, float64(t.passed))
		s.write(name, t, failure, float64(t.failed))
		if t.skipped > 0 {
			s.write(name, t, skipped, float64(t.skipped))
		}
	}
}

func (s *scrape) write(name string, t *scraped, labels []probe.Label, value float64) {
	if s.gone {
		return
	}
	if s.text = expo.AppendSample(s.text, name, t.seriesBeside(labels), labels, value); len(s.text) >= chunkSize {
		s.flush()
	}
}

func (s *scrape) flush() {
	_, err := s.out.Write(s.text)
	s.text, s.gone = s.text[:0], s.gone || err != nil
}
