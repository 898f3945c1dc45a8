package http1

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/internal/coconn"
)

// shutdownLinger is how long Shutdown waits for acknowledgements once the kernel has all the bytes. A client that has
// vanished sends none, and its port lingers for all of StallTimeout.
const shutdownLinger = time.Second

// Shutdown stops accepting, calls ServerOptions.OnShutdown, closes the idle connections, and closes the WebSockets with
// code 1001. It then waits until the requests under way are answered and all those connections have closed. Once the
// kernel has all their bytes, it waits two seconds at most for the clients to acknowledge them.
//
// If the wait ends early, as under Co.Within, it drops the connections that remain, which cancels their handlers, and
// returns the cause. Other hijacked connections are left alone. Only c itself may call it, and not from one of the
// server's handlers.
func (s *Server) Shutdown(c *coro.Co) error {
	if s.loop.Coroutine() == nil {
		return coconn.ErrNoCoroutine
	}
	if slices.ContainsFunc(s.conns, func(n *conn) bool { return n.current != nil && n.current.worker.co == c }) {
		return errOwnHandler
	}
	if !s.closing {
		s.beginClosing()
	}
	if s.isEmpty() {
		return nil
	}
	if _, err := s.emptied.Receive(c); !errors.Is(err, coro.ErrClosed) {
		for _, n := range s.conns {
			n.Abort(http.ErrServerClosed)
		}
		s.upgraded.Abort(http.ErrServerClosed)
		return err
	}
	return nil
}

func (s *Server) beginClosing() {
	s.closing = true
	s.listener.Close()
	for _, p := range s.admission.waiting {
		p.Close()
	}
	s.admission.waiting = nil
	for _, w := range s.spare {
		w.co.Cancel(http.ErrServerClosed)
	}
	for _, c := range s.conns {
		if !c.busy {
			c.End()
		}
	}
	if s.options.OnShutdown != nil {
		s.options.OnShutdown() // It comes first, so that it can still send last words on the WebSockets.
	}
	s.upgraded.GoAway()
	if !s.isEmpty() {
		s.watchLinger(false)
	}
}

// watchLinger ends the wait of Shutdown if the connections have only been lingering since the last look.
func (s *Server) watchLinger(lingeredBefore bool) {
	isActive := func(c *conn) bool { return !c.Closed() || c.Port.Queued() > 0 }
	lingers := !slices.ContainsFunc(s.conns, isActive) && s.upgraded.AllLinger()
	if lingers && lingeredBefore {
		s.emptied.Close()
		return
	}
	s.lingerTimer = s.loop.After(shutdownLinger, func() { s.watchLinger(lingers) })
}

func (s *Server) isEmpty() bool { return len(s.conns) == 0 && s.upgraded.Len() == 0 }

// reportEmpty ends the wait of Shutdown once no connection is left. It looks only after the current callback, by when a
// connection that was hijacked for a WebSocket has joined the roster.
func (s *Server) reportEmpty() {
	if !s.closing || !s.isEmpty() {
		return
	}
	s.loop.Defer(func() {
		if s.isEmpty() {
			s.lingerTimer.Cancel()
			s.emptied.Close()
		}
	})
}
