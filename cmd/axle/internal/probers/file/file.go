// Package file is the prober that reads one number from a file.
package file

import (
	"context"
	"iter"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/sensor"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

type settings struct {
	sensor.OnFiles `yaml:"-"`
	Gauge          sensor.Gauge `yaml:",inline"`
}

// New returns the prober's empty settings.
func New() probe.Kind { return new(settings) }

func (s *settings) SetDefaults()       { s.Gauge.Metric = "sensor_value" }
func (*settings) Verify(setting.Block) {}

func (s *settings) HelpTexts() iter.Seq2[string, *string] { return sensor.HelpTexts(&s.Gauge) }

func (s *settings) Open(*probe.Env, *probe.Module) probe.Prober {
	descs := sensor.DescsOf(&s.Gauge)
	return sensor.Reader(func(_ context.Context, path string, report *probe.Report) error {
		var set sensor.Set
		if err := set.AddFile(path, &s.Gauge); err != nil {
			return err
		}
		return set.Report(report, descs)
	})
}

// Gives implements probe.Predictable.
func (s *settings) Gives(metric string) bool {
	return probe.Among(metric) || sensor.Defines(metric, &s.Gauge)
}
