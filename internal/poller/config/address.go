package config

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

// SplitAddress returns the host and port of a tcp target. The port may be the name of a service.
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

// URL returns the URL that a target of an http, json or redfish module stands
// for. Its error does not quote the address, which may hold a password.
func (m *Module) URL(address string) (*url.URL, error) {
	scheme, _, found := strings.Cut(address, "://")
	switch {
	case found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https")):
	case found && !strings.ContainsAny(scheme, "/?"):
		return nil, errURL
	case m.Prober == ProberRedfish:
		address = "https://" + address
	default:
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		return nil, errURL
	}
	return u, nil
}

// Endpoint returns the host and port of an http or https URL, each in one spelling.
func Endpoint(u *url.URL) (host, port string) {
	switch port = u.Port(); {
	case port != "":
		port = strings.TrimLeft(port, "0")
	case u.Scheme == "https":
		port = "443"
	default:
		port = "80"
	}
	return canonicalHost(u.Hostname()), port
}

func canonicalHost(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

func (m *Module) verifyAddress(address string) (err error) {
	switch {
	case m.TCP != nil:
		_, _, err = SplitAddress(address)
	case m.Request() != nil || m.Redfish != nil:
		_, err = m.URL(address)
	}
	return err
}

// DisplayAddress returns a target's address without the password that a URL
// may hold. It is the form for labels, pages and logs.
func DisplayAddress(address string) string {
	if !strings.Contains(address, "@") {
		return address
	}
	start := 0
	if scheme, _, found := strings.Cut(address, "://"); found && !strings.ContainsAny(scheme, "/?@") {
		start = len(scheme) + len("://")
	}
	authority := address[start:]
	// A password with a bare "/" makes the URL invalid, and is hidden all the same.
	if end := strings.IndexAny(authority, "/?#"); end >= 0 {
		if _, err := url.Parse("//" + authority[:end]); err == nil {
			authority = authority[:end]
		}
	}
	colon, at := strings.Index(authority, ":"), strings.LastIndex(authority, "@")
	if colon < 0 || colon > at {
		return address
	}
	return address[:start+colon] + ":xxxxx" + address[start+at:]
}
