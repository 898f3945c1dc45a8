package redfish

import (
	"net"
	"net/url"
	"path"
	"strings"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

const serviceRoot = "/redfish/v1/"

// rootOf returns the address at which a target says that its service root is.
func rootOf(target *url.URL) *url.URL {
	root := *target
	if root.Path == "" || root.Path == "/" {
		root.Path = serviceRoot
	}
	return &root
}

// standardRoot returns one address for all spellings of a BMC's, so that they
// share its session. What stands before "/redfish" may pick one behind a proxy.
func standardRoot(target *url.URL) *url.URL {
	root := &url.URL{Scheme: target.Scheme, Host: target.Host, Path: path.Clean(rootOf(target).Path)}
	if prefix, _, found := strings.Cut(root.Path+"/", "/redfish/"); found {
		root.Path = prefix + serviceRoot
	}
	return root
}

// origin is equal for two URLs of one scheme, host and port.
func origin(u *url.URL) string {
	return u.Scheme + "://" + net.JoinHostPort(probe.URLEndpoint(u))
}

// resolve returns where a link leads, or nil if that is nowhere or another host.
func resolve(from *url.URL, link string) *url.URL {
	u, err := from.Parse(link)
	if link == "" || err != nil || origin(u) != origin(from) {
		return nil
	}
	u.User, u.Fragment = from.User, ""
	return u
}
