// Supervisor starts several workers, each of which takes its own time to get ready, and counts who answers in time.
// Then it stops the ones that are late.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/fsm"
)

const patience = 500 * time.Millisecond

var staff = []hire{
	{"cache", 300 * time.Millisecond},
	{"index", 2 * time.Second},
	{"queue", 100 * time.Millisecond},
	{"store", 400 * time.Millisecond},
}

// A hire is a worker to start, and how long it will take.
type hire struct {
	name   string
	warmUp time.Duration
}

func main() {
	if err := run(os.Stdout, axle.Options{}, staff); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, o axle.Options, hires []hire) error {
	loop, err := axle.New(o)
	if err != nil {
		return err
	}
	defer loop.Close()

	root := fsm.NewRoot(loop, "app")
	s, err := newSupervisor(root, out, hires)
	if err != nil {
		return err
	}
	if err := s.StartTree(); err != nil {
		return err
	}
	return errors.Join(loop.RunUntilIdle(context.Background()), root.Destroy())
}

type supervisor struct {
	*fsm.Object
	out     io.Writer
	workers []*worker
}

var supervisorClass = &fsm.Class[supervisor]{
	Name: "Supervisor",
	States: []fsm.State[supervisor]{
		{Name: "calling the roll", Transitions: []fsm.Transition[supervisor]{
			fsm.On(fsm.Counted, (*supervisor).review, "supervising"),
		}},
		{Name: "supervising"},
	},
}

func newSupervisor(parent *fsm.Object, out io.Writer, hires []hire) (s *supervisor, err error) {
	s = &supervisor{out: out}
	s.Object, err = fsm.New(parent, "supervisor", supervisorClass, s)
	if err != nil {
		return nil, err
	}
	roll, err := fsm.NewCounter(s.Object, "roll", fsm.CounterOptions{
		Target: len(hires), Expiry: patience, Distinct: true, Volatile: true,
	})
	if err != nil {
		return nil, err
	}
	if _, err := fsm.Counted.Subscribe(roll.Object, s.Object, fsm.Subscription[fsm.FinalCount]{}); err != nil {
		return nil, err
	}
	for _, h := range hires {
		w, err := newWorker(s.Object, h)
		if err != nil {
			return nil, err
		}
		if _, err := ready.Subscribe(w.Object, roll.Object, fsm.Subscription[time.Duration]{As: fsm.Count}); err != nil {
			return nil, err
		}
		s.workers = append(s.workers, w)
	}
	return s, nil
}

func (s *supervisor) review(e fsm.Event[fsm.FinalCount]) error {
	for _, answer := range e.Data.Events {
		fmt.Fprintf(s.out, "%s: %s after %v\n", answer.Source.Path(), answer.Name, answer.Data)
	}
	var errs []error
	for _, w := range s.workers {
		if w.State() != "working" {
			fmt.Fprintf(s.out, "%s: still %s, so stopped\n", w.Path(), w.State())
			errs = append(errs, w.StopTree())
		}
	}
	fmt.Fprintf(s.out, "%d of %d answered in time\n", len(e.Data.Events), e.Data.Target)
	return errors.Join(errs...)
}
