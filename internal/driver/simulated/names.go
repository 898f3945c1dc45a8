package simulated

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
)

var (
	loopback4 = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	loopback6 = netip.IPv6Loopback()
)

// names finds machines. Offloads resolve names, hence the lock, which the
// goroutine that drives the world needs only for writing.
type names struct {
	mu        sync.Mutex
	byName    map[string]*Machine
	byAddress map[netip.Addr]*Machine
	numbered  uint32 // the last number that addresses were made from
}

func canonical(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

// Find returns the machine of that name, or nil. Any goroutine may call it.
func (w *World) Find(name string) *Machine {
	w.names.mu.Lock()
	defer w.names.mu.Unlock()
	return w.names.byName[canonical(name)]
}

// Names returns those of the machines, oldest first.
func (w *World) Names() (all []string) {
	for _, m := range w.machines {
		all = append(all, m.name)
	}
	return all
}

// Machine returns the machine of that name, which it adds if need be. Each has
// an IPv4 and an IPv6 address, one of which is the name if that is an address.
func (w *World) Machine(name string) (*Machine, error) {
	if m := w.Find(name); m != nil {
		return m, nil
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
	m := newMachine(w, name)
	m.v4, m.v6 = n.freeAddresses()
	if literal.Is4() {
		m.v4 = literal
	} else if literal.Is6() {
		m.v6 = literal
	}
	n.add(m)
	w.machines = append(w.machines, m)
	return m, nil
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

func (n *names) add(m *Machine) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.byName == nil {
		n.byName, n.byAddress = map[string]*Machine{}, map[netip.Addr]*Machine{}
	}
	n.byName[canonical(m.name)] = m
	n.byAddress[m.v4], n.byAddress[m.v6] = m, m
}

func (n *names) addresses(host string) []netip.Addr {
	if literal, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{literal.Unmap()}
	}
	if host = canonical(host); host == "localhost" {
		return []netip.Addr{loopback4, loopback6}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if m := n.byName[host]; m != nil {
		return []netip.Addr{m.v4, m.v6}
	}
	return nil
}

// Resolve implements driver.Driver. It knows localhost and the machines.
func (d *Driver) Resolve(ctx context.Context, network, host string) ([]netip.Addr, error) {
	if err := ctx.Err(); err != nil {
		return nil, &net.DNSError{Err: err.Error(), UnwrapErr: err, Name: host}
	}
	var found []netip.Addr
	for _, a := range d.world.names.addresses(host) {
		if network == "ip" || a.Is4() == (network == "ip4") {
			found = append(found, a)
		}
	}
	if found == nil {
		return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	}
	return found, nil
}
