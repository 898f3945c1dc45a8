package cluster

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"time"
)

// Terms are what members must agree on to share a check. Their lists are compared apart from these.
type Terms struct {
	Name     string
	Settings string        // says how and when its targets are probed
	Refresh  time.Duration // of its slowest source

	// Round is the time within which a target that a member takes on has its first run.
	Round time.Duration
}

// Progress says how a process's polling of a check is going.
type Progress struct {
	Steady bool     // it has polled its whole share since it began with the check
	Short  bool     // it skips runs for want of resources
	Unable []string // the addresses, as for Share.Owns, that it cannot probe just now
}

// A Check is what an Owner knows of one of this process's checks.
type Check struct {
	Terms
	Progress

	digest   string
	nameHash string

	unread   iter.Seq2[string, string] // the latest targets, until a Fleet needs them
	complete bool                      // every source has answered or failed
	list     targetList

	// The last comparison with the other members, which stands until the list or the view changes.
	sharers  []sharer
	compared *view
}

// NewCheck returns a check without targets.
func NewCheck(t Terms) *Check {
	short := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return hex.EncodeToString(sum[:8])
	}
	return &Check{
		Terms: t, nameHash: short(t.Name), digest: short(fmt.Sprintf("proven %q %q %d", t.Name, t.Settings, t.Refresh)),
		list: newTargetList(t.Refresh),
	}
}

// SetTargets gives the check's whole list, which must not change afterwards. Each target is its address, as
// for Share.Owns, and what tells it from others at that address. No claim is made until a list is complete.
func (c *Check) SetTargets(targets iter.Seq2[string, string], complete bool) {
	if complete {
		c.unread, c.complete = targets, true
	}
}

// readList brings the list up to date.
func (c *Check) readList(now time.Time) {
	if c.unread != nil {
		c.list.replace(itemsOf(c.unread), now)
		c.unread, c.compared = nil, nil
	}
	if c.list.age(now) {
		c.compared = nil
	}
}

// compare finds the peers that have the check, and the buckets in which their lists differ from this one.
func (c *Check) compare(v *view) {
	if c.compared == v {
		return
	}
	c.compared = v
	if v.stale && c.sharers != nil {
		return // Without etcd the peers' sums grow old, and would all come to differ.
	}
	c.sharers = []sharer{}
	for _, p := range v.peers {
		if claim := p.claimOn(c.digest); claim != nil && p.Name != v.own.Name {
			c.sharers = append(c.sharers, newSharer(p.Name, claim, c.list.differences(claim.Sums)))
		}
	}
}

func (c *Check) claim() claim {
	own := claim{Digest: c.digest, Name: c.nameHash, Sums: c.list.published, Steady: c.Steady, Short: c.Short}
	for _, address := range c.Unable {
		own.Unable = own.Unable.with(bucketOf(Hash(address), len(own.Sums)), len(own.Sums))
	}
	return own
}
