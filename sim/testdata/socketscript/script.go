package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"

	"golang.org/x/sys/unix"
)

// file is one of a script's descriptors.
type file struct {
	number  int // in the order of opening
	kind    string
	fd      int
	address unix.Sockaddr // if the script has bound it
	peer    *file         // of a datagram socket
	closed  bool
}

func (f *file) String() string { return fmt.Sprint(f.kind, f.number) }

type script struct {
	*rand.Rand
	seed, family int
	opened       int
	files        []*file
	epoll        int
}

const flags = unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC

func (s *script) run() {
	const steps, fewest = 150, 3
	s.epoll = must(unix.EpollCreate1(0))
	operations := []func(*file){
		s.write, s.write, s.write, s.read, s.read, s.read, s.receive, s.poll, s.poll, s.shutdown, s.takeError, s.names,
		s.connect, s.connect, s.accept, s.sendTo, s.sendTo, s.watch, s.collect, s.queued, s.close,
	}
	for range steps {
		if len(s.files) < fewest || s.IntN(25) == 0 {
			s.open()
		}
		operations[s.IntN(len(operations))](s.pick())
	}
	for _, f := range s.files {
		check(unix.Close(f.fd))
	}
	check(unix.Close(s.epoll))
}

func (s *script) pick() *file { return s.files[s.IntN(len(s.files))] }

func (s *script) add(kind string, fd int) *file {
	s.opened++
	f := &file{number: s.opened, kind: kind, fd: fd}
	s.files = append(s.files, f)
	if kind == "stream" && s.family != unix.AF_UNIX {
		check(unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)) // The simulator has no Nagle's delay.
	}
	say("open", f)
	return f
}

func (s *script) bound(kind string, socketType int) *file {
	f := s.add(kind, must(unix.Socket(s.family, socketType|flags, 0)))
	check(unix.Bind(f.fd, map[int]unix.Sockaddr{
		unix.AF_INET:  &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}},
		unix.AF_INET6: &unix.SockaddrInet6{Addr: [16]byte{15: 1}},
		unix.AF_UNIX:  &unix.SockaddrUnix{Name: fmt.Sprint(s.seed, "-", f.number)},
	}[s.family]))
	f.address = must(unix.Getsockname(f.fd))
	return f
}

func (s *script) open() {
	switch s.IntN(8) {
	case 0:
		var ends [2]int
		check(unix.Pipe2(ends[:], flags))
		s.add("pipe", ends[0])
		s.add("pipe", ends[1])
	case 1:
		s.add("eventfd", must(unix.Eventfd(0, flags|s.IntN(2)*unix.EFD_SEMAPHORE)))
	case 2:
		s.bound("datagram", unix.SOCK_DGRAM)
		s.bound("datagram", unix.SOCK_DGRAM)
	case 3:
		s.bound("deaf", unix.SOCK_STREAM)
		s.add("stream", must(unix.Socket(s.family, unix.SOCK_STREAM|flags, 0)))
	default:
		listener := s.bound("listener", unix.SOCK_STREAM)
		check(unix.Listen(listener.fd, 128))
		s.connectTo(s.add("stream", must(unix.Socket(s.family, unix.SOCK_STREAM|flags, 0))), listener)
		if s.IntN(4) > 0 {
			s.accept(listener)
			s.close(listener)
		}
	}
}

// target returns one of the script's sockets that f could send to, or nil.
func (s *script) target(f *file) *file {
	all := slices.DeleteFunc(slices.Clone(s.files), func(to *file) bool {
		return to.address == nil || to == f || (to.kind == "datagram") != (f.kind == "datagram")
	})
	if len(all) == 0 {
		return nil
	}
	return all[s.IntN(len(all))]
}

// connect gives each socket one attempt.
func (s *script) connect(f *file) {
	if to := s.target(f); to != nil && f.peer == nil && f.kind != "deaf" && f.kind != "listener" {
		s.connectTo(f, to)
	}
}

func (s *script) connectTo(f, to *file) {
	err := unix.Connect(f.fd, to.address)
	if err == nil || err == unix.EINPROGRESS {
		f.peer = to
	}
	say("connect", f, to, err)
}

func (s *script) accept(f *file) {
	fd, from, err := unix.Accept4(f.fd, flags)
	say("accept", f, s.describe(from), err)
	if err == nil {
		s.add("stream", fd).peer = f
	}
}

// describe leaves out ports, which differ.
func (s *script) describe(a unix.Sockaddr) string {
	for _, f := range s.files {
		if a != nil && f.kind == "datagram" && s.family != unix.AF_UNIX && reflect.DeepEqual(f.address, a) {
			return f.String()
		}
	}
	switch a := a.(type) {
	case *unix.SockaddrInet4:
		return fmt.Sprint(a.Addr, a.Port != 0)
	case *unix.SockaddrInet6:
		return fmt.Sprint(a.Addr, a.Port != 0)
	case *unix.SockaddrUnix:
		return a.Name
	}
	return "nobody"
}

func (s *script) data() []byte {
	b := make([]byte, []int{0, 1, 8, 8, 20}[s.IntN(5)])
	if len(b) > 0 {
		b[0] = byte(1 + s.IntN(9))
	}
	return b
}

func (s *script) write(f *file) {
	b := s.data()
	if f.kind == "datagram" && f.peer != nil && f.peer.closed && s.family != unix.AF_UNIX || f.kind == "eventfd" && len(b) > 8 {
		return // Another process may have the port by now; kernels differ over such a write.
	}
	n, err := unix.Write(f.fd, b)
	say("write", f, len(b), n, err)
}

func (s *script) sendTo(f *file) {
	if to := s.target(f); to != nil && f.kind == "datagram" {
		b := s.data()
		say("sendto", f, to, len(b), unix.Sendto(f.fd, b, 0, to.address))
	}
}

func (s *script) read(f *file) {
	b := s.data()
	n, err := unix.Read(f.fd, b)
	say("read", f, len(b), b[:max(n, 0)], err)
}

func (s *script) receive(f *file) {
	b, how := make([]byte, 1+s.IntN(10)), s.IntN(2)*unix.MSG_PEEK
	n, _, got, from, err := unix.Recvmsg(f.fd, b, nil, how)
	if f.kind != "datagram" {
		from = nil
	}
	say("recvmsg", f, how, len(b), b[:max(n, 0)], got, s.describe(from), err)
}

func (s *script) queued(f *file) {
	if f.kind != "listener" {
		n, err := unix.IoctlGetInt(f.fd, unix.TIOCINQ)
		say("queued", f, n, err)
	}
}

const interesting = unix.POLLIN | unix.POLLOUT | unix.POLLRDHUP

func (s *script) poll(f *file) {
	entry := []unix.PollFd{{Fd: int32(f.fd), Events: interesting}}
	_, err := unix.Poll(entry, 0)
	for err == unix.EINTR { // The runtime's own signals interrupt it.
		_, err = unix.Poll(entry, 0)
	}
	say("poll", f, fmt.Sprintf("%#x", entry[0].Revents), err)
}

func (s *script) watch(f *file) {
	operation := []int{unix.EPOLL_CTL_ADD, unix.EPOLL_CTL_ADD, unix.EPOLL_CTL_MOD, unix.EPOLL_CTL_DEL}[s.IntN(4)]
	events := []uint32{unix.EPOLLIN, interesting, unix.EPOLLIN | unix.EPOLLONESHOT}[s.IntN(3)]
	say("epoll_ctl", f, operation, events, unix.EpollCtl(s.epoll, operation, f.fd, &unix.EpollEvent{Events: events, Fd: int32(f.number)}))
}

func (s *script) collect(*file) { say("epoll_wait", ready(s.epoll)) }

func ready(epoll int) (found []string) {
	events := make([]unix.EpollEvent, 100)
	events = events[:must(unix.EpollWait(epoll, events, 0))]
	slices.SortFunc(events, func(a, b unix.EpollEvent) int { return cmp.Compare(a.Fd, b.Fd) })
	for _, e := range events {
		found = append(found, fmt.Sprintf("%d:%#x", e.Fd, e.Events))
	}
	return found
}

func (s *script) shutdown(f *file) {
	if f.kind == "pipe" || f.kind == "stream" && f.peer != nil {
		say("shutdown", f, unix.Shutdown(f.fd, unix.SHUT_WR))
	}
}

func (s *script) takeError(f *file) {
	errno, err := unix.GetsockoptInt(f.fd, unix.SOL_SOCKET, unix.SO_ERROR)
	say("SO_ERROR", f, errno, err)
}

func (s *script) names(f *file) {
	a, err := unix.Getpeername(f.fd)
	say("getpeername", f, s.describe(a), err)
}

func (s *script) close(f *file) {
	if f.kind == "stream" && s.IntN(4) == 0 {
		say("linger", f, unix.SetsockoptLinger(f.fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}))
	}
	say("close", f, unix.Close(f.fd))
	f.closed = true
	s.files = slices.DeleteFunc(s.files, func(other *file) bool { return other == f })
}
