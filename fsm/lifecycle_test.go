package fsm_test

import (
	"io"
	"testing"

	"github.com/axle/axle/fsm"
)

func TestObjectsFormATreeWithPaths(t *testing.T) {
	virtual(t, func(f *fixture) {
		a := f.puppet(f.root, "a")
		var children []*puppet
		for _, name := range []string{"0", "1", "2", "3", "4"} {
			children = append(children, f.puppet(a.Object, name))
		}
		f.ok(children[0].Destroy(), children[2].Destroy(), children[4].Destroy())
		f.puppet(a.Object, "5")
		f.notes = nil
		for _, child := range a.Children() {
			f.note(child.Path(), child.Parent() == a.Object, child.Loop() == f.loop)
		}
		f.wantNotes("root/a/1 true true", "root/a/3 true true", "root/a/5 true true")
	})
}

func TestPlayStartsStopPausesAndNeitherHappensTwice(t *testing.T) {
	virtual(t, func(f *fixture) {
		a := f.puppet(f.puppet(f.root, "unstarted").Object, "a")
		f.wantErr(a.Stop(), nil, "root/unstarted/a", "not started")
		f.ok(ping.Send(nil, a.Object, 1), a.Play())
		f.note(a.Running(), a.Playing())
		f.wantErr(a.Start(), nil, "already started")
		f.wantErr(a.Play(), nil, "already playing")
		f.ok(a.Pause(), ping.Send(nil, a.Object, 2))
		f.wantErr(a.Pause(), nil, "not playing")
		f.ok(a.Play(), a.Stop())
		f.wantErr(a.Stop(), nil, "not started")
		f.note(a.Running(), a.Playing())
		f.wantNotes("a 1", "start a", "play a", "true true", "pause a", "a 2", "play a", "pause a", "stop a", "false false")
	})
}

func TestFailedStartOrPlayIsUndoneAndAFailedStopStands(t *testing.T) {
	virtual(t, func(f *fixture) {
		a := f.puppet(f.root, "a")
		for _, name := range []string{"start", "play", "stop"} {
			a.hooks = map[string]func() error{name: func() error { return errBoom }}
			err := a.Play()
			if name == "stop" {
				err = a.Stop()
			}
			f.wantErr(err, errBoom, "root/a", name)
			f.note(a.Running(), a.Playing())
		}
		f.wantNotes("start a", "false false", "start a", "play a", "true false", "play a", "pause a", "stop a", "false false")
	})
}

func TestHooksMayMoveTheirOwnObjectOn(t *testing.T) {
	virtual(t, func(f *fixture) {
		a, b := f.puppet(f.root, "a"), f.puppet(f.root, "b")
		a.hooks["start"], a.hooks["pause"] = a.Play, a.Stop
		f.ok(a.Play(), a.Stop())
		b.hooks["start"] = b.Destroy
		f.wantErr(b.Play(), nil, "not started")
		f.wantNotes("start a", "play a", "pause a", "stop a", "start b", "stop b", "destroy b")
	})
}

func TestTreeFormsGoParentFirstAndPassOverWhatIsAlreadySo(t *testing.T) {
	virtual(t, func(f *fixture) {
		a := f.puppet(f.root, "a")
		b, c, doomed := f.puppet(a.Object, "b"), f.puppet(a.Object, "c"), f.puppet(a.Object, "doomed")
		f.puppet(b.Object, "b1")
		f.puppet(c.Object, "c1")
		c.hooks["start"] = func() error { f.ok(doomed.Destroy()); return errBoom }
		f.ok(b.Start())
		f.wantErr(f.root.StartTree(), errBoom, "root/a/c")
		f.wantNotes("start b", "start a", "start b1", "start c", "destroy doomed", "start c1")
		f.ok(f.root.StopTree(), f.root.StopTree())
		f.wantNotes("stop a", "stop b", "stop b1", "stop c1")
	})
}

func TestDestroyPausesStopsUnsubscribesThenTakesChildrenOldestFirst(t *testing.T) {
	virtual(t, func(f *fixture) {
		a := f.puppet(f.root, "a")
		listener, cancel := f.listener(a, "listener")
		old, young := f.puppet(a.Object, "old"), f.puppet(a.Object, "young")
		must(ping.Subscribe(old.Object, a.Object, fsm.Subscription[int]{}))
		a.hooks["stop"] = func() error { f.ok(ping.Publish(a.Object, 1)); return errBoom }
		old.hooks["stop"] = func() error { return ping.Publish(old.Object, 2) }
		young.hooks["destroy"] = func() error { return io.EOF }
		f.ok(a.Play(), old.Start())
		f.notes = nil

		err := a.Destroy()
		f.wantErr(err, errBoom)
		f.wantErr(err, io.EOF, "root/a/young")
		f.ok(a.Destroy())
		cancel()
		f.note(a.Destroyed(), young.Destroyed(), len(f.root.Children()))
		f.note(listener.Subscriptions())
		f.wantNotes("pause a", "stop a", "listener 1", "stop old", "destroy old", "destroy young", "destroy a", "true true 1", "0 0")

		for _, call := range []func() error{a.Start, a.Stop, a.Play, a.Pause, a.StartTree, a.StopTree} {
			f.wantErr(call(), fsm.ErrDestroyed, "root/a")
		}
		_, err = fsm.New(a.Object, "late", puppetClass, nil)
		f.wantErr(err, fsm.ErrDestroyed, "late")
		_, err = ping.Subscribe(listener.Object, a.Object, fsm.Subscription[int]{})
		f.wantErr(err, fsm.ErrDestroyed)
	})
}

func TestDestroyIsSafeInsideAnActionOrAHook(t *testing.T) {
	virtual(t, func(f *fixture) {
		parent := f.puppet(f.root, "parent")
		a := f.puppet(parent.Object, "a")
		a.onPing = func(fsm.Event[int]) error { return a.Destroy() }
		a.hooks["stop"] = func() error { f.wantErr(a.Start(), fsm.ErrDestroyed); return parent.Destroy() }
		f.ok(a.Start(), ping.Post(nil, a.Object, 1), ping.Post(nil, a.Object, 2))
		f.run()
		f.wantNotes("start a", "stop a", "destroy parent", "destroy a")
	})
}

func TestDestroyFinishesThoughAHookPanics(t *testing.T) {
	virtual(t, func(f *fixture) {
		a := f.puppet(f.root, "a")
		f.puppet(a.Object, "child")
		a.hooks["stop"] = func() error { panic(errBoom) }
		defer func() {
			f.note(recover(), a.Destroyed())
			f.wantNotes("start a", "stop a", "destroy child", "destroy a", "boom true")
		}()
		f.ok(a.Start(), a.Destroy())
	})
}

func TestStartTreePassesOverAChildDestroyedMeanwhile(t *testing.T) {
	virtual(t, func(f *fixture) {
		a, b := f.puppet(f.root, "a"), f.puppet(f.root, "b")
		a.hooks["start"] = b.Destroy
		f.ok(f.root.StartTree())
		f.wantNotes("start a", "destroy b")
	})
}
