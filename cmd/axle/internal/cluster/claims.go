package cluster

import (
	"slices"
	"strings"
	"time"
)

// An announcement is what the member last said of its checks. It never changes.
type announcement struct {
	at        time.Time
	claims    []claim        // by their digests
	listed    int            // targets
	differing map[string]int // by the other member's name: the checks in which its list differs
}

// claimsAt returns what the member can still vouch for. The lease is renewed even while the engine is
// stuck, so a member that has announced nothing for a TTL says that it can probe none of its targets.
func (a *announcement) claimsAt(now time.Time, ttl time.Duration) []claim {
	if now.Sub(a.at) < ttl {
		return a.claims
	}
	claims := slices.Clone(a.claims)
	for i := range claims {
		c := &claims[i]
		c.Short, c.Unable = false, nil
		for bucket := range c.Sums {
			c.Unable = c.Unable.with(bucket, len(c.Sums))
		}
	}
	return claims
}

// Share implements Owner.
func (f *Fleet) Share(c *Check) Share {
	v, now := f.view.Load(), time.Now()
	c.readList(now)
	c.compare(v)
	share := Share{undecided: v.waiting, self: Hash(f.options.Member), sharers: c.sharers}
	if len(c.sharers) > 0 {
		share.steady, share.short = c.Steady, c.Short
	}
	share.joining = !c.Steady && v.polledByOthers(c)
	for _, d := range v.departed {
		if now.Sub(d.at) <= c.Round+ReviewPeriod && d.claims(c.digest) && d.Name != f.options.Member {
			share.dead = append(share.dead, Hash(d.Name))
		}
	}
	return share
}

// polledByOthers reports whether the targets of this member's share have been with others. That
// is not so after a restart that was so quick that the member's old record still claims them.
func (v *view) polledByOthers(c *Check) (polled bool) {
	for _, p := range v.peers {
		polls := slices.ContainsFunc(p.Claims, func(claim claim) bool { return claim.Steady && claim.Name == c.nameHash })
		if polls && p.Name == v.own.Name {
			return false
		}
		polled = polled || polls || p.Claims == nil && len(p.Checks) > 0
	}
	return polled
}

// Announce implements Owner.
func (f *Fleet) Announce(checks []*Check) (overlap time.Duration) {
	next := &announcement{at: time.Now(), differing: map[string]int{}}
	for _, c := range checks {
		if !c.complete || c.compared == nil || c.compared.waiting {
			continue
		}
		next.claims, next.listed = append(next.claims, c.claim()), next.listed+len(c.list.items)
		for i, r := range c.sharers {
			if r.differing != nil && (i == 0 || c.sharers[i-1].name != r.name) {
				next.differing[r.name]++
			}
		}
	}
	slices.SortFunc(next.claims, func(a, b claim) int { return strings.Compare(a.Digest, b.Digest) })
	last := f.announcement.Swap(next)
	if !slices.EqualFunc(last.claimsAt(next.at, f.options.TTL), next.claims, claim.equal) {
		signal(f.announced)
	}
	dropped := func(c claim) bool { return c.Steady && !(record{Claims: next.claims}).claims(c.Digest) }
	if slices.ContainsFunc(last.claims, dropped) && len(f.view.Load().peers) > 0 {
		return handOverTime
	}
	return 0
}
