package timer_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/axle/axle/timer"
)

func TestUnreadTicksMergeForEachTask(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		quiet := r.start(timer.Task{Delay: ms, Period: 10 * ms, Notify: r.q})
		calling := r.start(timer.Task{Delay: 2 * ms, Period: 5 * ms, Notify: r.q, Func: func() {}})
		once := r.start(timer.Task{Delay: 53 * ms, Notify: r.q})
		pass(100 * ms)
		r.wantNotices(ticked(quiet, 10), ticked(calling, 20), fired(once))
		pass(10 * ms)
		r.Cancel(quiet)
		r.wantNotices(ticked(quiet, 1), ticked(calling, 2), canceled(quiet))
	})
}

func TestUnreadQueueBlocksNothingAndLosesNothing(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		const n = 20_000
		var calls atomic.Int32
		ids, err := r.StartBatch(slices.Repeat([]timer.Task{{Delay: ms, Notify: r.q, Func: func() { calls.Add(1) }}}, n))
		if err != nil {
			t.Fatal(err)
		}
		pass(ms)
		var heard []timer.ID
		for _, notice := range unread(r.q) {
			heard = append(heard, notice.ID)
		}
		slices.Sort(heard)
		slices.Sort(ids)
		if calls.Load() != n || !slices.Equal(heard, ids) {
			t.Errorf("%d calls and %d notices, want %d of each", calls.Load(), len(heard), n)
		}
		last := r.start(timer.Task{Notify: r.q})
		pass(0)
		r.wantNotices(fired(last))
	})
}

func TestNoticeFollowsTheCallback(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		id := r.start(timer.Task{Delay: ms, Notify: r.q, Func: func() { time.Sleep(time.Second) }})
		n, err := r.q.Next(t.Context())
		if at := time.Since(r.epoch); err != nil || !same(n, fired(id)) || at != 1001*ms {
			t.Errorf("Next = %v, %v at %v", n, err, at)
		}
	})
}

func TestClosedQueueDrainsEvenWhatWaitsForACallback(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		once := r.start(timer.Task{Notify: r.q, Func: func() { time.Sleep(time.Second) }})
		periodic := r.start(timer.Task{Period: ms, Notify: r.q, Func: func() { time.Sleep(time.Minute) }})
		pending := r.start(timer.Task{Delay: time.Hour, Notify: r.q})
		pass(5 * ms)
		r.close()
		r.q.Close()
		r.q.Close()
		got := slices.Collect(r.q.All(t.Context()))
		if want := []timer.Notice{canceled(pending), fired(once), ticked(periodic, 1), canceled(periodic)}; !slices.EqualFunc(got, want, same) {
			t.Errorf("notices %v, want %v", got, want)
		}
		if _, err := r.q.Next(t.Context()); !errors.Is(err, timer.ErrClosed) {
			t.Errorf("got %v, want ErrClosed", err)
		}
	})
}

func TestTasksOutliveTheirQueue(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		r.start(timer.Task{Delay: ms, Period: ms, Notify: r.q, Func: r.note})
		r.start(timer.Task{Delay: ms, Notify: r.q})
		r.q.Close()
		pass(2 * ms)
		r.wantCalls(ms, 2*ms)
		r.wantNotices()
	})
}

func TestEveryWaitingReaderIsWoken(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		var heard, closed atomic.Int32
		for range 5 {
			go func() {
				if _, err := r.q.Next(t.Context()); err == nil {
					heard.Add(1)
				} else if errors.Is(err, timer.ErrClosed) {
					closed.Add(1)
				}
			}()
		}
		for range 3 {
			r.start(timer.Task{Delay: ms, Notify: r.q})
		}
		pass(ms)
		first := heard.Load()
		r.q.Close()
		pass(0)
		if first != 3 || closed.Load() != 2 {
			t.Errorf("%d readers heard a notice and %d the end, want 3 and 2", first, closed.Load())
		}
	})
}

func TestContextEndsNextAndAll(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		ctx, cancel := context.WithTimeout(t.Context(), ms)
		defer cancel()
		if _, err := r.q.Next(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want DeadlineExceeded", err)
		}
		first := r.start(timer.Task{Delay: ms, Notify: r.q})
		second := r.start(timer.Task{Delay: 2 * ms, Notify: r.q})
		pass(2 * ms)
		for n := range r.q.All(ctx) {
			t.Errorf("All yielded %v after its context ended", n)
		}
		for n := range r.q.All(t.Context()) {
			if n.ID == first {
				break
			}
		}
		r.wantNotices(fired(second))
	})
}

func TestReadyTellsWhetherNextWouldWait(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		ready := r.q.Ready()
		want := func(want bool, when string) {
			got := true
			select {
			case <-ready:
				_, _ = r.q.Next(t.Context())
			default:
				got = false
			}
			if got != want {
				t.Errorf("ready %s: %v", when, got)
			}
		}
		want(false, "at first")
		r.start(timer.Task{Notify: r.q})
		r.start(timer.Task{Notify: r.q})
		pass(0)
		want(true, "with two notices")
		want(true, "with one")
		want(false, "with none")
		r.start(timer.Task{Notify: r.q})
		pass(0)
		unread(r.q)
		want(false, "after Next alone has read")
		r.q.Close()
		want(true, "once closed")
		want(true, "from then on")
	})
}

func TestKindsPrintTheirNames(t *testing.T) {
	got := fmt.Sprint(timer.Fired, timer.Ticked, timer.Canceled, timer.Kind(0))
	if want := "Fired Ticked Canceled Kind(0)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
