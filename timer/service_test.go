package timer_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/timer"
	"github.com/axle/axle/wheel"
)

const (
	ms    = time.Millisecond
	never = time.Duration(math.MaxInt64)
)

func TestMain(m *testing.M) { leaktest.Main(m) }

// A rig is a service with a queue, and a log of when things were called.
type rig struct {
	*timer.Service
	t     *testing.T
	q     *timer.Queue
	epoch time.Time

	mu    sync.Mutex
	calls []time.Duration
}

func newRig(t *testing.T, levels ...wheel.Level) *rig {
	t.Helper()
	s, err := timer.New(timer.Options{Levels: levels})
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{Service: s, t: t, q: timer.NewQueue(), epoch: time.Now()}
	t.Cleanup(r.close)
	return r
}

// bubble runs a test on virtual time.
func bubble(t *testing.T, test func(t *testing.T, r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newRig(t)) })
}

func (r *rig) close() {
	if err := r.Close(); err != nil {
		r.t.Error(err)
	}
}

func (r *rig) note() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, time.Since(r.epoch))
}

func (r *rig) start(task timer.Task) timer.ID {
	r.t.Helper()
	id, err := r.Start(task)
	if err != nil || id == 0 {
		r.t.Errorf("Start = %d, %v", id, err)
	}
	return id
}

func (r *rig) register(id timer.ID, task timer.Task) {
	r.t.Helper()
	if err := r.Register(id, task); err != nil {
		r.t.Error(err)
	}
}

// pass lets d go by, and all that is due by then happen.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) wantCalls(want ...time.Duration) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.calls, want) {
		r.t.Errorf("called at %v, want %v", r.calls, want)
	}
}

func unread(q *timer.Queue) []timer.Notice {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	var all []timer.Notice
	for n, err := q.Next(ctx); err == nil; n, err = q.Next(ctx) {
		all = append(all, n)
	}
	return all
}

func same(a, b timer.Notice) bool { return a.ID == b.ID && a.Kind == b.Kind && a.Count == b.Count }

func (r *rig) wantNotices(want ...timer.Notice) {
	r.t.Helper()
	if got := unread(r.q); !slices.EqualFunc(got, want, same) {
		r.t.Errorf("notices %v, want %v", got, want)
	}
}

func fired(id timer.ID) timer.Notice    { return timer.Notice{ID: id, Kind: timer.Fired, Count: 1} }
func canceled(id timer.ID) timer.Notice { return timer.Notice{ID: id, Kind: timer.Canceled} }
func ticked(id timer.ID, count int) timer.Notice {
	return timer.Notice{ID: id, Kind: timer.Ticked, Count: count}
}

func wantInvalid(t *testing.T, err error, cause string) {
	t.Helper()
	if !errors.Is(err, timer.ErrInvalid) || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want ErrInvalid with %q", err, cause)
	}
}

func TestTaskFiresOnTheBubblesClockAndNeverEarly(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		for _, d := range []time.Duration{1000 * time.Hour, 5*ms + 1, 5 * ms, 1} {
			r.start(timer.Task{Delay: d, Func: r.note})
		}
		pass(2000 * time.Hour)
		r.wantCalls(ms, 5*ms, 6*ms, 1000*time.Hour)
	})
}

func TestDelayCountsFromTheCall(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		r.start(timer.Task{Delay: ms, Func: func() {
			time.Sleep(time.Second)
			r.start(timer.Task{Delay: 9 * ms, Func: r.note})
		}})
		pass(time.Minute)
		r.wantCalls(1010 * ms)
	})
}

func TestLevelsSetTheResolution(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, wheel.Level{Tick: 10 * ms, Slots: 512}, wheel.Level{Tick: time.Second, Slots: 64})
		r.start(timer.Task{Delay: ms, Func: r.note})
		r.start(timer.Task{Delay: time.Hour + 11*ms, Func: r.note})
		pass(2 * time.Hour)
		r.wantCalls(10*ms, time.Hour+20*ms)
	})
}

func TestNoDelayFiresAtOnceButNotInsideTheCall(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		pass(ms / 2)
		returned := make(chan struct{})
		for _, d := range []time.Duration{0, -1, math.MinInt64} {
			r.start(timer.Task{Delay: d, Func: func() { <-returned; r.note() }})
		}
		close(returned)
		pass(0)
		r.wantCalls(ms/2, ms/2, ms/2)
	})
}

func TestLongestDurationDoesNotOverflow(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		pass(time.Second)
		ids := []timer.ID{
			r.start(timer.Task{Delay: never, Func: r.note}),
			r.start(timer.Task{Delay: ms, Func: r.note}),
			r.start(timer.Task{Delay: ms, Period: never, Func: r.note}),
		}
		r.Postpone(ids[1], never)
		pass(100 * 365 * 24 * time.Hour)
		r.wantCalls(1001 * ms)
		if n := r.CancelBatch(ids); n != 3 {
			t.Errorf("%d tasks were still pending, want 3", n)
		}
	})
}

func TestPeriodicTaskKeepsToItsGrid(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		r.start(timer.Task{Delay: ms, Period: 2500 * time.Microsecond, Func: func() { r.note(); time.Sleep(ms / 2) }})
		pass(12 * ms)
		r.wantCalls(ms, 4*ms, 6*ms, 9*ms, 11*ms)
	})
}

func TestSlowPeriodicCallbackFiresOnceMoreAndNeverOverlaps(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		stall := 45 * ms
		r.start(timer.Task{Delay: 10 * ms, Period: 10 * ms, Func: func() {
			r.note()
			time.Sleep(stall)
			stall = 0
		}})
		pass(70 * ms)
		r.wantCalls(10*ms, 55*ms, 60*ms, 70*ms)
	})
}

func TestCancelIsTrueExactlyWhenItPreventsAFiring(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		pending := r.start(timer.Task{Delay: ms, Func: r.note, Notify: r.q})
		if !r.Cancel(pending) || r.Cancel(pending) {
			t.Error("want only the first Cancel to succeed")
		}
		once, periodic := r.Reserve(), r.Reserve()
		r.register(once, timer.Task{Delay: 2 * ms, Notify: r.q, Func: func() {
			if r.Cancel(once) || r.Postpone(once, ms) {
				t.Error("a one-shot is still pending inside its callback")
			}
		}})
		r.register(periodic, timer.Task{Delay: 3 * ms, Period: ms, Notify: r.q, Func: func() {
			if !r.Cancel(periodic) {
				t.Error("a periodic task cannot cancel itself")
			}
		}})
		pass(time.Second)
		r.wantCalls()
		r.wantNotices(canceled(pending), fired(once), ticked(periodic, 1), canceled(periodic))
	})
}

func TestStaleOrMadeUpIDTouchesNothing(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		bad := []timer.ID{0, math.MaxUint64}
		for range 100 {
			id := r.start(timer.Task{Delay: ms})
			r.Cancel(id)
			bad = append(bad, id)
		}
		live := r.start(timer.Task{Delay: 5 * ms, Func: r.note})
		for _, id := range append(bad, live+1<<32, live^1<<31) {
			if r.Cancel(id) || r.Postpone(id, ms) || r.PostponeFunc(id, ms, nil) {
				t.Errorf("ID %#x was accepted", id)
			}
			wantInvalid(t, r.Register(id, timer.Task{}), "not reserved")
		}
		pass(time.Second)
		r.wantCalls(5 * ms)
	})
}

func TestPostponeCountsFromNowAndMayBringForward(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		later := r.start(timer.Task{Delay: 10 * ms, Func: r.note})
		sooner := r.start(timer.Task{Delay: time.Hour, Func: r.note})
		pass(5 * ms)
		r.Postpone(later, 20*ms)
		r.Postpone(sooner, 2*ms)
		pass(2 * time.Hour)
		r.wantCalls(7*ms, 25*ms)
	})
}

func TestPostponeMovesAPeriodicGrid(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		stall := 25 * ms
		id := r.start(timer.Task{Delay: 10 * ms, Period: 10 * ms, Func: func() {
			r.note()
			time.Sleep(stall)
			stall = 0
		}})
		pass(30 * ms)
		r.Postpone(id, 13*ms) // replaces the firing that the stall held back
		pass(25 * ms)
		r.Postpone(id, 2*ms)
		pass(15 * ms)
		r.wantCalls(10*ms, 43*ms, 53*ms, 57*ms, 67*ms)
	})
}

func TestPostponeFuncReplacesTheCallback(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		old := func() { t.Error("the old callback ran") }
		r.PostponeFunc(r.start(timer.Task{Delay: ms, Func: old}), 3*ms, r.note)
		r.PostponeFunc(r.start(timer.Task{Delay: ms, Period: 5 * ms, Func: old}), 4*ms, r.note)
		r.PostponeFunc(r.start(timer.Task{Delay: ms, Func: old}), ms, nil)
		pass(10 * ms)
		r.wantCalls(3*ms, 4*ms, 9*ms)
	})
}

func TestBlockedCallbacksDelayNoOtherTask(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		const n = 1000
		release := make(chan struct{})
		defer close(release)
		for range n {
			r.start(timer.Task{Delay: ms, Func: func() { r.note(); <-release }})
		}
		r.start(timer.Task{Delay: 2 * ms, Func: r.note})
		pass(2 * ms)
		r.wantCalls(append(slices.Repeat([]time.Duration{ms}, n), 2*ms)...)
	})
}

func TestCallbackThatEndsItsGoroutineCountsAsReturned(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		id := r.start(timer.Task{Delay: ms, Period: ms, Func: runtime.Goexit, Notify: r.q})
		pass(3 * ms)
		r.wantNotices(ticked(id, 3))
	})
}

func TestReservedIDIsRegisteredOnceOrGivenUp(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		used, unused := r.Reserve(), r.Reserve()
		if r.Postpone(used, ms) {
			t.Error("postponed an ID that is only reserved")
		}
		wantInvalid(t, r.Register(used, timer.Task{Period: -ms}), "period -1ms is negative")
		r.register(used, timer.Task{Delay: ms, Notify: r.q})
		wantInvalid(t, r.Register(used, timer.Task{Func: r.note}), "not reserved")
		if !r.Cancel(unused) {
			t.Error("could not give up a reserved ID")
		}
		wantInvalid(t, r.Register(unused, timer.Task{Func: r.note}), "not reserved")
		pass(time.Second)
		r.wantCalls()
		r.wantNotices(fired(used))
	})
}

func TestInvalidInputNamesItsCause(t *testing.T) {
	_, err := timer.New(timer.Options{Levels: []wheel.Level{{Tick: ms, Slots: 60}}})
	if want := "timer: wheel: level 0 (60 × 1ms): slots must be a power of two"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
	_, err = newRig(t).Start(timer.Task{Period: -time.Second})
	wantInvalid(t, err, "period -1s is negative")
}

func TestCloseCancelsWhatIsPendingWithNotices(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		want := map[timer.ID]bool{}
		for _, task := range []timer.Task{{Delay: ms}, {Delay: never}, {Delay: ms, Period: ms}} {
			task.Func, task.Notify = r.note, r.q
			want[r.start(task)] = true
		}
		r.close()
		for _, n := range unread(r.q) {
			if !want[n.ID] || !same(n, canceled(n.ID)) {
				t.Errorf("unexpected %v", n)
			}
			delete(want, n.ID)
		}
		pass(time.Second)
		r.wantCalls()
		if len(want) > 0 {
			t.Errorf("no notice for %v", want)
		}
	})
}

func TestCallsAfterCloseFailCleanly(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		task := timer.Task{Delay: time.Second, Func: r.note}
		id, reserved, before := r.start(task), r.Reserve(), r.AfterFunc(time.Second, r.note)
		r.start(timer.Task{Func: r.close}) // a callback may close its service
		pass(0)
		_, startErr := r.Start(task)
		_, batchErr := r.StartBatch(nil)
		for _, err := range []error{startErr, batchErr, r.Register(reserved, task), r.RegisterBatch([]timer.ID{reserved}, []timer.Task{task})} {
			if !errors.Is(err, timer.ErrClosed) {
				t.Errorf("got %v, want ErrClosed", err)
			}
		}
		ids, after := []timer.ID{id}, r.AfterFunc(ms, r.note)
		succeeded := []bool{
			r.Reserve() != 0, r.Cancel(id), r.Postpone(id, ms), r.CancelBatch(ids) != 0, r.PostponeBatch(ids, ms) != 0,
			before.Reset(ms), before.Stop(), after.Reset(ms), after.Stop(),
		}
		if i := slices.Index(succeeded, true); i >= 0 {
			t.Errorf("call %d succeeded", i)
		}
		pass(time.Minute)
		r.wantCalls()
	})
}

func TestAfterFuncAnswersAsTheStandardTimerDoes(t *testing.T) {
	type stopper interface {
		Stop() bool
		Reset(time.Duration) bool
	}
	script := func(tm stopper) []bool {
		answers := []bool{tm.Reset(5 * ms)}
		pass(10 * ms)
		answers = append(answers, tm.Stop(), tm.Reset(ms), tm.Stop(), tm.Stop(), tm.Reset(time.Hour), tm.Reset(2*ms))
		pass(10 * ms)
		answers = append(answers, tm.Reset(-1))
		pass(2 * time.Hour)
		return answers
	}
	bubble(t, func(t *testing.T, r *rig) {
		peer := newRig(t)
		want := script(time.AfterFunc(ms, peer.note))
		peer.wantCalls(5*ms, 12*ms, 20*ms)
		r.epoch = time.Now()
		if got := script(r.AfterFunc(ms, r.note)); !slices.Equal(got, want) {
			t.Errorf("answers %v, want %v", got, want)
		}
		r.wantCalls(5*ms, 12*ms, 20*ms)
	})
}
