package core

import (
	"github.com/axle/axle/internal/list"
)

// Closer is something that ends with its loop.
type Closer interface {
	// CloseWithLoop is called once, on the goroutine that closes the loop,
	// after its hook was detached.
	CloseWithLoop()
}

// Port is a Closer that counts as pending work and can close gracefully.
type Port interface {
	Closer
	// Drain starts a graceful close. The port detaches itself when it is done.
	Drain()
}

// Hook ties a Closer to a loop. Embed it by value; the zero Hook is detached.
type Hook struct {
	list   *hooks
	links  list.Links[Hook]
	closer Closer
}

func hookLinks(h *Hook) *list.Links[Hook] { return &h.links }

// hooks is a list in the order of attachment.
type hooks struct {
	list.List[Hook]
	len int
}

// Attach has Close call c, after the ports and in the order of attachment.
func (l *Loop) Attach(h *Hook, c Closer) {
	l.others.add(h, c)
	l.noteOrigin(h)
}

// AttachPort is Attach for a port.
func (l *Loop) AttachPort(h *Hook, p Port) {
	l.CheckCaller()
	l.ports.add(h, p)
	l.noteOrigin(h)
	l.publishIfIdle()
}

// Detach undoes Attach or AttachPort. It does nothing to a detached hook.
func (*Loop) Detach(h *Hook) {
	if h.attached() {
		h.list.remove(h)
	}
}

func (h *Hook) attached() bool { return h.list != nil }

// all yields the members in order. The one that is yielded may be removed.
func (s *hooks) all(yield func(*Hook) bool) {
	for h := s.First; h != nil; {
		next := h.links.Next
		if !yield(h) {
			return
		}
		h = next
	}
}

func (s *hooks) add(h *Hook, c Closer) {
	*h = Hook{list: s, closer: c}
	s.Push(h, hookLinks)
	s.len++
}

func (s *hooks) remove(h *Hook) {
	s.Remove(h, hookLinks)
	s.len--
	*h = Hook{}
}
