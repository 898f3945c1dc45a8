// Package cluster says which targets are this process's to poll.
package cluster

import "github.com/axle/axle/internal/poller/config"

// Owner divides targets between processes. Any goroutine may use it.
type Owner interface {
	// Share returns the test for a check's targets, by their names, as things stand now.
	Share(c *config.Check) func(name string) bool

	// Changed yields a value when Share would answer differently. It is nil if it never will.
	Changed() <-chan struct{}

	// String names the share for people, or is empty for all targets.
	String() string
}

// All owns every target.
var All Owner = new(Shard)
