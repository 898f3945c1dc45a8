// Sessions keeps a table of 100,000 sessions with idle timeouts. Of every four
// users one logs out, one falls silent, and two stay active for a while.
package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/axle/axle/timer"
)

const (
	users = 100_000
	idle  = time.Second
)

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer) error {
	timers, err := timer.New(timer.Options{})
	if err != nil {
		return err
	}
	defer timers.Close()

	var open sync.WaitGroup
	var timedOut atomic.Int64
	t := &table{timers: timers, idle: idle, timeouts: map[int]timer.ID{}, expired: func(int) {
		timedOut.Add(1)
		open.Done()
	}}
	start := time.Now()
	report := func(what string, n int) {
		fmt.Fprintf(out, "%.1fs: %d %s, %d timed out so far\n", time.Since(start).Seconds(), n, what, timedOut.Load())
	}

	open.Add(users)
	for user := range users {
		if err := t.login(user); err != nil {
			return err
		}
	}
	report("logged in", users)

	left := everyFourth(t.logout, 0)
	open.Add(-left)
	report("logged out", left)

	for range 3 {
		time.Sleep(idle * 4 / 10)
		report("made a request", everyFourth(t.touch, 1, 2))
	}
	open.Wait()
	report("remain", len(t.timeouts))
	return nil
}

// everyFourth calls do for every fourth user, on a goroutine for each starting
// point, and counts the calls that report true.
func everyFourth(do func(user int) bool, firsts ...int) int {
	var n atomic.Int64
	var wg sync.WaitGroup
	for _, first := range firsts {
		wg.Go(func() {
			for user := first; user < users; user += 4 {
				if do(user) {
					n.Add(1)
				}
			}
		})
	}
	wg.Wait()
	return int(n.Load())
}
