package config

import (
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
	if err := m.admitHostname(hostname); err != nil {
		return err
	}
	switch {
	case m.AllowTargets == nil && !m.holdsSecret(), m.allows(target), inCheck != nil && inCheck():
		return nil
	case m.AllowTargets == nil:
		return fmt.Errorf("module %q sends a secret, so target %q must be in its allow_targets or in one of its checks", m.Name, DisplayAddress(target))
	}
	return fmt.Errorf("target %q is neither in the allow_targets of module %q nor in one of its checks", DisplayAddress(target), m.Name)
}

func (m *Module) admitHostname(hostname string) error {
	h := m.Request()
	switch {
	case hostname == "":
		return nil
	case m.Redfish != nil:
		return fmt.Errorf("module %q takes no hostname parameter; set server_name in its tls_config", m.Name)
	case h == nil:
		return nil
	}
	switch host, set := h.Headers["Host"]; {
	case set && host != hostname:
		return fmt.Errorf("module %q sets the Host header to %q, and the hostname parameter is %q", m.Name, host, hostname)
	case !set && m.AllowTargets != nil && h.HasProxy() && !m.allows(hostname):
		// Without TLS, a proxy connects to whatever the Host header names.
		return fmt.Errorf("module %q uses a proxy, so hostname %q must be in its allow_targets too", m.Name, hostname)
	}
	return nil
}

// verifyAllowed takes a list without items, however it is written, to allow nothing.
func (m *Module) verifyAllowed(b block) {
	if _, written := b.find("allow_targets"); !written {
		return
	}
	if m.isLocal() {
		b.warnf("allow_targets", "allow_targets has no effect, because /probe refuses every %s module", m.Prober)
		return
	}
	if !b.has("allow_targets") {
		b.warnf("allow_targets", "allow_targets has no value, and so allows no target but those of checks; write [] if you mean that")
	}
	if m.AllowTargets == nil {
		m.AllowTargets = []Allowed{}
	}
	for _, a := range m.AllowTargets {
		isPath := !a.prefix.IsValid() && a.host == ""
		if !b.faulty() && (m.Prober == ProberUnix && a.prefix.IsValid() || m.Prober != ProberUnix && isPath) {
			b.warnf("allow_targets", "%q is no target of the %s prober", a.text, m.Prober)
		}
	}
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
		host, port = Endpoint(u)
	}
	return slices.ContainsFunc(m.AllowTargets, func(a Allowed) bool { return a.covers(host, port) })
}
