package fsm_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/axle/axle"
	"github.com/axle/axle/fsm"
)

func TestSendIsSynchronousAndReturnsTheActionsError(t *testing.T) {
	virtual(t, func(f *fixture) {
		a, b := f.puppet(f.root, "a"), f.puppet(f.root, "b")
		f.ok(pong.Send(a.Object, b.Object, 7))
		f.wantNotes("b pong pong 7 from a")
		b.onPing = func(fsm.Event[int]) error { return errBoom }
		f.wantErr(ping.Send(nil, b.Object, 1), errBoom)
	})
}

func TestStateChangesBeforeTheActionWhichMayChangeItAgain(t *testing.T) {
	virtual(t, func(f *fixture) {
		a := f.puppet(f.root, "a")
		must(fsm.StateChanged.Watch(a.Object, func(e fsm.Event[fsm.Change]) { f.note(e.Data.From, "to", e.Data.To) }))
		a.onToggle = func() error {
			f.note("action in", a.State())
			if a.State() == "asleep" {
				return toggle.Send(a.Object, a.Object, nothing{})
			}
			return nil
		}
		f.ok(toggle.Send(nil, a.Object, nothing{}), ping.Send(nil, a.Object, 1))
		f.wantNotes("awake to asleep", "action in asleep", "asleep to awake", "action in awake", "a 1")
	})
}

func TestNoActionRunsOnAnObjectDestroyedByItsChangeOfState(t *testing.T) {
	virtual(t, func(f *fixture) {
		a := f.puppet(f.root, "a")
		must(fsm.StateChanged.Watch(a.Object, func(fsm.Event[fsm.Change]) { f.ok(a.Destroy()) }))
		a.onToggle = func() error { return errBoom }
		f.ok(toggle.Send(nil, a.Object, nothing{}))
		f.wantNotes("destroy a")
	})
}

func TestMisuseNamesObjectStateAndSignal(t *testing.T) {
	virtual(t, func(f *fixture) {
		a := f.puppet(f.puppet(f.root, "up").Object, "a")
		f.ok(toggle.Send(nil, a.Object, nothing{}))
		f.wantErr(ping.Send(nil, a.Object, 1), fsm.ErrUnhandled,
			`fsm: root/up/a in state "asleep": signal "ping": not handled in this state`)
		f.wantErr(fsm.NewSignal[int]("pong").Send(nil, a.Object, 1), fsm.ErrUnhandled)
		f.wantErr(anything.Publish(a.Object, 1), fsm.ErrUndeclared, "root/up/a", "asleep", "anything")
		_, err := anything.Watch(a.Object, func(fsm.Event[any]) {})
		f.wantErr(err, fsm.ErrUndeclared)
		_, err = anything.Subscribe(a.Object, a.Object, fsm.Subscription[any]{})
		f.wantErr(err, fsm.ErrUndeclared)
		_, err = ping.Watch(a.Object, nil)
		f.wantErr(err, nil, "nil function")
		f.wantErr(ping.Send(nil, nil, 1), nil, "nil object")
		f.wantErr(fsm.Signal[int]{}.Post(nil, a.Object, 1), nil, "NewSignal")

		foreign := newFixture(f.T, axle.Portable).root
		f.wantErr(pong.Send(foreign, a.Object, 1), nil, "different loops")
		f.ok(pong.Send(fsm.NewRoot(f.loop, "another tree"), a.Object, 1))
	})
}

func TestEndlessCycleIsAnErrorNotAStackOverflow(t *testing.T) {
	virtual(t, func(f *fixture) {
		a := f.puppet(f.root, "a")
		a.onPing = func(fsm.Event[int]) error { return ping.Send(a.Object, a.Object, 0) }
		f.wantErr(ping.Send(nil, a.Object, 0), nil, "root/a", "nested too deeply")
		must(pong.Watch(a.Object, func(fsm.Event[int]) {
			if err := pong.Publish(a.Object, 0); err != nil {
				f.note(err)
			}
		}))
		f.ok(pong.Publish(a.Object, 0))
		f.wantNotes(`fsm: root/a in state "awake": publish "pong": signals are nested too deeply; break the cycle with Post`)
	})
}

func TestPostsArriveOnTheNextTurnFirstInFirstOut(t *testing.T) {
	virtual(t, func(f *fixture) {
		a := f.puppet(f.root, "a")
		var want []string
		for _, burst := range []int{5, 100} { // The second makes the ring grow while it is wrapped.
			for i := range burst {
				f.ok(ping.Post(nil, a.Object, i))
				f.loop.Defer(func() { f.note("deferred", i) })
				want = append(want, fmt.Sprint("a ", i), fmt.Sprint("deferred ", i))
			}
			f.wantNotes()
			f.run()
			f.wantNotes(want...)
			want = nil
		}
	})
}

func TestPostsAreBoundedButBuiltInClassesGoOn(t *testing.T) {
	virtual(t, func(f *fixture) {
		a, arrived := f.puppet(f.root, "a"), 0
		a.onPing = func(fsm.Event[int]) error { arrived++; return nil }
		for range 1 << 16 {
			if err := ping.Post(nil, a.Object, 0); err != nil {
				f.Fatal(err)
			}
		}
		f.wantErr(ping.Post(nil, a.Object, 0), axle.ErrQueueFull, "root/a", "ping")
		f.ok(f.task(fsm.TaskOptions{}).Start())
		f.run()
		f.ok(ping.Post(nil, a.Object, 0), f.loop.Close())
		f.wantErr(ping.Post(nil, a.Object, 0), axle.ErrClosed)
		f.note(arrived)
		f.wantNotes("ended <nil> job 0 at 0s", "65537")
	})
}

func TestPostToTheDestroyedIsDroppedAndFromThemHasNoSource(t *testing.T) {
	virtual(t, func(f *fixture) {
		a, b := f.puppet(f.root, "a"), f.puppet(f.root, "b")
		f.ok(pong.Post(a.Object, b.Object, 1), anything.Post(b.Object, a.Object, nil), pong.Post(a.Object, a.Object, 3))
		f.ok(b.Destroy())
		f.wantErr(ping.Post(nil, b.Object, 4), fsm.ErrDestroyed)
		f.wantErr(ping.Send(nil, b.Object, 4), fsm.ErrDestroyed)
		f.wantErr(ping.Publish(b.Object, 4), fsm.ErrDestroyed)
		f.run()
		f.wantNotes("destroy b", "a anything anything <nil> from nobody", "a pong pong 3 from a")
	})
}

func TestErrorWithNoCallerIsLoggedAndTheLoopGoesOn(t *testing.T) {
	virtual(t, func(f *fixture) {
		a := f.puppet(f.root, "a")
		a.onPing = func(fsm.Event[int]) error { return errBoom }
		f.ok(ping.Post(nil, a.Object, 1), fsm.Opened.Post(nil, a.Object, nothing{}), pong.Post(nil, a.Object, 2))
		f.run()
		f.wantLog("object=root/a", "awake", `action for \"ping\": boom`, `signal \"Opened\": not handled`)
		f.wantNotes("a pong pong 2 from nobody")
	})
}

func TestPanicInAnActionLeavesTheTreeInOrder(t *testing.T) {
	virtual(t, func(f *fixture) {
		a := f.puppet(f.root, "a")
		b, _ := f.listener(a, "b")
		a.onPing = func(e fsm.Event[int]) error { return ping.Publish(a.Object, e.Data) }
		b.onPing = func(fsm.Event[int]) error { b.onPing = nil; panic(errBoom) }
		f.ok(ping.Post(nil, a.Object, 1), ping.Post(nil, a.Object, 2))
		f.wantErr(f.loop.RunUntilIdle(context.Background()), errBoom)
		f.run()
		f.wantNotes("b 2")
	})
}

func TestSendFromTheDestroyedHasNoSource(t *testing.T) {
	virtual(t, func(f *fixture) {
		a, b := f.puppet(f.root, "a"), f.puppet(f.root, "b")
		f.ok(a.Destroy(), pong.Send(a.Object, b.Object, 1))
		f.wantNotes("destroy a", "b pong pong 1 from nobody")
	})
}

func TestRootNeedsALoop(t *testing.T) {
	defer func() {
		if got := recover(); got != "fsm: NewRoot with a nil loop" {
			t.Errorf("recovered %v", got)
		}
	}()
	fsm.NewRoot(nil, "root")
}
