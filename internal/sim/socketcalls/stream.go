//go:build linux && (amd64 || arm64)

package socketcalls

import (
	"errors"
	"maps"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/bridge"
	"github.com/axle/axle/internal/sim/kernel"
)

// stream is a TCP socket or a unix one of type SOCK_STREAM. It may be bound, and it
// may then become a listener or a connection.
type stream struct {
	base
	binding  *kernel.Binding
	listener *kernel.Listener
	conn     *kernel.Stream

	peerName   string // that a unix socket has dialled
	connecting bool   // connect has not yet told its outcome
	readShut   bool
	wantsRoom  bool // a writer has found none
	received   int
	notified   streamState
}

// streamState is what, when it changes, is an edge for epoll.
type streamState struct {
	arrived int
	events  uint32
}

func (s *stream) bind(a address) (err error) {
	if s.binding != nil || s.conn != nil {
		return unix.EINVAL
	}
	s.binding, err = s.claim(a)
	return err
}

func (s *stream) listen(backlog int) error {
	if s.conn != nil || s.binding == nil && s.isUnix() {
		return unix.EINVAL
	}
	if s.binding == nil {
		if err := s.bind(s.anyAddress()); err != nil {
			return err
		}
	}
	if backlog < 0 {
		backlog = kernel.MaxBacklog
	}
	if s.listener == nil {
		s.listener = s.binding.Listen(backlog)
		s.listener.Watch(kernel.WatcherFunc(func() { s.queue.Notify(unix.POLLIN) }))
	}
	s.listener.SetBacklog(backlog)
	return nil
}

func (s *stream) accept(c *bridge.Call) (*stream, error) {
	switch {
	case s.listener == nil:
		return nil, unix.EINVAL
	case c.Files.IsFull():
		return nil, unix.EMFILE
	case !s.listener.HasInput():
		return nil, s.wait(c, 0, receiveTimeout)
	}
	accepted := &stream{base: s.base}
	accepted.options, accepted.queue = maps.Clone(s.options), bridge.Queue{}
	accepted.attach(s.listener.Accept())
	return accepted, nil
}

func (s *stream) attach(conn *kernel.Stream) {
	s.conn = conn
	s.notified = s.state()
	conn.Watch(kernel.WatcherFunc(s.changed))
	s.applyOptions()
}

func (s *stream) applyOptions() {
	if s.conn == nil || s.isUnix() {
		return
	}
	var idle time.Duration
	if s.isSet(keepAlive) {
		idle = time.Duration(s.number(keepAliveIdle)) * time.Second
	}
	s.conn.SetKeepAlive(idle)
	s.conn.SetPatience(time.Duration(s.number(userTimeout)) * time.Millisecond)
}

func (s *stream) connect(c *bridge.Call, a address) error {
	switch {
	case s.listener != nil && s.isUnix():
		return unix.EINVAL
	case s.listener != nil, s.conn != nil && !s.connecting:
		return unix.EISCONN
	case s.conn != nil:
		return s.finishConnect(c, unix.EALREADY)
	}
	if err := s.checkDestination(a); err != nil {
		return err
	}
	if s.isUnix() {
		return s.connectUnix(c, a.path)
	}
	conn, err := s.kernel.Dial(s.local().ip, a.ip)
	if err != nil {
		return err
	}
	s.connecting = true
	s.attach(conn)
	return s.finishConnect(c, unix.EINPROGRESS)
}

// finishConnect tells the outcome of a dial. If there is none yet, a socket that does
// not block fails with unfinished.
func (s *stream) finishConnect(c *bridge.Call, unfinished unix.Errno) error {
	switch {
	case s.conn.Established():
		s.connecting = false
		return nil
	case s.conn.Dead():
		err := s.takeError()
		s.conn.Close(false)
		s.conn, s.connecting = nil, false
		if err == nil {
			return unix.ECONNABORTED
		}
		return err
	}
	if err := s.wait(c, 0, sendTimeout); !errors.Is(err, unix.EAGAIN) {
		return err
	}
	return unfinished
}

func (s *stream) connectUnix(c *bridge.Call, name string) error {
	err := s.reach(name, func(path string) error {
		conn, err := s.kernel.DialUnix(path)
		if err == nil {
			conn.SetName(s.name)
			s.peerName = name
			s.attach(conn)
		}
		return err
	})
	if errors.Is(err, unix.EAGAIN) && s.description.Blocks() {
		const retry = time.Millisecond // The kernel tells nobody when a backlog has room again.
		return c.Retry(retry)
	}
	return err
}

func (s *stream) isConnected() bool { return s.conn != nil && s.conn.Established() }

func (s *stream) local() address {
	switch {
	case s.isUnix():
		return address{family: unix.AF_UNIX, path: s.name}
	case s.conn != nil:
		return s.ipAddress(s.conn.Local())
	case s.binding != nil:
		return s.ipAddress(s.binding.Address())
	}
	return s.ipAddress(netip.AddrPort{})
}

func (s *stream) peer() (address, error) {
	if !s.isConnected() || s.isFinished() {
		return address{}, unix.ENOTCONN
	}
	return s.far(), nil
}

// isFinished reports that a TCP connection is in the state CLOSED.
func (s *stream) isFinished() bool {
	return !s.isUnix() && (s.conn.Dead() || s.conn.InputEnded() && s.conn.OutputEnded())
}

func (s *stream) far() address {
	switch {
	case !s.isUnix():
		return s.ipAddress(s.conn.Far())
	case s.peerName != "":
		return address{family: unix.AF_UNIX, path: s.peerName}
	}
	return unixPeer(s.conn.Far())
}

func (s *stream) takeError() error {
	if s.conn == nil || s.conn.Pending() == 0 {
		return nil
	}
	return s.conn.Failure("getsockopt")
}

func (s *stream) shutdown(how int) error {
	if s.listener != nil && !s.isUnix() {
		if how != unix.SHUT_WR {
			s.listener.Close(false)
			s.listener, s.binding = nil, nil
			s.queue.Notify(s.Poll())
		}
		return nil
	}
	if !s.isConnected() && s.isUnix() {
		return nil
	}
	if !s.isConnected() || s.isFinished() {
		return unix.ENOTCONN
	}
	s.readShut = s.readShut || how != unix.SHUT_WR
	if how != unix.SHUT_RD {
		s.conn.Shutdown()
	}
	s.queue.Notify(s.Poll())
	return nil
}

func (s *stream) Close() {
	if s.conn != nil {
		s.conn.Close(s.resetsOnClose())
	}
	if s.listener != nil {
		s.listener.Close(false)
	} else if s.binding != nil {
		s.binding.Unbind()
	}
}
