package coro_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/sched"
)

// A scheduled run as a coroutine, with retries. Cancelling or evicting the task ends the coroutine's waits.
func Example_scheduled() {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer loop.Close()
	scheduler, err := sched.New(sched.Options{Loop: loop})
	if err != nil {
		panic(err)
	}

	attempts := 0
	ask := func(*coro.Co) error {
		attempts++
		if attempts < 3 {
			return errors.New("no answer")
		}
		loop.Stop()
		return nil
	}
	poll := func(c *coro.Co) (err error) {
		for attempt := range 5 {
			err = c.Within(time.Second, func() error { return ask(c) })
			if err == nil {
				break
			}
			if cause := c.Sleep(time.Millisecond << attempt); cause != nil {
				return cause
			}
		}
		return err
	}
	_, err = scheduler.NowAndEvery(time.Minute, sched.Coroutine(poll))
	if err != nil {
		panic(err)
	}

	err = loop.Run(context.Background())
	fmt.Println(attempts, scheduler.Stats().Failures, err)
	// Output: 3 0 <nil>
}
