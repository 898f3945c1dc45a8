package http1

import (
	"slices"
	"time"

	"github.com/axle/axle/internal/list"
	"github.com/axle/axle/port"
)

// firstRequestGrace is how long a new connection is safe from being closed for another. Without it, the clients of a
// burst would push each other out before their requests were read.
const firstRequestGrace = time.Second

// admission keeps a server within MaxConnections.
type admission struct {
	open    int             // connections that have not ended
	leaving int             // those of them that were closed to make room
	idle    list.List[conn] // the longest idle first; kept only if there is a bound
	waiting []*port.Port    // what the driver had accepted before it heard that there is no room
}

func idleLinks(c *conn) *list.Links[conn] { return &c.idleLinks }

// hear is the handler of the listener, and of a connection until it is admitted.
func (s *Server) hear(e port.Event) bool {
	a := &s.admission
	switch {
	case e.Kind != port.Accept:
		a.waiting = slices.DeleteFunc(a.waiting, func(p *port.Port) bool { return p == e.Port })
	case s.closing:
		e.Port.Close()
	case s.options.MaxConnections == 0:
		s.open(e.Port)
	default:
		a.waiting = append(a.waiting, e.Port)
		s.admit()
	}
	return false
}

// admit opens the waiting connections that there is room for, and has the listener accept while there is more.
func (s *Server) admit() {
	a := &s.admission
	if s.options.MaxConnections == 0 {
		return
	}
	for len(a.waiting) > 0 && s.hasRoom() {
		if s.isFull() {
			a.idle.First.giveWay()
		}
		next := a.waiting[0]
		a.waiting = slices.Delete(a.waiting, 0, 1)
		s.open(next)
	}
	_ = s.listener.SetAccepting(s.hasRoom()) // It fails only once the listener is closed.
}

func (s *Server) isFull() bool {
	return s.admission.open-s.admission.leaving >= s.options.MaxConnections
}

// hasRoom reports whether a connection can be admitted, if need be in the place of an idle one. Those that have given
// way may take a moment to end, so their number has the same bound.
func (s *Server) hasRoom() bool {
	return !s.isFull() || s.admission.idle.First != nil && s.admission.leaving < s.options.MaxConnections
}

// connectionEnded frees the place of a connection, whatever protocol it spoke in the end.
func (s *Server) connectionEnded() {
	s.admission.open--
	s.admit()
	s.reportEmpty()
}

// markIdle offers the connection's place to newcomers.
func (c *conn) markIdle() {
	if s := c.server; s.options.MaxConnections > 0 && !c.idle {
		c.idle = true
		s.admission.idle.Push(c, idleLinks)
		s.admit()
	}
}

func (c *conn) unmarkIdle() {
	if c.idle {
		c.idle = false
		c.server.admission.idle.Remove(c, idleLinks)
	}
}

func (c *conn) giveWay() {
	c.unmarkIdle()
	c.gaveWay = true
	c.server.admission.leaving++
	c.End()
}
