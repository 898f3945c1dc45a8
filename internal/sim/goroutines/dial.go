package goroutines

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/sim/kernel"
)

const netKeepAlive = 15 * time.Second // package net's default

var processNetworks = map[string]driver.Network{
	"tcp": driver.TCP, "tcp4": driver.TCP, "tcp6": driver.TCP,
	"udp": driver.UDP, "udp4": driver.UDP, "udp6": driver.UDP,
	"unix": driver.Unix,
}

// LookupNetIP is net.Resolver's.
func (p *Process) LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error) {
	switch {
	case network != "ip" && network != "ip4" && network != "ip6":
		return nil, net.UnknownNetworkError(network)
	case p.driver.Guest().Closed():
		return nil, &net.DNSError{Err: net.ErrClosed.Error(), UnwrapErr: net.ErrClosed, Name: host}
	}
	return p.driver.Resolve(ctx, network, host)
}

// resolve returns the places that an address names, the best first.
func (p *Process) resolve(ctx context.Context, network, address string, kinds ...driver.Network) ([]driver.Endpoint, error) {
	kind, known := processNetworks[network]
	switch {
	case !known || !slices.Contains(kinds, kind):
		return nil, net.UnknownNetworkError(network)
	case kind == driver.Unix:
		return []driver.Endpoint{{Network: kind, Path: address}}, nil
	case address == "":
		address = ":0"
	}
	host, service, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := (&net.Resolver{PreferGo: true}).LookupPort(ctx, network, service)
	if err != nil {
		return nil, err
	}
	family := network[len("tcp"):]
	addrs := []netip.Addr{{}} // every address of both families
	host = cmp.Or(host, map[string]string{"4": "0.0.0.0", "6": "::"}[family])
	if host != "" {
		addrs, err = p.LookupNetIP(ctx, "ip"+family, host)
		if err != nil {
			return nil, err
		}
	}
	var places []driver.Endpoint
	for _, a := range addrs {
		places = append(places, driver.Endpoint{Network: kind, Addr: netip.AddrPortFrom(a, uint16(port))})
	}
	return places, nil
}

// DialContext is net.Dialer's. It tries a name's next address if one refuses.
func (p *Process) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	places, err := p.resolve(ctx, network, address, driver.TCP, driver.UDP, driver.Unix)
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Err: err}
	}
	var first error
	for _, to := range places {
		e := p.newEndpoint(to.Network)
		e.peer = to
		if to.Network != driver.Unix {
			e.peer.Addr = kernel.Specified(to.Addr)
		}
		e.start = func() (driver.Socket, error) { return p.driver.Connect(to, driver.Options{KeepAlive: netKeepAlive}) }
		err = e.establish(ctx, e.touch)
		switch {
		case err == nil && to.Network == driver.UDP:
			return &packetConn{socketCalls{e, network}}, nil
		case err == nil:
			return &streamConn{socketCalls{e, network}}, nil
		case first == nil:
			first = &net.OpError{Op: "dial", Net: network, Addr: netAddr(e.peer), Err: err}
		}
		if !errors.Is(err, syscall.ECONNREFUSED) {
			break
		}
	}
	return nil, first
}

// Listen is package net's.
func (p *Process) Listen(network, address string) (net.Listener, error) {
	calls, err := p.listen(network, address, driver.TCP, driver.Unix)
	if err != nil {
		return nil, err
	}
	return &streamListener{calls}, nil
}

// ListenPacket is package net's.
func (p *Process) ListenPacket(network, address string) (net.PacketConn, error) {
	calls, err := p.listen(network, address, driver.UDP)
	if err != nil {
		return nil, err
	}
	return &packetConn{calls}, nil
}

func (p *Process) listen(network, address string, kinds ...driver.Network) (socketCalls, error) {
	places, err := p.resolve(context.Background(), network, address, kinds...)
	if err != nil {
		return socketCalls{}, &net.OpError{Op: "listen", Net: network, Err: err}
	}
	at := places[0]
	e := p.newEndpoint(at.Network)
	e.local, e.passive = at, at.Network != driver.UDP
	e.start = func() (driver.Socket, error) {
		number, err := p.driver.Listen(at, driver.Options{KeepAlive: netKeepAlive, V6Only: strings.HasSuffix(network, "6")})
		e.ready = err == nil
		return number, err
	}
	if err := e.establish(context.Background(), e.hurry); err != nil {
		return socketCalls{}, &net.OpError{Op: "listen", Net: network, Addr: netAddr(at), Err: err}
	}
	return socketCalls{e, network}, nil
}

// establish asks the world to open the endpoint, and waits until it is ready.
func (e *endpoint) establish(ctx context.Context, ask func()) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, e.wake)()
	e.process.mu.Lock()
	defer e.process.mu.Unlock()
	ask()
	err := e.wait(reading, func() bool { return e.ready || e.pending != nil || ctx.Err() != nil })
	if err == nil && e.ready {
		return nil
	}
	e.closed = true
	e.touch()
	return cmp.Or(err, e.pending, ctx.Err())
}
