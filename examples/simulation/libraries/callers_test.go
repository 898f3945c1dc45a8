package libraries

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/axle/axle/sim"
)

const callers, callsEach = 4, 6

// call makes one request. It returns an error for what a fault may cause, and
// fails the test itself for a wrong answer.
type call func(ctx context.Context, id string) error

// exercise has concurrent callers on the host "client" repeat each call until it
// works, under chaos. It returns every outcome, in order and with its time.
func exercise(t *testing.T, w *sim.World, connect func(context.Context, *sim.Net) call) (outcomes []string) {
	var mu sync.Mutex
	done := 0
	caller := func(ctx context.Context, c call, name int) {
		for i := 0; i < callsEach && ctx.Err() == nil; time.Sleep(time.Duration(rand.N(3)) * time.Second) {
			id := fmt.Sprint(name, "-", i)
			attempt, cancel := context.WithTimeout(ctx, 2*time.Second)
			err := c(attempt, id)
			cancel()
			if ctx.Err() != nil {
				return
			}
			mu.Lock()
			outcomes = append(outcomes, fmt.Sprint(time.Now(), id, err))
			if err == nil {
				i++
				done++
			}
			mu.Unlock()
		}
	}
	w.SetFaults(sim.Faults{Latency: 2 * time.Millisecond, Jitter: time.Millisecond, Split: true})
	w.Go("client", func(ctx context.Context, n *sim.Net) {
		c := connect(ctx, n)
		for name := range callers {
			go caller(ctx, c, name)
		}
	})
	w.Chaos(sim.ChaosOptions{For: 10 * time.Second, Every: time.Second})
	if err := w.Run(time.Minute); err != nil {
		t.Fatal(err)
	}
	mu.Lock()
	defer mu.Unlock()
	if done != callers*callsEach {
		t.Errorf("%d of %d calls worked: %q", done, callers*callsEach, outcomes)
	}
	return outcomes
}

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}
