package snmp

import (
	"errors"
	"strconv"
	"strings"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

const defaultPort = "161"

var (
	errTarget   = errors.New("the target must be a host, host:port, or one of these after udp:// or tcp://")
	errHostname = errors.New("speaks SNMP, which has no place for a hostname")
)

// An address is a target, taken apart.
type address struct {
	host, port string
	overTCP    bool
	family     string // "ip4" or "ip6" if the scheme demands one
}

func parseTarget(target string) (a address, err error) {
	if scheme, rest, found := strings.Cut(target, "://"); found {
		target = rest
		switch scheme {
		case "udp", "tcp":
		case "udp4", "tcp4", "udp6", "tcp6":
			a.family = "ip" + scheme[len("udp"):]
		default:
			return a, errTarget
		}
		a.overTCP = strings.HasPrefix(scheme, "tcp")
	}
	a.host, err = probe.Host(target)
	if err == nil {
		a.port = defaultPort
		return a, nil
	}
	a.host, a.port, err = probe.SplitAddress(target)
	if err == nil {
		_, err = strconv.ParseUint(a.port, 10, 16)
	}
	if err != nil {
		return address{}, errTarget
	}
	return a, nil
}
