package driver

import (
	"context"
	"net"
	"net/netip"
	"time"
)

// Host is the part that all real drivers share: the machine's clock,
// goroutines and resolver.
type Host struct {
	epoch time.Time
}

// NewHost starts a clock.
func NewHost() Host { return Host{epoch: time.Now()} }

// Epoch implements Driver.
func (h *Host) Epoch() time.Time { return h.epoch }

// Elapsed reads the loop's clock.
func (h *Host) Elapsed() time.Duration { return time.Since(h.epoch) }

// Offload implements Driver.
func (*Host) Offload(work, finish func()) {
	go func() {
		defer finish()
		work()
	}()
}

// Resolve implements Driver.
func (*Host) Resolve(ctx context.Context, network, host string) ([]netip.Addr, error) {
	addrs, err := net.DefaultResolver.LookupNetIP(ctx, network, host)
	for i, a := range addrs {
		addrs[i] = a.Unmap()
	}
	return addrs, err
}
