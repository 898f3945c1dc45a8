package fsm_test

import (
	"context"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/axle/axle/fsm"
)

// task returns a task whose end is noted.
func (f *fixture) task(o fsm.TaskOptions) *fsm.Task {
	task := must(fsm.NewTask(f.root, "task", o))
	must(fsm.Ended.Watch(task.Object, func(e fsm.Event[fsm.TaskEnd]) {
		f.note("ended", e.Data.Err, "job", e.Data.LastJob, "at", f.elapsed())
	}))
	return task
}

// started returns a running task on a responder that is open.
func (f *fixture) started(r *responder, jobs ...fsm.Job) *fsm.Task {
	task := f.task(fsm.TaskOptions{Responder: r.open().Object, Jobs: jobs})
	f.ok(task.Start())
	return task
}

// job notes its action and its answer, and fails if that is an error.
func (f *fixture) job(name string) fsm.Job {
	return fsm.Job{
		Name:   name,
		Action: func(*fsm.Task) error { f.note("ask", name); return nil },
		Result: func(_ *fsm.Task, answer any) error {
			f.note(name, "got", answer)
			err, _ := answer.(error)
			return err
		},
	}
}

func TestTaskRunsItsJobsInTurnAndEndsOnTheNextTurn(t *testing.T) {
	virtual(t, func(f *fixture) {
		r := f.responder()
		task := f.started(r, f.job("a"), f.job("b"))
		task.Input, task.Output = "in", "out"
		must(fsm.Ended.Watch(task.Object, func(e fsm.Event[fsm.TaskEnd]) { f.note(e.Data.Input, e.Data.Output) }))
		f.wantNotes("ask a")
		r.answer(1)
		r.answer(2)
		f.wantNotes("a got 1", "ask b", "b got 2")
		f.run()
		f.note(f.elapsed(), task.Destroyed())
		f.wantNotes("ended <nil> job 2 at 0s", "in out", "0s false")
	})
}

func TestTaskWaitsForItsResponderToOpen(t *testing.T) {
	virtual(t, func(f *fixture) {
		r := f.responder()
		f.ok(f.task(fsm.TaskOptions{Responder: r.Object, Jobs: []fsm.Job{f.job("a")}}).Start())
		r.answer("stray")
		r.close()
		f.runFor(9 * time.Second)
		f.wantNotes()
		r.open().open()
		f.run()
		f.wantNotes("ask a", "ended fsm: timed out job 0 at 19s")
	})
}

func TestTaskIsNotMisledByAnOpenedThatIsAlreadyOver(t *testing.T) {
	virtual(t, func(f *fixture) {
		r := f.responder()
		must(fsm.Opened.Watch(r.Object, func(fsm.Event[nothing]) { r.close() }))
		task := f.task(fsm.TaskOptions{Responder: r.Object, Jobs: []fsm.Job{f.job("a")}})
		f.ok(task.Start())
		r.open()
		f.wantState(task.Object, "connecting")
	})
}

func TestTimeoutsHaveADefaultAndCanBeSwitchedOff(t *testing.T) {
	for timeout, want := range map[time.Duration][]string{
		0:           {"ended fsm: timed out job 0 at 10s"},
		time.Minute: {"ended fsm: timed out job 0 at 1m0s"},
		-1:          nil,
	} {
		virtual(t, func(f *fixture) {
			f.ok(f.task(fsm.TaskOptions{Responder: f.responder().Object, ConnectTimeout: timeout, Jobs: []fsm.Job{{}}}).Start())
			f.run()
			f.wantNotes(want...)
		})
		virtual(t, func(f *fixture) {
			r := f.responder()
			f.ok(f.task(fsm.TaskOptions{Responder: r.Object, Jobs: []fsm.Job{{Timeout: timeout}}}).Start())
			r.open()
			f.run()
			f.wantNotes(want...)
			f.wantErr(fsm.ErrTimeout, os.ErrDeadlineExceeded)
			f.wantErr(fsm.ErrTimeout, context.DeadlineExceeded)
		})
	}
}

func TestErrorFromActionOrResultEndsTheTaskAtThatJob(t *testing.T) {
	virtual(t, func(f *fixture) {
		r := f.responder()
		f.started(r, fsm.Job{}, fsm.Job{Action: func(*fsm.Task) error { return errBoom }}, f.job("never"))
		f.started(r, f.job("a"), f.job("never"))
		r.answer(errBoom)
		f.wantNotes("ask a", "a got boom")
		f.run()
		f.wantNotes("ended boom job 1 at 0s", "ended boom job 0 at 0s")
	})
}

func TestNoJobsIsASuccess(t *testing.T) {
	virtual(t, func(f *fixture) {
		f.ok(f.task(fsm.TaskOptions{Responder: f.responder().Object}).Start())
		f.wantNotes()
		f.run()
		f.wantNotes("ended <nil> job 0 at 0s")
	})
}

func TestAnswerInsideTheActionIsHandledThere(t *testing.T) {
	virtual(t, func(f *fixture) {
		r := f.responder()
		quick := f.job("quick")
		quick.Timeout = time.Second
		quick.Action = func(*fsm.Task) error {
			r.answer(1)
			r.answer("one too many")
			f.note("returning")
			return errBoom
		}
		f.started(r, quick, fsm.Job{Action: f.job("patient").Action, Timeout: -1})
		f.run()
		f.note(f.elapsed())
		f.wantNotes("quick got 1", "returning", "ask patient", "0s")
	})
}

func TestAHundredThousandInstantAnswersDoNotDeepenTheStack(t *testing.T) {
	virtual(t, func(f *fixture) {
		r, asked, frames := f.responder(), 0, make([]uintptr, 1000)
		var depths []int
		f.started(r, slices.Repeat([]fsm.Job{{Action: func(*fsm.Task) error {
			asked++
			if asked == 1 || asked == 100_000 {
				depths = append(depths, runtime.Callers(0, frames))
			}
			return fsm.Message.Publish(r.Object, nil)
		}}}, 100_000)...)
		f.run()
		f.wantNotes("ended <nil> job 100000 at 0s")
		if depths[0] != depths[1] {
			f.Errorf("stack depths %v", depths)
		}
	})
}

func TestLateAnswerIsIgnored(t *testing.T) {
	virtual(t, func(f *fixture) {
		r := f.responder()
		task := f.started(r, f.job("a"))
		late := func() {
			r.answer(1)
			r.close()
			f.ok(fsm.Message.Send(nil, task.Object, 2), fsm.Timeout.Send(nil, task.Object, nothing{}))
		}
		f.ok(fsm.Timeout.Send(nil, task.Object, nothing{}))
		late()
		f.wantNotes("ask a")
		f.run()
		late()
		f.run()
		f.wantNotes("ended fsm: timed out job 0 at 0s")
	})
}

func TestRefusedAnswerIsIgnoredAndTheWaitGoesOn(t *testing.T) {
	virtual(t, func(f *fixture) {
		r, picky := f.responder(), f.job("picky")
		picky.Accepts = func(answer any) bool { return answer == "mine" }
		f.started(r, picky, picky)
		r.answer("other")
		r.answer("mine")
		f.loop.After(5*time.Second, func() { r.answer("other") })
		f.run()
		f.wantNotes("ask picky", "picky got mine", "ask picky", "ended fsm: timed out job 1 at 10s")
	})
}

func TestClosedOrDestroyedResponderEndsTheJobInFlight(t *testing.T) {
	virtual(t, func(f *fixture) {
		r := f.responder()
		f.started(r, fsm.Job{})
		r.close()
		f.run()
		f.started(r, fsm.Job{}, fsm.Job{Timeout: -1})
		r.answer(1)
		f.ok(r.Destroy())
		f.run()
		f.wantNotes("ended fsm: disconnected job 0 at 0s", "ended fsm: disconnected job 1 at 0s")
	})
}

func TestClosingAfterTheAnswerFailsOnlyTheNextJob(t *testing.T) {
	virtual(t, func(f *fixture) {
		r := f.responder()
		quit := fsm.Job{Result: func(*fsm.Task, any) error { r.close(); return nil }}
		f.started(r, quit)
		r.answer("bye")
		f.started(r, quit, f.job("never"))
		r.answer("bye")
		f.run()
		f.wantNotes("ended <nil> job 1 at 0s", "ended fsm: disconnected job 1 at 0s")
	})
}

func TestTaskWithNoResponderIsAnsweredDirectly(t *testing.T) {
	virtual(t, func(f *fixture) {
		job := f.job("a")
		job.Action = func(t *fsm.Task) error { return fsm.Message.Post(nil, t.Object, t.Input) }
		f.ok(f.task(fsm.TaskOptions{Jobs: []fsm.Job{job}, Input: 7}).Start())
		f.run()
		f.wantNotes("a got 7", "ended <nil> job 1 at 0s")
	})
}

func TestUnfitResponderIsAnErrorAtStart(t *testing.T) {
	virtual(t, func(f *fixture) {
		publishing := func(signals ...fsm.AnySignal) *fsm.Task {
			class := &fsm.Class[int]{States: []fsm.State[int]{{Name: "there"}}, Publishes: signals}
			return f.task(fsm.TaskOptions{Responder: must(fsm.New(f.root, "odd", class, nil))})
		}
		f.wantErr(publishing().Start(), fsm.ErrUndeclared, "root/task", "root/odd", "Opened")
		task := publishing(fsm.Opened)
		f.wantErr(task.Start(), fsm.ErrUndeclared, "Message")
		f.wantErr(fsm.Message.Send(nil, task.Object, 1), fsm.ErrUnhandled, "idle")
		f.note(task.Subscriptions())
		f.ok(publishing(fsm.Opened, fsm.Message).Start())
		f.run()
		f.wantNotes("0 1", "ended <nil> job 0 at 0s")
	})
}

func TestPanicInAJobEndsTheTaskAndReachesTheLoop(t *testing.T) {
	virtual(t, func(f *fixture) {
		f.loop.Defer(func() { f.started(f.responder(), fsm.Job{Action: func(*fsm.Task) error { panic(errBoom) }}) })
		f.wantErr(f.loop.RunUntilIdle(context.Background()), errBoom)
		f.run()
		f.wantNotes("ended fsm: a job panicked job 0 at 0s")
	})
}

func TestRestartInsideAnActionWaitsForItToReturn(t *testing.T) {
	virtual(t, func(f *fixture) {
		r, runs := f.responder(), 0
		f.started(r, fsm.Job{Action: func(t *fsm.Task) error {
			runs++
			if runs == 1 {
				f.ok(t.Stop(), t.Start())
				f.note("restarted")
				return errBoom
			}
			f.note("second run")
			return nil
		}})
		r.answer(1)
		f.run()
		f.wantNotes("restarted", "second run", "ended <nil> job 1 at 0s")
	})
}

func TestTaskRunsAgainAfterADisconnection(t *testing.T) {
	virtual(t, func(f *fixture) {
		r := f.responder()
		task := f.started(r, f.job("a"))
		r.close()
		f.run()
		f.ok(task.Start())
		r.open().answer(1)
		f.run()
		f.wantNotes("ask a", "ended fsm: disconnected job 0 at 0s", "ask a", "a got 1", "ended <nil> job 1 at 0s")
	})
}

func TestTaskKeepsItsOwnCopyOfTheJobs(t *testing.T) {
	virtual(t, func(f *fixture) {
		jobs := []fsm.Job{f.job("a")}
		task := f.task(fsm.TaskOptions{Jobs: jobs})
		jobs[0] = f.job("b")
		f.ok(task.Start())
		f.wantNotes("ask a")
	})
}
