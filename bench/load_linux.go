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
	inbox     [2 * messageSize]byte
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

	datagrams bool // over UDP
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
		if err := l.runOn(l.callers[first:], batch); err != nil {
			return nil, err
		}
	}
	return l, nil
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
	l.latencies = l.latencies[:0]
	sent, began := 0, time.Since(l.epoch)
	for ; sent < min(echoes, len(callers)); sent++ {
		if err := callers[sent].send(l.ask(sent), time.Since(l.epoch)); err != nil {
			return err
		}
	}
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
				if err := c.send(l.ask(sent), now); err != nil {
					return err
				}
				sent++
			}
		}
	}
	return nil
}

func (c *caller) send(message []byte, now time.Duration) error {
	c.due, c.sentAt = message, now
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
