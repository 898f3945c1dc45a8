// Package json is the prober that fetches a JSON document as package http does, and takes readings from it.
package json

import (
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/http"
	"github.com/axle/axle/cmd/axle/internal/probers/sensor"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

type settings struct {
	http.Settings `yaml:",inline"`
	Values        []sensor.Value `yaml:"values"`
}

// New returns the prober's empty settings.
func New() probe.Kind { return new(settings) }

// Tolerant implements setting.Tolerant.
func (*settings) Tolerant() {}

func (s *settings) Verify(b setting.Block) {
	if len(s.Values) == 0 && !b.Faulty() {
		b.Errorf("values", `a json module needs "values"`)
	}
	if s.BodySizeLimit > http.MaxKeptBody {
		b.Warnf("body_size_limit", "body_size_limit has no effect, because a JSON body may have %d MiB at most", http.MaxKeptBody>>20)
	}
	s.Settings.Verify(b)
}

func (s *settings) Labels() []string {
	names := s.Settings.Labels()
	for _, v := range s.Values {
		names = slices.AppendSeq(names, maps.Keys(v.Labels))
	}
	return names
}

func (s *settings) gauges() (gauges []*sensor.Gauge) {
	for i := range s.Values {
		gauges = append(gauges, &s.Values[i].Gauge)
	}
	return gauges
}

func (s *settings) HelpTexts() iter.Seq2[string, *string] { return sensor.HelpTexts(s.gauges()...) }

func (s *settings) Open(env *probe.Env, _ *probe.Module) probe.Prober {
	descs := sensor.DescsOf(s.gauges()...)
	read := func(ctx context.Context, report *probe.Report, body []byte) error {
		document, err := sensor.ParseJSON(body)
		if err != nil {
			return err
		}
		var set sensor.Set
		for i := range s.Values {
			if err := ctx.Err(); err != nil {
				return err
			}
			if note := set.AddJSON(document, &s.Values[i]); note != "" {
				report.Note(note)
			}
		}
		return set.Report(report, descs)
	}
	return s.Prober(env, &http.Reader{Read: read, Cost: 2 + len(s.Values)})
}

// Gives implements probe.Predictable.
func (s *settings) Gives(metric string) bool {
	return s.Settings.Gives(metric) || sensor.Defines(metric, s.gauges()...)
}
