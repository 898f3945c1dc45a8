//go:build linux && (amd64 || arm64)

package socketcalls

import (
	"errors"
	"fmt"
	"maps"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/sim/bridge"
	"github.com/axle/axle/internal/sim/kernel"
)

// Attach gives a process the calls.
func Attach(p *bridge.Process) { maps.Copy(p.Handlers, handlers) }

var handlers = bridge.Handlers{
	unix.SYS_SOCKET:      createSocket,
	unix.SYS_SOCKETPAIR:  createPair,
	unix.SYS_BIND:        withAddress(func(_ *bridge.Call, s socket, a address) error { return s.bind(a) }),
	unix.SYS_CONNECT:     withAddress(func(c *bridge.Call, s socket, a address) error { return s.connect(c, a) }),
	unix.SYS_LISTEN:      withStream(func(c *bridge.Call, s *stream) (int, error) { return 0, s.listen(c.Int(1)) }),
	unix.SYS_ACCEPT:      withStream(func(c *bridge.Call, s *stream) (int, error) { return accept(c, s, 0) }),
	unix.SYS_ACCEPT4:     withStream(func(c *bridge.Call, s *stream) (int, error) { return accept(c, s, c.Int(3)) }),
	unix.SYS_SHUTDOWN:    withSocket(shutdown),
	unix.SYS_GETSOCKNAME: withSocket(getName),
	unix.SYS_GETPEERNAME: withSocket(getPeerName),
	unix.SYS_SETSOCKOPT:  withSocket(setOption),
	unix.SYS_GETSOCKOPT:  withSocket(getOption),
	unix.SYS_SENDTO:      withSocket(sendTo),
	unix.SYS_RECVFROM:    withSocket(receiveFrom),
	unix.SYS_SENDMSG:     withSocket(func(c *bridge.Call, s socket) (int, error) { return sendMessage(c, s, c.Args[1], c.Int(2)) }),
	unix.SYS_RECVMSG:     withSocket(func(c *bridge.Call, s socket) (int, error) { return receiveMessage(c, s, c.Args[1], c.Int(2)) }),
	unix.SYS_SENDMMSG:    withSocket(inBatches(sendMessage)),
	unix.SYS_RECVMMSG:    withSocket(inBatches(receiveMessage)),
	// Linux says so of files that it cannot splice. Go then copies with read and write.
	unix.SYS_SPLICE: func(*bridge.Call) (int, error) { return 0, unix.EINVAL },
}

func withSocket(handle func(*bridge.Call, socket) (int, error)) bridge.Handler {
	return bridge.WithFile(func(c *bridge.Call, d *bridge.Description) (int, error) {
		s, ok := d.File.(socket)
		if !ok {
			return 0, unix.ENOTSOCK
		}
		return handle(c, s)
	})
}

func withStream(handle func(*bridge.Call, *stream) (int, error)) bridge.Handler {
	return withSocket(func(c *bridge.Call, s socket) (int, error) {
		st, ok := s.(*stream)
		if !ok {
			return 0, unix.EOPNOTSUPP
		}
		return handle(c, st)
	})
}

func withAddress(handle func(*bridge.Call, socket, address) error) bridge.Handler {
	return withSocket(func(c *bridge.Call, s socket) (int, error) {
		a, err := loadAddress(c, c.Args[1], c.Int(2))
		if err != nil {
			return 0, err
		}
		return 0, handle(c, s, a)
	})
}

const openFlags = unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC

// sort is what socket(2) is asked for.
type sort struct{ family, kind, protocol int }

var networks = map[sort]driver.Network{
	{unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_TCP}:     driver.TCP,
	{unix.AF_INET6, unix.SOCK_STREAM, unix.IPPROTO_TCP}:    driver.TCP,
	{unix.AF_INET, unix.SOCK_DGRAM, unix.IPPROTO_UDP}:      driver.UDP,
	{unix.AF_INET6, unix.SOCK_DGRAM, unix.IPPROTO_UDP}:     driver.UDP,
	{unix.AF_INET, unix.SOCK_DGRAM, unix.IPPROTO_ICMP}:     driver.ICMP4,
	{unix.AF_INET6, unix.SOCK_DGRAM, unix.IPPROTO_ICMPV6}:  driver.ICMP6,
	{unix.AF_UNIX, unix.SOCK_STREAM, 0}:                    driver.Unix,
	{unix.AF_UNIX, unix.SOCK_DGRAM, 0}:                     driver.Unixgram,
	{unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_ROUTE}:   driver.Packet,
	{unix.AF_NETLINK, unix.SOCK_DGRAM, unix.NETLINK_ROUTE}: driver.Packet,
}

func newSocket(c *bridge.Call) (socket, error) {
	s := sort{c.Int(0), c.Int(1) &^ openFlags, c.Int(2)}
	isIP := s.family == unix.AF_INET || s.family == unix.AF_INET6
	if isIP && s.protocol == 0 {
		s.protocol = map[int]int{unix.SOCK_STREAM: unix.IPPROTO_TCP, unix.SOCK_DGRAM: unix.IPPROTO_UDP}[s.kind]
	}
	network, ok := networks[s]
	b := base{
		process: c.Process, kernel: kernel.Of(c.Host), network: network, options: map[option][]byte{},
		family: s.family, kind: s.kind, protocol: s.protocol,
	}
	switch {
	case !ok:
		return nil, s.refusal(c, isIP)
	case s.family == unix.AF_NETLINK:
		return &netlink{base: b}, nil
	case s.kind == unix.SOCK_STREAM:
		return &stream{base: b}, nil
	}
	return &datagrams{base: b}, nil
}

func (s sort) refusal(c *bridge.Call, isIP bool) error {
	if s.protocol != unix.IPPROTO_MPTCP { // Package net tries it for every listener.
		c.Lacks(fmt.Sprintf("sockets of family %d, type %d and protocol %d", s.family, s.kind, s.protocol))
	}
	switch {
	case isIP && s.kind == unix.SOCK_RAW:
		return unix.EPERM // as without CAP_NET_RAW
	case isIP || s.family == unix.AF_NETLINK:
		return unix.EPROTONOSUPPORT
	case s.family == unix.AF_UNIX:
		return unix.ESOCKTNOSUPPORT
	}
	return unix.EAFNOSUPPORT
}

func createSocket(c *bridge.Call) (int, error) {
	s, err := newSocket(c)
	if err != nil {
		return 0, err
	}
	return open(s, c.Int(1)&openFlags)
}

func createPair(c *bridge.Call) (int, error) {
	first, err := newSocket(c)
	if err != nil {
		return 0, err
	}
	if !first.common().isUnix() {
		return 0, unix.EOPNOTSUPP
	}
	second, _ := newSocket(c) // It is of the same sort.
	if err := join(first, second); err != nil {
		return 0, err
	}
	flags := c.Int(1) & openFlags
	return 0, c.OpenPair(c.Args[3], func() (int, error) { return open(first, flags) }, func() (int, error) { return open(second, flags) })
}

// join connects two new unix sockets of one sort.
func join(first, second socket) error {
	if s, ok := first.(*stream); ok {
		a, b := s.kernel.Pair()
		s.attach(a)
		second.(*stream).attach(b)
		return nil
	}
	a, b := first.(*datagrams), second.(*datagrams)
	return errors.Join(a.ensureBound(), b.ensureBound(), a.socket.ConnectUnix(b.socket.Path()), b.socket.ConnectUnix(a.socket.Path()))
}

func accept(c *bridge.Call, listener *stream, flags int) (int, error) {
	if flags&^openFlags != 0 {
		return 0, unix.EINVAL
	}
	s, err := listener.accept(c)
	if err != nil {
		return 0, err
	}
	if err := storeAddress(c, s.far(), c.Args[1], c.Args[2]); err != nil {
		s.Close()
		return 0, err
	}
	return open(s, flags)
}

func shutdown(c *bridge.Call, s socket) (int, error) {
	if how := c.Int(1); how >= unix.SHUT_RD && how <= unix.SHUT_RDWR {
		return 0, s.shutdown(how)
	}
	return 0, unix.EINVAL
}

func getName(c *bridge.Call, s socket) (int, error) {
	return 0, storeAddress(c, s.local(), c.Args[1], c.Args[2])
}

func getPeerName(c *bridge.Call, s socket) (int, error) {
	a, err := s.peer()
	if err != nil {
		return 0, err
	}
	return 0, storeAddress(c, a, c.Args[1], c.Args[2])
}
