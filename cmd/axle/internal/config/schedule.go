package config

import (
	"math"
	"time"
	_ "time/tzdata" // for machines and images without the zones' files

	"github.com/axle/axle/cmd/axle/internal/calendar"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// Timing says when a check runs: every so often, or at the times of a schedule.
type Timing struct {
	Every    time.Duration `yaml:"every,omitempty"` // 0 with a schedule
	Schedule string        `yaml:"schedule,omitempty"`
	TimeZone string        `yaml:"time_zone,omitempty"` // empty: the machine's

	Calendar *calendar.Calendar `yaml:"-"` // nil without a schedule
}

func (t *Timing) verify(b setting.Block) {
	if !b.Has("schedule") {
		if t.Every < MinPeriod && !b.Failed("every") {
			b.Errorf("every", "every must be at least %v", MinPeriod)
		}
		if b.Has("time_zone") {
			b.Errorf("time_zone", "time_zone goes with schedule")
		}
		return
	}
	b.Exclusive("every", "schedule")
	t.Every = 0
	zone, err := time.Local, error(nil)
	if t.TimeZone != "" {
		zone, err = time.LoadLocation(t.TimeZone)
	}
	if err != nil {
		b.Errorf("time_zone", "unknown time zone %q; write it as in Europe/Berlin", t.TimeZone)
	}
	t.Calendar, err = calendar.Parse(t.Schedule, zone)
	if err != nil {
		b.Errorf("schedule", "schedule %q: %v", t.Schedule, err)
	} else if t.Calendar.Warning != "" {
		b.Warnf("schedule", "schedule %q: %s", t.Schedule, t.Calendar.Warning)
	}
}

// Equal reports whether two checks run at the same times.
func (t Timing) Equal(other Timing) bool {
	return t.Every == other.Every && t.Schedule == other.Schedule && t.TimeZone == other.TimeZone
}

// period bounds a probe's default timeout. A schedule sets no bound.
func (t Timing) period() time.Duration {
	if t.Every == 0 {
		return math.MaxInt64
	}
	return t.Every
}
