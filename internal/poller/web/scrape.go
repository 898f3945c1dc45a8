package web

import (
	"io"
	"strings"

	"github.com/axle/axle/internal/poller/engine"
	"github.com/axle/axle/internal/poller/expo"
	"github.com/axle/axle/internal/poller/probe"
)

// chunkSize is how much text is gathered before it is written.
const chunkSize = 64 << 10

// A scrape writes the latest samples of every target. The format wants all
// samples of a metric together, so it first notes which targets have which
// metrics, and then goes through those targets once for each metric. No sample
// is held longer than it takes to write it.
type scrape struct {
	targets  []scraped
	families []*family
	byName   map[string]*family

	series  strings.Builder
	samples []probe.Sample // of one target
	text    []byte
	out     io.Writer
	gone    bool // a write has failed
}

// scraped is a target at the start of the scrape, so that its samples agree.
type scraped struct {
	entry                   *engine.Entry
	series                  string
	last                    *engine.Outcome
	passed, failed, skipped uint64
	health                  engine.Health
}

// A family is a metric and the targets that have it.
type family struct {
	*probe.Desc
	targets []int32 // places in scrape.targets
}

func newScrape(table *engine.Table, out io.Writer) *scrape {
	s := &scrape{
		targets: make([]scraped, 0, table.Len()), byName: map[string]*family{},
		text: make([]byte, 0, chunkSize+chunkSize/8), out: out,
	}
	for entry := range table.All() {
		state := entry.State()
		if state.Last != nil {
			s.index(int32(len(s.targets)), state.Last)
		}
		s.targets = append(s.targets, scraped{entry, s.seriesOf(entry), state.Last, state.Passed, state.Failed, state.Skipped, state.Health})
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

func (s *scrape) index(place int32, o *engine.Outcome) {
	s.samples = o.AppendSamples(s.samples[:0])
	for _, sample := range s.samples {
		f := s.byName[sample.Desc.Name]
		if f == nil {
			f = &family{Desc: sample.Desc}
			s.byName[f.Name] = f
			s.families = append(s.families, f)
		}
		if n := len(f.targets); n == 0 || f.targets[n-1] != place {
			f.targets = append(f.targets, place)
		}
	}
}

func (s *scrape) writeAll() {
	for _, f := range s.families {
		s.text = expo.AppendHeader(s.text, f.Name, f.Help, expo.Gauge)
		s.writeSamples(f)
	}
	s.writeHealth()
	s.writeRuns()
	s.flush()
}

func (s *scrape) writeSamples(f *family) {
	for _, place := range f.targets {
		if s.gone {
			return
		}
		t := &s.targets[place]
		s.samples = t.last.AppendSamples(s.samples[:0])
		for i := range s.samples {
			if sample := &s.samples[i]; sample.Desc.Name == f.Name {
				s.write(f.Name, t, sample.Labels, sample.Value)
			}
		}
	}
}

func (s *scrape) writeHealth() {
	const up, lastRun = "axle_check_up", "axle_check_last_run_timestamp_seconds"
	s.text = expo.AppendHeader(s.text, up, "The target's health, after the check's fall and rise.", expo.Gauge)
	for i := range s.targets {
		if t := &s.targets[i]; t.health != engine.Unknown {
			s.write(up, t, nil, truth(t.health == engine.Up))
		}
	}
	s.text = expo.AppendHeader(s.text, lastRun, "When the run that gave the target's present samples ended.", expo.Gauge)
	for i := range s.targets {
		if t := &s.targets[i]; t.last != nil {
			s.write(lastRun, t, nil, unixSeconds(t.last.At))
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
