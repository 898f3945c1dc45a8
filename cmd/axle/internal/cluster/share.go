package cluster

import "slices"

// A Share is the targets of one check that a process polls. It never changes.
// The zero Share holds them all.
type Share struct {
	shard     Shard
	undecided bool

	// In a fleet, the hashes of this member's name and of the others'.
	self   uint64
	rivals []uint64
}

// Owns reports whether the target is in the share. Only the target's name
// counts, so that all checks of one device run in one process.
func (s Share) Owns(target string) bool {
	switch {
	case s.undecided:
		return false
	case s.shard.count > 1:
		return bucket(Hash(target), s.shard.count) == s.shard.index
	case len(s.rivals) == 0:
		return true
	}
	// This is rendezvous hashing: the member with the highest rank wins, so one
	// that comes or goes changes the winner of its own targets alone.
	key := Hash(target)
	own := rank(key, s.self)
	for _, rival := range s.rivals {
		if rank(key, rival) > own {
			return false
		}
	}
	return true
}

// rank must never change, like Hash. Two members never tie, since mix is one-to-one.
func rank(target, member uint64) uint64 { return mix(target ^ member) }

// Undecided reports whether the share is empty only because it is not known yet.
func (s Share) Undecided() bool { return s.undecided }

// Equal reports whether the two hold the same targets, whatever those are.
func (s Share) Equal(other Share) bool {
	return s.shard == other.shard && s.undecided == other.undecided && s.self == other.self && slices.Equal(s.rivals, other.rivals)
}
