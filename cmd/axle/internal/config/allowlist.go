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

// AllowList is the value of allow_targets or of --allow-targets.
type AllowList []Allowed

// Covers reports whether the list has a host and port, as a probe.Kind's Endpoint returns them.
func (l AllowList) Covers(host, port string) bool {
	return slices.ContainsFunc(l, func(a Allowed) bool { return a.text == everything || a.covers(host, port) })
}

// allows reports whether the list has what a probe of target would dial.
func (l AllowList) allows(kind probe.Kind, target string) bool {
	onNetwork := kind.Reach() == probe.Network
	if slices.ContainsFunc(l, func(a Allowed) bool { return a.text == everything || !onNetwork && a.text == target }) {
		return true
	}
	host, port, err := kind.Endpoint(target)
	return onNetwork && err == nil && l.Covers(host, port)
}

// Set adds the value of a flag.
func (l *AllowList) Set(text string) error {
	var a Allowed
	if err := a.UnmarshalText([]byte(text)); err != nil || a.isPath() {
		return fmt.Errorf("--allow-targets: %q is not a host, host:port, *.domain, a CIDR range or *; repeat the flag for each",
			setting.DisplayAddress(text))
	}
	*l = append(*l, a)
	return nil
}

// String returns the items as they were written.
func (l *AllowList) String() string {
	var texts []string
	for _, a := range *l {
		texts = append(texts, a.text)
	}
	return strings.Join(texts, " ")
}

// IsCumulative tells the parser of flags that this one may be repeated.
func (*AllowList) IsCumulative() bool { return true }

// everything is the item that allows every target.
const everything = "*"

// Allowed is an item of an AllowList: a range of addresses, a host, the path of a socket, or everything.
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
	if a.text == everything || a.isPath() {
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

func (a Allowed) isPath() bool {
	return strings.HasPrefix(a.text, "/") || strings.HasPrefix(a.text, "@") || filepath.IsAbs(a.text)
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
		m.AllowTargets = AllowList{}
	}
	onSockets := m.Kind.Reach() == probe.Socket
	for _, a := range m.AllowTargets {
		if !b.Faulty() && (onSockets && a.prefix.IsValid() || !onSockets && a.isPath()) {
			b.Warnf("allow_targets", "%q is no target of the %s prober", a.text, m.Prober)
		}
	}
}
