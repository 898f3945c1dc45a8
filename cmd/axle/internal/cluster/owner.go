// Package cluster says which targets are this process's to poll: all of them, a
// fixed Shard, or its share in a Fleet, whose members find each other through etcd.
package cluster

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/axle/axle/cmd/axle/internal/discovery"
)

// Owner divides targets between processes. It knows a check by its Digest. Any
// goroutine may use it.
type Owner interface {
	// Share returns this process's share of a check, as things stand now.
	Share(check string) Share

	// Changed yields a value when Share may answer differently. It is nil if it never will.
	Changed() <-chan struct{}

	// Announce names the checks whose shares are being polled, so that other
	// processes may stop polling those shares. It returns how long to go on with the
	// targets of a check that it no longer names, while others take them over.
	Announce(checks []string) (overlap time.Duration)

	// String names a fixed share for people, or is empty.
	String() string
}

// All owns every target.
var All Owner = new(Shard)

// Digest sums up what two processes must agree on to share a check: its name, its
// module, its listed targets and the keys of its sources. Order makes no difference.
func Digest(name, moduleDigest string, listed []discovery.Target, sources []string) string {
	var sum uint64
	for _, t := range listed {
		sum += Hash(t.Address)
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %d %d %q", name, moduleDigest, len(listed), sum, slices.Sorted(slices.Values(sources))))
	return hex.EncodeToString(digest[:8])
}
