// Command calendar runs a job at the times of a cron expression, until it is
// interrupted. It is a module of its own because it needs a cron library.
//
// Usage: calendar 'CRON_TZ=Europe/Berlin 30 3 * * *'
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"time"
	_ "time/tzdata" // for devices that have no zone files

	"github.com/robfig/cron/v3"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/sched"
)

// start has the loop print the time whenever the expression is due.
func start(loop *axle.Loop, expression string, out io.Writer) error {
	s, err := sched.New(sched.Options{
		Loop:      loop,
		OnFailure: func(task sched.Info) { log.Printf("%s: %v", task.Name, task.LastErr) },
	})
	if err != nil {
		return err
	}
	report := func(*coro.Co) error {
		_, err := fmt.Fprintln(out, loop.Now().UTC().Format(time.RFC3339))
		return err
	}
	schedule, err := cron.ParseStandard(expression)
	if err != nil {
		return err
	}
	_, err = s.Add(sched.Task{Name: "report", Schedule: schedule, Func: sched.Coroutine(report)})
	return err
}

func run(expression string) error {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		return err
	}
	defer loop.Close()
	if err := start(loop, expression, os.Stdout); err != nil {
		return err
	}
	loop.OnSignal(func(os.Signal) { loop.Stop() }, os.Interrupt)
	return loop.Run(context.Background())
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: calendar 'CRON_TZ=Europe/Berlin 30 3 * * *'")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
