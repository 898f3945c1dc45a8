package fsm_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/axle/axle/fsm"
)

var seeds = flag.Int("seeds", 1000, "how many random sequences to play against a Task or a Counter")

// trial plays random events against a Task or a Counter. It also plays them from inside every function that the
// object calls: actions, results, filters, and the watchers of its state and its end.
type trial struct {
	*fixture
	runner
	rand      *rand.Rand
	responder *responder
	volatile  bool
	budget    int
	history   []string

	active bool // a run has started, and has neither been stopped nor published its end
	ends   int
}

func TestRandomEventsKeepTheRules(t *testing.T) {
	ends := 0
	virtual(t, func(f *fixture) {
		for seed := range uint64(*seeds) {
			x := &trial{fixture: f, rand: rand.New(rand.NewPCG(seed, 0)), budget: 40}
			x.playOut()
			ends += x.ends
			if f.Failed() {
				f.Fatalf("seed %d: %s played %v", seed, x.Path(), x.history)
			}
		}
	})
	if ends < *seeds/2 {
		t.Errorf("only %d runs came to an end, so the test shows little", ends)
	}
}

func (x *trial) playOut() {
	x.build()
	for x.budget > 0 {
		x.act()
		if x.rand.IntN(3) == 0 {
			x.history = append(x.history, "|")
			x.runFor(time.Duration(x.rand.IntN(3)) * time.Second)
		}
		if !x.active {
			x.wantNothingLeft()
		}
	}
	x.run()
	if x.active {
		x.Error("a run never ended")
	}
	x.wantNothingLeft()
	if x.volatile && x.State() == "ended" && !x.Destroyed() {
		x.Error("a volatile object outlived its end")
	}
	x.ok(x.Destroy(), x.responder.Destroy())
}

func (x *trial) build() {
	x.responder, x.volatile = x.fixture.responder(), x.rand.IntN(4) == 0
	if x.rand.IntN(3) == 0 {
		o := fsm.CounterOptions{Target: 1 + x.rand.IntN(3), Expiry: 3 * time.Second, Volatile: x.volatile}
		x.runner = counterRunner(must(fsm.NewCounter(x.root, "counter", o)))
	} else {
		o := fsm.TaskOptions{Responder: x.responder.Object, ConnectTimeout: 3 * time.Second, Volatile: x.volatile}
		for range x.rand.IntN(4) {
			o.Jobs = append(o.Jobs, fsm.Job{
				Action:  func(*fsm.Task) error { return x.inJob("action") },
				Result:  func(*fsm.Task, any) error { return x.inJob("result") },
				Accepts: func(any) bool { return x.inJob("accepts") == nil },
				Timeout: 2 * time.Second,
			})
		}
		x.runner = taskRunner(must(fsm.NewTask(x.root, "task", o)))
	}
	x.onEnd(func() {
		if !x.active {
			x.Error("an end with no run: a second one, or one after a stop")
		}
		x.active = false
		x.ends++
		x.inside("end")
	})
	must(fsm.StateChanged.Watch(x.Object, func(e fsm.Event[fsm.Change]) { x.inside(e.Data.To) }))
}

func (x *trial) inJob(what string) error {
	if x.Destroyed() || !x.active {
		x.Errorf("%s called outside a run; destroyed: %v", what, x.Destroyed())
	}
	x.inside(what)
	if x.rand.IntN(6) == 0 {
		return errBoom
	}
	return nil
}

func (x *trial) inside(what string) {
	x.history = append(x.history, fmt.Sprint("(", what, ":"))
	for x.budget > 0 && x.rand.IntN(3) == 0 {
		x.act()
	}
	x.history = append(x.history, ")")
}

func (x *trial) act() {
	x.budget--
	ops := []string{"start", "start", "stop", "restart", "open", "answer", "answer", "answer", "disconnect", "timeout", "destroy"}
	op := ops[x.rand.IntN(len(ops))]
	if op == "destroy" && x.budget > 15 || x.Destroyed() && op != "answer" {
		return
	}
	x.history = append(x.history, op)
	x.do(op)
}

func (x *trial) do(op string) {
	receives := x.State() != "idle" && !x.Destroyed()
	switch {
	case op == "restart":
		x.do("stop")
		x.do("start")
	case op == "start" && !x.Running() && !x.Destroyed():
		x.active = true
		x.tolerateDestroyed(x.Start())
	case op == "stop" && x.Running():
		x.active = false
		x.ok(x.Stop())
	case op == "destroy":
		x.active = false
		x.ok(x.Destroy())
	case op == "open":
		x.responder.open()
	case op == "disconnect":
		x.responder.close()
	case op == "timeout" && receives:
		x.ok(fsm.Timeout.Send(nil, x.Object, nothing{}))
	case op == "answer" && x.Path() == "root/task":
		x.responder.answer(nil)
	case op == "answer" && receives:
		x.ok(fsm.Count.Send(nil, x.Object, nil))
	}
}

// tolerateDestroyed allows a start to be refused inside Destroy.
func (x *trial) tolerateDestroyed(err error) {
	if err != nil {
		x.wantErr(err, fsm.ErrDestroyed)
		x.active = false
	}
}

func (x *trial) wantNothingLeft() {
	held, _ := x.Subscriptions()
	_, onResponder := x.responder.Subscriptions()
	if timers := x.loop.Stats().Timers; held+onResponder+timers > 0 {
		x.Errorf("left behind: %d and %d subscriptions, %d timers", held, onResponder, timers)
	}
}
