package goroutines

import (
	"bytes"
	"errors"
	"io"
	"net/netip"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/sim/kernel"
)

const (
	// What an endpoint holds in each direction, beside its kernel's buffers.
	mostAhead = 64 << 10
	// Without World.Exact the clock stops while a goroutine waits for a mutex,
	// and HTTP/2 holds one across Write. So a write waits only far beyond what
	// a protocol's own flow control allows.
	mostUnsent = 32 << 20
	// How many connections a listener takes from its kernel before they are asked for.
	mostUnaccepted = 16
)

// endpoint is a socket of a process. This file has the world's side of it, and
// conn.go the goroutines'. All of it is under the process's lock.
type endpoint struct {
	process *Process
	changed sync.Cond
	network driver.Network
	passive bool // a listener of streams

	start       func() (driver.Socket, error) // opens the socket; nil once it has been called
	number      driver.Socket
	stream      *kernel.Stream // nil for another kind of socket
	local, peer driver.Endpoint
	window      int

	open      bool // the kernel has it
	ready     bool // connected or bound
	closed    bool
	touched   bool
	receiving bool
	blocked   bool // a send is pending
	writing   bool // a Write has bytes left, which another must not get between
	shut      bool // no more will be written
	ended     bool // no more will arrive
	broken    bool // no more can be sent

	pending   error // reported once
	in, out   bytes.Buffer
	inbox     packets
	outbox    packets
	accepted  []*endpoint
	deadlines [2]deadline
}

type packet struct {
	data []byte
	peer netip.AddrPort
}

type packets struct {
	queue []packet
	size  int
}

func (q *packets) push(b []byte, peer netip.AddrPort) {
	q.queue, q.size = append(q.queue, packet{slices.Clone(b), peer}), q.size+len(b)+kernel.DatagramOverhead
}

func (q *packets) pop() packet {
	first := q.queue[0]
	q.queue[0], q.queue = packet{}, q.queue[1:]
	q.size -= len(first.data) + kernel.DatagramOverhead
	return first
}

func (p *Process) newEndpoint(n driver.Network) *endpoint {
	e := &endpoint{process: p, network: n}
	e.changed.L, e.local.Network, e.peer.Network = &p.mu, n, n
	return e
}

// touch asks for a flush in the process's next turn.
func (e *endpoint) touch() {
	if p := e.process; !e.touched && !p.dead {
		e.touched, p.touched = true, append(p.touched, e)
		p.driver.Wake()
	}
}

// hurry asks for a flush before any turn. Binding and unbinding go this way, so
// that a server which was started first is listening when its client dials.
func (e *endpoint) hurry() {
	p := e.process
	e.touch()
	p.host.World.Ask(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if !p.dead {
			e.flush()
		}
	})
}

// flush brings the kernel up to date with the endpoint.
func (e *endpoint) flush() {
	defer e.changed.Broadcast()
	if e.start != nil && !e.closed {
		e.begin()
	}
	if !e.open {
		return
	}
	e.send()
	if e.closed && !e.blocked {
		e.release()
	} else if want := e.wantsInput(); want != e.receiving {
		e.receiving = want
		e.process.driver.Receive(e.number, want)
	}
}

func (e *endpoint) begin() {
	number, err := e.start()
	e.start, e.pending = nil, err
	if err == nil {
		e.attach(number)
	}
}

func (e *endpoint) attach(number driver.Socket) {
	p, d := e.process, e.process.driver
	e.stream = d.Plain(number) // An eager socket would keep a slice of e.out.
	e.number, e.open, e.local.Addr = number, true, d.Local(number)
	e.window = mostAhead
	if e.stream != nil {
		e.window = min(mostAhead, e.stream.BufferSize())
	}
	for int(number) >= len(p.byNumber) {
		p.byNumber = append(p.byNumber, nil)
	}
	p.byNumber[number] = e
}

func (e *endpoint) wantsInput() bool {
	return e.ready && !e.closed && !e.ended && (e.pending == nil || e.broken) &&
		e.in.Len()+e.inbox.size < e.window && len(e.accepted) < mostUnaccepted
}

func (e *endpoint) hasRoom() bool {
	if e.process.host.World.Exact {
		return e.out.Len()+e.outbox.size < e.window
	}
	return e.out.Len()+e.outbox.size < mostUnsent
}

func (e *endpoint) send() {
	d := e.process.driver
	for len(e.outbox.queue) > 0 {
		g := e.outbox.pop()
		if _, err := d.Send(e.number, g.data, g.peer); err != nil && e.peer.Addr.IsValid() {
			e.pending = err
		}
	}
	if e.blocked || e.broken {
		return
	}
	if e.out.Len() > 0 {
		n, err := d.Send(e.number, e.out.Bytes(), netip.AddrPort{})
		e.out.Next(n)
		e.blocked = errors.Is(err, driver.ErrPending)
		if err != nil && !e.blocked {
			e.fail(err)
			e.drain()
		}
	}
	if e.shut && !e.blocked && !e.broken {
		d.Shutdown(e.number)
	}
}

// drain takes all that a dead stream has left, so that its reader hears of the
// end when its writer does. gRPC spins from the one to the other, and the world
// would get no turn in between.
func (e *endpoint) drain() {
	for e.stream.Dead() && !e.ended {
		var c driver.Completion
		e.process.driver.ReceiveNow(e.number, &c)
		e.complete(&c)
	}
}

// fail ends a stream's output.
func (e *endpoint) fail(err error) {
	e.broken = true
	e.out.Reset()
	if !errors.Is(err, syscall.EPIPE) {
		e.pending = err
	}
}

// failure takes the pending error, and names the call that it is reported to.
func (e *endpoint) failure(call string) error {
	err := e.pending
	e.pending = nil
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return os.NewSyscallError(call, errno)
	}
	return err
}

func (e *endpoint) release() {
	p := e.process
	e.open, p.byNumber[e.number] = false, nil
	p.driver.Release(e.number, e.in.Len() > 0)
	for _, child := range e.accepted {
		child.open, p.byNumber[child.number] = false, nil
		p.driver.Release(child.number, true)
	}
	e.accepted = nil
}

func (e *endpoint) complete(c *driver.Completion) {
	switch {
	case c.Op == driver.Connected:
		e.ready, e.pending = c.Err == nil, c.Err
	case c.Op == driver.Writable:
		e.blocked = false
	case c.Err != nil:
		e.inputFailed(c.Err)
	case c.Op == driver.Accepted:
		child := e.process.newEndpoint(e.network)
		child.ready, child.peer.Addr, child.local.Path = true, c.Peer, e.local.Path
		child.attach(c.Child)
		child.flush()
		e.accepted = append(e.accepted, child)
	case e.network == driver.UDP:
		e.inbox.push(c.Data, c.Peer)
	default:
		e.in.Write(c.Data)
	}
}

func (e *endpoint) inputFailed(err error) {
	e.receiving = false
	if e.passive || e.network == driver.UDP {
		e.pending = err
		return
	}
	e.ended = true
	if !errors.Is(err, io.EOF) {
		e.fail(err)
	}
}
