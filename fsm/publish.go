package fsm

import (
	"errors"
	"fmt"
	"slices"

	"github.com/axle/axle/internal/list"
)

// Subscription holds the options of [Signal.Subscribe]. The zero value delivers every event as it was published.
type Subscription[P any] struct {
	_ [0]func()

	Filter func(Event[P]) bool // false drops the event for this subscriber; nil keeps all
	As     AnySignal           // deliver as this signal instead; it must carry P or any
}

// subscription is in two lists, its publisher's and its subscriber's, so that destroying either ends it in O(1).
type subscription struct {
	signal, as            *signal
	publisher, subscriber *Object // the first is nil once cancelled, the second for a watcher
	fn                    any     // a subscriber's filter, or a watcher's function
	boxed                 bool    // as carries any

	atPublisher, atSubscriber list.Links[subscription]
}

func publisherLinks(s *subscription) *list.Links[subscription]  { return &s.atPublisher }
func subscriberLinks(s *subscription) *list.Links[subscription] { return &s.atSubscriber }

// Subscribe has subscriber receive s whenever publisher publishes it, until cancel is called or either object is
// destroyed. The publisher's class must declare s. cancel takes constant time, and may be called more than once. Call
// it on the loop.
func (s Signal[P]) Subscribe(publisher, subscriber *Object, o Subscription[P]) (cancel func(), err error) {
	if err := s.id.checkRoute("subscribe to", publisher, subscriber); err != nil {
		return nil, err
	}
	if err := s.id.checkPublisher("subscribe to", publisher); err != nil {
		return nil, err
	}
	sub := &subscription{signal: s.id, as: s.id, publisher: publisher, subscriber: subscriber}
	if o.Filter != nil {
		sub.fn = o.Filter
	}
	if o.As != nil {
		_, same := o.As.(Signal[P])
		_, boxed := o.As.(Signal[any])
		if !same && !boxed || o.As.identity() == nil {
			return nil, subscriber.signalFailure("subscribe to", s.id,
				fmt.Errorf("cannot deliver it as %q, which carries neither the same type nor any", o.As.Name()))
		}
		sub.as, sub.boxed = o.As.identity(), !same
	}
	publisher.subscribers.Push(sub, publisherLinks)
	subscriber.subscriptions.Push(sub, subscriberLinks)
	return sub.cancel, nil
}

// Watch is [Signal.Subscribe] for code that is not an object: fn is called whenever publisher publishes s, until
// cancel is called or publisher is destroyed. Call it on the loop.
func (s Signal[P]) Watch(publisher *Object, fn func(Event[P])) (cancel func(), err error) {
	if err := s.id.checkPublisher("watch", publisher); err != nil {
		return nil, err
	}
	if fn == nil {
		return nil, publisher.signalFailure("watch", s.id, errors.New("nil function"))
	}
	sub := &subscription{signal: s.id, publisher: publisher, fn: fn}
	publisher.subscribers.Push(sub, publisherLinks)
	return sub.cancel, nil
}

func (s *signal) checkPublisher(verb string, publisher *Object) error {
	if err := s.checkRoute(verb, nil, publisher); err != nil {
		return err
	}
	if !publisher.table.declares(s) {
		return publisher.signalFailure(verb, s, ErrUndeclared)
	}
	return nil
}

func (s *subscription) cancel() {
	if s.publisher == nil {
		return
	}
	for _, c := range s.publisher.tree.cursors {
		c.skip(s)
	}
	s.publisher.subscribers.Remove(s, publisherLinks)
	if s.subscriber != nil {
		s.subscriber.subscriptions.Remove(s, subscriberLinks)
	}
	*s = subscription{}
}

// Publish delivers s to from's subscribers and watchers now, in the order they subscribed. from's class must declare s,
// or the error matches [ErrUndeclared].
//
// One who subscribes during the call does not hear it, nor does one whose subscription has ended before its turn:
// cancelled, or dropped because either side was destroyed. A subscriber's error does not hide the event from the rest;
// Publish returns all their errors. Call it on the loop.
func (s Signal[P]) Publish(from *Object, data P) error {
	if err := s.id.checkPublisher("publish", from); err != nil {
		return err
	}
	switch s.id {
	case Opened.id:
		from.connected = true
	case Closed.id:
		from.connected = false
	}
	if from.subscribers.First == nil {
		return nil
	}
	return s.broadcast(from, data)
}

// broadcast is Publish without the checks, for an object that has subscribers.
func (s Signal[P]) broadcast(from *Object, data P) error {
	t := from.tree
	if len(t.cursors) >= maxNesting {
		return from.signalFailure("publish", s.id, errTooDeep)
	}
	c := t.openCursor(s.id, from.subscribers.First)
	defer t.closeCursor(c)
	return s.notifyRest(c, from, data)
}

// notifyRest takes a publication from where its cursor stands to its end.
func (s Signal[P]) notifyRest(c *cursor, from *Object, data P) error {
	var errs []error
	for c.next != nil {
		sub := c.next
		c.skip(sub)
		if sub.signal == s.id {
			errs = appendError(errs, notify(sub, Event[P]{Data: data, Source: from, Name: s.id.name}))
		}
	}
	return errors.Join(errs...)
}

func notify[P any](sub *subscription, e Event[P]) error {
	switch fn := sub.fn.(type) {
	case func(Event[P]):
		fn(e)
		return nil
	case func(Event[P]) bool:
		if !fn(e) || sub.publisher == nil { // The filter may have ended the subscription.
			return nil
		}
	}
	var err error
	to, as := sub.subscriber, sub.as
	if sub.boxed {
		err = deliver(as, to, Event[any]{Data: e.Data, Source: e.Source, Name: e.Name})
	} else {
		err = deliver(as, to, e)
	}
	if err != nil {
		return to.actionFailure(as, err)
	}
	return nil
}

// cursor is the part of a subscriber list that a publication has yet to visit, from next to last. Cancelling a
// subscription moves the cursors off it, so the list never has to hold dead entries.
type cursor struct {
	signal     *signal
	next, last *subscription
}

func (c *cursor) skip(s *subscription) {
	switch s {
	case c.next:
		c.next = s.atPublisher.Next
		if s == c.last {
			*c = cursor{}
		}
	case c.last:
		c.last = s.atPublisher.Prev
	}
}

func (t *tree) openCursor(s *signal, first *subscription) *cursor {
	n := len(t.cursors)
	t.cursors = slices.Grow(t.cursors, 1)[:n+1]
	if t.cursors[n] == nil {
		t.cursors[n] = new(cursor)
	}
	*t.cursors[n] = cursor{signal: s, next: first, last: first.atPublisher.Prev}
	return t.cursors[n]
}

// closeCursor keeps c for reuse. It is the newest cursor, unless a subscriber has suspended a coroutine.
func (t *tree) closeCursor(c *cursor) {
	*c = cursor{}
	last := len(t.cursors) - 1
	if t.cursors[last] != c {
		t.cursors[slices.Index(t.cursors, c)] = t.cursors[last]
		t.cursors[last] = c
	}
	t.cursors = t.cursors[:last]
}
