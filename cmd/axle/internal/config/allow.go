package config

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// Allowed is an item of allow_targets: a range of addresses, a host, or the path of a socket.
type Allowed struct {
	text   string
	prefix netip.Prefix
	host   string // in lower case; a leading "*." stands for any subdomain
	port   string // empty: any
}

var hostName = regexp.MustCompile(`^(\*\.)?[\pL\pM\pN_.-]+$`)

// UnmarshalText reads an item.
func (a *Allowed) UnmarshalText(text []byte) error {
	a.text = string(text)
	if strings.HasPrefix(a.text, "/") || strings.HasPrefix(a.text, "@") || filepath.IsAbs(a.text) {
		return nil
	}
	host := a.text
	if h, port, err := probe.SplitAddress(a.text); err == nil {
		host, a.port = h, port
	}
	if prefix, err := netip.ParsePrefix(host); err == nil {
		a.prefix = prefix
	} else if ip, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		a.prefix = netip.PrefixFrom(ip.Unmap(), ip.Unmap().BitLen())
	} else if hostName.MatchString(host) {
		a.host = probe.CanonicalHost(host)
	} else {
		return fmt.Errorf("%q is not a host, host:port, a CIDR range or the absolute path of a socket", setting.DisplayAddress(a.text))
	}
	return nil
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
		return strings.HasSuffix(probe.CanonicalHost(host), suffix)
	}
	return a.host != "" && a.host == probe.CanonicalHost(host)
}

// Admit returns nil if /probe may run the module against a target that its
// caller chose, and otherwise the reason to refuse with. It calls inCheck, only
// if that matters, to learn whether a check of this module has the target now.
func (m *Module) Admit(target, hostname string, inCheck func() bool) error {
	switch {
	case m.Disabled != "":
		return fmt.Errorf("module %q %s", m.Name, m.Disabled)
	case m.Kind.Reach() == probe.Files:
		return fmt.Errorf("module %q reads this machine's files, so only a check may use it", m.Name)
	}
	if err := m.AdmitHostname(hostname); err != nil {
		return err
	}
	switch {
	case m.AllowTargets == nil && !m.Kind.HoldsSecret(), m.Allows(target), inCheck != nil && inCheck():
		return nil
	case m.AllowTargets == nil:
		return fmt.Errorf("module %q sends a secret, so target %q must be in its allow_targets or in one of its checks", m.Name, setting.DisplayAddress(target))
	}
	return fmt.Errorf("target %q is neither in the allow_targets of module %q nor in one of its checks", setting.DisplayAddress(target), m.Name)
}

// verifyAllowed takes a list without items, however it is written, to allow nothing.
func (m *Module) verifyAllowed(b setting.Block) {
	if !slices.Contains(b.Keys(), "allow_targets") {
		return
	}
	if m.Kind.Reach() == probe.Files {
		b.Warnf("allow_targets", "allow_targets has no effect, because /probe refuses every %s module", m.Prober)
		return
	}
	if !b.Has("allow_targets") {
		b.Warnf("allow_targets", "allow_targets has no value, and so allows no target but those of checks; write [] if you mean that")
	}
	if m.AllowTargets == nil {
		m.AllowTargets = []Allowed{}
	}
	onSockets := m.Kind.Reach() == probe.Socket
	for _, a := range m.AllowTargets {
		isPath := !a.prefix.IsValid() && a.host == ""
		if !b.Faulty() && (onSockets && a.prefix.IsValid() || !onSockets && isPath) {
			b.Warnf("allow_targets", "%q is no target of the %s prober", a.text, m.Prober)
		}
	}
}

// AdmitHostname returns why the module cannot send hostname in place of a target's own, or nil.
func (m *Module) AdmitHostname(hostname string) error {
	if hostname == "" {
		return nil
	}
	if err := m.Kind.AdmitHostname(hostname, func(host string) bool { return m.AllowTargets == nil || m.Allows(host) }); err != nil {
		return fmt.Errorf("module %q %w", m.Name, err)
	}
	return nil
}

// Allows reports whether allow_targets lists what a probe of target would dial.
func (m *Module) Allows(target string) bool {
	if m.Kind.Reach() != probe.Network {
		return slices.ContainsFunc(m.AllowTargets, func(a Allowed) bool { return a.text == target })
	}
	host, port, err := m.Kind.Endpoint(target)
	return err == nil && slices.ContainsFunc(m.AllowTargets, func(a Allowed) bool { return a.covers(host, port) })
}
