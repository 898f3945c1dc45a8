package cluster

import "time"

// Owner divides targets between processes. Share and Announce are for one goroutine at a time.
type Owner interface {
	// Share returns this process's share of a check, as things stand now.
	Share(*Check) Share

	// Changed yields a value when other processes have changed. It is nil for a share that never
	// changes. Otherwise a share also changes with time, so ask again every ReviewPeriod.
	Changed() <-chan struct{}

	// Announce names the checks whose last shares are being polled, so that other
	// processes may stop polling those shares. It returns how long to go on with the
	// targets of a check that it no longer names, while others take them over.
	Announce([]*Check) (overlap time.Duration)

	// String names a fixed share for people, or is empty.
	String() string
}

// ReviewPeriod is how often a member of a fleet reviews its shares and announces them.
const ReviewPeriod = time.Second

// All owns every target.
var All Owner = new(Shard)
