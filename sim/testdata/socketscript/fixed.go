package main

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/signal"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

var loopback = &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}

func socket(family, kind int) int { return must(unix.Socket(family, kind, 0)) }

func mistakes() {
	tcp, other, udp := socket(unix.AF_INET, unix.SOCK_STREAM), socket(unix.AF_INET, unix.SOCK_STREAM), socket(unix.AF_INET, unix.SOCK_DGRAM)
	say("bind", unix.Bind(-1, loopback), unix.Bind(tcp, &unix.SockaddrInet6{Addr: [16]byte{15: 1}}), unix.Bind(tcp, loopback), unix.Bind(tcp, loopback))
	say("listen", unix.Listen(udp, 1), unix.Listen(tcp, 1), unix.Listen(tcp, 2), unix.Bind(other, must(unix.Getsockname(tcp))))
	say("shutdown", unix.Shutdown(other, unix.SHUT_WR), unix.Shutdown(other, 7))
	check(unix.Bind(udp, loopback))
	say("too long", unix.Sendto(udp, make([]byte, 65508), 0, must(unix.Getsockname(udp))))
	say("bad address", errnoOf(unix.Syscall(unix.SYS_GETSOCKNAME, uintptr(tcp), 8, 8)))
	say(unix.Socketpair(unix.AF_INET, unix.SOCK_STREAM, 0))

	first, second, client := socket(unix.AF_UNIX, unix.SOCK_STREAM), socket(unix.AF_UNIX, unix.SOCK_STREAM), socket(unix.AF_UNIX, unix.SOCK_STREAM)
	path := &unix.SockaddrUnix{Name: "path"}
	say("unix", unix.Connect(client, path), unix.Bind(first, path), unix.Bind(second, path), unix.Connect(client, path), unix.Listen(first, 1))
	say("unlinked", os.Remove("path"), unix.Connect(client, path), unix.Bind(second, path), unix.Close(second), unix.Connect(client, path))

	var old unix.Rlimit
	check(unix.Getrlimit(unix.RLIMIT_NOFILE, &old))
	check(unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 3, Max: old.Max}))
	say(unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0))
	check(unix.Setrlimit(unix.RLIMIT_NOFILE, &old))

	a, b := must(unix.EpollCreate1(0)), must(unix.EpollCreate1(0))
	add := func(epoll, fd int) error { return unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{}) }
	say("epoll", add(a, a), add(a, b), add(b, a), add(tcp, udp), add(a, -1))
	_, err := unix.Wait4(-1, nil, 0, nil)
	say("process", unix.Kill(os.Getpid(), 0), unix.Kill(os.Getpid(), 100), err)
}

func errnoOf(_, _ uintptr, errno unix.Errno) error { return errno }

func options() {
	for _, kind := range []int{unix.SOCK_STREAM, unix.SOCK_DGRAM} {
		fd := socket(unix.AF_INET, kind)
		for _, o := range [][3]int{
			{unix.SOL_SOCKET, unix.SO_REUSEADDR, 5}, {unix.SOL_SOCKET, unix.SO_KEEPALIVE, 1}, {unix.SOL_SOCKET, unix.SO_RCVBUF, 10_000},
			{unix.SOL_SOCKET, unix.SO_TYPE, 1}, {unix.SOL_SOCKET, unix.SO_PROTOCOL, 1}, {unix.SOL_SOCKET, unix.SO_ACCEPTCONN, 1},
			{unix.IPPROTO_TCP, unix.TCP_NODELAY, 1}, {unix.IPPROTO_TCP, unix.TCP_KEEPIDLE, 30}, {unix.IPPROTO_TCP, unix.TCP_KEEPIDLE, 0},
			{unix.IPPROTO_IP, unix.IP_TTL, 9}, {unix.IPPROTO_IP, unix.IP_TTL, 256}, {unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 1},
		} {
			setErr := unix.SetsockoptInt(fd, o[0], o[1], o[2])
			value, err := unix.GetsockoptInt(fd, o[0], o[1])
			say("option", kind, o, setErr, value, err)
		}
	}
}

// edges are what a program with its own edge-triggered loop relies on.
func edges() {
	epoll, pair := must(unix.EpollCreate1(0)), must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|flags, 0))
	counter, timer := must(unix.Eventfd(0, flags)), must(unix.TimerfdCreate(unix.CLOCK_MONOTONIC, flags))
	for i, fd := range []int{pair[0], counter, timer} {
		check(unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: interesting | unix.EPOLLET, Fd: int32(i)}))
	}
	b := make([]byte, 1<<20)
	for _, step := range []func(){
		func() {},
		func() { must(unix.Write(pair[1], b[:2])) },
		func() { must(unix.Read(pair[0], b[:1])) },
		func() { must(unix.Write(pair[1], b[:1])) },
		func() { must(unix.Write(counter, []byte{1, 0, 0, 0, 0, 0, 0, 0})) },
		func() {
			untilBlocked(func() (int, error) { return unix.Write(pair[0], b) })
			ready(epoll) // The simulator's send buffer drains into the peer's, which is an edge.
		},
		func() { untilBlocked(func() (int, error) { return unix.Read(pair[1], b) }) },
		func() {
			check(unix.TimerfdSettime(timer, 0, &unix.ItimerSpec{Value: unix.Timespec{Nsec: 1e6}}, nil))
			for n := 0; n < 1; {
				n, _ = unix.Poll([]unix.PollFd{{Fd: int32(timer), Events: unix.POLLIN}}, -1)
			}
		},
		func() { say(b[:must(unix.Read(timer, b))]) },
		func() { check(unix.Close(pair[1])) },
	} {
		step()
		say("edge", ready(epoll), ready(epoll))
	}
}

func untilBlocked(call func() (int, error)) {
	for idle := 0; idle < 3; {
		if _, err := call(); err != nil {
			idle++
		}
	}
}

// blocking calls hold up only their own goroutine.
func blocking() {
	pair := must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0))
	var ends [2]int
	check(unix.Pipe(ends[:]))
	for _, fds := range [][2]int{pair, ends} {
		sent := bytes.Repeat([]byte("0123456789"), 100_000)
		go func() {
			w := os.NewFile(uintptr(fds[1]), "")
			must(w.Write(sent))
			check(w.Close())
		}()
		say("blocking", bytes.Equal(must(io.ReadAll(os.NewFile(uintptr(fds[0]), ""))), sent))
	}
	pair = must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0))
	check(unix.SetsockoptTimeval(pair[0], unix.SOL_SOCKET, unix.SO_RCVTIMEO, &unix.Timeval{Usec: 1000}))
	var err error = unix.EINTR
	for err == unix.EINTR {
		_, err = unix.Read(pair[0], make([]byte, 1))
	}
	say("timeout", err)
	must(unix.Write(pair[1], []byte("x")))
	var readable unix.FdSet
	readable.Set(pair[0])
	readable.Set(pair[1])
	say("select", must(unix.Select(max(pair[0], pair[1])+1, &readable, nil, nil, nil)), readable.IsSet(pair[0]), readable.IsSet(pair[1]))
}

func batches() {
	fd := socket(unix.AF_INET, unix.SOCK_DGRAM|flags)
	check(unix.Bind(fd, loopback))
	check(unix.Connect(fd, must(unix.Getsockname(fd))))
	check(unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_TTL, 7))
	check(unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_RECVTTL, 1))
	check(unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_PKTINFO, 1))
	data, control := [3][4]byte{{1}, {2}, {3}}, [3][64]byte{}
	entries := make([]struct {
		unix.Msghdr
		length uint32
	}, 3)
	for i := range entries {
		entries[i].Iov, entries[i].Iovlen = &unix.Iovec{Base: &data[i][0], Len: uint64(i + 1)}, 1
	}
	sent, _, errno := unix.Syscall6(unix.SYS_SENDMMSG, uintptr(fd), uintptr(unsafe.Pointer(&entries[0])), 2, 0, 0, 0)
	say("sendmmsg", sent, errno)
	clear(data[:])
	for i := range entries {
		entries[i].Control, entries[i].Controllen = &control[i][0], 64
	}
	got, _, errno := unix.Syscall6(unix.SYS_RECVMMSG, uintptr(fd), uintptr(unsafe.Pointer(&entries[0])), 3, 0, 0, 0)
	say("recvmmsg", got, errno, data, entries[1].length, control[1][:entries[1].Controllen])
}

// library goes through package net, whose copy between connections tries splice.
func library() {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() {
		conn := must(listener.Accept())
		must(io.Copy(conn, conn))
		check(conn.Close())
	}()
	conn := must(net.Dial("tcp", listener.Addr().String())).(*net.TCPConn)
	check(conn.SetReadDeadline(time.Now().Add(time.Millisecond)))
	_, err := conn.Read(make([]byte, 1))
	check(conn.SetReadDeadline(time.Time{}))
	must(conn.Write([]byte("echo")))
	check(conn.CloseWrite())
	say("net", errors.Is(err, os.ErrDeadlineExceeded), string(must(io.ReadAll(conn))), conn.Close(), listener.Close())
	lo := must(net.InterfaceByName("lo"))
	say("lo", lo.Index, lo.MTU, lo.Flags&net.FlagLoopback, must(lo.Addrs())[0])
}

// signals sends the process some that do not end it.
func signals(r *rand.Rand) {
	s := []unix.Signal{unix.SIGUSR1, unix.SIGUSR2, unix.SIGWINCH, unix.SIGHUP, unix.SIGTERM, unix.SIGPIPE}[r.IntN(6)]
	heard := make(chan os.Signal, 1)
	if r.IntN(2) == 0 {
		signal.Ignore(s)
		say("ignored", s, signal.Ignored(s), unix.Kill(os.Getpid(), s))
	}
	signal.Notify(heard, s)
	if s == unix.SIGPIPE {
		r, w, err := os.Pipe()
		check(errors.Join(err, r.Close()))
		say(w.Write([]byte("x")))
		check(w.Close())
	} else {
		check(must(os.FindProcess(os.Getpid())).Signal(s))
	}
	say("heard", <-heard, signal.Ignored(s))
	signal.Ignore(s) // A second one may be on its way.
}
