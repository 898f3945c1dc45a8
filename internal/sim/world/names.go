package world

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
)

// The loopback addresses, which every host has.
var (
	Loopback4 = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	Loopback6 = netip.IPv6Loopback()
)

// names finds hosts. Offloads resolve names, hence the lock, which the
// goroutine that drives the world needs only for writing.
type names struct {
	mu        sync.Mutex
	byName    map[string]*Host
	byAddress map[netip.Addr]*Host
	numbered  uint32 // the last number that addresses were made from
}

func canonical(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

// Find returns the host of that name, or nil. Any goroutine may call it.
func (w *World) Find(name string) *Host {
	w.names.mu.Lock()
	defer w.names.mu.Unlock()
	return w.names.byName[canonical(name)]
}

// Hosts returns all, oldest first. The caller must not change the slice.
func (w *World) Hosts() []*Host { return w.hosts }

// Names returns those of the hosts, oldest first.
func (w *World) Names() (all []string) {
	for _, h := range w.hosts {
		all = append(all, h.String())
	}
	return all
}

// Host returns the host of that name, which it adds if need be. Each has
// an IPv4 and an IPv6 address, one of which is the name if that is an address.
func (w *World) Host(name string) (*Host, error) {
	if h := w.Find(name); h != nil {
		return h, nil
	}
	n := &w.names
	literal, err := netip.ParseAddr(name)
	literal = literal.Unmap()
	switch {
	case canonical(name) == "" || err != nil && strings.ContainsAny(name, ":/[] "):
		return nil, fmt.Errorf("%q is neither a host name nor an IP address", name)
	case canonical(name) == "localhost" || literal.IsLoopback() || literal.IsUnspecified():
		return nil, fmt.Errorf("%q cannot name a host: on every host it means that host itself", name)
	case n.byAddress[literal] != nil:
		return nil, fmt.Errorf("%s is the address of host %s", name, n.byAddress[literal])
	}
	h := newHost(w, name)
	h.V4, h.V6 = n.freeAddresses()
	if literal.Is4() {
		h.V4 = literal
	} else if literal.Is6() {
		h.V6 = literal
	}
	n.add(h)
	w.hosts = append(w.hosts, h)
	return h, nil
}

func (n *names) freeAddresses() (v4, v6 netip.Addr) {
	for {
		n.numbered++
		a, b, c := byte(n.numbered>>16), byte(n.numbered>>8), byte(n.numbered)
		v4, v6 = netip.AddrFrom4([4]byte{10, a, b, c}), netip.AddrFrom16([16]byte{0: 0xfd, 13: a, 14: b, 15: c})
		if n.byAddress[v4] == nil && n.byAddress[v6] == nil {
			return v4, v6
		}
	}
}

func (n *names) add(h *Host) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.byName == nil {
		n.byName, n.byAddress = map[string]*Host{}, map[netip.Addr]*Host{}
	}
	n.byName[canonical(h.String())] = h
	n.byAddress[h.V4], n.byAddress[h.V6] = h, h
}

func (n *names) addresses(host string) []netip.Addr {
	if literal, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{literal.Unmap()}
	}
	host = canonical(host)
	if host == "localhost" {
		return []netip.Addr{Loopback4, Loopback6}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if h := n.byName[host]; h != nil {
		return []netip.Addr{h.V4, h.V6}
	}
	return nil
}

// Resolve is that of driver.Driver. It knows localhost and the hosts.
func (w *World) Resolve(ctx context.Context, network, host string) ([]netip.Addr, error) {
	if err := ctx.Err(); err != nil {
		return nil, &net.DNSError{Err: err.Error(), UnwrapErr: err, Name: host}
	}
	var found []netip.Addr
	for _, a := range w.names.addresses(host) {
		if network == "ip" || a.Is4() == (network == "ip4") {
			found = append(found, a)
		}
	}
	if found == nil {
		return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	}
	return found, nil
}
