// Package driver is the seam between a loop and the world outside it: time,
// goroutines, names and sockets. Nothing above it knows which driver runs.
//
// The seam is completion-style. A loop starts operations, waits, and then
// takes their results one at a time. A driver never calls the loop's code,
// other than the functions given to Offload and Options.Control.
package driver

import (
	"context"
	"errors"
	"math"
	"net/netip"
	"os"
	"syscall"
	"time"
)

// Driver is one loop's way out. Only the loop calls it, unless a method says
// otherwise, but the loop may move from one goroutine to another.
//
// Errors do not name addresses, which the caller adds: they read like
// "connect: connection refused" and match the system's error number.
type Driver interface {
	// Epoch is the zero of the loop's clock, which reads time.Since(Epoch()).
	Epoch() time.Time
	// Wait returns once there are completions, Wake has been called, or the
	// clock has reached deadline, which may be Poll or Never.
	Wait(deadline time.Duration) error
	// Next stores the next completion in c. It reports false when those of
	// the last Wait, to which one socket adds a bounded number, are used up.
	// Any left untaken are kept for after the next Wait.
	Next(c *Completion) bool
	// Submit starts operations that the driver holds back for the next Wait.
	// The loop calls it when it stops running.
	Submit()
	// Wake ends the current Wait, or else the next. Any goroutine may call
	// it, also after Close.
	Wake()
	// Offload runs work on another goroutine and then, however work ended,
	// finish, which any goroutine may run. It does both again for as long as
	// finish reports true.
	Offload(work func(), finish func() (again bool))
	// Resolve looks up host for network "ip", "ip4" or "ip6", best address
	// first. It may block, and any goroutine may call it.
	Resolve(ctx context.Context, network, host string) ([]netip.Addr, error)
	// LookUpPort gives the number of a service, such as "http", likewise.
	LookUpPort(ctx context.Context, network, service string) (int, error)

	// Listen binds a socket. Nothing is accepted or received before Receive.
	Listen(at Endpoint, o Options) (Socket, error)
	// Connect starts connecting. Unless it fails, one Connected follows.
	Connect(to Endpoint, o Options) (Socket, error)
	// Adopt makes a socket of a copy of f's descriptor. It needs no Connected.
	Adopt(f *os.File, d Description, o Options) (Socket, error)
	// Local is the address that an IP socket is bound to.
	Local(s Socket) netip.AddrPort
	// Dropped counts the datagrams that s has had no room for, if that is known.
	Dropped(s Socket) int
	// Receive turns the flow of Received completions, or of Accepted ones for
	// a stream listener, on or off. What was under way may still arrive after
	// it is turned off, Overrun bytes at most. A completion with an error
	// turns it off.
	Receive(s Socket, on bool)
	// Send hands b to the network and returns how much went at once: all of
	// it, unless there is an error. After ErrPending one Sent or Writable
	// follows, and until then b[n:] belongs to the driver and s must not
	// send. A datagram goes whole or not at all, to the given address if s is
	// not connected. An ICMP4 message comes with its checksum.
	Send(s Socket, b []byte, to netip.AddrPort) (n int, err error)
	// SendBatch sends the first datagrams of a batch, from an IP socket without
	// a peer and with no send pending, and returns how many have gone. It may
	// stop anywhere, and Send then finds out about the next.
	SendBatch(s Socket, batch []Datagram) int
	// Shutdown ends the sending side of a stream with no send pending.
	Shutdown(s Socket)
	// Settled reports that closing a stream now would lose nothing: the peer
	// has acknowledged all that was sent, and nothing waits to be received.
	// A serial line has only to have sent it. A driver that cannot tell says false.
	Settled(s Socket) bool
	// Release cancels the socket's operations and closes it at once, with a
	// reset if asked. No completion follows, and its number may be used again.
	// The bytes of a pending send stay with the driver for good. A unix
	// listener's file is removed, unless it was adopted.
	Release(s Socket, reset bool)

	// Close releases every socket and all else that the driver holds.
	Close() error
}

// Deadlines with a meaning of their own.
const (
	Poll  time.Duration = 0
	Never time.Duration = math.MaxInt64
)

// MaxReceive is the most data that one completion carries, and Overrun the
// most that arrives for a socket after its receiving was turned off.
const (
	MaxReceive = 64 << 10
	Overrun    = 128 << 10
)

// ErrPending is Send's answer when a completion will follow.
var ErrPending = errors.New("operation pending")

// Socket names an open socket. Drivers keep the numbers small enough to index
// a slice.
type Socket int32

// Endpoint is where a socket listens or connects. To listen with no IP address
// means every address of both families. To listen on a multicast group means to
// join it, and to share the port on every address of its family. IPv4 addresses
// are never in mapped form, here or elsewhere in the seam.
type Endpoint struct {
	Network Network
	Addr    netip.AddrPort // for the networks of IP
	Path    string         // for the others; a leading @ names an abstract socket
}

// Options are a socket's settings. Accepted sockets have their listener's, and
// TCP always runs without Nagle's delay.
type Options struct {
	ReusePort bool
	V6Only    bool          // a listener on :: takes no IPv4
	Source    netip.Addr    // where to connect from, if valid
	KeepAlive time.Duration // idle time before, and between, TCP probes; 0: none
	TTL       int           // of all that is sent; 0: the system's
	Interface string        // for multicast
	Line      Line          // for Serial
	// Control gets the descriptor after the other settings, and before it is
	// bound or connected. Any goroutine may call it.
	Control func(network, address string, c syscall.RawConn) error
}

// Datagram is one of a batch, of which a driver takes MaxBatch at most.
type Datagram struct {
	Data []byte
	To   netip.AddrPort
}

// MaxBatch is the most datagrams that go in one system call.
const MaxBatch = 16

// Op says which operation completed.
type Op uint8

// The operations, with the fields that each sets beside Socket and Err.
const (
	Connected Op = iota + 1
	Accepted     // Child and Peer
	Received     // Data, and Peer and TTL for a datagram; Err is io.EOF at the end of a stream
	Sent         // N: how much more of the pending send has gone
	Writable     // no more of the pending send has gone: send it again
)

// Completion is the result of one operation. It has data or an error, never both.
type Completion struct {
	Op     Op
	TTL    uint8 // 0 if unknown
	Socket Socket
	Child  Socket
	N      int
	Data   []byte // valid until the next call of Next, Wait or Close
	Peer   netip.AddrPort
	Err    error
}
