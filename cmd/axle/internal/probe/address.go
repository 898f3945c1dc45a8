package probe

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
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
	return ASCIIHost(host), port, nil
}

// URL returns the http or https URL that a target stands for.
// Its error does not quote the address, which may hold a password.
func URL(address, defaultScheme string) (*url.URL, error) {
	address = strings.TrimSpace(address)
	scheme, _, found := strings.Cut(address, "://")
	switch {
	case found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https")):
	case found && !strings.ContainsAny(scheme, "/?"):
		return nil, errURL
	default:
		address = defaultScheme + "://" + address
	}
	u, err := ParseReference(address)
	if err != nil || u.Hostname() == "" {
		return nil, errURL
	}
	return u, nil
}

// ParseReference is url.Parse for a URL, perhaps a relative one, as people type it and browsers
// take it. What must be escaped is, every escape that is there stays, and the host is in ASCII.
func ParseReference(text string) (*url.URL, error) {
	text, _, _ = strings.Cut(text, "#")
	path, query, hasQuery := strings.Cut(text, "?")
	start := 0
	if before, after, found := strings.Cut(path, "//"); found && !strings.Contains(before, "/") {
		authority, _, _ := strings.Cut(after, "/")
		start = len(before) + len("//") + len(authority)
	}
	if escaped := escapeSome(path[start:], ` "<>\^{|}%`+"`"); len(escaped) > len(path[start:]) {
		path = path[:start] + escaped
	}
	if hasQuery {
		path += "?" + escapeSome(query, ` "<>`)
	}
	u, err := url.Parse(path)
	if err != nil {
		return nil, errURL
	}
	u.Host = ASCIIHost(u.Host)
	return u, nil
}

// escapeSome escapes the bytes beyond ASCII and those that are listed, but no % that begins an escape.
func escapeSome(text, listed string) string {
	var escaped []byte
	kept := 0
	for i, c := range []byte(text) {
		if c < utf8.RuneSelf && strings.IndexByte(listed, c) < 0 || c == '%' && startsWithHexPair(text[i+1:]) {
			continue
		}
		escaped, kept = fmt.Appendf(escaped, "%s%%%02X", text[kept:i], c), i+1
	}
	return string(escaped) + text[kept:]
}

func startsWithHexPair(text string) bool {
	return len(text) >= 2 && strings.Trim(text[:2], "0123456789abcdefABCDEF") == ""
}

// browserNames converts as browsers do, and so allows an underscore.
var browserNames = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))

// ASCIIHost converts a host name, with or without a port, by IDNA. One that
// cannot be converted stays as it is, and so fails when it is looked up.
func ASCIIHost(host string) string {
	if !strings.ContainsFunc(host, func(c rune) bool { return c >= utf8.RuneSelf }) {
		return host
	}
	name, _, _ := strings.Cut(host, ":")
	converted, err := browserNames.ToASCII(name)
	if err != nil || converted == "" || strings.ContainsAny(converted, ` #%,/:?@[\]`) { // Full-width punctuation becomes these.
		return host
	}
	return converted + host[len(name):]
}

// URLEndpoint returns the host and port of an http or https URL, each in one spelling.
func URLEndpoint(u *url.URL) (host, port string) {
	port = u.Port()
	switch {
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
func CanonicalHost(host string) string {
	return strings.TrimSuffix(strings.ToLower(ASCIIHost(host)), ".")
}
