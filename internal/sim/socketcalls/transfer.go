//go:build linux && (amd64 || arm64)

package socketcalls

import (
	"errors"
	"io"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/bridge"
)

func (s *stream) Poll() uint32 {
	events := s.events()
	if s.isConnected() && events&unix.POLLOUT == 0 {
		s.wantsRoom = true
	}
	return events
}

func (s *stream) events() uint32 {
	conn := s.conn
	switch {
	case s.listener != nil:
		return bridge.If(s.listener.HasInput(), unix.POLLIN)
	case conn == nil:
		return unix.POLLOUT | unix.POLLHUP
	case !conn.Established() && !conn.Dead():
		return 0
	}
	gone := conn.Dead() || conn.PeerClosed()
	inputEnded, outputEnded := gone || conn.InputEnded() || s.readShut, gone || conn.Shut()
	return bridge.If(conn.Unread() > 0, unix.POLLIN) |
		bridge.If(inputEnded, unix.POLLIN|unix.POLLRDHUP) |
		bridge.If(outputEnded || conn.Room() > 0, unix.POLLOUT) |
		bridge.If(inputEnded && outputEnded, unix.POLLHUP) |
		bridge.If(conn.Pending() != 0, unix.POLLERR)
}

func (s *stream) state() streamState {
	const levels = unix.POLLIN | unix.POLLOUT
	return streamState{s.received + s.conn.Unread(), s.events()&^levels | bridge.If(s.conn.Established(), levels)}
}

// changed tells those who wait only what Linux would: of room, only if it was lacking.
func (s *stream) changed() {
	state, events := s.state(), s.events()
	hasRoom := s.wantsRoom && events&unix.POLLOUT != 0
	if hasRoom {
		s.wantsRoom = false
	}
	switch old := s.notified; {
	case state.events != old.events:
		s.queue.Notify(events)
	case state.arrived != old.arrived || hasRoom:
		s.queue.Notify(bridge.If(state.arrived != old.arrived, unix.POLLIN) | bridge.If(hasRoom, unix.POLLOUT))
	}
	s.notified = state
}

func (s *stream) Queued() (in, out int) {
	if s.conn == nil {
		return 0, 0
	}
	return s.conn.Unread(), s.conn.Unacknowledged()
}

func (s *stream) Read(c *bridge.Call, most int) ([]byte, error) {
	if most == 0 {
		return nil, nil
	}
	m, err := s.receive(c, most, 0)
	return m.data, err
}

func (s *stream) receive(c *bridge.Call, most, flags int) (message, error) {
	conn := s.conn
	switch {
	case conn == nil && s.isUnix(), flags&unix.MSG_OOB != 0:
		return message{}, unix.EINVAL
	case conn == nil:
		return message{}, unix.ENOTCONN
	}
	needed := 1
	if flags&unix.MSG_WAITALL != 0 && flags&unix.MSG_DONTWAIT == 0 && s.description.Blocks() {
		needed = min(most, conn.BufferSize())
	}
	if ended := s.events()&unix.POLLRDHUP != 0; !ended && conn.Unread() < needed {
		err := s.wait(c, flags, receiveTimeout)
		if conn.Unread() == 0 || !errors.Is(err, unix.EAGAIN) {
			return message{}, err
		}
	}
	if flags&unix.MSG_PEEK != 0 && conn.Unread() > 0 {
		return message{data: conn.Peek()[:min(most, conn.Unread())]}, nil
	}
	data, err := s.take(most, min(needed, conn.Unread()))
	return message{data: data}, err
}

// take reads from a stream that has input, or will get no more.
func (s *stream) take(most, least int) ([]byte, error) {
	all := s.conn.Peek()
	n := 0
	for {
		piece, err := s.conn.Read(most - n)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		n += len(piece)
		if n >= min(least, most) {
			break
		}
	}
	s.received += n
	if n < most && s.conn.Unread() > 0 {
		// Faults.Split has cut the read short. To an edge-triggered reader, the rest arrives now.
		s.queue.Notify(unix.POLLIN)
	}
	return all[:n], nil
}

// Room implements bridge.Limited.
func (s *stream) Room() int {
	if s.conn == nil {
		return 0
	}
	return s.conn.Room()
}

func (s *stream) Write(c *bridge.Call, b []byte) (int, error) { return sender{s, 0}.Write(c, b) }

// sender is a stream that is written with the flags of send(2).
type sender struct {
	*stream
	flags int
}

func (s *stream) send(c *bridge.Call, buffers []bridge.Buffer, to address, flags int) (int, error) {
	if s.isUnix() && to.family != unix.AF_UNSPEC {
		return 0, unix.EISCONN
	}
	d := bridge.Description{File: sender{s, flags}, Flags: s.description.Flags}
	if flags&unix.MSG_DONTWAIT != 0 {
		d.Flags |= unix.O_NONBLOCK
	}
	return c.WriteFrom(&d, buffers)
}

func (s sender) Write(c *bridge.Call, b []byte) (int, error) {
	n, err := s.write(b)
	switch {
	case errors.Is(err, unix.EPIPE) && s.flags&unix.MSG_NOSIGNAL == 0:
		c.Signal(unix.SIGPIPE)
	case err != nil || n == len(b):
	case s.events()&unix.POLLOUT != 0:
		s.queue.Notify(unix.POLLOUT) // Faults.Split has cut the write short.
	case n > 0:
		s.wantsRoom = true
	default:
		s.wantsRoom = true
		err = s.wait(c, s.flags, sendTimeout)
	}
	return n, err
}

func (s *stream) write(b []byte) (int, error) {
	switch conn := s.conn; {
	case conn == nil && s.isUnix():
		return 0, unix.ENOTCONN
	case conn == nil, conn.PeerClosed():
		return 0, unix.EPIPE
	case !conn.Established() && !conn.Dead():
		return 0, nil
	default:
		return conn.Write(b)
	}
}
