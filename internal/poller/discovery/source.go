// Package discovery says where the targets of a check come from.
package discovery

import (
	"context"

	"github.com/axle/axle/internal/poller/probe"
	"github.com/axle/axle/internal/poller/setting"
)

// MaxTargets is the most targets over all checks.
const MaxTargets = 1_000_000

// Target is one thing that a check probes.
type Target struct {
	Address  string
	Hostname string // in place of the address's, for TLS and the Host header; may be empty

	// Labels are the check's, overridden by those of the source. They are sorted
	// by name and shared between targets. Names are valid, and clash neither
	// with "check" and "target" nor with a label of the module's samples.
	Labels []probe.Label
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
