package main

import (
	"sync"
	"time"

	"github.com/axle/axle/timer"
)

// A table holds sessions, and drops each one that stays idle for too long.
// Any goroutine may use it.
type table struct {
	timers  *timer.Service
	idle    time.Duration
	expired func(user int)

	mu       sync.RWMutex
	timeouts map[int]timer.ID // by user
}

// login opens a session, in place of any that the user has.
func (t *table) login(user int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timers.Cancel(t.timeouts[user])
	id := t.timers.Reserve()
	err := t.timers.Register(id, timer.Task{Delay: t.idle, Func: func() { t.expire(user, id) }})
	if err != nil {
		return err
	}
	t.timeouts[user] = id
	return nil
}

// touch notes a request, and reports whether the session was still open.
func (t *table) touch(user int) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.timers.Postpone(t.timeouts[user], t.idle)
}

// logout reports whether it ended the session. If so, expired is not called.
func (t *table) logout(user int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	id := t.timeouts[user]
	delete(t.timeouts, user)
	return t.timers.Cancel(id)
}

func (t *table) expire(user int, id timer.ID) {
	t.mu.Lock()
	if t.timeouts[user] == id { // or else the user has logged in again since it fired
		delete(t.timeouts, user)
	}
	t.mu.Unlock()
	t.expired(user)
}
