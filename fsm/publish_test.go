package fsm_test

import (
	"io"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/fsm"
)

func TestPublishIsSynchronousInSubscriptionOrder(t *testing.T) {
	virtual(t, func(f *fixture) {
		a := f.puppet(f.root, "a")
		f.listener(a, "z")
		must(ping.Watch(a.Object, func(e fsm.Event[int]) { f.note("watcher", e.Data, e.Name, e.Source.Name()) }))
		f.listener(a, "b")
		f.ok(ping.Publish(a.Object, 1), pong.Publish(a.Object, 2))
		f.wantNotes("z 1", "watcher 1 ping a", "b 1")
	})
}

func TestPublishPassesOverTheNewTheUnsubscribedAndTheDestroyed(t *testing.T) {
	virtual(t, func(f *fixture) {
		a := f.puppet(f.root, "a")
		first, cancelFirst := f.listener(a, "first")
		_, cancel := f.listener(a, "unsubscribed")
		f.listener(a, "kept")
		doomed, _ := f.listener(a, "doomed")
		first.onPing = func(fsm.Event[int]) error {
			f.listener(a, "new")
			cancelFirst()
			cancel()
			cancel()
			return doomed.Destroy()
		}
		f.ok(ping.Publish(a.Object, 1), ping.Publish(a.Object, 2))
		f.wantNotes("destroy doomed", "kept 1", "kept 2", "new 2")
	})
}

// The model copies the list before each publication, which is plainly right and too slow to use.
func TestNestedPublicationsMatchAPlainModel(t *testing.T) {
	f := newFixture(t, axle.Portable)
	rapid.Check(t, func(r *rapid.T) {
		type entry struct{ cancel func() }
		var (
			a       = f.puppet(f.root, "a")
			live    []*entry
			pending [][]*entry // for each publication in progress
			act     func()
		)
		gone := func(e *entry) bool { return !slices.Contains(live, e) }
		hear := func(e *entry) {
			top := len(pending) - 1
			pending[top] = slices.DeleteFunc(pending[top], gone)
			if len(pending[top]) == 0 || pending[top][0] != e {
				r.Fatal("a subscriber was called out of turn")
			}
			pending[top] = pending[top][1:]
			act()
		}
		budget := 60
		act = func() {
			budget--
			switch op := rapid.IntRange(0, 4).Draw(r, "operation"); {
			case budget < 0:
			case op <= 1:
				e := new(entry)
				e.cancel, live = must(ping.Watch(a.Object, func(fsm.Event[int]) { hear(e) })), append(live, e)
			case op == 2 && len(live) > 0:
				i := rapid.IntRange(0, len(live)-1).Draw(r, "which")
				live[i].cancel()
				live = slices.Delete(live, i, i+1)
			case op == 3:
				pending = append(pending, slices.Clone(live))
				f.ok(ping.Publish(a.Object, 0))
				if len(slices.DeleteFunc(pending[len(pending)-1], gone)) > 0 {
					r.Fatal("a subscriber was not called")
				}
				pending = pending[:len(pending)-1]
			}
		}
		for budget > 0 {
			act()
		}
	})
}

func TestOneSubscribersErrorHidesNothingFromTheRest(t *testing.T) {
	virtual(t, func(f *fixture) {
		a := f.puppet(f.root, "a")
		failing, _ := f.listener(a, "failing")
		failing.onPing = func(fsm.Event[int]) error { return errBoom }
		sleeper, _ := f.listener(a, "sleeper")
		f.ok(toggle.Send(nil, sleeper.Object, nothing{}))
		f.listener(a, "last")
		err := ping.Publish(a.Object, 1)
		f.wantErr(err, errBoom, "root/failing")
		f.wantErr(err, fsm.ErrUnhandled, "root/sleeper")
		f.wantNotes("last 1")
	})
}

func TestSubscriptionFiltersAndRenames(t *testing.T) {
	virtual(t, func(f *fixture) {
		a, b := f.puppet(f.root, "a"), f.puppet(f.root, "b")
		even := func(e fsm.Event[int]) bool { return e.Data%2 == 0 }
		must(ping.Subscribe(a.Object, b.Object, fsm.Subscription[int]{As: pong, Filter: even}))
		must(ping.Subscribe(a.Object, b.Object, fsm.Subscription[int]{As: anything}))
		f.ok(ping.Publish(a.Object, 1), ping.Publish(a.Object, 2))
		f.wantNotes("b anything ping 1 from a", "b pong ping 2 from a", "b anything ping 2 from a")

		_, err := ping.Subscribe(a.Object, b.Object, fsm.Subscription[int]{As: toggle})
		f.wantErr(err, nil, "root/b", `"ping"`, `"toggle"`)
		_, err = ping.Subscribe(a.Object, b.Object, fsm.Subscription[int]{As: fsm.Signal[int]{}})
		f.wantErr(err, nil, "cannot deliver")
	})
}

func TestFilterMayDestroyItsSubscriber(t *testing.T) {
	virtual(t, func(f *fixture) {
		a, b := f.puppet(f.root, "a"), f.puppet(f.root, "b")
		must(ping.Subscribe(a.Object, b.Object, fsm.Subscription[int]{Filter: func(fsm.Event[int]) bool { return b.Destroy() == nil }}))
		f.ok(ping.Publish(a.Object, 1))
		f.wantNotes("destroy b")
	})
}

func TestPublicationsMayEndOutOfOrderInCoroutines(t *testing.T) {
	virtual(t, func(f *fixture) {
		a := f.puppet(f.root, "a")
		cos := make([]*coro.Co, 2)
		must(ping.Watch(a.Object, func(e fsm.Event[int]) { f.ok(cos[e.Data].Sleep(time.Duration(e.Data+1) * time.Second)) }))
		b, cancel := f.listener(a, "b")
		b.onPing = func(e fsm.Event[int]) error { f.note("b", e.Data); f.loop.Defer(cancel); return nil }
		f.listener(a, "c")
		for i := range cos {
			cos[i] = coro.Spawn(f.loop, func(*coro.Co) error { return ping.Publish(a.Object, i) })
		}
		f.run()
		f.wantNotes("b 0", "c 0", "c 1")
	})
}

func TestConnectedFollowsOpenedAndClosed(t *testing.T) {
	virtual(t, func(f *fixture) {
		r := f.responder()
		must(fsm.Opened.Watch(r.Object, func(fsm.Event[nothing]) { f.note("opened", r.Connected()) }))
		must(fsm.Closed.Watch(r.Object, func(e fsm.Event[error]) { f.note(e.Data, r.Connected()) }))
		f.note(r.Connected())
		r.open()
		f.ok(fsm.Closed.Publish(r.Object, io.EOF), r.open().Destroy())
		f.wantNotes("false", "opened true", "EOF false", "opened true", "object is destroyed false")
	})
}
