package coro_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
)

// runOnLoop runs fn as a coroutine on a new loop, until nothing is left to do.
func runOnLoop(fn func(c *coro.Co) error) {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer loop.Close()
	coro.Spawn(loop, fn)
	if err := loop.RunUntilIdle(context.Background()); err != nil {
		log.Print(err)
	}
}

func ExampleSet() {
	set := coro.Open()
	defer set.Close()

	id := set.New(func() {
		fmt.Println("first half")
		set.Yield()
		fmt.Println("second half")
	})
	for set.Status(id) != coro.Dead {
		if err := set.Resume(id); err != nil {
			fmt.Println(err)
		}
		fmt.Println(set.Status(id))
	}
	// Output:
	// first half
	// suspended
	// second half
	// dead
}

func ExampleSpawn() {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer loop.Close()

	coro.Spawn(loop, func(c *coro.Co) error {
		for n := 3; n > 0; n-- {
			fmt.Println(n)
			if err := c.Sleep(time.Millisecond); err != nil {
				return err
			}
		}
		return nil
	})
	fmt.Println(loop.RunUntilIdle(context.Background()))
	// Output:
	// 3
	// 2
	// 1
	// <nil>
}

func ExampleCo_Within() {
	runOnLoop(func(c *coro.Co) error {
		err := c.Within(5*time.Millisecond, func() error {
			return c.Sleep(time.Hour)
		})
		fmt.Println(errors.Is(err, context.DeadlineExceeded))
		return nil
	})
	// Output: true
}

func ExampleAwait() {
	runOnLoop(func(c *coro.Co) error {
		word, err := coro.Await(c, func(resolve func(string, error)) (abandon func()) {
			timer := c.Loop().After(time.Millisecond, func() { resolve("ring", nil) })
			return func() { timer.Cancel() }
		})
		fmt.Println(word)
		return err
	})
	// Output: ring
}

func ExampleBlocking() {
	runOnLoop(func(c *coro.Co) error {
		n, err := coro.Blocking(c, func(context.Context) (int, error) {
			time.Sleep(time.Millisecond) // The loop goes on meanwhile.
			return 42, nil
		})
		fmt.Println(n)
		return err
	})
	// Output: 42
}

func ExampleWithGroup() {
	runOnLoop(func(c *coro.Co) error {
		squares := coro.NewChan[int](1)
		return coro.WithGroup(c, func(g *coro.Group) error {
			for n := range 3 {
				g.Spawn(func(c *coro.Co) error { return squares.Send(c, n*n) })
			}
			for range 3 {
				square, err := squares.Receive(c)
				if err != nil {
					return err
				}
				fmt.Println(square)
			}
			return nil
		})
	})
	// Output:
	// 0
	// 1
	// 4
}

// With one permit, a semaphore is a lock that may be held across a wait.
func ExampleSemaphore() {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer loop.Close()

	bus := coro.NewSemaphore(1)
	for _, device := range []string{"fan", "pump"} {
		coro.Spawn(loop, func(c *coro.Co) error {
			if err := bus.Acquire(c); err != nil {
				return err
			}
			defer bus.Release()
			fmt.Println("ask", device)
			defer fmt.Println("heard", device)
			return c.Sleep(time.Millisecond)
		})
	}
	fmt.Println(loop.RunUntilIdle(context.Background()))
	// Output:
	// ask fan
	// heard fan
	// ask pump
	// heard pump
	// <nil>
}

func ExampleSelect() {
	runOnLoop(func(c *coro.Co) error {
		readings, quit := coro.NewChan[float64](1), coro.NewChan[struct{}](0)
		c.Loop().After(time.Millisecond, func() {
			_ = readings.TrySend(21.5) // There is room.
			quit.Close()
		})
		for {
			var reading float64
			which, err := coro.Select(c, readings.Receiving(&reading), quit.Receiving(nil))
			if which == 1 {
				return nil
			} else if err != nil {
				return err
			}
			fmt.Println(reading)
		}
	})
	// Output: 21.5
}
