// Redistask runs a task of three jobs, AUTH, SET and GET, against a Redis once a second. The task talks through a
// link, so it carries on by itself when Redis restarts.
//
//	redis-server --save '' --requirepass secret &
//	REDIS_PASSWORD=secret go run ./examples/redistask
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/fsm"
)

const key = "axle:example"

func main() {
	address := flag.String("address", "127.0.0.1:6379", "where Redis listens")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout, *address, os.Getenv("REDIS_PASSWORD"), time.Second)
	stop()
	if !errors.Is(err, context.Canceled) {
		log.Fatal(err)
	}
}

// run goes on until ctx ends.
func run(ctx context.Context, out io.Writer, address, password string, pause time.Duration) error {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		return err
	}
	defer loop.Close()

	root := fsm.NewRoot(loop, "app")
	link, err := fsm.NewLink(root, "redis", fsm.LinkOptions{Network: "tcp", Address: address, Split: splitReplies})
	if err != nil {
		return err
	}
	task, err := fsm.NewTask(root, "round", fsm.TaskOptions{Responder: link.Object, Jobs: jobs(link, password), Input: 1})
	if err != nil {
		return err
	}
	nextRound := func(end fsm.TaskEnd) error {
		if errors.Is(end.Err, fsm.ErrTimeout) {
			// The answer may yet come, and would pass for that of the next command. A new connection rules that out.
			link.Abort()
		}
		task.Input = end.Input.(int) + 1
		return task.Start()
	}
	_, err = fsm.Ended.Watch(task.Object, func(e fsm.Event[fsm.TaskEnd]) {
		if e.Data.Err != nil {
			fmt.Fprintf(out, "round %d: job %d failed: %v\n", e.Data.Input, e.Data.LastJob, e.Data.Err)
		} else {
			fmt.Fprintf(out, "round %d: read back %q\n", e.Data.Input, e.Data.Output)
		}
		loop.After(pause, func() {
			if err := nextRound(e.Data); err != nil {
				task.Logger().Error("no next round", "error", err)
			}
		})
	})
	if err != nil {
		return err
	}
	if err := root.StartTree(); err != nil {
		return err
	}
	return errors.Join(loop.Run(ctx), root.Destroy())
}

func jobs(link *fsm.Link, password string) []fsm.Job {
	send := func(words ...string) error {
		_, err := link.Write(command(words))
		return err
	}
	wantOK := func(_ *fsm.Task, answer any) error {
		_, err := replyText(answer.([]byte))
		return err
	}
	return []fsm.Job{
		{
			Name:   "AUTH",
			Action: func(*fsm.Task) error { return send("AUTH", password) },
			Result: wantOK,
		},
		{
			Name:   "SET",
			Action: func(t *fsm.Task) error { return send("SET", key, fmt.Sprint("value ", t.Input), "EX", "60") },
			Result: wantOK,
		},
		{
			Name:   "GET",
			Action: func(*fsm.Task) error { return send("GET", key) },
			Result: func(t *fsm.Task, answer any) (err error) {
				t.Output, err = replyText(answer.([]byte))
				return err
			},
		},
	}
}
