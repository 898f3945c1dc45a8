package fsm_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/fsm"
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
		if beats++; beats == 3 {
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
