package sock

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"

	"github.com/axle/axle/internal/driver"
)

// Group returns the multicast group that listening at an endpoint joins, if any.
func Group(at driver.Endpoint) netip.Addr {
	if ip := at.Addr.Addr(); at.Network == driver.UDP && ip.IsMulticast() {
		return ip
	}
	return netip.Addr{}
}

// multicastInterface returns the interface that the options or the group's zone
// name, or nil to leave the choice to the system.
func multicastInterface(group netip.Addr, o driver.Options) (ifi *net.Interface, err error) {
	name := cmp.Or(o.Interface, group.Zone())
	if name == "" {
		return nil, nil
	}
	if index, notNumber := strconv.Atoi(name); notNumber == nil {
		ifi, err = net.InterfaceByIndex(index)
	} else {
		ifi, err = net.InterfaceByName(name)
	}
	if err != nil {
		return nil, fmt.Errorf("interface %q: %w", name, errors.Unwrap(err)) // without the "route ip+net" of package net
	}
	return ifi, nil
}
