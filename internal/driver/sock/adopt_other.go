//go:build unix && !linux

package sock

import (
	"net/netip"

	"github.com/axle/axle/internal/driver"
)

type handle = int

func configureAdopted(fd int, d driver.Description, o driver.Options) error {
	if err := Tune(uintptr(fd), d.Network, d.Inet6, netip.Addr{}, o); err != nil {
		return err
	}
	return control(fd, d.Network.Traits().Name, d.Path, o)
}
