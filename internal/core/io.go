package core

import "github.com/axle/axle/internal/driver"

// Owner takes the completions of a socket. It catches the panics of any user
// code that it calls.
type Owner interface {
	Complete(c *driver.Completion)
}

// Flusher has work for the end of a turn. It too catches panics.
type Flusher interface {
	Flush()
}

// Own sends a socket's completions to o from now on.
func (l *Loop) Own(s driver.Socket, o Owner) {
	if missing := int(s) + 1 - len(l.owners); missing > 0 {
		l.owners = append(l.owners, make([]Owner, missing)...)
	}
	l.owners[s] = o
}

// Release closes an owned socket, with a reset if asked.
func (l *Loop) Release(s driver.Socket, reset bool) {
	l.owners[s] = nil
	l.driver.Release(s, reset)
}

// FlushLater has f flushed once in the last step of this turn or, if that has
// begun, of the next.
func (l *Loop) FlushLater(f Flusher) { l.unflushed.push(f) }

func (l *Loop) runCompletions() {
	c := &l.completion
	for !l.Halted() && l.driver.Next(c) {
		l.owners[c.Socket].Complete(c)
	}
}

func (l *Loop) flush() {
	l.unflushed.begin()
	for !l.Halted() {
		f, ok := l.unflushed.pop()
		if !ok {
			return
		}
		f.Flush()
	}
}
