//go:build !unix && !windows

package sock

import (
	"errors"
	"net/netip"

	"github.com/axle/axle/internal/driver"
)

// Tune refuses a TTL and multicast, for which this system has no socket options.
func Tune(_ uintptr, _ driver.Network, _ bool, group netip.Addr, o driver.Options) error {
	if o.TTL != 0 || o.Interface != "" || group.IsValid() {
		return errors.ErrUnsupported
	}
	return nil
}
