package timer_test

import (
	"context"
	"fmt"
	"time"

	"github.com/axle/axle/timer"
)

func Example() {
	s, err := timer.New(timer.Options{})
	if err != nil {
		panic(err)
	}
	defer s.Close()

	idle := make(chan struct{})
	id, err := s.Start(timer.Task{Delay: time.Hour, Func: func() { close(idle) }})
	if err != nil {
		panic(err)
	}
	s.Postpone(id, 5*time.Millisecond) // from now, sooner or later
	<-idle
	fmt.Println(s.Cancel(id)) // too late
	// Output: false
}

func ExampleService_Reserve() {
	s, err := timer.New(timer.Options{})
	if err != nil {
		panic(err)
	}
	defer s.Close()

	q := timer.NewQueue()
	id, left := s.Reserve(), 3
	err = s.Register(id, timer.Task{Period: time.Millisecond, Notify: q, Func: func() {
		left--
		if left == 0 {
			s.Cancel(id)
		}
	}})
	if err != nil {
		panic(err)
	}

	firings := 0
	for n := range q.All(context.Background()) {
		firings += n.Count
		if n.Kind == timer.Canceled {
			break
		}
	}
	fmt.Println(firings, "firings")
	// Output: 3 firings
}

func ExampleQueue_Ready() {
	s, err := timer.New(timer.Options{})
	if err != nil {
		panic(err)
	}
	defer s.Close()
	ctx, q, requests := context.Background(), timer.NewQueue(), make(chan string)
	if _, err := s.Start(timer.Task{Delay: time.Millisecond, Notify: q}); err != nil {
		panic(err)
	}

	select {
	case r := <-requests:
		fmt.Println(r)
	case <-q.Ready():
		n, err := q.Next(ctx)
		fmt.Println(n.Kind, err)
	}
	// Output: Fired <nil>
}
