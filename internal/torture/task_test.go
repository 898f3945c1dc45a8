package torture

import (
	"context"
	"errors"
	"time"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/sched"
)

// task is a scheduler's task beside what is expected of it.
type task struct {
	host      *host
	spec      sched.Task
	id        sched.ID
	notBefore time.Time // its next run
	inFlight  int
	gone      bool // cancelled or evicted
	stalls    bool // a run has gone on for long
}

func (h *host) schedule() {
	s := &h.services
	t := &task{host: h, spec: sched.Task{Delay: h.pause()}}
	t.spec.Func, t.notBefore = t.run, time.Now().Add(t.spec.Delay)
	if !h.oneIn(4) {
		t.spec.Period, t.spec.Overlap, t.spec.SkipMissed = 10*ms+h.pause(), h.size(3), h.oneIn(2)
	}
	t.id = must(s.scheduler.Add(t.spec))
	s.evicted[t.id] = func() {
		h.saw("eviction")
		if !t.stalls {
			h.failf("a task was evicted that had no long run")
		}
		t.gone = true
	}
	if t.spec.Period > 0 && h.oneIn(3) {
		h.loop.After(h.pause(), t.changePeriod)
	}
	h.loop.After(h.span(time.Second), func() {
		h.call(func() { s.scheduler.Cancel(t.id) })
		t.gone = true
		if _, ok := s.scheduler.Info(t.id); ok {
			h.failf("a cancelled task is still listed")
		}
		h.loop.After(time.Second, func() { delete(s.evicted, t.id) })
	})
}

func (t *task) changePeriod() {
	h := t.host
	period, now := 10*ms+h.pause(), time.Now()
	if h.services.scheduler.SetPeriod(t.id, period) == nil {
		t.spec.Period, t.notBefore = period, now.Add(period)
	}
}

// run ends by Done, at once or later, or is left to be aborted.
func (t *task) run(r sched.Run) {
	h, began := t.host, time.Now()
	h.calledBack("a task")
	h.saw("run")
	t.inFlight++
	switch {
	case t.gone:
		h.failf("a task ran that had ended")
	case began.Before(t.notBefore):
		h.failf("a task ran %v early", t.notBefore.Sub(began))
	case t.inFlight > max(t.spec.Overlap, 1):
		h.failf("%d runs overlap", t.inFlight)
	}
	if !h.virtual {
		began = t.notBefore // The process may have been paused since the scheduler read the clock.
	}
	t.notBefore, t.gone = t.notBefore.Add(t.spec.Period), t.gone || t.spec.Period == 0
	ctx, pay, aborted := r.Context(), h.owe("a run's end"), false
	r.OnAbort(func() {
		aborted, t.stalls = true, t.stalls || time.Since(began) >= runTimeout
		pay()
		if ctx.Err() == nil {
			h.failf("an aborted run's context goes on")
		}
	})
	done := func() {
		if ctx.Err() == nil && !aborted {
			t.inFlight--
			pay()
		}
		r.Done(nil)
	}
	switch h.IntN(8) {
	case 0:
		if h.oneIn(2) {
			t.inFlight--
			panic(errPlanned) // which aborts the run, and nothing else
		}
	case 1, 2, 3:
		h.loop.After(h.pause(), done)
	default:
		done()
	}
}

// spawn runs producers and a consumer in a group, which may be cut short.
func (h *host) spawn() {
	pay, limit := h.owe("a coroutine's end"), oneOf(h.dice, time.Minute, h.pause())
	cancelled, alive := false, 0
	co := coro.Spawn(h.loop, func(c *coro.Co) error {
		defer pay()
		h.calledBack("a coroutine")
		began := time.Now()
		err := c.Within(limit, func() error {
			return coro.WithGroup(c, func(g *coro.Group) error { return h.consume(c, g, &alive) })
		})
		switch {
		case alive > 0:
			h.failf("%d coroutines outlived their group", alive)
		case err == nil:
			h.saw("group done")
		case errors.Is(err, context.DeadlineExceeded) && time.Since(began) >= limit,
			errors.Is(err, context.Canceled) && cancelled, errors.Is(err, errPlanned), h.closing:
			h.saw("group cut short")
		default:
			h.failf("a group ended after %v of %v: %v", time.Since(began), limit, err)
		}
		return nil
	})
	if h.oneIn(4) {
		h.loop.After(h.pause(), func() { cancelled = true; h.call(func() { co.Cancel(nil) }) })
	}
}

type item struct{ producer, n int }

const itemsEach = 3

func (h *host) consume(c *coro.Co, g *coro.Group, alive *int) error {
	items, next := coro.NewChan[item](h.IntN(3)), make([]int, h.size(4))
	for producer := range next {
		*alive++
		g.Spawn(func(c *coro.Co) error {
			defer func() { *alive-- }()
			return h.produce(c, producer, items)
		})
	}
	for range itemsEach * len(next) {
		got, err := items.Receive(c)
		if err != nil {
			return err
		}
		if got.n != next[got.producer] {
			h.failf("a channel gave item %d, not %d", got.n, next[got.producer])
		}
		next[got.producer]++
	}
	return nil
}

func (h *host) produce(c *coro.Co, producer int, items *coro.Chan[item]) (err error) {
	for n := 0; n < itemsEach && err == nil; n++ {
		switch began, nap := time.Now(), h.pause(); h.IntN(3) {
		case 0:
			err = c.Sleep(nap)
			if err == nil && time.Since(began) < nap {
				h.failf("a sleep of %v took %v", nap, time.Since(began))
			}
		case 1:
			_, err = coro.Blocking(c, func(context.Context) (int, error) { return n, nil })
		default:
			h.mayPanic()
			err = c.Yield()
		}
		if err == nil {
			err = items.Send(c, item{producer, n})
		}
	}
	return err
}
