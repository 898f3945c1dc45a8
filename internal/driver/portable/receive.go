package portable

import (
	"net"
	"sync"

	"github.com/axle/axle/internal/driver"
)

const (
	// firstBuffer is what a stream starts with. It grows when a read fills it.
	firstBuffer = 2 << 10
	// messagesAhead is how many datagrams or connections a socket may take
	// before the loop has seen the first. A stream takes one read.
	messagesAhead = 64
)

// receivePace is how the loop paces the goroutine that receives for a socket.
type receivePace struct {
	started bool // only the loop uses this

	mu      sync.Mutex
	changed sync.Cond
	on      bool
	failed  bool // an error is on its way to the loop
	closed  bool
	held    int // completions that the loop has not finished with
}

func (in *receivePace) isOn() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.on
}

// isListening reports that input would be taken, and none is on its way to the loop.
func (in *receivePace) isListening() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.on && !in.failed && in.held == 0
}

func (in *receivePace) update(change func()) {
	in.mu.Lock()
	change()
	in.mu.Unlock()
	in.changed.Signal()
}

func (in *receivePace) turn(on bool)    { in.update(func() { in.on = on }) }
func (in *receivePace) finish()         { in.update(func() { in.held-- }) }
func (in *receivePace) stopAfterError() { in.update(func() { in.on, in.failed = false, false }) }
func (in *receivePace) close()          { in.update(func() { in.closed = true }) }

// await blocks until receiving is on and fewer than limit completions are
// held. It returns how many are, or false once the socket is released.
func (in *receivePace) await(limit int) (held int, open bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for !in.closed && (!in.on || in.failed || in.held >= limit) {
		in.changed.Wait()
	}
	return in.held, !in.closed
}

// Receive implements driver.Driver.
func (d *Driver) Receive(id driver.Socket, on bool) {
	s := d.sockets[id]
	s.receivePace.turn(on)
	if !on {
		return
	}
	d.gaveWork = true
	if s.receivePace.started || s.listener == nil && s.conn == nil {
		return
	}
	s.receivePace.started = true
	d.goroutines.Go(func() {
		switch {
		case s.listener != nil:
			d.accept(s)
		case s.network.Traits().Datagram:
			d.receiveDatagrams(s)
		default:
			d.receiveStream(s)
		}
	})
}

// deliver posts what a socket took in.
func (d *Driver) deliver(s *socket, c driver.Completion, child net.Conn) {
	if c.Err != nil {
		c.Data, c.Err = nil, bare(c.Err)
	}
	s.receivePace.mu.Lock()
	defer s.receivePace.mu.Unlock() // after the post, so that what is counted has been posted
	s.receivePace.held++
	s.receivePace.failed = c.Err != nil
	d.post(event{Completion: c, from: s, child: child})
}

func (d *Driver) accept(s *socket) {
	for {
		if _, open := s.receivePace.await(messagesAhead); !open {
			return
		}
		child, err := s.listener.Accept()
		c := driver.Completion{Op: driver.Accepted, Err: err}
		if err == nil {
			c.Peer = addrPort(child.RemoteAddr())
		}
		d.deliver(s, c, child)
	}
}

func (d *Driver) receiveStream(s *socket) {
	buf := make([]byte, firstBuffer)
	for {
		if _, open := s.receivePace.await(1); !open {
			return
		}
		n, err := s.direct.read(buf)
		if n > 0 {
			err = nil // A stream that has failed or ended says so again.
		}
		d.deliver(s, driver.Completion{Op: driver.Received, Data: buf[:n], Err: err}, nil)
		if n == len(buf) && n < driver.MaxReceive {
			buf = make([]byte, min(4*n, driver.MaxReceive))
		}
	}
}
