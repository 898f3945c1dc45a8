package probe

import (
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
)

var (
	errHostPort = errors.New("the address must be host:port")
	errPort     = errors.New("the port must be from 1 to 65535")
	errURL      = errors.New("the address is not a valid http or https URL")
)

// SplitAddress returns the host and port of a target. The port may be the name of a service.
func SplitAddress(address string) (host, port string, err error) {
	host, port, err = net.SplitHostPort(address)
	if err != nil || host == "" || port == "" || strings.ContainsAny(address, "/@ ,") {
		return "", "", errHostPort
	}
	if n, err := strconv.Atoi(port); errors.Is(err, strconv.ErrRange) || err == nil && (n < 1 || n > 65535) {
		return "", "", errPort
	}
	return host, port, nil
}

// URL returns the http or https URL that a target stands for.
// Its error does not quote the address, which may hold a password.
func URL(address, defaultScheme string) (*url.URL, error) {
	scheme, _, found := strings.Cut(address, "://")
	switch {
	case found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https")):
	case found && !strings.ContainsAny(scheme, "/?"):
		return nil, errURL
	default:
		address = defaultScheme + "://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		return nil, errURL
	}
	return u, nil
}

// URLEndpoint returns the host and port of an http or https URL, each in one spelling.
func URLEndpoint(u *url.URL) (host, port string) {
	switch port = u.Port(); {
	case port != "":
		port = strings.TrimLeft(port, "0")
	case u.Scheme == "https":
		port = "443"
	default:
		port = "80"
	}
	return CanonicalHost(u.Hostname()), port
}

// CanonicalHost returns one spelling for all those of a host.
func CanonicalHost(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }
