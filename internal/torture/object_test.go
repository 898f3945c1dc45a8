package torture

import (
	"fmt"
	"time"

	"github.com/axle/axle/fsm"
)

// runTasks sends lines through the echo service, as the jobs of tasks that share
// a link, and counts the tasks' ends.
func (h *host) runTasks() {
	parent := must(fsm.New(h.services.root, fmt.Sprint("batch", h.newID()), batchClass, &struct{}{}))
	link := must(fsm.NewLink(parent, "link", fsm.LinkOptions{Network: "tcp4", Address: h.peer().services.echo, Port: keptAlive}))
	tasks, ended := h.size(4), 0
	expiry := oneOf(h.dice, 0, 1+h.pause())
	counter := must(fsm.NewCounter(parent, "counter", fsm.CounterOptions{Target: tasks, Expiry: expiry, Distinct: true}))
	began, counted := time.Now(), h.oweUnlessClosed("a counter's end")
	leaveWhenDone := func() {
		ended++
		if ended == tasks+1 {
			h.loop.Defer(func() { h.tolerate(parent.Destroy()) })
		}
	}
	must(fsm.Counted.Watch(counter.Object, func(e fsm.Event[fsm.FinalCount]) {
		counted()
		h.saw(fmt.Sprint("counter expired ", e.Data.Expired))
		if n := len(e.Data.Events); e.Data.Expired != (n < tasks) || e.Data.Expired && (expiry == 0 || time.Since(began) < expiry) {
			h.failf("a counter ended with %d of %d after %v", n, tasks, time.Since(began))
		}
		leaveWhenDone()
	}))
	for i := range tasks {
		task := h.newTask(parent, link, fmt.Sprint("task", i), leaveWhenDone)
		must(fsm.Ended.Subscribe(task.Object, counter.Object, fsm.Subscription[fsm.TaskEnd]{As: fsm.Count}))
	}
	h.tolerate(parent.StartTree())
}

var batchClass = &fsm.Class[struct{}]{Name: "Batch", States: []fsm.State[struct{}]{{Name: "only"}}}

func (h *host) newTask(parent *fsm.Object, link *fsm.Link, name string, then func()) *fsm.Task {
	jobs, answered := make([]fsm.Job, h.size(4)), 0
	timeout := oneOf(h.dice, 0, 0, 1+h.pause())
	for i := range jobs {
		line := fmt.Sprint(name, " job ", i)
		jobs[i] = fsm.Job{
			Timeout: timeout,
			Action:  func(*fsm.Task) error { _, err := link.Write([]byte(line + "\r\n")); return err },
			Accepts: func(answer any) bool { return fmt.Sprintf("%s", answer) == line },
			Result:  func(*fsm.Task, any) error { answered++; return nil },
		}
	}
	task := must(fsm.NewTask(parent, name, fsm.TaskOptions{Responder: link.Object, Jobs: jobs, Volatile: h.oneIn(2)}))
	pay, ended, restarted := h.oweUnlessClosed("a task's end"), false, false
	if h.oneIn(3) {
		// Its owner starts it anew, perhaps between the decision and Ended.
		h.loop.After(h.pause(), func() {
			if !ended {
				h.tolerate(task.Stop())
				answered, restarted = 0, true
				h.tolerate(task.Start())
			}
		})
	}
	must(fsm.Ended.Watch(task.Object, func(e fsm.Event[fsm.TaskEnd]) {
		pay()
		ended = true
		switch end := e.Data; {
		case end.LastJob != answered || (end.Err == nil) != (answered == len(jobs)):
			h.failf("a task ended at job %d of %d with %d answers: %v", end.LastJob, len(jobs), answered, end.Err)
		case end.Err == nil && restarted:
			h.saw("task restarted")
		case end.Err == nil:
			h.saw("task succeeded")
		case timeout == 0 && h.harmless && h.virtual:
			h.failf("a task failed for no reason: %v", end.Err)
		default:
			h.saw("task failed")
		}
		then()
	}))
	return task
}
