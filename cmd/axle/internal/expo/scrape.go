package expo

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

const (
	// chunkSize is how much text is gathered before it is written.
	chunkSize = 64 << 10

	// maxKeptSeries is the longest text of a target's labels that is kept for all its samples.
	// A longer one is written anew for each, so that a scrape's memory does not depend on the labels.
	maxKeptSeries = 256
)

// A Target is what the samples of one target have in common.
type Target struct {
	Check, Name string
	Labels      []probe.Label
}

// A Scrape writes the samples of many targets. The format wants all samples of a metric together,
// so Add sorts the values by metric, and Write then writes them in order. Only a chunk of text is held at a time.
type Scrape struct {
	target func(i int) Target
	series []series // of each target so far

	families []*family
	byName   map[string]*family
	recent   []*family // of the last target's samples; the next target mostly has the same

	seriesTexts strings.Builder
	text        []byte
	out         io.Writer
	err         error
}

// A series is the text of a target's labels.
type series struct {
	text     string // empty if it is too long to keep
	labelled bool   // it has more than check and target, so a sample's own label may clash
}

// A family is a metric and its samples.
type family struct {
	*probe.Desc
	points  []point
	extras  []extra // the first is empty
	columns []column
}

type point struct {
	target, extra int32 // places in Scrape.series and family.extras
	value         float64
}

// An extra is what only some samples have.
type extra struct {
	labels []probe.Label
	readAt int64
}

type column struct {
	target int32
	*probe.Column
}

// NewScrape returns a scrape of n targets.
func NewScrape(n int, target func(i int) Target) *Scrape {
	return &Scrape{target: target, series: make([]series, 0, n), byName: map[string]*family{}, text: make([]byte, 0, chunkSize+chunkSize/8)}
}

// Add takes the samples of the next target. It keeps their labels and the columns, and not the slice of samples.
func (s *Scrape) Add(samples []probe.Sample, columns []probe.Column) {
	place := int32(len(s.series))
	for i := range samples {
		f := s.recentFamily(i, samples[i].Desc)
		if n, done := len(f.points), len(s.series); n == cap(f.points) && done >= 256 {
			// The targets to come are like those so far, and a guess at their samples saves copying.
			f.points = slices.Grow(f.points, int(min(int64(n)*int64(cap(s.series)-done)/int64(done)+1, 64*int64(n))))
		}
		f.points = append(f.points, point{place, f.extraOf(&samples[i]), samples[i].Value})
	}
	for i := range columns {
		f := s.familyOf(columns[i].Desc)
		f.columns = append(f.columns, column{place, &columns[i]})
	}
	target := s.target(int(place))
	s.series = append(s.series, series{s.keepSeries(target), len(target.Labels) > 0})
}

// keepSeries returns the text of a target's labels. The texts share allocations.
func (s *Scrape) keepSeries(t Target) string {
	text := t.appendSeries(s.text, nil)
	if len(text) > maxKeptSeries {
		s.text = text[:0]
		return ""
	}
	if s.seriesTexts.Cap()-s.seriesTexts.Len() < len(text) {
		s.seriesTexts.Reset()
		s.seriesTexts.Grow(chunkSize)
	}
	s.seriesTexts.Write(text)
	return s.seriesTexts.String()[s.seriesTexts.Len()-len(text):]
}

// recentFamily returns the family of a target's ith sample.
func (s *Scrape) recentFamily(i int, d *probe.Desc) *family {
	if i == len(s.recent) {
		s.recent = append(s.recent, s.familyOf(d))
	} else if s.recent[i].Desc != d {
		s.recent[i] = s.familyOf(d)
	}
	return s.recent[i]
}

func (s *Scrape) familyOf(d *probe.Desc) *family {
	f := s.byName[d.Name]
	if f == nil {
		f = &family{Desc: d, extras: make([]extra, 1)}
		s.byName[d.Name], s.families = f, append(s.families, f)
	}
	return f
}

// extraOf returns the place of a sample's extra. Targets often share the slices of their labels, and then they share the extra.
func (f *family) extraOf(sample *probe.Sample) int32 {
	const lookBack = 6
	if len(sample.Labels) == 0 && sample.ReadAt == 0 {
		return 0
	}
	for i := len(f.extras) - 1; i >= max(len(f.extras)-lookBack, 1); i-- {
		if e := &f.extras[i]; e.readAt == sample.ReadAt && sameSlice(e.labels, sample.Labels) {
			return int32(i)
		}
	}
	f.extras = append(f.extras, extra{sample.Labels, sample.ReadAt})
	return int32(len(f.extras) - 1)
}

func sameSlice(a, b []probe.Label) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

// Write writes every sample, and stops at out's first error.
func (s *Scrape) Write(out io.Writer) error {
	s.out = out
	for _, f := range s.families {
		s.text = AppendHeader(s.text, f.Name, f.Help, TypeOf(f.Desc))
		for _, p := range f.points {
			e := &f.extras[p.extra]
			s.write(p.target, &probe.Sample{Desc: f.Desc, Labels: e.labels, Value: p.value, ReadAt: e.readAt})
		}
		for _, c := range f.columns {
			for row := range c.Values {
				sample := c.Sample(row)
				s.write(c.target, &sample)
			}
		}
	}
	s.flush()
	return s.err
}

func (s *Scrape) write(place int32, sample *probe.Sample) {
	if s.err != nil {
		return
	}
	b := append(append(s.text, sample.Desc.Name...), '{')
	if kept := s.series[place]; kept.text != "" && (!kept.labelled || len(sample.Labels) == 0 || !s.target(int(place)).clashes(sample.Labels)) {
		b = append(b, kept.text...)
	} else {
		b = s.target(int(place)).appendSeries(b, sample.Labels)
	}
	for _, label := range sample.Labels {
		b = AppendLabel(append(b, ','), label.Name, label.Value)
	}
	b = AppendValue(append(b, '}', ' '), sample.Value)
	if sample.ReadAt != 0 {
		b = strconv.AppendInt(append(b, ' '), sample.ReadAt, 10)
	}
	b = append(b, '\n')
	s.text = b
	if len(s.text) >= chunkSize {
		s.flush()
	}
}

func (s *Scrape) flush() {
	if s.err == nil {
		_, s.err = s.out.Write(s.text)
	}
	s.text = s.text[:0]
}

func (t Target) clashes(own []probe.Label) bool {
	return slices.ContainsFunc(t.Labels, func(l probe.Label) bool { return hasLabel(own, l.Name) })
}

// appendSeries appends the target's labels for a sample that may have labels of its own. A check may
// not use the names that its prober had from the start. A name that a later metric has too, such as
// kind, gets the prefix exported_ on that metric alone, as often as it takes to be unique.
func (t Target) appendSeries(b []byte, own []probe.Label) []byte {
	b = AppendLabel(b, "check", t.Check)
	b = AppendLabel(append(b, ','), "target", t.Name)
	for _, l := range t.Labels {
		for clashes := hasLabel(own, l.Name); clashes; clashes = hasLabel(t.Labels, l.Name) {
			l.Name = "exported_" + l.Name
		}
		b = AppendLabel(append(b, ','), l.Name, l.Value)
	}
	return b
}

func hasLabel(labels []probe.Label, name string) bool {
	return slices.ContainsFunc(labels, func(l probe.Label) bool { return l.Name == name })
}
