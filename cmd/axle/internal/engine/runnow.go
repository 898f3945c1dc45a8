package engine

import (
	"context"
	"errors"
)

// ErrNoTarget is RunNow's error for a target that this process does not poll.
var ErrNoTarget = errors.New("this poller has no such check and target")

// RunNow starts a run of a check's target, unless one is under way, and does not
// wait for it. The run counts as any other, and the schedule stays as it is.
func (e *Engine) RunNow(ctx context.Context, check, name string) error {
	entry := e.Table().Find(check, name)
	if entry == nil {
		return ErrNoTarget
	}
	t := entry.target
	return t.worker.loop.Call(ctx, func() {
		if t.task != nil { // A reload may be about to start it.
			t.task.runNow()
		}
	})
}

// Running reports whether a run of the target is under way.
func (e *Entry) Running() bool { return e.running.Load() }
