package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"
)

// A load keeps one message in flight on each of its connections to an echo
// server, and checks every byte that comes back. It calls the kernel directly,
// so that it costs no more than the cheapest server and does not mask any.
type load struct {
	dialogue
	epoll     int
	callers   []caller
	events    []unix.EpollEvent
	inbox     [8 * messageSize]byte
	latencies []time.Duration
	epoch     time.Time

	// timeout is epoll's, in milliseconds. At 0 the load never sleeps, so the
	// server never pays for waking it; that takes a core of its own.
	timeout int
}

// A dialogue gives the nth message, and judges each piece of the answer.
type dialogue struct {
	ask   func(n int) []byte
	judge func(c *caller, piece []byte) (whole bool, err error)

	answer    func(n int) []byte // what is due for the nth message; nil: the message
	opening   *dialogue          // comes first on each connection, once
	datagrams bool               // over UDP
}

var echoing = dialogue{ask: message, judge: (*caller).takeEcho}

type caller struct {
	fd     int
	due    []byte // what has yet to come back
	sentAt time.Duration
}

const messageSize = 512

// noise is what messages are cut from.
var noise = func() (b [8 * messageSize]byte) {
	_, _ = rand.NewChaCha8([32]byte{}).Read(b[:]) // It cannot fail.
	return b
}()

// message returns the nth message, which differs from its neighbours.
func message(n int) []byte {
	at := n % (len(noise) - messageSize)
	return noise[at : at+messageSize]
}

// newLoad connects to addr. The connections last as long as the process, and
// end with a reset, which leaves nothing in TIME_WAIT.
func newLoad(addr string, connections int, d dialogue) (*load, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	l := &load{dialogue: d, epoll: epoll, events: make([]unix.EpollEvent, 64), epoch: time.Now(), timeout: 1000}
	server := netip.MustParseAddrPort(addr)
	for len(l.callers) < connections {
		// An echo on each batch keeps the server's backlog from overflowing.
		first, batch := len(l.callers), min(500, connections-len(l.callers))
		for range batch {
			if err := l.connect(server); err != nil {
				return nil, fmt.Errorf("open %d connections to %s: %w", connections, addr, err)
			}
		}
		if err := l.open(l.callers[first:], d); err != nil {
			return nil, err
		}
	}
	return l, nil
}

// open holds the opening of d, if it has one, and then d, once on each of the callers.
func (l *load) open(callers []caller, d dialogue) error {
	if d.opening != nil {
		if err := l.open(callers, *d.opening); err != nil {
			return err
		}
	}
	l.dialogue = d
	return l.runOn(callers, len(callers))
}

func (l *load) connect(server netip.AddrPort) error {
	style := unix.SOCK_STREAM
	if l.datagrams {
		style = unix.SOCK_DGRAM
	}
	fd, err := unix.Socket(unix.AF_INET, style|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return err
	}
	err = unix.Connect(fd, &unix.SockaddrInet4{Addr: server.Addr().As4(), Port: int(server.Port())})
	for errors.Is(err, unix.EINPROGRESS) || errors.Is(err, unix.EINTR) {
		_, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, -1)
	}
	l.callers = append(l.callers, caller{fd: fd})
	if !l.datagrams {
		err = errors.Join(err, unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1))
	}
	return errors.Join(err,
		unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}),
		unix.EpollCtl(l.epoll, unix.EPOLL_CTL_ADD, fd,
			&unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: int32(len(l.callers) - 1)}),
	)
}

// run does so many echoes, and leaves their round-trip times in l.latencies.
func (l *load) run(echoes int) error { return l.runOn(l.callers, echoes) }

func (l *load) runOn(callers []caller, echoes int) error {
	sent := min(echoes, len(callers))
	for n := range sent {
		if err := l.send(&callers[n], n, time.Since(l.epoch)); err != nil {
			return err
		}
	}
	return l.await(sent, echoes)
}

// await takes so many echoes, of which some were asked for already. It asks for the others as callers come free.
func (l *load) await(sent, echoes int) error {
	l.latencies = l.latencies[:0]
	began := time.Since(l.epoch)
	for len(l.latencies) < echoes {
		ready, err := unix.EpollWait(l.epoll, l.events, l.timeout)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
		if ready <= 0 && time.Since(l.epoch)-began > time.Minute {
			return fmt.Errorf("only %d of %d echoes came back", len(l.latencies), echoes)
		}
		for i := range ready {
			c := &l.callers[l.events[i].Fd]
			if whole, err := l.receive(c); err != nil {
				return err
			} else if !whole {
				continue
			}
			now := time.Since(l.epoch)
			l.latencies = append(l.latencies, now-c.sentAt)
			if sent < echoes {
				if err := l.send(c, sent, now); err != nil {
					return err
				}
				sent++
			}
		}
	}
	return nil
}

// send sends the nth message.
func (l *load) send(c *caller, n int, now time.Duration) error {
	message := l.ask(n)
	c.due, c.sentAt = message, now
	if l.answer != nil {
		c.due = l.answer(n)
	}
	if err := unix.Send(c.fd, message, unix.MSG_NOSIGNAL); err != nil {
		return fmt.Errorf("send: %w", err)
	}
	return nil
}

func (l *load) receive(c *caller) (whole bool, err error) {
	n, err := unix.Read(c.fd, l.inbox[:])
	switch {
	case err == nil && n == 0:
		return false, errors.New("the server hung up")
	case errors.Is(err, unix.EAGAIN):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("receive: %w", err)
	}
	return l.judge(c, l.inbox[:n])
}

func (c *caller) takeEcho(piece []byte) (whole bool, err error) {
	if !bytes.HasPrefix(c.due, piece) {
		return false, errors.New("the server's echo differs from the message")
	}
	c.due = c.due[len(piece):]
	return len(c.due) == 0, nil
}
