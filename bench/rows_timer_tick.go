package main

import (
	"context"
	"strings"
	"time"

	"github.com/axle/axle"
)

func init() {
	for _, tick := range []time.Duration{10 * time.Microsecond, 100 * time.Microsecond, time.Millisecond, 10 * time.Millisecond} {
		register(row{
			id: "timer/tick/" + strings.Replace(tick.String(), "µ", "u", 1), work: "`Tick` of " + tick.String(),
			series: "The tick: CPU time and lateness of a timer, when 100,000 fall due in a second",
			ours:   ticking(tick),
		})
	}
}

// ticking arms timers 10µs apart and runs the loop until all have fired.
func ticking(tick time.Duration) side {
	const apart = 10 * time.Microsecond
	return func(b *bench) func() sample {
		l, err := axle.New(axle.Options{Tick: tick})
		b.check(err)
		b.Cleanup(func() { l.Close() })
		timers := b.size(10_000, 500)
		return func() sample {
			lateness := make([]time.Duration, 0, timers)
			start := time.Now().Add(20 * time.Millisecond) // Arming must be over by then.
			for i := range timers {
				due := start.Add(time.Duration(i) * apart)
				l.After(time.Until(due), func() { lateness = append(lateness, time.Since(due)) })
			}
			measured := b.cpu(func() int {
				b.check(l.RunUntilIdle(context.Background()))
				return timers
			})
			if len(lateness) != timers || percentile(lateness, 0) < 0 {
				b.Fatalf("%d of %d timers fired, the earliest %v late", len(lateness), timers, percentile(lateness, 0))
			}
			measured.P99 = percentile(lateness, 99)
			return measured
		}
	}
}
