package main

import (
	"context"

	"github.com/axle/axle"
)

func init() {
	register(row{
		id: "loop/lane", work: "A small call through a lane, beside a busy loop",
		ours: callsBesideABusyLoop(throughLane), peers: []peer{{"a goroutine and a channel, with `Post` for results", 1, callsBesideABusyLoop(throughChannel)}},
	})
}

// The loop makes laneBurst calls in each turn, and keeps at most laneRoom under way, which is a lane's default limit.
const laneBurst, laneRoom = 100, 1024

// A carrier returns a function that has square(n) computed off the loop, and done called on the loop with the result.
type carrier func(b *bench, l *axle.Loop, done func(int, error)) (call func(n int))

func square(n int) int { return n * n }

func throughLane(b *bench, l *axle.Loop, done func(int, error)) func(int) {
	lane, err := axle.NewLane(l, axle.LaneOptions{})
	b.check(err)
	return func(n int) {
		_, err := axle.OffloadIn(lane, func(context.Context) (int, error) { return square(n), nil }, done)
		b.check(err)
	}
}

func throughChannel(b *bench, l *axle.Loop, done func(int, error)) func(int) {
	calls := make(chan func() (int, error), laneRoom)
	go func() {
		for work := range calls {
			result, err := work()
			b.check(l.Post(func() { done(result, err) }))
		}
	}()
	return func(n int) {
		select {
		case calls <- func() (int, error) { return square(n), nil }:
		default:
			b.Fatalf("a call was refused")
		}
	}
}

// callsBesideABusyLoop has a loop that always has its next burst of calls to make, unless too many are under way.
// A refused call fails the row.
func callsBesideABusyLoop(carry carrier) side {
	return func(b *bench) func() sample {
		l, err := axle.New(axle.Options{})
		b.check(err)
		calls, made, ended, paused := b.size(200_000, 2000), 0, 0, false
		var burst func()
		call := carry(b, l, func(result int, err error) {
			if err != nil || result != square(ended) {
				b.Fatalf("call %d gave %d, %v", ended, result, err)
			}
			ended++
			if ended == calls {
				l.Stop()
			} else if paused && made-ended <= laneRoom/2 {
				paused = false
				l.Defer(burst)
			}
		})
		burst = func() {
			for range laneBurst {
				call(made)
				made++
			}
			paused = made < calls && made-ended+laneBurst > laneRoom
			if made < calls && !paused {
				l.Defer(burst)
			}
		}
		return func() sample {
			return b.cpu(func() int {
				made, ended = 0, 0
				l.Defer(burst)
				b.check(l.Run(context.Background()))
				return calls
			})
		}
	}
}
