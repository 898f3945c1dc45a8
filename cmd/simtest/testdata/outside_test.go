package outside

import (
	"context"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/axle/axle/sim"
)

var (
	madeBefore = map[int]bool{}
	garbage    []byte
	buffers    = sync.Pool{New: func() any { return new(int) }}
)

func init() {
	for i := range 100 {
		madeBefore[i] = true
	}
}

// TestChance prints what goroutines make of every source of chance, while the collector is busy.
func TestChance(t *testing.T) {
	sim.Test(t, sim.Options{Seed: 1, Runs: 3}, func(t *testing.T, w *sim.World) {
		var mu sync.Mutex
		var seen uint64
		see := func(n int) {
			mu.Lock()
			defer mu.Unlock()
			seen = seen*31 + uint64(n)
			garbage = make([]byte, 1<<20)
			time.Sleep(time.Millisecond)
		}
		ready := make(chan int)
		close(ready)
		for i := range 20 {
			w.Go("host", func(context.Context, *sim.Net) {
				time.Sleep(time.Second)
				runtime.Gosched()
				see(i + rand.N(100))
				select {
				case <-ready:
					see(1)
				case <-ready:
					see(2)
				}
				for key := range madeBefore {
					see(key)
					break
				}
				uses := buffers.Get().(*int)
				*uses++
				see(*uses)
				buffers.Put(uses)
			})
		}
		if err := w.Run(time.Minute); err != nil {
			t.Fatal(err)
		}
		fmt.Println("saw", seen, sim.Exact())
	})
}

func TestLostUpdate(t *testing.T) {
	sim.Test(t, sim.Options{Seed: 1, Runs: 100}, func(t *testing.T, w *sim.World) {
		var mu sync.Mutex
		count := 0
		add := func() {
			mu.Lock()
			old := count
			mu.Unlock()
			mu.Lock()
			count = old + 1
			mu.Unlock()
		}
		w.Go("host", func(context.Context, *sim.Net) { go add(); go add() })
		if err := w.Run(0); err != nil || count != 2 {
			t.Error("an update was lost")
		}
	})
}

func TestSpin(t *testing.T) {
	sim.Test(t, sim.Options{Seed: 1}, func(*testing.T, *sim.World) {
		ctx, cancel := context.WithCancel(context.Background())
		go cancel()
		logger := log.New(io.Discard, "", 0)
		for ctx.Err() == nil {
			logger.Writer() // It locks, outside this module.
		}
	})
}

func TestParallel(t *testing.T) {
	t.Parallel()
	sim.Test(t, sim.Options{}, func(*testing.T, *sim.World) {})
}

func TestPanic(t *testing.T) {
	sim.Test(t, sim.Options{Seed: 7}, func(*testing.T, *sim.World) {
		go panic("in a library")
		time.Sleep(time.Second)
	})
}
