// Package discovery says where the targets of a check come from: the file and its
// target files, or an HTTP or DNS source, whose targets have to pass Rules.
package discovery

import (
	"context"
	"net"
	"slices"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// MaxTargets is the most targets over all checks.
const MaxTargets = 1_000_000

// Target is one thing that a check probes.
type Target struct {
	Address string
	*Group
}

// A Group is what some targets have in common. It never changes.
type Group struct {
	Hostname string // in place of the address's, for TLS and the Host header; may be empty

	// Labels are sorted by name. Those of Files, and those that Rules have vetted,
	// are the check's overridden by the source's. Their names are valid, and clash
	// neither with "check" and "target" nor with a label of the module's samples.
	Labels []probe.Label

	// Refusal says why the check's module may not probe these targets. It is empty if it may.
	Refusal string
}

// Equal reports whether the two have the same address, hostname and labels.
func (t Target) Equal(other Target) bool {
	return t.Address == other.Address && t.Hostname == other.Hostname && slices.Equal(t.Labels, other.Labels)
}

// Source gives some of the targets of one check.
type Source interface {
	// Watch calls deliver whenever the targets may have changed, until ctx ends.
	Watch(ctx context.Context, deliver func(Update))
}

// Update is all the targets of a source.
type Update struct {
	Targets  []Target
	Warnings setting.Problems // that the source has not given before
	Err      error            // if it is not nil, the source's last targets stay
}

// An Origin is a source that a check names.
type Origin struct {
	Source
	Name string // for people, without secrets
	Key  string // says which source it is, across reloads and processes; it may hold a secret
}

// Env is what sources reach their servers with.
type Env struct {
	Net       probe.Net
	Resolver  *net.Resolver
	UserAgent string
}
