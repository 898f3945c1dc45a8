package cluster

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"
	"time"
)

const (
	// maxSkipped bounds the records that are named as skipped.
	maxSkipped = 20

	// The last maxDeparted members that left are remembered for departedMemory.
	maxDeparted    = 200
	departedMemory = time.Hour
)

// A roster is what one member knows of the others.
type roster struct {
	self   string // its own key
	ttl    time.Duration
	logger *slog.Logger

	peers    map[string]peer // by key
	departed []departure     // the oldest first; never changed in place
	skipped  []Skipped
	revision int64

	// When the registry has lost its data, the first member to return would take
	// every target. So until this time it counts the peers that it had. Zero otherwise.
	regroupUntil time.Time
}

type peer struct {
	record
	firstSeen time.Time
	forgotten bool // not listed since the registry lost its data
}

// A departure is the last record of a member that has gone. One that handed its targets over has no checks.
type departure struct {
	record
	at time.Time
}

// A Skipped is something under the fleet's prefix that does not count as a member.
type Skipped struct{ Key, Why string }

// update takes in a listing, and returns this member's own record in it, or nil.
func (r *roster) update(l Listing, now time.Time) (own []byte) {
	if l.Revision < r.revision {
		r.regroupUntil = now.Add(r.ttl / 2)
		for key, p := range r.peers {
			p.forgotten = true
			r.peers[key] = p
		}
	}
	r.revision = l.Revision

	peers, skipped := make(map[string]peer, len(l.Entries)), []Skipped(nil)
	for _, e := range l.Entries {
		switch decoded, err := decodeRecord(e); {
		case err == nil && e.Key == r.self:
			own = e.Value
		case err == nil:
			peers[e.Key] = peer{record: decoded, firstSeen: cmp.Or(r.peers[e.Key].firstSeen, now)}
		case len(skipped) < maxSkipped:
			skipped = append(skipped, Skipped{e.Key, err.Error()})
		}
	}
	r.regroup(peers, now)
	r.noteDepartures(peers, now)
	r.logChanges(peers, skipped)
	r.peers, r.skipped = peers, skipped
	return own
}

// regroup adds the forgotten peers to the listed ones. All members stop that
// together: one that has stopped would leave targets to one that leaves them to a dead peer.
func (r *roster) regroup(listed map[string]peer, now time.Time) {
	for _, p := range listed {
		if !p.Regrouping {
			r.regroupUntil = time.Time{}
		}
	}
	if !now.Before(r.regroupUntil) {
		r.regroupUntil = time.Time{}
		return
	}
	for key, p := range r.peers {
		if _, back := listed[key]; p.forgotten && !back {
			listed[key] = p
		}
	}
}

func (r *roster) noteDepartures(listed map[string]peer, now time.Time) {
	departed := slices.DeleteFunc(slices.Clone(r.departed), func(d departure) bool { return now.Sub(d.at) >= departedMemory })
	for _, key := range slices.Sorted(maps.Keys(r.peers)) {
		if _, stays := listed[key]; stays {
			continue
		}
		gone := departure{r.peers[key].record, now}
		gone.Claims = slices.Clone(gone.Claims)
		for i := range gone.Claims {
			gone.Claims[i].Sums = nil // not worth keeping for an hour
		}
		// A recent death still counts for the shares, and older ones of a member in a crash loop would crowd out all others.
		outdated := func(d departure) bool { return d.Name == gone.Name && now.Sub(d.at) > time.Minute }
		departed = append(slices.DeleteFunc(departed, outdated), gone)
	}
	r.departed = departed[max(len(departed)-maxDeparted, 0):]
}

func (r *roster) logChanges(peers map[string]peer, skipped []Skipped) {
	for key, p := range peers {
		if _, known := r.peers[key]; !known {
			r.logger.Info("A member is in the fleet", "member", p.Name)
		}
	}
	for key, p := range r.peers {
		if _, stays := peers[key]; !stays {
			r.logger.Info("A member has left the fleet", "member", p.Name)
		}
	}
	for _, s := range skipped {
		if !slices.Contains(r.skipped, s) {
			r.logger.Warn("Skipping a record in etcd", "key", s.Key, "err", s.Why)
		}
	}
}

// matters reports whether a change may move targets, which one of counts does not.
func (r *roster) matters(e Entry) bool {
	if e.Key == r.self {
		return e.Value == nil
	}
	changed, err := decodeRecord(e)
	p, known := r.peers[e.Key]
	return err != nil || !known || p.Regrouping != changed.Regrouping || !p.sameClaims(changed)
}

// records returns the peers' records, in the order of their keys.
func (r *roster) records() []record {
	records := make([]record, 0, len(r.peers))
	for _, key := range slices.Sorted(maps.Keys(r.peers)) {
		records = append(records, r.peers[key].record)
	}
	return records
}

// hasTwin reports whether another live process has the name. A record that is
// younger may be this member's own, from before a crash.
func (r *roster) hasTwin(name string, now time.Time) bool {
	for _, p := range r.peers {
		if p.Name == name && now.Sub(p.firstSeen) > r.ttl+r.ttl/2 {
			return true
		}
	}
	return false
}
