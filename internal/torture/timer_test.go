package torture

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/axle/axle"
)

// timer is a loop's timer beside what is expected of it.
type timer struct {
	host   *host
	handle axle.Timer
	period time.Duration
	due    time.Time // exact on a virtual clock, and otherwise a lower bound
	order  int       // of arming
	live   bool
}

func (h *host) armTimer() {
	for n := h.size(8); n > 0 && len(h.timers) < 32; n-- {
		t := &timer{host: h, live: true}
		h.timers = append(h.timers, t)
		d := h.span(2 * time.Second)
		if h.oneIn(4) {
			t.period, d = d+20*ms, d+20*ms
		}
		t.expect(d)
		h.call(func() {
			if t.period > 0 {
				t.handle = h.loop.Every(d, t.fire)
			} else {
				t.handle = h.loop.After(d, t.fire)
			}
		})
	}
}

// armOnce leaves nothing that would need cancelling.
func (h *host) armOnce() {
	pay := h.oweUnlessClosed("a timer")
	h.loop.After(h.pause(), pay)
}

func (t *timer) expect(d time.Duration) { t.due, t.order = time.Now().Add(d), t.host.newID() }

func (t *timer) finish() {
	t.live = false
	t.host.timers = slices.DeleteFunc(t.host.timers, func(other *timer) bool { return other == t })
}

func (t *timer) fire() {
	h, late := t.host, time.Since(t.due)
	h.calledBack("a timer")
	h.saw("timer")
	switch {
	case !t.live:
		h.failf("a timer fired that had fired already, or was cancelled")
	case late < 0:
		h.failf("a timer fired %v early", -late)
	case h.virtual && !h.stalled && late > h.tick+h.slack:
		h.failf("a timer fired %v late, with a tick of %v", late, h.tick)
	case h.virtual && slices.ContainsFunc(h.timers, t.follows):
		h.failf("a timer fired before one that was due earlier")
	}
	switch {
	case t.period == 0:
		t.finish()
		if t.handle.Cancel() || t.handle.Postpone(0) {
			h.failf("a one-shot was not finished inside its callback")
		}
	case h.virtual:
		t.expect(t.period - late%t.period)
	default:
		t.due = t.due.Add(t.period)
	}
	if h.oneIn(3) {
		h.changeTimer()
	}
	h.mayPanic()
}

func (t *timer) follows(other *timer) bool {
	return other.due.Before(t.due) || other.due.Equal(t.due) && other.order < t.order
}

func (h *host) changeTimer() {
	if len(h.timers) == 0 {
		return
	}
	t := oneOf(h.dice, h.timers...)
	if h.oneIn(2) {
		t.cancel()
		return
	}
	d := h.span(2 * time.Second)
	t.expect(d)
	if !t.handle.Postpone(d) {
		h.failf("a live timer could not be postponed")
	}
}

func (t *timer) cancel() {
	t.finish()
	if !t.handle.Cancel() || t.handle.Cancel() {
		t.host.failf("Cancel did not succeed exactly once")
	}
}

// queue defers and posts functions, which must run once each and in order.
func (h *host) queue() {
	for range h.size(8) {
		way := h.IntN(2)
		count := &h.posted[way]
		count.queued++
		place, pay := count.queued, h.owe("a queued function")
		fn := func() {
			h.calledBack("a queued function")
			count.ran++
			if count.ran != place {
				h.failf("queued function %d ran in place %d", place, count.ran)
			}
			pay()
			h.mayPanic()
		}
		h.call(func() {
			if way == 0 {
				h.loop.Defer(fn)
			} else {
				h.tolerate(h.loop.Post(fn))
			}
		})
	}
}

// offload runs work that returns, sleeps, panics, calls the loop or waits to be
// cancelled.
func (h *host) offload() {
	id, style, nap, pay := h.newID(), h.IntN(5), h.pause(), h.owe("an offload's done")
	cancelled, called := false, false
	work := func(ctx context.Context) (int, error) {
		switch style {
		case 0:
			<-ctx.Done()
		case 1:
			time.Sleep(nap)
		case 2:
			panic(errPlanned)
		case 3:
			return id, h.loop.Call(ctx, func() { called = true })
		}
		return id, nil
	}
	cancel := axle.Offload(h.loop, work, func(got int, err error) {
		h.calledBack("an offload's done")
		pay()
		switch {
		case err == nil && got == id && style != 2 && called == (style == 3):
			h.saw("offload done")
		case errors.Is(err, errPlanned) && style == 2:
			h.saw("offload panicked")
		case err != nil && h.closing, errors.Is(err, context.Canceled) && cancelled:
			h.saw("offload cancelled")
		default:
			h.failf("offload %d of style %d gave %d, %v", id, style, got, err)
		}
	})
	if style == 0 || h.oneIn(3) {
		h.loop.After(h.pause(), func() { cancelled = true; h.call(cancel) })
	}
}
