package fsm_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/fsm"
	"github.com/axle/axle/port"
	"github.com/axle/axle/stream"
)

var (
	coin = fsm.NewSignal[int]("coin")
	push = fsm.NewSignal[struct{}]("push")
)

type turnstile struct {
	*fsm.Object
	takings int
}

var turnstileClass = &fsm.Class[turnstile]{
	Name: "Turnstile",
	States: []fsm.State[turnstile]{
		{Name: "locked", Transitions: []fsm.Transition[turnstile]{
			fsm.On(coin, (*turnstile).take, "unlocked"),
		}},
		{Name: "unlocked", Transitions: []fsm.Transition[turnstile]{
			fsm.On(coin, (*turnstile).take, ""),
			fsm.On[turnstile](push, nil, "locked"),
		}},
	},
}

func (t *turnstile) take(e fsm.Event[int]) error {
	t.takings += e.Data
	return nil
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	loop, err := axle.New(axle.Options{})
	check(err)
	defer loop.Close()

	gate := new(turnstile)
	gate.Object, err = fsm.New(fsm.NewRoot(loop, "station"), "gate", turnstileClass, gate)
	check(err)

	fmt.Println(push.Send(nil, gate.Object, struct{}{}))
	check(coin.Send(nil, gate.Object, 50))
	fmt.Println(gate.State(), gate.takings)
	// Output:
	// fsm: station/gate in state "locked": signal "push": not handled in this state
	// unlocked 50
}

func ExampleClass_Mermaid() {
	diagram, err := turnstileClass.Mermaid()
	check(err)
	fmt.Print(diagram)
	// Output:
	// stateDiagram-v2
	//     state "locked" as s0
	//     state "unlocked" as s1
	//     [*] --> s0
	//     s0 --> s1 : coin
	//     s1 --> s1 : coin
	//     s1 --> s0 : push
}

func ExampleTimer() {
	loop, err := axle.New(axle.Options{})
	check(err)
	defer loop.Close()

	timer, err := fsm.NewTimer(fsm.NewRoot(loop, "app"), "pulse")
	check(err)
	beats := 0
	_, err = fsm.Timeout.Watch(timer.Object, func(fsm.Event[struct{}]) {
		beats++
		if beats == 3 {
			timer.Clear()
		}
	})
	check(err)
	timer.SetPeriodic(time.Millisecond)

	check(loop.RunUntilIdle(context.Background()))
	fmt.Println(beats)
	// Output: 3
}

// With no responder, a task's answers are sent or posted to it.
func ExampleTask() {
	loop, err := axle.New(axle.Options{})
	check(err)
	defer loop.Close()

	task, err := fsm.NewTask(fsm.NewRoot(loop, "app"), "log-in", fsm.TaskOptions{
		Input: "hello",
		Jobs: []fsm.Job{
			{
				Action: func(t *fsm.Task) error { return fsm.Message.Post(nil, t.Object, strings.ToUpper(t.Input.(string))) },
				Result: func(t *fsm.Task, answer any) error { t.Output = answer; return nil },
			},
			{Action: func(*fsm.Task) error { return errors.New("no password") }},
		},
	})
	check(err)
	_, err = fsm.Ended.Watch(task.Object, func(e fsm.Event[fsm.TaskEnd]) {
		fmt.Printf("%s, then job %d: %v\n", e.Data.Output, e.Data.LastJob, e.Data.Err)
	})
	check(err)
	check(task.Start())

	check(loop.RunUntilIdle(context.Background()))
	// Output: HELLO, then job 1: no password
}

func ExampleCounter() {
	loop, err := axle.New(axle.Options{})
	check(err)
	defer loop.Close()

	root := fsm.NewRoot(loop, "app")
	counter, err := fsm.NewCounter(root, "both", fsm.CounterOptions{Target: 2, Expiry: time.Minute})
	check(err)
	for _, name := range []string{"tea", "toast"} {
		timer, err := fsm.NewTimer(root, name)
		check(err)
		_, err = fsm.Timeout.Subscribe(timer.Object, counter.Object, fsm.Subscription[struct{}]{As: fsm.Count})
		check(err)
		timer.Set(time.Millisecond)
	}
	_, err = fsm.Counted.Watch(counter.Object, func(e fsm.Event[fsm.FinalCount]) {
		for _, counted := range e.Data.Events {
			fmt.Println(counted.Name, "from", counted.Source.Path())
		}
	})
	check(err)
	check(counter.Start())

	check(loop.RunUntilIdle(context.Background()))
	// Output:
	// Timeout from app/tea
	// Timeout from app/toast
}

// serveMailbox greets each client, and accepts every line but a wrong password.
func serveMailbox(loop *axle.Loop) (address string) {
	listener, err := stream.Serve(loop, "tcp", "127.0.0.1:0", port.Options{}, func(_ *coro.Co, conn *stream.Conn) error {
		fmt.Fprint(conn, "+OK ready\r\n")
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			if line := lines.Text(); strings.HasPrefix(line, "PASS") && line != "PASS sesame" {
				fmt.Fprint(conn, "-ERR wrong password\r\n")
			} else {
				fmt.Fprint(conn, "+OK\r\n")
			}
		}
		return nil
	})
	check(err)
	return listener.LocalAddr().String()
}

// A log-in that runs on every connection of a link.
func ExampleLink() {
	loop, err := axle.New(axle.Options{})
	check(err)
	defer loop.Close()
	root := fsm.NewRoot(loop, "app")

	link, err := fsm.NewLink(root, "mailbox", fsm.LinkOptions{Network: "tcp", Address: serveMailbox(loop)})
	check(err)
	say := func(line string) func(*fsm.Task) error {
		return func(*fsm.Task) error { _, err := fmt.Fprint(link, line, "\r\n"); return err }
	}
	wantOK := func(_ *fsm.Task, answer any) error {
		if line := string(answer.([]byte)); !strings.HasPrefix(line, "+OK") {
			return errors.New(line)
		}
		return nil
	}
	jobs := []fsm.Job{
		{Name: "greeting", Result: wantOK},
		{Name: "user", Action: say("USER test"), Result: wantOK},
		{Name: "password", Action: say("PASS barley"), Result: wantOK},
	}
	_, err = fsm.Opened.Watch(link.Object, func(fsm.Event[struct{}]) {
		task, err := fsm.NewTask(root, "log-in", fsm.TaskOptions{Responder: link.Object, Jobs: jobs, Volatile: true})
		check(err)
		_, err = fsm.Ended.Watch(task.Object, func(e fsm.Event[fsm.TaskEnd]) {
			if e.Data.Err != nil {
				fmt.Printf("%s: %v\n", jobs[e.Data.LastJob].Name, e.Data.Err)
			}
			loop.Stop()
		})
		check(err)
		check(task.Start())
	})
	check(err)
	check(link.Start())

	check(loop.Run(context.Background()))
	// Output: password: -ERR wrong password
}
