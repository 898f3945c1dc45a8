package coro

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// ID names a coroutine of a [Set]. A set counts from 0, and never issues the same ID twice.
type ID int64

// None is the ID of no coroutine.
const None ID = -1

// Status is where a coroutine of a [Set] stands.
type Status uint8

// The statuses of a coroutine.
const (
	Dead      Status = iota // it has ended, or never existed
	Ready                   // it has not been resumed yet
	Running                 // it runs, or has resumed another that has not yielded yet
	Suspended               // it waits in Yield
)

// String returns the status in lower case. Any goroutine may call it.
func (s Status) String() string {
	if s > Suspended {
		return "Status(" + strconv.Itoa(int(s)) + ")"
	}
	return [...]string{"dead", "ready", "running", "suspended"}[s]
}

// ErrRunning is what [Set.Resume] reports for a coroutine that is already running.
var ErrRunning = errors.New("coroutine is already running")

// Set holds any number of coroutines that are resumed by hand. A set and all its methods belong to one goroutine at a
// time, together with the coroutines that this goroutine resumes. The zero Set is empty and ready for use.
type Set struct {
	members map[ID]*member
	running *member
	nextID  ID
	closed  bool
}

type member struct {
	routine
	id     ID
	status Status
}

// Open returns an empty set. Close it, or its suspended coroutines stay in memory for good. Any goroutine may call it.
func Open() *Set { return new(Set) }

// New adds a coroutine that will run fn, and runs nothing. On a closed set it returns [None]. It panics if fn is nil.
// Call it on the set's goroutine.
func (s *Set) New(fn func()) ID {
	refuseNil(fn == nil, "New")
	if s.closed {
		return None
	}
	if s.members == nil {
		s.members = make(map[ID]*member)
	}
	m := &member{routine: routine{fn: fn}, id: s.nextID, status: Ready}
	s.members[m.id] = m
	s.nextID++
	return m.id
}

// Resume runs a coroutine to its next [Set.Yield] or its end, so n yields take n + 1 resumes. One coroutine may resume
// another.
//
// Resuming a dead coroutine does nothing. Resuming a running one is an error that matches [ErrRunning], and an ID that
// the set never issued is an error too. A panic ends the coroutine and comes back as an *axle.PanicError that holds
// the coroutine's stack. Call it on the set's goroutine.
func (s *Set) Resume(id ID) error {
	m := s.members[id]
	switch {
	case m == nil && (id < 0 || id >= s.nextID):
		return fmt.Errorf("coro: resume %d: no such coroutine", id)
	case m == nil:
		return nil
	case m.status == Running:
		return fmt.Errorf("coro: resume %d: %w", id, ErrRunning)
	}
	s.enter(m)
	if m.panicked != nil {
		return m.panicked
	}
	return nil
}

// enter runs m. The way back is deferred, so that the set is in order after a Goexit too.
func (s *Set) enter(m *member) {
	resumer := s.running
	s.running, m.status = m, Running
	defer func() {
		s.running, m.status = resumer, Suspended
		if m.ended {
			delete(s.members, m.id)
		}
	}()
	m.resume()
}

// Yield suspends the running coroutine and returns control to whoever resumed it. Outside a coroutine of this set it
// panics. Call it on the set's goroutine.
func (s *Set) Yield() {
	m := s.running
	if m == nil {
		panic("coro: Yield called outside a coroutine of this set")
	}
	if !s.closed {
		m.pause()
	}
	if s.closed {
		m.unwind()
	}
}

// Running returns the coroutine that runs now, or [None] outside. Call it on the set's goroutine.
func (s *Set) Running() ID {
	if s.running == nil {
		return None
	}
	return s.running.id
}

// Status reports where a coroutine stands. Call it on the set's goroutine.
func (s *Set) Status(id ID) Status {
	if m := s.members[id]; m != nil {
		return m.status
	}
	return Dead
}

// Len returns the number of coroutines that have not ended. Call it on the set's goroutine.
func (s *Set) Len() int { return len(s.members) }

// Close ends the coroutines, oldest first. A ready one never runs. A suspended one is unwound as by runtime.Goexit, so
// its deferred calls run, even if they recover or yield again. If Close is called inside a coroutine, those that are
// running are unwound at their next Yield.
//
// If a deferred call panics, Close ends the other coroutines and then panics with the first *axle.PanicError. Closing
// twice is safe. Call it on the set's goroutine.
func (s *Set) Close() {
	s.closed = true
	var first error
	for _, id := range slices.Sorted(maps.Keys(s.members)) {
		switch s.Status(id) {
		case Ready:
			delete(s.members, id)
		case Suspended:
			if err := s.Resume(id); first == nil {
				first = err
			}
		case Dead, Running:
		}
	}
	if first != nil {
		panic(first)
	}
}
