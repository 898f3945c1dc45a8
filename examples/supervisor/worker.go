package main

import (
	"time"

	"github.com/axle/axle/fsm"
)

// ready carries how long its worker took.
var ready = fsm.NewSignal[time.Duration]("ready")

type worker struct {
	*fsm.Object
	warmUp time.Duration
	timer  *fsm.Timer // its Timeout comes to the worker, which is its parent
}

var workerClass = &fsm.Class[worker]{
	Name:      "Worker",
	Publishes: []fsm.AnySignal{ready},
	States: []fsm.State[worker]{
		{Name: "warming up", Transitions: []fsm.Transition[worker]{
			fsm.On(fsm.Timeout, (*worker).announce, "working"),
		}},
		{Name: "working"},
	},
	OnStart: func(w *worker) error { w.timer.Set(w.warmUp); return nil },
}

func newWorker(parent *fsm.Object, h hire) (w *worker, err error) {
	w = &worker{warmUp: h.warmUp}
	w.Object, err = fsm.New(parent, h.name, workerClass, w)
	if err != nil {
		return nil, err
	}
	w.timer, err = fsm.NewTimer(w.Object, "timer")
	return w, err
}

func (w *worker) announce(fsm.Event[struct{}]) error { return ready.Publish(w.Object, w.warmUp) }
