package discovery

import (
	"context"
	"time"

	"github.com/miekg/dns"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// Source gives some of the targets of one check.
type Source interface {
	// Watch calls deliver whenever the targets may have changed, until ctx ends.
	Watch(ctx context.Context, deliver func(Update))
}

// Update is all the targets of a source.
type Update struct {
	Targets  []Target
	Warnings setting.Problems // that the source has not given before

	// Err says why the source could not be read, and its last targets then stay. With
	// Partial only a part failed, and Targets has the last targets of that part too.
	Err     error
	Partial bool
}

// An Origin is a source that a check names.
type Origin struct {
	Source
	Name    string        // for people, without secrets
	Key     string        // says which source it is, across reloads; it may hold a secret
	Refresh time.Duration // how often the source is read

	// Loaded is what a local source gave when the configuration was loaded. Such a source
	// is trusted as the configuration is, and has applied the Rules to its targets.
	// It is nil for a source on the network, whose targets still need [Rules.Apply].
	Loaded *Update

	// Meta are labels that the rules see on every target of the source.
	Meta []probe.Label
}

// Env is what sources reach their servers with.
type Env struct {
	Net       probe.Net
	UserAgent string

	resolver *dns.ClientConfig // nil: the system's
}
