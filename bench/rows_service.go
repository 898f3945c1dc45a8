package main

import (
	"sync"
	"time"

	"github.com/zeromicro/go-zero/core/collection"

	"github.com/axle/axle/timer"
)

func init() {
	register(
		serviceRow("10k/1", "10,000 live, one goroutine", 10_000, 1, 3),
		serviceRow("10k/8", "10,000 live, eight goroutines", 10_000, 8, 3),
		serviceRow("1m/1", "a million live, one goroutine", 1_000_000, 1, 1.2),
		serviceRow("1m/8", "a million live, eight goroutines", 1_000_000, 8, 1.2),
		row{
			id: "service/batch", work: "Start and cancel in batches of 100",
			ours: serviceBatches(startAndCancelBatch), peers: []peer{{"single calls", 1, serviceBatches(startAndCancelEach)}},
		},
	)
}

func serviceRow(id, load string, live, goroutines int, target float64) row {
	return row{
		id: "service/rearm/" + id, work: "Cancel and start anew, " + load,
		ours: serviceRearm(live, goroutines),
		peers: []peer{
			{afterFunc, target, stdTimers(live, goroutines, stdRearm)},
			{"go-zero's wheel", 5, goZeroRearm(live, goroutines)},
		},
	}
}

// sharedTimers gives each goroutine an equal share of the live timers, which it
// makes with arm. In a slice, each has change alter n of its own at random.
func sharedTimers[T any](b *bench, live, goroutines, n int, arm func(*scatter) T, change func(own []T, r *scatter, n int)) func() sample {
	live, n = timerSizes(b, live, n)
	shares := make([]struct {
		timers []T
		r      scatter
		_      [64]byte // Each has its own cache line.
	}, goroutines)
	together := func(do func(g int)) {
		var wg sync.WaitGroup
		for g := range shares {
			wg.Go(func() { do(g) })
		}
		wg.Wait()
	}
	together(func(g int) {
		s := &shares[g]
		s.timers, s.r = make([]T, live/goroutines), scatter(g)
		for i := range s.timers {
			s.timers[i] = arm(&s.r)
		}
	})
	return func() sample {
		return b.cpu(func() int {
			together(func(g int) { change(shares[g].timers, &shares[g].r, n/goroutines) })
			return n
		})
	}
}

func newTimerService(b *bench) *timer.Service {
	s, err := timer.New(timer.Options{})
	b.check(err)
	b.Cleanup(func() { _ = s.Close() })
	return s
}

func serviceRearm(live, goroutines int) side {
	return func(b *bench) func() sample {
		s := newTimerService(b)
		start := func(r *scatter) timer.ID {
			id, err := s.Start(timer.Task{Delay: r.timeout(), Func: neverFires})
			b.check(err)
			return id
		}
		return sharedTimers(b, live, goroutines, timerSlice, start, func(ids []timer.ID, r *scatter, n int) {
			for range n {
				id := &ids[r.below(len(ids))]
				mustBePending(b, s.Cancel(*id))
				*id = start(r)
			}
		})
	}
}

// goZeroRearm has the service's tick, and boxes its keys beforehand.
func goZeroRearm(live, goroutines int) side {
	return func(b *bench) func() sample {
		w, err := collection.NewTimingWheel(time.Millisecond, 1<<16, func(_, _ any) { neverFires() })
		b.check(err)
		b.Cleanup(w.Stop)
		start := func(r *scatter) any {
			key := new(byte)
			b.check(w.SetTimer(key, nil, r.timeout()))
			return key
		}
		return sharedTimers(b, live, goroutines, slowTimerSlice, start, func(keys []any, r *scatter, n int) {
			for range n {
				key := keys[r.below(len(keys))]
				b.check(w.RemoveTimer(key))
				b.check(w.SetTimer(key, nil, r.timeout()))
			}
		})
	}
}

func serviceBatches(startAndCancel func(b *bench, s *timer.Service, tasks []timer.Task)) side {
	return func(b *bench) func() sample {
		s, tasks, r := newTimerService(b), make([]timer.Task, 100), new(scatter)
		for i := range tasks {
			tasks[i] = timer.Task{Delay: r.timeout(), Func: neverFires}
		}
		rounds := b.size(1000, 10)
		return func() sample {
			return b.cpu(func() int {
				for range rounds {
					startAndCancel(b, s, tasks)
				}
				return rounds * len(tasks)
			})
		}
	}
}

func startAndCancelBatch(b *bench, s *timer.Service, tasks []timer.Task) {
	ids, err := s.StartBatch(tasks)
	b.check(err)
	mustBePending(b, s.CancelBatch(ids) == len(tasks))
}

func startAndCancelEach(b *bench, s *timer.Service, tasks []timer.Task) {
	ids := make([]timer.ID, len(tasks))
	for i, task := range tasks {
		var err error
		ids[i], err = s.Start(task)
		b.check(err)
	}
	for _, id := range ids {
		mustBePending(b, s.Cancel(id))
	}
}
