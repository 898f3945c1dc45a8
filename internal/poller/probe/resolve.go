package probe

import (
	"context"
	"hash/fnv"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/axle/axle/internal/poller/config"
)

// resolve returns the one address of host that a probe uses. It blocks, unless host is an address.
func resolve(ctx context.Context, resolver *net.Resolver, host string, f *config.Family) (netip.Addr, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return choose(host, f, ip)
	}
	network := "ip"
	if !f.Fallback {
		network = f.Preferred
	}
	ips, err := resolver.LookupNetIP(ctx, network, host)
	if err != nil {
		return netip.Addr{}, blame(DNS, err)
	}
	return choose(host, f, ips...)
}

// choose takes the first address of the preferred family, or else the last of
// the other. That is blackbox_exporter's choice, so probe_ip_addr_hash agrees.
func choose(host string, f *config.Family, ips ...netip.Addr) (netip.Addr, error) {
	preferred := func(ip netip.Addr) bool { return ip.Unmap().Is4() == (f.Preferred == "ip4") }
	if i := slices.IndexFunc(ips, preferred); i >= 0 {
		return ips[i].Unmap(), nil
	}
	if f.Fallback && len(ips) > 0 {
		return ips[len(ips)-1].Unmap(), nil
	}
	return netip.Addr{}, failf(DNS, "%s has no %s address, and ip_protocol_fallback is off", host, f.Preferred)
}

// setAddress records a look-up. An invalid ip says that it failed.
func (r *Result) setAddress(ip netip.Addr, took time.Duration) {
	r.flags |= lookedUp
	r.lookup = took
	if !ip.IsValid() {
		return
	}
	raw, hash := ip.As16(), fnv.New32a()
	if ip.Is4() {
		r.flags |= usedIPv4
		hash.Write(raw[12:])
	} else {
		r.flags |= usedIPv6
		hash.Write(raw[:])
	}
	r.addressHash = hash.Sum32()
}
