package probe

import (
	"context"
	"hash/fnv"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/axle/axle/cmd/axle/internal/setting"
)

// Family says which of a name's addresses to use.
type Family struct {
	Preferred string `yaml:"preferred_ip_protocol"` // "ip4" or "ip6"
	Fallback  bool   `yaml:"ip_protocol_fallback"`
}

// SetDefaults prefers IPv6, as blackbox_exporter does.
func (f *Family) SetDefaults() { f.Preferred, f.Fallback = "ip6", true }

// Verify settles on one of the two families.
func (f *Family) Verify(b setting.Block) {
	switch f.Preferred {
	case "ip4", "ip6":
	case "":
		f.Preferred = "ip6"
	default: // files that work with blackbox_exporter have "ipv4" here
		b.Warnf("preferred_ip_protocol", "preferred_ip_protocol %q is neither ip4 nor ip6; it counts as ip4, as in blackbox_exporter", f.Preferred)
		f.Preferred = "ip4"
	}
}

var lookups = &Lane{Name: "look-ups", Limit: 1024}

// Resolve returns the one address of host that the probe uses, and reports the look-up.
func (r *Run) Resolve(host string, f *Family) (netip.Addr, error) {
	if literal, err := netip.ParseAddr(host); err == nil {
		ip, err := choose(host, f, literal)
		r.SetAddress(ip, 0)
		return ip, err
	}
	n, left := r.Net, r.TimeLeft()
	ip, err := Offload(r, lookups, func(ctx context.Context) (netip.Addr, error) { return Resolve(ctx, n, host, f) })
	r.SetAddress(ip, left-r.TimeLeft())
	if err == nil {
		r.Note(host + " is " + ip.String())
	} else if ReasonOf(err) == Timeout {
		err = Blame(DNS, During("looking up "+host, err))
	}
	return ip, err
}

// ResolvePort returns the number of a port, which may be given as the name of a service.
func (r *Run) ResolvePort(network, service string) (uint16, error) {
	if number, err := strconv.ParseUint(service, 10, 16); err == nil {
		return uint16(number), nil
	}
	number, err := Offload(r, lookups, func(ctx context.Context) (int, error) { return net.DefaultResolver.LookupPort(ctx, network, service) })
	return uint16(number), Blame(Parse, err)
}

// Resolve returns the one address of host that a probe uses. It blocks, unless host is an address.
func Resolve(ctx context.Context, n Net, host string, f *Family) (netip.Addr, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return choose(host, f, ip)
	}
	network := "ip"
	if !f.Fallback {
		network = f.Preferred
	}
	ips, err := n.LookupNetIP(ctx, network, host)
	if err != nil {
		return netip.Addr{}, Blame(DNS, err)
	}
	return choose(host, f, ips...)
}

// choose takes the first address of the preferred family, or else the last of
// the other. That is blackbox_exporter's choice, so probe_ip_addr_hash agrees.
func choose(host string, f *Family, ips ...netip.Addr) (netip.Addr, error) {
	preferred := func(ip netip.Addr) bool { return ip.Unmap().Is4() == (f.Preferred == "ip4") }
	if i := slices.IndexFunc(ips, preferred); i >= 0 {
		return ips[i].Unmap(), nil
	}
	if f.Fallback && len(ips) > 0 {
		return ips[len(ips)-1].Unmap(), nil
	}
	return netip.Addr{}, Failf(DNS, "%s has no %s address, and ip_protocol_fallback is off", host, f.Preferred)
}

// SetAddress records a look-up. An invalid ip says that it failed.
func (p *Report) SetAddress(ip netip.Addr, took time.Duration) {
	r := &p.result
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
