package drivertest

import (
	"net/netip"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/driver/sock"
)

// These tests look behind the driver, at the process's descriptors.
var kernelTests = append([]test{
	{"RunningOutOfDescriptorsIsReported", runningOutOfDescriptorsIsReported},
	{"ReleaseClosesTheDescriptorAtOnce", releaseClosesTheDescriptorAtOnce},
	{"BothEndsHaveTheirSettings", bothEndsHaveTheirSettings},
	{"UrgentDataStallsNothing", urgentDataStallsNothing},
}, adoptTests...)

// descriptors returns those of the process that are bound to an address.
func (l *loop) descriptors(at netip.AddrPort) (fds []int) {
	entries, err := os.ReadDir("/proc/self/fd")
	l.need(err == nil, "/proc")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && sock.Local(fd) == at {
			fds = append(fds, fd)
		}
	}
	return fds
}

func (s *socket) descriptor() int {
	fds := s.l.descriptors(s.l.Driver.Local(s.id))
	if len(fds) != 1 {
		s.l.Fatalf("a socket has the descriptors %v", fds)
	}
	return fds[0]
}

// withoutDescriptors runs fn while the process can open nothing.
func (l *loop) withoutDescriptors(fn func()) {
	var limit unix.Rlimit
	l.must(unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	l.must(unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Max: limit.Max}))
	defer func() { l.must(unix.Setrlimit(unix.RLIMIT_NOFILE, &limit)) }()
	fn()
}

func runningOutOfDescriptorsIsReported(l *loop) {
	exhausted := []error{unix.EMFILE}
	listener, at := l.listen()
	client := l.connect(at, driver.Options{})
	l.withoutDescriptors(func() {
		for range 3 {
			listener.receiveErr = nil
			l.wantError(listener.end(), exhausted, at)
			if turns := l.idle(); turns > 10 {
				l.Errorf("the driver spun through %d turns", turns)
			}
		}
		l.wantError(l.connectError(at, driver.Options{}), exhausted, at)
		_, err := l.Driver.Listen(l.endpoint(), driver.Options{})
		l.wantError(err, exhausted, at)
	})
	listener.receiveErr = nil
	talk(client, listener.accept())
}

func releaseClosesTheDescriptorAtOnce(l *loop) {
	client, server := l.pair()
	talk(client, server)
	server.receive(false)
	client.clog()
	for _, s := range []*socket{client, server} {
		at := l.Driver.Local(s.id)
		s.release(false)
		if len(l.descriptors(at)) > 0 {
			l.Errorf("the descriptor of %v is still open", at)
		}
	}
}

func bothEndsHaveTheirSettings(l *loop) {
	for _, seconds := range []int{0, 7} {
		o := driver.Options{KeepAlive: time.Duration(seconds) * time.Second}
		listener, at := l.listenAt(l.endpoint(), o)
		client, server := l.connect(at, o), listener.accept()
		listener.release(false)
		for _, fd := range []int{client.descriptor(), server.descriptor()} {
			want := func(name string, level, option, value int) {
				if got, err := unix.GetsockoptInt(fd, level, option); err != nil || got != value {
					l.Errorf("with KeepAlive %v, %s = %d, %v; want %d", o.KeepAlive, name, got, err, value)
				}
			}
			want("TCP_NODELAY", unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
			want("SO_KEEPALIVE", unix.SOL_SOCKET, unix.SO_KEEPALIVE, min(seconds, 1))
			if seconds > 0 {
				want("TCP_KEEPIDLE", unix.IPPROTO_TCP, unix.TCP_KEEPIDLE, seconds)
				want("TCP_KEEPINTVL", unix.IPPROTO_TCP, unix.TCP_KEEPINTVL, seconds)
			}
			if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC == 0 {
				l.Errorf("a child process would inherit the socket: flags %#x, %v", flags, err)
			}
		}
	}
}

// A read stops short at the mark of urgent data, although more is waiting.
func urgentDataStallsNothing(l *loop) {
	client, server := l.pair()
	talk(client, server)
	fd := client.descriptor()
	for range 3 {
		l.must(unix.Send(fd, []byte("before!"), unix.MSG_OOB))
		l.must(unix.Send(fd, []byte(" after"), 0))
		server.expect("before after")
	}
}
