package fsm_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/fsm"
)

// runner is a Task or a Counter, as its owner sees it.
type runner struct {
	*fsm.Object
	start func() error
	onEnd func(fn func())
}

func taskRunner(t *fsm.Task) runner {
	return runner{t.Object, t.Start, func(fn func()) { must(fsm.Ended.Watch(t.Object, func(fsm.Event[fsm.TaskEnd]) { fn() })) }}
}

func counterRunner(c *fsm.Counter) runner {
	return runner{c.Object, c.Start, func(fn func()) {
		must(fsm.Counted.Watch(c.Object, func(fsm.Event[fsm.FinalCount]) { fn() }))
	}}
}

// endlessRunners makes runners that end only when they are sent Timeout.
var endlessRunners = map[string]func(f *fixture, volatile bool) runner{
	"Task": func(f *fixture, volatile bool) runner {
		return taskRunner(must(fsm.NewTask(f.root, "task", fsm.TaskOptions{Jobs: []fsm.Job{{Timeout: -1}}, Volatile: volatile})))
	},
	"Counter": func(f *fixture, volatile bool) runner {
		return counterRunner(must(fsm.NewCounter(f.root, "counter", fsm.CounterOptions{Target: 1, Volatile: volatile})))
	},
}

func TestOwnerWinsTheTurnBetweenDecisionAndEnd(t *testing.T) {
	for _, test := range []struct {
		script   string // what the owner does in one turn; after the slash, inside the first end
		ends     int
		survives bool // if volatile
	}{
		{"decide", 1, false},
		{"decide decide", 1, false},
		{"decide stop", 0, false},
		{"decide destroy", 0, false},
		{"decide stop start", 0, true},
		{"decide stop start stop", 0, true},
		{"decide stop start decide", 1, false},
		{"stop", 0, true},
		{"decide / stop", 1, false},
		{"decide / destroy", 1, false},
		{"decide / start", 1, true},
		{"decide / stop start", 1, true},
		{"decide / start stop", 1, true},
		{"decide / start decide", 2, false},
	} {
		for class, build := range endlessRunners {
			for _, volatile := range []bool{false, true} {
				t.Run(fmt.Sprint(class, " ", test.script, " ", volatile), func(t *testing.T) {
					virtual(t, func(f *fixture) {
						r, ends := build(f, volatile), 0
						before, inside, _ := strings.Cut(test.script, "/")
						r.onEnd(func() {
							ends++
							if ends == 1 {
								r.play(f, inside)
							}
						})
						r.play(f, "start "+before)
						if ends > 0 {
							f.Error("the end was published where it was decided")
						}
						f.runFor(time.Minute)
						destroyed := strings.Contains(test.script, "destroy") || volatile && !test.survives
						if ends != test.ends || r.Destroyed() != destroyed {
							f.Errorf("%d ends, destroyed %v; want %d, %v", ends, r.Destroyed(), test.ends, destroyed)
						}
					})
				})
			}
		}
	}
}

func (r runner) play(f *fixture, script string) {
	calls := map[string]func() error{
		"start": r.start, "stop": r.Stop, "destroy": r.Destroy,
		"decide": func() error { return fsm.Timeout.Send(nil, r.Object, nothing{}) },
	}
	for call := range strings.FieldsSeq(script) {
		f.ok(calls[call]())
	}
}
