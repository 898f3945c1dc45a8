// Package hwmon is the prober that reads the sensors that Linux lists in a folder of sysfs.
package hwmon

import (
	"context"
	"path/filepath"
	"sync"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/sensor"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

type settings struct {
	sensor.OnFiles `yaml:"-"`
}

// New returns the prober's empty settings.
func New() probe.Kind { return new(settings) }

func (*settings) SetDefaults()         {}
func (*settings) Verify(setting.Block) {}

func (*settings) Open(env *probe.Env, _ *probe.Module) probe.Prober {
	return sensor.Reader(probe.PerProcess(env, func() *machine { return newMachine(sensor.ReadText) }).poll)
}

// maxFolders bounds the folders whose labels are remembered, since scrapers choose them.
const maxFolders = 256

// machine is what all polls of hwmon share. Any goroutine may use it.
type machine struct {
	reads reads

	mu       sync.Mutex
	memories map[string]*sensor.Memory // by folder
}

func newMachine(readText func(path string) (string, error)) *machine {
	return &machine{reads: reads{readText: readText, underWay: map[string]*read{}}, memories: map[string]*sensor.Memory{}}
}

// poll reads one chip's folder, or every chip in a folder such as /sys/class/hwmon.
func (m *machine) poll(ctx context.Context, dir string, report *probe.Report) error {
	chips, err := findChips(dir)
	if err != nil {
		return err
	}
	if err := sensor.ReadOptional(ctx, func(ctx context.Context) error { return m.reads.readChips(ctx, chips) }); err != nil {
		return err
	}
	var survey sensor.Survey
	for _, c := range chips {
		if err := c.survey(&survey); err != nil {
			return err
		}
	}
	survey.Explain(report)
	if err := survey.Settle(m.memoryOf(filepath.Clean(dir))); err != nil {
		return err
	}
	return survey.Report(report)
}

func (m *machine) memoryOf(dir string) *sensor.Memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.memories[dir] == nil {
		if len(m.memories) == maxFolders {
			clear(m.memories)
		}
		m.memories[dir] = new(sensor.Memory)
	}
	return m.memories[dir]
}

// Gives implements probe.Predictable.
func (*settings) Gives(metric string) bool {
	return sensor.IsBuiltIn(metric)
}
