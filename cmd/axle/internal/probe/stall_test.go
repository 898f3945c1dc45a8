package probe

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/core"
)

// only is a kind of prober that is nothing but its Prober.
type only struct {
	Kind
	Func
}

func (o only) Open(*Env, *Module) Prober { return o.Func }

// reasonsUnder runs a probe with a timeout of 2s again and again on a loop that trouble has upset.
func reasonsUnder(t *testing.T, trouble func(*axle.Loop), runs int, prober Func) (reasons string) {
	synctest.Test(t, func(t *testing.T) {
		l, err := axle.New(axle.Options{Backend: axle.Portable, Workers: 1, SlowTurn: time.Hour})
		if err != nil {
			t.Fatal(err)
		}
		defer l.Close()
		target := NewProcess(Options{}).NewEnv(l).NewTarget(Request{Module: &Module{Kind: only{Func: prober}}, Timeout: 2 * time.Second})
		var next func(Result)
		next = func(r Result) {
			reasons += "[" + r.Reason.String() + "]"
			runs--
			if runs > 0 {
				target.Start(next)
			} else {
				l.Stop()
			}
		}
		trouble(l)
		target.Start(next)
		if err := l.Run(t.Context()); err != nil {
			t.Fatal(err)
		}
	})
	return reasons
}

func TestOnlyWhatAStallCouldExplainIsSkipped(t *testing.T) {
	const ms = time.Millisecond
	once := func(d time.Duration) func(*axle.Loop) {
		return func(l *axle.Loop) { l.After(100*ms, func() { time.Sleep(d) }) }
	}
	always := func(d time.Duration) func(*axle.Loop) {
		return func(l *axle.Loop) { l.Every(2*d, func() { time.Sleep(d) }) }
	}
	backlog := func(l *axle.Loop) {
		for range 2 * handshakeBacklog {
			(*core.Loop)(l).OffloadHandshake(func(context.Context) { time.Sleep(6 * ms) }, func(error) {})
		}
	}
	slowWork := func(l *axle.Loop) {
		for range 2 * handshakeBacklog {
			axle.Offload(l, func(context.Context) (int, error) { time.Sleep(6 * ms); return 0, nil }, func(int, error) {})
		}
	}
	hangs := func(r *Run) error { return r.Co.Sleep(time.Hour) }
	ends := func(err error) Func {
		return func(r *Run) error {
			_ = r.Co.Sleep(time.Second)
			return err
		}
	}
	for name, tc := range map[string]struct {
		trouble func(*axle.Loop)
		prober  Func
		want    string
	}{
		"a pause past the deadline":         {once(3 * time.Second), hangs, "[local][timeout][timeout][timeout]"},
		"a pause that is over by then":      {once(500 * ms), hangs, "[local][timeout][timeout][timeout]"},
		"a pause too short to matter":       {once(150 * ms), hangs, "[timeout][timeout][timeout][timeout]"},
		"a busy loop":                       {always(40 * ms), hangs, "[timeout][timeout][timeout][timeout]"},
		"a very busy loop":                  {always(150 * ms), hangs, "[local][local][timeout][timeout]"},
		"a loop that hardly runs":           {func(l *axle.Loop) { l.Every(time.Second, func() { time.Sleep(900 * ms) }); once(900 * ms)(l) }, hangs, "[local][local][local][local]"},
		"a queue for CPU time":              {backlog, hangs, "[local][timeout][timeout][timeout]"},
		"a queue for a slow lane":           {slowWork, hangs, "[timeout][timeout][timeout][timeout]"},
		"a target that gives up on a pause": {once(1500 * ms), ends(io.EOF), "[local][closed][closed][closed]"},
		"a wrong answer in a pause":         {once(1500 * ms), ends(Failf(Status, "500")), "[status][status][status][status]"},
		"a look-up that a pause held up":    {once(1500 * ms), ends(Blame(DNS, context.DeadlineExceeded)), "[local][dns][dns][dns]"},
	} {
		if got := reasonsUnder(t, tc.trouble, 4, tc.prober); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestWaitForALaneIsNotTakenFromTheDeadline(t *testing.T) {
	lane := &Lane{Name: "waits", Limit: 1}
	takes := func(r *Run, d time.Duration) error {
		return r.OffLoop(lane, func(ctx context.Context, _ *Report) error {
			time.Sleep(d)
			return ctx.Err()
		})
	}
	got := reasonsUnder(t, func(*axle.Loop) {}, 1, func(r *Run) error {
		other := &Module{Digest: "other", Kind: only{Func: func(r *Run) error { return takes(r, 1500*time.Millisecond) }}}
		r.Start(Request{Module: other, Timeout: time.Minute}, func(Result) {})
		return errors.Join(r.Co.Sleep(time.Millisecond), takes(r, 1900*time.Millisecond))
	})
	if got != "[]" {
		t.Errorf("got %s", got)
	}
}

func TestProbeThatFindsNoWorkerIsSkippedAndOneThatHangsTimesOut(t *testing.T) {
	lane, ran := &Lane{Name: "waits", Limit: 1}, 0
	got := reasonsUnder(t, func(*axle.Loop) {}, 4, func(r *Run) error {
		return r.OffLoop(lane, func(context.Context, *Report) error {
			ran++
			time.Sleep(7 * time.Second)
			return nil
		})
	})
	if got != "[timeout][local][local][timeout]" || ran != 2 {
		t.Errorf("got %s, after %d calls", got, ran)
	}
}
