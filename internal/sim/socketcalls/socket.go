//go:build linux && (amd64 || arm64)

package socketcalls

import (
	"errors"
	"net/netip"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/sim/bridge"
	"github.com/axle/axle/internal/sim/filecalls"
	"github.com/axle/axle/internal/sim/kernel"
)

// socket is a *stream, a *datagrams or a *netlink.
type socket interface {
	bridge.Pollable
	common() *base
	bind(a address) error
	connect(c *bridge.Call, a address) error
	shutdown(how int) error
	local() address
	peer() (address, error)
	// send takes the zero address for the peer.
	send(c *bridge.Call, buffers []bridge.Buffer, to address, flags int) (int, error)
	receive(c *bridge.Call, most, flags int) (message, error)
	// takeError is SO_ERROR.
	takeError() error
	// applyOptions is called when one has changed.
	applyOptions()
}

// message is what one call receives. Its data may be more than the caller has room for.
type message struct {
	data    []byte
	from    address
	control []byte
}

// base is what all sockets have.
type base struct {
	process                *bridge.Process
	kernel                 *kernel.Kernel
	description            *bridge.Description
	family, kind, protocol int
	network                driver.Network
	options                map[option][]byte // those that were set
	queue                  bridge.Queue
	name                   string // that a unix socket is bound to, as it was given
}

func (b *base) common() *base { return b }

func (b *base) Queue() *bridge.Queue { return &b.queue }

func (b *base) isUnix() bool { return b.family == unix.AF_UNIX }

// open gives a socket a descriptor. The flags are SOCK_NONBLOCK and SOCK_CLOEXEC.
func open(s socket, flags int) (int, error) {
	b := s.common()
	fd, err := b.process.Files.Open(s, unix.S_IFSOCK, unix.O_RDWR|flags)
	if err == nil {
		b.description, err = b.process.Files.Get(fd)
	}
	return fd, err
}

// wait is what a call returns that cannot go on yet. The timeout is SO_RCVTIMEO or SO_SNDTIMEO.
func (b *base) wait(c *bridge.Call, flags int, timeout option) error {
	if !b.description.Blocks() || flags&unix.MSG_DONTWAIT != 0 {
		return unix.EAGAIN
	}
	limit := b.timeout(timeout)
	if limit == 0 {
		return c.Wait(&b.queue)
	}
	if err := c.WaitFor(limit, &b.queue); err != nil {
		return err
	}
	return unix.EAGAIN
}

// ipAddress puts an address into the socket's family.
func (b *base) ipAddress(ip netip.AddrPort) address { return address{family: b.family, ip: ip} }

// checkFamily says why the socket cannot use an address, if it cannot.
func (b *base) checkFamily(a address) error {
	switch {
	case a.family == b.family:
		return nil
	case b.isUnix() || b.family == unix.AF_INET6 && a.family == unix.AF_INET:
		return unix.EINVAL
	}
	return unix.EAFNOSUPPORT
}

// checkDestination is checkFamily for an address to connect or send to.
func (b *base) checkDestination(a address) error {
	if b.family == unix.AF_INET6 && a.ip.Addr().Is4() && b.isSet(v6Only) {
		return unix.ENETUNREACH
	}
	return b.checkFamily(a)
}

// claim binds the socket in the kernel.
func (b *base) claim(a address) (*kernel.Binding, error) {
	if err := b.checkFamily(a); err != nil {
		return nil, err
	}
	if b.isUnix() {
		return b.claimPath(a.path)
	}
	o := driver.Options{ReusePort: b.isSet(reusePort) || b.network == driver.UDP && b.isSet(reuseAddress), V6Only: b.isSet(v6Only)}
	if o.V6Only && a.ip.Addr().Is4() {
		return nil, unix.EINVAL
	}
	return b.kernel.Bind(driver.Endpoint{Network: b.network, Addr: a.ip}, o)
}

// anyAddress is what an IP socket is bound to if it is used before bind.
func (b *base) anyAddress() address {
	if b.family == unix.AF_INET {
		return b.ipAddress(netip.AddrPortFrom(netip.IPv4Unspecified(), 0))
	}
	return b.ipAddress(netip.AddrPortFrom(netip.IPv6Unspecified(), 0))
}

func (b *base) claimPath(name string) (*kernel.Binding, error) {
	if name == "" {
		name = b.kernel.AbstractName()
	}
	binding, err := b.bindPath(name)
	if err == nil {
		b.name = name
	}
	return binding, err
}

func (b *base) bindPath(name string) (*kernel.Binding, error) {
	if isAbstract(name) {
		return b.kernel.Bind(driver.Endpoint{Network: b.network, Path: name}, driver.Options{})
	}
	path, err := filecalls.MakeSocketFile(b.process, name)
	switch {
	case errors.Is(err, unix.EEXIST):
		return nil, unix.EADDRINUSE
	case err != nil:
		return nil, err
	}
	return b.kernel.BindFile(b.network, path, name), nil
}

// reach calls use with the kernel's path for the name of a unix socket.
func (b *base) reach(name string, use func(path string) error) error {
	if isAbstract(name) {
		return use(name)
	}
	path, fileErr := filecalls.ResolveSocket(b.process, name)
	if fileErr != nil && (!errors.Is(fileErr, unix.ENOENT) || b.kernel.HasFile(b.network, path)) {
		return fileErr
	}
	err := use(path) // The sockets of loops have no files.
	if fileErr == nil && errors.Is(err, unix.ENOENT) {
		return unix.ECONNREFUSED
	}
	return err
}

// hiddenName begins the name of a unix socket that Linux would leave without one.
const hiddenName = "@unnamed"

// unixPeer returns the address of a unix socket that the kernel names.
func unixPeer(peer netip.AddrPort) address {
	path := driver.PeerPath(peer)
	if strings.HasPrefix(path, hiddenName) {
		path = ""
	}
	return address{family: unix.AF_UNIX, path: path}
}
