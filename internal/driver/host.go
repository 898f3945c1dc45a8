package driver

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"time"
)

// Host is the part that all real drivers share: the machine's clock,
// goroutines and resolver.
type Host struct {
	epoch time.Time
	asked time.Duration // when Stalled last read the clock
}

// NewHost starts a clock.
func NewHost() Host { return Host{epoch: time.Now()} }

// Epoch implements Driver.
func (h *Host) Epoch() time.Time { return h.epoch }

// Elapsed reads the loop's clock.
func (h *Host) Elapsed() time.Duration { return time.Since(h.epoch) }

// Stalled is for a driver with more ready sockets than it serves in one turn. It
// reports that timers may be due and the loop has been away for long, so that it
// should serve them all first: no socket should time out while its input waits.
func (h *Host) Stalled(deadline time.Duration) bool {
	const long = 5 * time.Millisecond
	if deadline == Never {
		return false
	}
	before := h.asked
	h.asked = h.Elapsed()
	return h.asked >= deadline && h.asked-before > long
}

// Offload implements Driver.
func (*Host) Offload(work func(), finish func() (again bool)) { go runWorker(work, finish) }

func runWorker(work func(), finish func() (again bool)) {
	exited := true
	defer func() {
		if exited && finish() { // Work called runtime.Goexit, so the rest needs a new goroutine.
			go runWorker(work, finish)
		}
	}()
	for work(); finish(); {
		work()
	}
	exited = false
}

// Resolve implements Driver.
func (*Host) Resolve(ctx context.Context, network, host string) ([]netip.Addr, error) {
	addrs, err := net.DefaultResolver.LookupNetIP(ctx, network, host)
	for i, a := range addrs {
		addrs[i] = a.Unmap()
	}
	if slices.ContainsFunc(addrs, lacksZone) {
		restoreZones(ctx, host, addrs)
	}
	return addrs, err
}

func lacksZone(a netip.Addr) bool {
	return a.Is6() && a.Zone() == "" && (a.IsLinkLocalUnicast() || a.IsLinkLocalMulticast())
}

// restoreZones puts back what LookupNetIP drops. LookupIPAddr keeps zones, but
// is not the first choice because it always asks for both families.
func restoreZones(ctx context.Context, host string, addrs []netip.Addr) {
	zoned, _ := net.DefaultResolver.LookupIPAddr(ctx, host) // Without a zone, connecting fails and says so.
	for _, z := range zoned {
		ip, _ := netip.AddrFromSlice(z.IP)
		if i := slices.Index(addrs, ip); i >= 0 {
			addrs[i] = ip.WithZone(z.Zone)
		}
	}
}

// LookUpPort implements Driver.
func (*Host) LookUpPort(ctx context.Context, network, service string) (int, error) {
	return net.DefaultResolver.LookupPort(ctx, network, service)
}
