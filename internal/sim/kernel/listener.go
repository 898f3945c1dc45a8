package kernel

import "github.com/axle/axle/internal/sim/trace"

// MaxBacklog is the most that Listen's backlog can be, as net.core.somaxconn says.
const MaxBacklog = 4096

// Listener is a socket that takes connections.
type Listener struct {
	handle
	binding *Binding
	backlog int
	waiting []*Stream
	gone    bool
}

// Listen makes a listener, which owns the binding from now on. As on Linux, one
// connection more than the backlog may wait to be accepted.
func (b *Binding) Listen(backlog int) *Listener {
	l := &Listener{handle: b.kernel.newHandle(b.Address()), binding: b, backlog: min(backlog, MaxBacklog)}
	b.socket = l
	l.world.Note(trace.Bound, b, 0)
	return l
}

// SetBacklog changes what Listen was given.
func (l *Listener) SetBacklog(backlog int) { l.backlog = min(backlog, MaxBacklog) }

// HasInput implements Socket.
func (l *Listener) HasInput() bool { return len(l.waiting) > 0 }

func (l *Listener) isFull() bool { return len(l.waiting) > l.backlog }

// Accept takes the connection that has waited longest, of which there must be one.
func (l *Listener) Accept() *Stream {
	s := l.waiting[0]
	l.waiting[0], l.waiting = nil, l.waiting[1:]
	l.world.Note(trace.Accepted, s, 0)
	return s
}

// Close implements Socket.
func (l *Listener) Close(bool) {
	l.gone, l.watcher = true, nil
	l.binding.Unbind()
	l.world.Note(trace.Closed, l.binding, 0)
	for _, s := range l.waiting {
		s.unwanted = true
		s.Close(true)
	}
	l.waiting = nil
}

// take queues a connection whose handshake is done.
func (l *Listener) take(s *Stream) {
	if l.gone {
		s.Close(true)
		return
	}
	l.waiting = append(l.waiting, s)
	l.notify()
}
