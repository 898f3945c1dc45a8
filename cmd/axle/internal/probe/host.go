package probe

import (
	"errors"
	"net/netip"
	"strings"
)

var errHost = errors.New("the address must be a host name or an IP address, without a port")

// Host is SplitAddress for a target that has no port. An IPv6 address may stand in brackets.
func Host(target string) (string, error) {
	if _, err := netip.ParseAddr(target); err == nil {
		return target, nil
	}
	host, _, err := SplitAddress(target + ":1")
	if err != nil || strings.HasPrefix(target, "[") && !strings.Contains(host, ":") {
		return "", errHost
	}
	return host, nil
}
