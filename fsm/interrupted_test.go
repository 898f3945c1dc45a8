package fsm_test

import (
	"context"
	"testing"

	"github.com/axle/axle/fsm"
)

// explodes runs fn on the loop, expects errBoom as a panic, and then lets the loop finish its work.
func (f *fixture) explodes(fn func()) {
	f.Helper()
	f.loop.Defer(fn)
	f.wantErr(f.loop.RunUntilIdle(context.Background()), errBoom)
	f.run()
}

func TestTaskHearsClosedThoughAnEarlierSubscriberDestroysTheResponder(t *testing.T) {
	virtual(t, func(f *fixture) {
		r := f.responder()
		must(fsm.Closed.Watch(r.Object, func(e fsm.Event[error]) { f.note("first", e.Data); f.ok(r.Destroy()) }))
		f.started(r, fsm.Job{Timeout: -1})
		must(fsm.Closed.Watch(r.Object, func(e fsm.Event[error]) { f.note("last", e.Data) }))
		r.close()
		f.run()
		f.wantNotes("first boom", "last object is destroyed", "ended fsm: disconnected job 0 at 0s")
	})
}

func TestPanicInAChildsHookSparesNoSibling(t *testing.T) {
	for _, name := range []string{"stop", "destroy"} {
		virtual(t, func(f *fixture) {
			parent := f.puppet(f.root, "parent")
			older := f.puppet(parent.Object, "older")
			f.puppet(parent.Object, "younger")
			older.hooks[name] = func() error { panic(errBoom) }
			f.explodes(func() { f.ok(older.Start(), parent.Destroy()) })
			f.wantNotes("start older", "stop older", "destroy older", "destroy younger", "destroy parent")
		})
	}
}

func TestPanicInOnPauseDoesNotKeepDestroyFromStopping(t *testing.T) {
	virtual(t, func(f *fixture) {
		a := f.puppet(f.root, "a")
		a.hooks["pause"] = func() error { panic(errBoom) }
		f.explodes(func() { f.ok(a.Play(), a.Destroy()) })
		f.wantNotes("start a", "play a", "pause a", "stop a", "destroy a")
	})
}

func TestPanicInAnActionThatHasItsAnswerEndsTheTask(t *testing.T) {
	virtual(t, func(f *fixture) {
		r := f.responder()
		f.explodes(func() {
			f.started(r, fsm.Job{Action: func(*fsm.Task) error { r.answer(1); panic(errBoom) }}, f.job("b"))
		})
		f.wantNotes("ended fsm: a job panicked job 1 at 0s")
	})
}

func TestVolatileObjectGoesThoughASubscriberPanics(t *testing.T) {
	virtual(t, func(f *fixture) {
		task := must(fsm.NewTask(f.root, "task", fsm.TaskOptions{Volatile: true}))
		must(fsm.Ended.Watch(task.Object, func(fsm.Event[fsm.TaskEnd]) { panic(errBoom) }))
		f.explodes(func() { f.ok(task.Start()) })

		counter := must(fsm.NewCounter(f.root, "counter", fsm.CounterOptions{Target: 1, Volatile: true}))
		must(fsm.Counted.Watch(counter.Object, func(fsm.Event[fsm.FinalCount]) { panic(errBoom) }))
		f.explodes(func() { f.ok(counter.Start(), fsm.Count.Send(nil, counter.Object, nil)) })

		f.note(task.Destroyed(), counter.Destroyed())
		f.wantNotes("true true")
	})
}

func TestTaskStartedAtTheLimitOfNestingStillEnds(t *testing.T) {
	for want, jobs := range map[string][]fsm.Job{
		"ended <nil> job 0 at 0s": nil,
		"ended boom job 0 at 0s":  {{Action: func(*fsm.Task) error { return errBoom }}},
	} {
		virtual(t, func(f *fixture) {
			task, p := f.task(fsm.TaskOptions{Jobs: jobs}), f.puppet(f.root, "p")
			p.onPing = func(e fsm.Event[int]) error {
				if e.Data == 1 {
					return task.Start()
				}
				return ping.Send(nil, p.Object, e.Data-1)
			}
			f.ok(ping.Send(nil, p.Object, 9_999))
			f.run()
			f.wantNotes(want)
		})
	}
}
