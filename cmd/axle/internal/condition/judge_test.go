package condition

import (
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

// sleeper is a kind of prober whose probes pass after three seconds.
type sleeper struct{ probe.Kind }

func (sleeper) Open(*probe.Env, *probe.Module) probe.Prober {
	return probe.Func(func(r *probe.Run) error { return r.Co.Sleep(3 * time.Second) })
}

func resultWithStall(t *testing.T, stall time.Duration) (result probe.Result) {
	synctest.Test(t, func(t *testing.T) {
		l, err := axle.New(axle.Options{Backend: axle.Portable, SlowTurn: time.Hour})
		if err != nil {
			t.Fatal(err)
		}
		defer l.Close()
		l.After(100*time.Millisecond, func() { time.Sleep(stall) })
		request := probe.Request{Module: &probe.Module{Kind: sleeper{}}, Timeout: time.Minute}
		probe.NewProcess(probe.Options{}).NewEnv(l).Start(request, func(r probe.Result) {
			result = r
			l.Stop()
		})
		if err := l.Run(t.Context()); err != nil {
			t.Fatal(err)
		}
	})
	return result
}

func TestStallExcusesOnlyTheTimeThatItCanExplain(t *testing.T) {
	for name, tc := range map[string]struct {
		stall        time.Duration
		above, below *float64
		excused      bool
	}{
		"no stall":                  {above: new(2.9)},
		"a short stall, far above":  {stall: 100 * time.Millisecond, above: new(0.5)},
		"a short stall, just above": {stall: 100 * time.Millisecond, above: new(2.9), excused: true},
		"a long stall":              {stall: 2800 * time.Millisecond, above: new(0.5), excused: true},
		"a long stall, and below":   {stall: 2800 * time.Millisecond, below: new(4.0)},
	} {
		result := resultWithStall(t, tc.stall)
		v := new(Judge).Verdict([]Condition{{Metric: "probe_duration_seconds", Above: tc.above, Below: tc.below}}, &result, nil, time.Now())
		if v.Stalled != tc.excused || (v.Held == "") != tc.excused {
			t.Errorf("%s: got %+v", name, v)
		}
	}
}

func TestNaNIsNoValue(t *testing.T) {
	var report probe.Report
	report.Add(&probe.Desc{Name: "depth"}, math.NaN())
	result := report.Seal(nil, "")
	for _, optional := range []bool{false, true} {
		v := new(Judge).Verdict([]Condition{{Metric: "depth", Above: new(1.0), Optional: optional}}, &result, nil, time.Now())
		if (v.Held == "") != optional || len(v.Missing) != 1 {
			t.Errorf("with optional %v: got %+v", optional, v)
		}
	}
}
