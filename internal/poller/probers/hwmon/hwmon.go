// Package hwmon is the prober that reads the sensors that Linux lists in a folder of sysfs.
package hwmon

import (
	"context"

	"github.com/axle/axle/internal/poller/probe"
	"github.com/axle/axle/internal/poller/probers/sensor"
	"github.com/axle/axle/internal/poller/setting"
)

type settings struct {
	sensor.OnFiles `yaml:"-"`
}

// New returns the prober's empty settings.
func New() probe.Kind { return new(settings) }

func (*settings) SetDefaults()         {}
func (*settings) Verify(setting.Block) {}

func (*settings) Open(*probe.Env, *probe.Module) probe.Prober {
	read := func(ctx context.Context, set *sensor.Set, path string) error { return set.AddHwmon(ctx, path) }
	return &sensor.Reader{Descs: sensor.DescsOf(), Read: read}
}
