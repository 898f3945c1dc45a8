package health

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/condition"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

// slowKind passes after a second.
type slowKind struct{ probe.Kind }

func (slowKind) Open(*probe.Env, *probe.Module) probe.Prober {
	return probe.Func(func(r *probe.Run) error { return r.Co.Sleep(time.Second) })
}

func resultWithPause(t *testing.T, pause time.Duration) (result probe.Result) {
	synctest.Test(t, func(t *testing.T) {
		l, err := axle.New(axle.Options{Backend: axle.Portable, SlowTurn: -1})
		if err != nil {
			t.Fatal(err)
		}
		defer l.Close()
		l.After(100*time.Millisecond, func() { time.Sleep(pause) })
		request := probe.Request{Module: &probe.Module{Kind: slowKind{}}, Timeout: 5 * time.Second}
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

func TestOwnStallIsNotTheTargetsSlowness(t *testing.T) {
	half := 0.5
	slow, other := condition.Condition{Metric: "probe_duration_seconds", Above: &half}, condition.Condition{Metric: "probe_success", Above: &half}
	verdict := func(r probe.Result, conditions ...condition.Condition) probe.Reason {
		o := &Outcome{Result: r, At: time.Now()}
		o.judge(conditions, nil, new(condition.Judge))
		return o.Verdict()
	}
	calm, stalled := resultWithPause(t, 0), resultWithPause(t, 3*time.Second)
	equal(t, "a slow target's verdict", verdict(calm, slow), probe.Condition)
	equal(t, "the verdict after a stall", verdict(stalled, slow), probe.Local)
	equal(t, "the verdict with another condition that holds", verdict(stalled, slow, other), probe.Condition)
}
