package axle_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/axle/axle"
)

func Example() {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		panic(err)
	}
	defer loop.Close()

	loop.After(2*time.Millisecond, func() {
		loop.Defer(func() { fmt.Println("deferred") })
		fmt.Println("timer")
	})
	if err := loop.RunUntilIdle(context.Background()); err != nil {
		panic(err)
	}
	// Output:
	// timer
	// deferred
}

func ExampleLoop_Every() {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		panic(err)
	}
	defer loop.Close()

	left := 3
	var countdown axle.Timer
	countdown = loop.Every(time.Millisecond, func() {
		fmt.Println(left)
		left--
		if left == 0 {
			countdown.Cancel()
		}
	})
	fmt.Println(loop.RunUntilIdle(context.Background()))
	// Output:
	// 3
	// 2
	// 1
	// <nil>
}

// An idle timeout is one timer, postponed at each sign of life.
func ExampleTimer_Postpone() {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		panic(err)
	}
	defer loop.Close()

	idle := loop.After(time.Minute, func() { fmt.Println("timed out") })
	loop.Defer(func() { fmt.Println("postponed:", idle.Postpone(time.Millisecond)) })
	if err := loop.RunUntilIdle(context.Background()); err != nil {
		panic(err)
	}
	fmt.Println("postponed:", idle.Postpone(time.Minute))
	// Output:
	// postponed: true
	// timed out
	// postponed: false
}

// State that only the loop touches needs no lock.
func ExampleLoop_Call() {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		panic(err)
	}
	defer loop.Close()
	ctx := context.Background()

	hits := 0
	go func() {
		defer loop.Stop()
		var wg sync.WaitGroup
		for range 10 {
			wg.Go(func() {
				if err := loop.Call(ctx, func() { hits++ }); err != nil {
					fmt.Println("not counted:", err)
				}
			})
		}
		wg.Wait()
	}()
	err = loop.Run(ctx)
	fmt.Println(hits, err)
	// Output: 10 <nil>
}

func ExampleOffload() {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		panic(err)
	}
	defer loop.Close()
	query := func(ctx context.Context) (string, error) {
		<-ctx.Done() // a database that never answers
		return "", ctx.Err()
	}

	var timeout axle.Timer
	cancel := axle.Offload(loop, query, func(row string, err error) {
		timeout.Cancel() // back on the loop
		fmt.Printf("%q, %v\n", row, err)
	})
	timeout = loop.After(5*time.Millisecond, cancel)

	if err := loop.RunUntilIdle(context.Background()); err != nil {
		panic(err)
	}
	// Output: "", context canceled
}

func ExamplePanicError() {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		panic(err)
	}
	defer loop.Close()

	loop.Defer(func() { panic("out of cheese") })
	loop.Defer(func() { fmt.Println("kept for the next Run") })
	if e, ok := errors.AsType[*axle.PanicError](loop.RunUntilIdle(context.Background())); ok {
		fmt.Println("panic:", e.Value)
	}
	fmt.Println(loop.RunUntilIdle(context.Background()))
	// Output:
	// panic: out of cheese
	// kept for the next Run
	// <nil>
}

func ExampleGroup() {
	group, err := axle.NewGroup(2, axle.Options{})
	if err != nil {
		panic(err)
	}
	defer group.Close()

	front, back := group.Loops()[0], group.Loops()[1]
	front.Defer(func() {
		err := back.Post(func() {
			fmt.Println("on the second loop")
			back.Stop() // ends the whole group
		})
		if err != nil {
			panic(err)
		}
	})
	fmt.Println(group.Run(context.Background()))
	// Output:
	// on the second loop
	// <nil>
}

// One worker keeps the lines in order, and Shutdown waits until they are written.
func ExampleOffloadIn() {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		panic(err)
	}
	journal, err := axle.NewLane(loop, axle.LaneOptions{Limit: 100})
	if err != nil {
		panic(err)
	}
	for _, line := range []string{"first", "second"} {
		write := func(context.Context) (int, error) { return fmt.Println(line) }
		_, err := axle.OffloadIn(journal, write, func(_ int, err error) {
			if err != nil {
				fmt.Println("not written:", err)
			}
		})
		if err != nil {
			fmt.Println("not accepted:", err)
		}
	}
	fmt.Println(loop.Shutdown(context.Background()))
	// Output:
	// first
	// second
	// <nil>
}
