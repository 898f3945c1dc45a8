package discovery

import (
	"slices"
	"strings"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// MaxTargets is the most targets over all checks.
const MaxTargets = 1_000_000

// Target is one thing that a check probes. Its address and its Params tell it from the check's other targets.
type Target struct {
	Address string
	*Group
}

// A Group is what some targets have in common. It never changes.
type Group struct {
	Params

	// Labels are sorted by name. Before the Rules they are whatever the source said. After
	// the Rules their names are valid, and clash with no label that axle sets.
	Labels []probe.Label

	// Refusal says why these targets may not be probed. It is empty if they may.
	Refusal string
}

// Params are what a target has chosen in place of its check's settings. An empty one chooses nothing.
type Params struct {
	Hostname string // for TLS and the Host header
	Module   string
	Auth     string
}

// chosen returns the parameters that are set, sorted by name.
func (p Params) chosen() []probe.Label {
	all := probe.Labels("auth", p.Auth, "hostname", p.Hostname, "module", p.Module)
	return slices.DeleteFunc(all, func(l probe.Label) bool { return l.Value == "" })
}

// ParamText returns text such as "hostname=shop.example module=https", which is empty without parameters.
func (p Params) ParamText() string {
	if p == (Params{}) {
		return ""
	}
	var words []string
	for _, l := range p.chosen() {
		words = append(words, l.Name+"="+l.Value)
	}
	return strings.Join(words, " ")
}

// Equal reports whether the two have the same address and equal groups.
func (t Target) Equal(other Target) bool { return t.Address == other.Address && t.equal(other.Group) }

func (g *Group) equal(other *Group) bool {
	return g == other || g.Params == other.Params && g.Refusal == other.Refusal && slices.Equal(g.Labels, other.Labels)
}

// recent lets targets share what is equal. It is bounded, since each target may have its own.
type recent[K comparable, V any] map[K]V

func (r recent[K, V]) put(key K, value V) {
	if len(r) == 10_000 {
		clear(r)
	}
	r[key] = value
}
