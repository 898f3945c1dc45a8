// Command mistakes makes one of four mistakes, and lets axle trace it to its line.
//
// Usage: mistakes stall|goroutine|deadlock|leak
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
)

func stall(loop *axle.Loop, _ io.Writer) error {
	loop.Defer(func() {
		time.Sleep(time.Second) // mistake: it blocks the loop
	})
	return loop.RunUntilIdle(context.Background())
}

func wrongGoroutine(loop *axle.Loop, out io.Writer) error {
	loop.Defer(func() {
		go func() {
			defer loop.Stop()
			defer func() { fmt.Fprintln(out, "panic:", recover()) }()
			loop.After(time.Second, func() {}) // mistake: this is not the loop
		}()
	})
	return loop.Run(context.Background())
}

func deadlock(loop *axle.Loop, out io.Writer) error {
	requests, replies := coro.NewChan[string](0), coro.NewChan[string](0)
	coro.Spawn(loop, func(c *coro.Co) error {
		return requests.Send(c, "ping") // mistake: both send first
	})
	coro.Spawn(loop, func(c *coro.Co) error {
		return replies.Send(c, "hello") // mistake: both send first
	})
	return errors.Join(loop.RunUntilIdle(context.Background()), loop.Dump(out))
}

func leak(loop *axle.Loop, out io.Writer) error {
	for range 1000 {
		loop.Every(time.Minute, func() {}) // mistake: nobody cancels it
	}
	return loop.Dump(out)
}

func run(name string, out io.Writer) error {
	mistake, ok := map[string]func(*axle.Loop, io.Writer) error{
		"stall": stall, "goroutine": wrongGoroutine, "deadlock": deadlock, "leak": leak,
	}[name]
	if !ok {
		return errors.New("usage: mistakes stall|goroutine|deadlock|leak")
	}
	loop, err := axle.New(axle.Options{Debug: true, Logger: slog.New(slog.NewTextHandler(out, nil))})
	if err != nil {
		return err
	}
	return errors.Join(mistake(loop, out), loop.Close())
}

func main() {
	if err := run(strings.Join(os.Args[1:], " "), os.Stdout); err != nil {
		log.Fatal(err)
	}
}
