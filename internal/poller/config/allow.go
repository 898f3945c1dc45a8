package config

import (
	"cmp"
	"fmt"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Allowed is an item of allow_targets: a range of addresses, a host, or the path of a socket.
type Allowed struct {
	text   string
	prefix netip.Prefix
	host   string // in lower case; a leading "*." stands for any subdomain
	port   string // empty: any
}

var hostName = regexp.MustCompile(`^(\*\.)?[\pL\pN_.-]+$`)

func (a *Allowed) read(d *decoder, n *yaml.Node, name string) {
	if !d.expect(n, yaml.ScalarNode, name) {
		return
	}
	d.record(n.Value)
	a.text = n.Value
	if strings.HasPrefix(a.text, "/") || strings.HasPrefix(a.text, "@") || filepath.IsAbs(a.text) {
		return
	}
	host := a.text
	if h, port, err := SplitAddress(a.text); err == nil {
		host, a.port = h, port
	}
	if prefix, err := netip.ParsePrefix(host); err == nil {
		a.prefix = prefix
	} else if ip, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		a.prefix = netip.PrefixFrom(ip.Unmap(), ip.Unmap().BitLen())
	} else if hostName.MatchString(host) {
		a.host = canonicalHost(host)
	} else {
		d.errorf(n.Line, "%q is not a host, host:port, a CIDR range or the absolute path of a socket", DisplayAddress(a.text))
	}
}

// MarshalYAML returns the item as it was written.
func (a Allowed) MarshalYAML() (any, error) { return a.text, nil }

func canonicalHost(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

// covers resolves no name: what a name points to is up to whoever owns it.
func (a Allowed) covers(host, port string) bool {
	if a.port != "" && a.port != port {
		return false
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		return a.prefix.Contains(ip.Unmap().WithZone(""))
	}
	if suffix, wild := strings.CutPrefix(a.host, "*"); wild {
		return strings.HasSuffix(canonicalHost(host), suffix)
	}
	return a.host != "" && a.host == canonicalHost(host)
}

// Admit returns nil if /probe may run the module against a target that its
// caller chose, and otherwise the reason to refuse with. It calls inCheck, only
// if that matters, to learn whether a check of this module has the target now.
func (m *Module) Admit(target, hostname string, inCheck func() bool) error {
	switch {
	case m.Unsupported != "":
		return fmt.Errorf("module %q needs %s, which axle lacks", m.Name, m.Unsupported)
	case m.isLocal():
		return fmt.Errorf("module %q reads this machine's files, so only a check may use it", m.Name)
	}
	if h := m.Request(); h != nil && hostname != "" {
		if host, set := h.Headers["Host"]; set && host != hostname {
			return fmt.Errorf("module %q sets the Host header to %q, and the hostname parameter is %q", m.Name, host, hostname)
		}
	}
	switch {
	case m.AllowTargets == nil && !m.holdsSecret(), m.allows(target), inCheck != nil && inCheck():
		return nil
	case m.AllowTargets == nil:
		return fmt.Errorf("module %q sends a secret, so target %q must be in its allow_targets or in one of its checks", m.Name, DisplayAddress(target))
	}
	return fmt.Errorf("target %q is neither in the allow_targets of module %q nor in one of its checks", DisplayAddress(target), m.Name)
}

func (m *Module) holdsSecret() bool {
	if r := m.Redfish; r != nil {
		c := &r.Client
		return r.Username != "" || c.BasicAuth != nil || c.Authorization != nil || c.OAuth2 != nil || c.HTTPHeaders != nil
	}
	g := m.Dialogue()
	return g != nil && g.HasSecret()
}

// allows parses the target exactly as the prober will.
func (m *Module) allows(target string) bool {
	var host, port string
	switch m.Prober {
	case ProberUnix:
		return slices.ContainsFunc(m.AllowTargets, func(a Allowed) bool { return a.text == target })
	case ProberTCP:
		var err error
		if host, port, err = SplitAddress(target); err != nil {
			return false
		}
	default:
		u, err := m.URL(target)
		if err != nil {
			return false
		}
		host, port = u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	return slices.ContainsFunc(m.AllowTargets, func(a Allowed) bool { return a.covers(host, port) })
}
