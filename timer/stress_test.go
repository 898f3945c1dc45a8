package timer_test

import (
	"errors"
	"flag"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/axle/axle/timer"
	"github.com/axle/axle/wheel"
)

var million = flag.Bool("million", false, "hold a million live timers, not forty thousand")

// A ledger is what became of one task, as each party saw it.
type ledger struct {
	id       timer.ID
	periodic bool
	calls    atomic.Int32
	running  atomic.Int32
	cancels  atomic.Int32 // calls of Cancel that reported true
}

// A storm is goroutines that use one service at random until one closes it.
type storm struct {
	*rig
	recent  [64]atomic.Pointer[ledger]
	closing atomic.Bool

	mu      sync.Mutex
	ledgers []*ledger
}

func TestEveryTaskEndsExactlyOnceUnderStress(t *testing.T) {
	for range 5 {
		s := &storm{rig: newRig(t, wheel.Level{Tick: 50 * time.Microsecond, Slots: 4})}
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() {
				for range 1000 + rand.N(1000) {
					s.step()
				}
				s.closing.Store(true)
				s.close()
			})
		}
		go func() { wg.Wait(); s.q.Close() }()
		notices := map[timer.ID][]timer.Notice{}
		for n := range s.q.All(t.Context()) {
			notices[n.ID] = append(notices[n.ID], n)
		}
		for _, l := range s.ledgers {
			s.audit(l, notices[l.id])
			delete(notices, l.id)
		}
		if len(notices) > 0 {
			t.Fatalf("notices for tasks that were never started: %v", notices)
		}
	}
}

func someDelay() time.Duration { return rand.N(2*ms) - ms/10 }

func (s *storm) step() {
	l := s.recent[rand.N(len(s.recent))].Load()
	switch op := rand.N(100); {
	case l == nil || op < 45:
		s.startSome()
	case op < 65:
		s.cancel(l)
	case op < 85:
		s.Postpone(l.id, someDelay())
	case op < 98:
		s.PostponeBatch([]timer.ID{timer.ID(rand.Uint64()), l.id}, someDelay())
	default:
		time.Sleep(someDelay())
	}
}

func (s *storm) cancel(l *ledger) {
	if rand.N(2) == 0 && s.Cancel(l.id) || s.CancelBatch([]timer.ID{l.id}) == 1 {
		l.cancels.Add(1)
	}
}

func (s *storm) startSome() {
	l := &ledger{periodic: rand.N(8) == 0}
	task := timer.Task{Delay: someDelay(), Notify: s.q, Func: func() { s.callback(l) }}
	if l.periodic {
		task.Period = 1 + rand.N(4*ms)
	}
	var err error
	switch rand.N(3) {
	case 0:
		l.id, err = s.Start(task)
	case 1:
		l.id = s.Reserve()
		err = s.Register(l.id, task)
	default:
		l.id = s.Reserve()
		err = s.RegisterBatch([]timer.ID{l.id}, []timer.Task{task})
	}
	if err != nil {
		if !errors.Is(err, timer.ErrClosed) || !s.closing.Load() {
			s.t.Error(err)
		}
		return
	}
	s.recent[rand.N(len(s.recent))].Store(l)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ledgers = append(s.ledgers, l)
}

func (s *storm) callback(l *ledger) {
	if l.running.Add(1) != 1 {
		s.t.Error("a callback overlaps itself")
	}
	defer l.running.Add(-1)
	l.calls.Add(1)
	if other := s.recent[rand.N(len(s.recent))].Load(); other != nil && rand.N(8) == 0 {
		s.cancel(other)
		time.Sleep(someDelay())
	}
}

func (s *storm) audit(l *ledger, notices []timer.Notice) {
	if len(notices) == 0 {
		s.t.Fatalf("task %#x never ended", l.id)
	}
	ticks, last := notices[:len(notices)-1], notices[len(notices)-1]
	firings := last.Count
	for _, n := range ticks {
		firings += n.Count
	}
	ok := firings == int(l.calls.Load()) && l.cancels.Load() <= 1 &&
		!slices.ContainsFunc(ticks, func(n timer.Notice) bool { return n.Kind != timer.Ticked || !l.periodic })
	if last.Kind == timer.Fired {
		ok = ok && !l.periodic && l.cancels.Load() == 0
	} else {
		ok = ok && same(last, canceled(l.id))
	}
	if !ok {
		s.t.Fatalf("periodic %v: %d calls, %d cancels, notices %v", l.periodic, l.calls.Load(), l.cancels.Load(), notices)
	}
}

func TestManyLiveTimersEachFireOnTime(t *testing.T) {
	n := 40_000
	if *million {
		n = 1_000_000
	}
	bubble(t, func(t *testing.T, r *rig) {
		var punctual atomic.Int32
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() {
				for range n / 8 {
					d := time.Minute + time.Duration(rand.N(200)*37)*ms
					r.AfterFunc(d, func() {
						if time.Since(r.epoch) == d {
							punctual.Add(1)
						}
					})
				}
			})
		}
		wg.Wait()
		pass(time.Hour)
		if int(punctual.Load()) != n {
			t.Errorf("%d of %d fired on time", punctual.Load(), n)
		}
	})
}

func TestSteadyStateDoesNotAllocate(t *testing.T) {
	r := newRig(t)
	done := make(chan struct{})
	task := timer.Task{Delay: time.Hour, Notify: r.q, Func: func() { done <- struct{}{} }}
	round := func() {
		id, _ := r.Start(task)
		r.Cancel(id)
		_, _ = r.q.Next(t.Context())
		id, _ = r.Start(task)
		r.Postpone(id, 0)
		<-done
		_, _ = r.q.Next(t.Context())
	}
	for range 200 {
		round()
	}
	if allocs := testing.AllocsPerRun(200, round); allocs != 0 {
		t.Errorf("%v allocations, want 0", allocs)
	}
}
