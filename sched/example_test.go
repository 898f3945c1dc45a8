package sched_test

import (
	"context"
	"fmt"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/sched"
)

func Example() {
	s, err := sched.New(sched.Options{})
	if err != nil {
		panic(err)
	}
	defer s.Close()

	readings := make(chan string, 1)
	_, err = s.NowAndEvery(time.Minute, sched.Blocking(func(ctx context.Context) error {
		readings <- "21.5 °C" // a request or a read, made with ctx
		return ctx.Err()
	}))
	if err != nil {
		panic(err)
	}
	fmt.Println(<-readings)
	// Output: 21.5 °C
}

// On the caller's loop a run can span other events, here a timer that stands
// for a reply from the network.
func ExampleRun_OnAbort() {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		panic(err)
	}
	defer loop.Close()

	s, err := sched.New(sched.Options{
		Loop:          loop,
		CleanupPeriod: 5 * time.Millisecond,
		OnEvict:       func(info sched.Info) { fmt.Println("evicted", info.Name) },
	})
	if err != nil {
		panic(err)
	}
	_, err = s.Add(sched.Task{
		Name:    "slow peer",
		Period:  time.Second,
		Timeout: 10 * time.Millisecond,
		Func: func(r sched.Run) {
			reply := loop.After(time.Hour, func() { r.Done(nil) })
			r.OnAbort(func() { reply.Cancel() })
		},
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(loop.RunUntilIdle(context.Background()))
	// Output:
	// evicted slow peer
	// <nil>
}

func ExampleScheduler_Add() {
	s, err := sched.New(sched.Options{})
	if err != nil {
		panic(err)
	}
	defer s.Close()

	poll := func(r sched.Run) { r.Done(nil) }
	for _, host := range []string{"db1", "db2"} {
		_, err := s.Add(sched.Task{
			Name:        "poll " + host,
			Func:        poll,
			Period:      5 * time.Minute,
			Timeout:     30 * time.Second,
			Key:         host,             // each host has its own place in the period,
			FirstWithin: 10 * time.Second, // but all are polled soon after the start,
			MaxBackoff:  time.Hour,        // and one that keeps failing less often
		})
		if err != nil {
			panic(err)
		}
	}
	for info := range s.Tasks() {
		fmt.Println(info.Name, "every", info.Period)
	}
	// Unordered output:
	// poll db1 every 5m0s
	// poll db2 every 5m0s
}
