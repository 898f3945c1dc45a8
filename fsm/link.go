package fsm

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/port"
)

// LinkOptions describes a [Link].
type LinkOptions struct {
	_ [0]func()

	Network, Address string // as for port.Dial

	// Split cuts the input into frames, as for a bufio.Scanner. It is told atEOF at the orderly end of a stream, and
	// for each datagram. An error from it ends the connection, and so does a frame longer than Port.ReadLimit.
	//
	// With nil, frames are lines without their ends. A line that the end of a stream cuts short is then no frame.
	Split bufio.SplitFunc

	Port port.Options // as for port.Dial, which judges them at each attempt

	// The wait before dialling again doubles from MinBackoff to MaxBackoff, and chance takes up to half off each. It
	// begins anew after a connection that gave a frame, or lasted for MaxBackoff.
	MinBackoff time.Duration // default 100ms, or MaxBackoff if that is less
	MaxBackoff time.Duration // default 10s, or MinBackoff if that is more
}

// Link is a port as a responder. From its Start to its Stop it keeps a connection up, and dials again with back-off
// and jitter whenever that fails, so it opens a serial device again once that is plugged back in. Its methods
// are for the loop's goroutine.
//
// For each connection it publishes [Opened], one [Message] for each frame, which is a fresh []byte, and [Closed].
// Closed carries the port's or Split's error, io.EOF for an orderly close by the peer or the loop, io.ErrUnexpectedEOF
// if that came in mid-frame, or net.ErrClosed after Stop or [Link.Abort]. Stop sends what is queued before the port
// closes, however long that takes; Abort drops it.
//
// A failed attempt to connect publishes [DialFailed]. The first of each series is also logged as a warning.
type Link struct {
	_ [0]func()

	*Object

	options   LinkOptions
	port      *port.Port   // nil between connections; events of an earlier one are ignored
	stopping  []*port.Port // those that Stop has closed, and that may still be sending
	opened    time.Time
	backoff   time.Duration // the next wait, before jitter
	warned    bool
	datagrams bool
	alarm     alarm
}

var (
	onConnect = NewSignal[struct{}]("connected")
	onLoss    = NewSignal[error]("failed or closed")

	errLinkPanicked = errors.New("fsm: a panic interrupted the link's input")
)

const (
	stateOpen       = "open"
	stateBackingOff = "backing off"
)

var linkClass = &Class[Link]{
	Name:      "Link",
	Publishes: []AnySignal{Opened, Message, Closed, DialFailed},
	States: []State[Link]{
		{Name: stateIdle, Transitions: []Transition[Link]{
			On(onStart, (*Link).dial, stateConnecting),
		}},
		{Name: stateConnecting, Transitions: []Transition[Link]{
			On(onConnect, (*Link).publishOpened, stateOpen),
			On(onLoss, (*Link).warnAndBackOff, stateBackingOff),
			On(onStop, (*Link).publishStopped, stateIdle),
		}},
		{Name: stateOpen, Transitions: []Transition[Link]{
			On(onLoss, (*Link).publishAndBackOff, stateBackingOff),
			On(onStop, (*Link).publishStopped, stateIdle),
		}},
		{Name: stateBackingOff, Transitions: []Transition[Link]{
			On(Timeout, (*Link).dial, stateConnecting),
			On(onStop, (*Link).publishStopped, stateIdle),
		}},
	},
	OnStart: (*Link).started,
	OnStop:  (*Link).stopped,
}

// NewLink adds a link under parent. It dials when it is started. An unknown network, an address of the wrong form and
// a negative back-off are errors here. Call it on the loop.
func NewLink(parent *Object, name string, o LinkOptions) (*Link, error) {
	const shortest, longest = 100 * time.Millisecond, 10 * time.Second
	o.MaxBackoff = cmp.Or(o.MaxBackoff, max(longest, o.MinBackoff))
	o.MinBackoff = cmp.Or(o.MinBackoff, min(shortest, o.MaxBackoff))
	if err := o.check(); err != nil {
		return nil, fmt.Errorf("fsm: link %q: %w", name, err)
	}
	kind, _, _ := driver.ParseNetwork(o.Network) // which check has found to be known
	k := &Link{options: o, datagrams: kind.Traits().Datagram}
	var err error
	k.Object, err = New(parent, name, linkClass, k)
	if err != nil {
		return nil, err
	}
	return k, nil
}

func (o *LinkOptions) check() error {
	if o.MinBackoff < 0 || o.MinBackoff > o.MaxBackoff {
		return fmt.Errorf("back-off from %v to %v: both must be positive, and in that order", o.MinBackoff, o.MaxBackoff)
	}
	kind, _, known := driver.ParseNetwork(o.Network)
	switch {
	case !known:
		return net.UnknownNetworkError(o.Network)
	case !kind.Traits().Dials:
		return fmt.Errorf("network %s has no connections", o.Network)
	}
	return driver.CheckAddress(kind, o.Address)
}

// Write queues all of b or none of it, as the port's Write does. With no connection it returns [ErrDisconnected]:
// nothing is kept for the next one. Call it on the loop.
func (k *Link) Write(b []byte) (int, error) {
	if k.port == nil || !k.Connected() {
		return 0, ErrDisconnected
	}
	n, err := k.port.Write(b)
	if errors.Is(err, net.ErrClosed) { // The port's last event is on its way.
		err = ErrDisconnected
	}
	return n, err
}

// Abort drops the connection and all that is unsent, also what an earlier Stop left to be sent. A running link then
// dials again, after its back-off. Call it after a timeout, so that the peer never gets a request that you have given
// up on. If the link was connected it publishes [Closed] before Abort returns. Call it on the loop.
func (k *Link) Abort() {
	for _, p := range k.stopping {
		p.Abort()
	}
	k.stopping = nil
	if k.port != nil {
		k.drop(net.ErrClosed)
	}
}

// drop ends the current connection, or the attempt to make one.
func (k *Link) drop(reason error) {
	k.port.Abort()
	k.port = nil
	logError(k.Object, onLoss.Send(k.Object, k.Object, reason))
}

func (k *Link) started() error {
	k.backoff, k.warned = k.options.MinBackoff, false
	return sendSelf(k.Object, onStart)
}

func (k *Link) stopped() error {
	k.alarm.clear()
	if k.port != nil {
		_ = k.port.Close() // It fails only if the port is closing already.
		k.stopping, k.port = append(k.stopping, k.port), nil
	}
	// A subscriber's error is logged, as it is when a connection ends by itself.
	logError(k.Object, sendSelf(k.Object, onStop))
	return nil
}

func (k *Link) dial(emptyEvent) error {
	if k.State() == stateConnecting && k.port == nil {
		k.alarm.clear()
		k.port = port.Dial(k.Loop(), k.options.Network, k.options.Address, k.handle, k.options.Port)
		_ = k.port.SetReceiving(true) // If the dial has failed already, Failed will say why.
	}
	return nil
}

// handle turns the port's events into signals. After a panic in Split or a subscriber the stream cannot be trusted, so
// the connection ends while the panic is on its way to the loop.
func (k *Link) handle(e port.Event) (wake bool) {
	p := e.Port
	if e.Kind == port.Close || e.Kind == port.Failed {
		defer k.forget(p) // A subscriber may call Stop during this very event.
	}
	if p != k.port {
		return false
	}
	reason := errLinkPanicked
	defer func() {
		if reason != nil && p == k.port {
			k.drop(reason)
		}
	}()
	reason = k.react(e)
	return false
}

func (k *Link) forget(ended *port.Port) {
	k.stopping = slices.DeleteFunc(k.stopping, func(p *port.Port) bool { return p == ended })
}

// react returns the reason, if the event ends the connection.
func (k *Link) react(e port.Event) error {
	switch e.Kind {
	case port.Connect:
		logError(k.Object, sendSelf(k.Object, onConnect))
	case port.Read:
		return k.publishFrames(e.Port, false)
	case port.EOF:
		_ = e.Port.Close() // A responder that can no longer answer is of no use. Close follows in any case.
	case port.Close:
		if err := k.publishFrames(e.Port, true); err != nil {
			return err
		}
		if len(e.Port.Data()) > 0 {
			return io.ErrUnexpectedEOF
		}
		return io.EOF
	case port.Failed:
		_ = k.publishFrames(e.Port, false) // The port's error came first.
		return e.Err
	case port.Lookup, port.Accept, port.Wrote:
	}
	return nil
}

func (k *Link) publishOpened(emptyEvent) error {
	if k.State() != stateOpen {
		return nil
	}
	k.opened, k.warned = k.Loop().Now(), false
	return Opened.Publish(k.Object, struct{}{})
}

func (k *Link) publishStopped(emptyEvent) error { return k.publishClosed(net.ErrClosed) }

func (k *Link) publishClosed(reason error) error {
	if !k.Connected() {
		return nil
	}
	return Closed.Publish(k.Object, reason)
}

func (k *Link) publishAndBackOff(e Event[error]) error {
	if k.Loop().Now().Sub(k.opened) >= k.options.MaxBackoff {
		k.backoff = k.options.MinBackoff
	}
	k.backOff()
	return k.publishClosed(e.Data)
}

func (k *Link) warnAndBackOff(e Event[error]) error {
	if errors.Is(e.Data, axle.ErrClosed) {
		return nil
	}
	k.backOff()
	if errors.Is(e.Data, net.ErrClosed) {
		return nil // It was aborted.
	}
	if !k.warned {
		k.warned = true
		k.Logger().Warn("fsm: link cannot connect, and will keep trying", "error", e.Data)
	}
	return DialFailed.Publish(k.Object, e.Data)
}

func (k *Link) backOff() {
	if k.State() != stateBackingOff {
		return
	}
	jitter := time.Duration(k.Loop().Rand().Int64N(int64(k.backoff/2) + 1))
	k.alarm.set(k.Object, k.backoff-jitter)
	k.backoff += min(k.backoff, k.options.MaxBackoff-k.backoff)
}
