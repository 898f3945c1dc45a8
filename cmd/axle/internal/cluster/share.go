package cluster

import (
	"bytes"
	"slices"
)

// mostInDoubt bounds the members that poll one target at a start, or after its owner has died.
const mostInDoubt = 3

// A Share is the targets of one check that a process polls. It never changes.
// The zero Share holds them all.
type Share struct {
	shard     Shard
	undecided bool

	// These are set in a fleet.
	self          uint64   // the hash of this member's name
	steady, short bool     // as in Progress
	sharers       []sharer // by name
	dead          []uint64 // the hashes of the members that had a claim, and have just died
	joining       bool     // others have been polling the check, and this member has not
}

// A sharer is another member that has the check.
type sharer struct {
	name          string
	hash          uint64
	steady, short bool

	buckets           int // of the sets; 1 if both are empty
	differing, unable bucketSet
}

func newSharer(name string, c *claim, differing bucketSet) sharer {
	r := sharer{name: name, hash: Hash(name), steady: c.Steady, short: c.Short, buckets: 1, differing: differing, unable: c.Unable}
	if differing != nil || c.Unable != nil {
		r.buckets = len(c.Sums)
	}
	return r
}

func (r *sharer) lists(key uint64) bool  { return !r.differing.has(bucketOf(key, r.buckets)) }
func (r *sharer) proves(key uint64) bool { return r.steady && !r.unable.has(bucketOf(key, r.buckets)) }

func (r sharer) equal(other sharer) bool {
	return r.name == other.name && r.steady == other.steady && r.short == other.short && r.buckets == other.buckets &&
		bytes.Equal(r.differing, other.differing) && bytes.Equal(r.unable, other.unable)
}

// Owns reports whether the target is in the share. Only its address counts,
// without any secret, so that all checks of one device run in one process.
func (s Share) Owns(address string) bool {
	switch {
	case s.undecided:
		return false
	case s.shard.count > 1:
		return bucket(Hash(address), s.shard.count) == s.shard.index
	case len(s.sharers) == 0:
		return true
	}
	key := Hash(address)
	above := s.above(key)
	switch {
	case above.owner != 0:
		// The owner may be dead too, and not yet missed. So a dead member's target is polled by the next few.
		return above.proven < mostInDoubt && slices.ContainsFunc(s.dead, func(dead uint64) bool { return rank(key, dead) > above.owner })
	case s.short && above.short != 0: // Taking on each other's targets would keep both overloaded for good.
		return false
	}
	return s.steady || above.unproven < mostInDoubt
}

// higherRanked sums up the sharers that list a target, and outrank this member for it.
type higherRanked struct {
	owner            uint64 // the highest rank of those that can be relied on, or 0
	short            uint64 // the highest rank of those that are short of resources, or 0
	proven, unproven int
}

// above is rendezvous hashing: the highest rank wins, so a member that comes or goes changes the winner of its own targets alone.
func (s Share) above(key uint64) (above higherRanked) {
	own := rank(key, s.self)
	var provenShort uint64
	for i := range s.sharers {
		r := &s.sharers[i]
		its := rank(key, r.hash)
		if its < own || !r.lists(key) {
			continue
		}
		if r.short {
			above.short = max(above.short, its)
		}
		switch {
		case r.proves(key) && r.short:
			above.proven, provenShort = above.proven+1, max(provenShort, its)
		case r.proves(key):
			above.proven, above.owner = above.proven+1, max(above.owner, its)
		case i == 0 || s.sharers[i-1].hash != r.hash: // A member in a crash loop has many records.
			above.unproven++
		}
	}
	if provenShort == above.short { // or else it has left the target to the one above it
		above.owner = max(above.owner, provenShort)
	}
	return above
}

// rank must never change, like Hash. Two members never tie, since mix is one-to-one.
func rank(target, member uint64) uint64 { return mix(target ^ member) }

// Poller returns the name of the other member that is most likely to poll the target, or nothing.
func (s Share) Poller(address string) (member string) {
	key := Hash(address)
	var best uint64
	for _, r := range s.sharers {
		score := rank(key, r.hash) >> 1
		if r.proves(key) {
			score |= 1 << 63
		}
		if r.lists(key) && score >= best {
			member, best = r.name, score
		}
	}
	return member
}

// TakesOver reports whether a target of this share comes from another member. before is the share that this one follows.
func (s Share) TakesOver(address string, before Share) bool {
	return s.joining || len(before.sharers) > 0 && !before.Owns(address)
}

// Undecided reports whether the share is empty only because it is not known yet.
func (s Share) Undecided() bool { return s.undecided }

// Equal reports whether the two hold the same targets, whatever those are.
func (s Share) Equal(other Share) bool {
	return s.shard == other.shard && s.undecided == other.undecided && s.self == other.self && s.joining == other.joining &&
		s.steady == other.steady && s.short == other.short && slices.EqualFunc(s.sharers, other.sharers, sharer.equal) && slices.Equal(s.dead, other.dead)
}
